"""GRPO on gated replies in the plan-and-focus format, on TRL's trainer."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from trl import GRPOConfig, GRPOTrainer
from trl.data_utils import prepare_multimodal_messages
from trl.models import unwrap_model_for_generation

from ..generation.focus.config import PulseFocusConfig
from ..generation.focus.taught import config_for
from ..inputs.questions.chat import as_chats, images_in
from ..inputs.questions.marks import MARK
from ..inputs.questions.question import Question
from ..models.backend import Backend
from ..models.switch import GATED, switch
from ..storage.cache import PassingCache
from .packing import can_pack
from .sampling import Rollout, sampled, scored

# These would sample without the gate, or from another distribution than the loss scores, or be ignored.
_UNSUPPORTED = (
    *("use_vllm", "top_p", "top_k", "min_p", "repetition_penalty", "generation_kwargs", "chat_template_kwargs"),
    *("cache_implementation", "router_aux_loss_coef"),
)


class PulseGRPOTrainer(GRPOTrainer):
    """TRL's `GRPOTrainer`, which here samples replies under the format and the gate, and trains on those probabilities.

    It takes TRL's arguments, and `pulse_config`, which is by default a taught model's own, or else the paper's. A row
    of the data set may also have `choices` and `several`, as for `ask`. Reward functions also get `pulse_results`,
    with a `Result` for each reply. The model is left with `attn_implementation="pulse_gated"`.
    """

    def __init__(self, *arguments: Any, pulse_config: PulseFocusConfig | None = None, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        backend = Backend(self.model, self.processing_class)
        backend.require_teachable()
        self.pulse_config = pulse_config or config_for(backend, PulseFocusConfig())
        refused = {name: getattr(self.args, name) != getattr(GRPOConfig, name) for name in _UNSUPPORTED} | {
            "tools or a rollout_func": self.tools or self.environment_factories or self.rollout_func,
            "FSDP or ZeRO stage 3": self.is_fsdp_enabled or self._dist.is_zero3,  # the processes' passes differ
            "a blind or measured pulse_config": self.pulse_config.blind or self.pulse_config.measures,
        }
        if any(refused.values()):
            raise ValueError(f"PulseGRPOTrainer does not support {', '.join(filter(refused.get, refused))}")
        for model in filter(None, (self.model, self.ref_model)):
            switch(Backend(model, self.processing_class).model, GATED)
        # An image is encoded once, unless what encodes it learns too.
        learning = {weight for weight in self.model.parameters() if weight.requires_grad}
        cache = PassingCache() if learning <= set(backend.decoder_layers.parameters()) else None
        self._backend, self.rollout_func = backend.with_cache(cache), self._roll_out
        self.log_multimodal = self.aux_loss_enabled = False

    def question_in(self, row: Mapping[str, Any]) -> Question:
        """Reads a row of the data set. The model is then prompted as `ask` prompts it."""
        images = row.get("images") or list(filter(None, [row.get("image")]))
        prompt = [{"role": "user", "content": row["prompt"]}] if isinstance(row["prompt"], str) else row["prompt"]
        (chat,) = as_chats(prepare_multimodal_messages(prompt, images))
        if [turn["role"] for turn in chat] not in (["user"], ["system", "user"]):
            raise ValueError("a prompt must be one user turn, after any system message")
        *system, text = ("".join(part.get("text", MARK) for part in turn["content"]) for turn in chat)
        # Images that come first need no marks, and so the text may place them with marks of its own.
        while text.startswith(MARK):
            text = text.removeprefix(MARK)
        question = Question.create(images_in(chat), text, row.get("choices") or None, bool(row.get("several")))
        return replace(question, system="".join(system))

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        """TRL shows a rollout function only the prompts. The copies of a row get one question, and so one pass."""
        self._groups = [[one] * len(list(same)) for one, same in itertools.groupby(map(self.question_in, inputs))]
        return super()._generate_and_score_completions(inputs)

    def _roll_out(self, *_: object) -> dict[str, list[Any]]:
        backend, settings = self._backend, (self.pulse_config, self.temperature, self.max_completion_length)
        # In the immovable families, padding changes a reply.
        batches = self._groups if backend.family.immovable else [list(itertools.chain(*self._groups))]
        checkpointing = {"gradient_checkpointing_kwargs": self.args.gradient_checkpointing_kwargs}
        with unwrap_model_for_generation(self.model, self.accelerator, **checkpointing), self.accelerator.autocast():
            self._rollouts = [one for batch in batches for one in sampled(backend, batch, *settings)]
        columns = defaultdict[str, list[Any]](list)
        for one in self._rollouts:
            self._log_metric("reply_length", len(one.log_probs))
            self._log_metric("forced_closings", float(one.closed > 0))
            # TRL knows a whole reply by an end token, which the format never writes.
            reply, end = one.example.reply, [] if one.result.truncated else self.eos_token_ids[:1]
            columns["prompt_ids"].append(one.prompt)
            columns["completion_ids"].append([*reply.tokens, *end])
            columns["env_mask"].append([*map(int, reply.chosen)] + [0] * len(end))
            columns["logprobs"].append([*one.log_probs] + [0.0] * len(end))
            columns["pulse_results"].append(one.result)
        return columns

    def _generate(self, prompts: list[Any]) -> tuple[Any, ...]:
        """The rollouts take the place of the images, which TRL keeps with their rows on the way to the loss."""
        return (*super()._generate(prompts)[:-1], self._rollouts)

    def _get_per_token_logps_and_entropies(
        self,
        model: torch.nn.Module,
        input_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        logits_to_keep: int,
        *,
        images: Sequence[Rollout],
        batch_size: int | None = None,
        **_: object,
    ) -> tuple[torch.Tensor, torch.Tensor, None]:
        """TRL's own pass has no gate and no format, so it would score a policy that never ran. Forced tokens get 0."""
        passes, size = defaultdict(list), (batch_size or len(images)) if can_pack(self._backend) else 1
        for row, rollout in enumerate(images):
            passes[id(rollout.example.question), row // size].append(row)
        width = max(logits_to_keep, *(len(one.log_probs) for one in images))
        found = torch.zeros(2, len(images), width, device=input_ids.device)
        for rows in passes.values():
            chosen = [(row, step) for row in rows for step, free in enumerate(images[row].example.reply.chosen) if free]
            with self.accelerator.autocast():
                rollouts, strength = [images[row] for row in rows], self.pulse_config.gate_strength
                values = torch.stack(scored(self._backend, model, rollouts, strength, self.temperature))
            found[:, [row for row, _ in chosen], [step for _, step in chosen]] = values.to(found.device)
        return found[0, :, :logits_to_keep], found[1, :, :logits_to_keep], None

    def _send_telemetry(self) -> None:
        """TRL would report each run to the hub, and this package reports nothing."""
