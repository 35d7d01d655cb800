"""S-ATM as a `custom_generate` strategy."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import RepetitionPenaltyLogitsProcessor

from ..attention.probe import Probe
from ..chat import as_chats, encode, images_in, replace_images, text_part
from ..compat import FEATURES
from ..decoding.features import split_features
from ..decoding.reply import Reply, refuse_unsupported
from ..decoding.stepper import Stepper
from ..decoding.vocabulary import vocabulary_of
from ..families.spans import Spans, image_map
from ..models import gated_attention, require_prompt, require_softmax_layers
from ..result import Result, read_reply
from .captions import write_captions
from .config import SATMConfig, attention_guided_weight
from .merge import Merger, WeightRule


class SATM:
    """Merges each next-token distribution with that of the same chat, its images replaced by their captions.

    Args:
        messages: the chat, or list of chats, that the inputs were made from.
        captions: one text for each image, in order, or a list of them for each chat. By default the model writes them.
        weight_rule: `(attention, mean_attention, config) -> weight`, in place of the attention-guided rule.
        layers, heads: where visual attention is measured; as for `AttentionRecorder`.
        streamer: give it here, because `generate` does not hand its own to a strategy.
        template_kwargs: any options that you gave the chat template.

    Example:
        strategy = SATM(processor, messages)
        output = model.generate(**inputs, custom_generate=strategy, max_new_tokens=256)
        print(strategy.results(output)[0].captions)
    """

    def __init__(
        self,
        processor: Any,
        messages: Sequence[Any],
        config: SATMConfig | None = None,
        captions: Sequence[str] | Sequence[Sequence[str]] | None = None,
        *,
        weight_rule: WeightRule = attention_guided_weight,
        layers: Sequence[int] | None = None,
        heads: Sequence[int] | None = None,
        spans: Spans | None = None,
        streamer: Any = None,
        template_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        self._processor, self._chats = processor, as_chats(messages)
        self._config = SATMConfig() if config is None else config
        if not isinstance(self._config, SATMConfig):
            raise TypeError(f"config must be a SATMConfig, got {type(config).__name__}")
        self._counts = [len(images_in(chat)) for chat in self._chats]
        self._given = None if captions is None else _by_chat(captions, self._counts)
        self._rule, self._layers, self._heads, self._spans = weight_rule, layers, heads, spans
        self._streamer, self._template_kwargs = streamer, template_kwargs or {}
        self._latest: tuple[Merger, list[list[str]], list[int], int] | None = None

    def __call__(
        self,
        model: Any,
        input_ids: torch.Tensor,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **model_kwargs: Any,
    ) -> Any:
        refuse_unsupported(self, generation_config, model_kwargs)
        inputs = {**model_kwargs, "input_ids": input_ids}
        require_softmax_layers(model)
        require_prompt(model, inputs)
        copies = generation_config.num_return_sequences or 1
        spans = None if self._spans is None else [row for row in self._spans for _ in range(copies)]
        images = image_map(
            model.config, self._processor, inputs, spans, [n for n in self._counts for _ in range(copies)]
        )
        if (found := images[::copies].amax(-1).tolist()) != self._counts:
            raise ValueError(
                f"the inputs hold {found} images a row, but the messages given to SATM hold {self._counts}"
            )
        probe = Probe(model.config, images.to(model.device), self._layers, self._heads)
        penalised = any(isinstance(processor, RepetitionPenaltyLogitsProcessor) for processor in logits_processor)
        merger = Merger(self._config, self._rule, probe.images.any(-1), penalised)
        reply = Reply(input_ids, logits_processor, stopping_criteria, generation_config, self._streamer)
        with gated_attention(model):
            captions = self._given or self._caption(model, inputs, images, copies)
            stepper = Stepper.prefill(model, inputs, probe=probe)
            if any(self._counts):
                stepper = Stepper.stack([stepper, self._caption_pathway(model, captions, copies)])
            lengths = _decode(stepper, probe, merger, reply)
        self._latest = merger, [row for row in captions for _ in range(copies)], lengths, input_ids.shape[1]
        return reply.output()

    def results(self, output: Any, choices: Sequence[str] | None = None) -> list[Result]:
        """One `Result` for each row of what the latest `generate` returned, with `.captions` and `.merge`."""
        if self._latest is None:
            raise ValueError("results() comes after generate(custom_generate=this strategy)")
        *_, lengths, start = self._latest
        vocabulary, rows = vocabulary_of(self._processor.tokenizer), getattr(output, "sequences", output).tolist()
        results = [
            read_reply(vocabulary, row[start : start + count], choices)
            for row, count in zip(rows, lengths, strict=True)
        ]
        self._amend(results)
        return results

    def _amend(self, results: list[Result]) -> None:
        assert self._latest is not None
        merger, captions, *_ = self._latest
        for row, result in enumerate(results):
            result.captions, result.merge = list(captions[row]), merger.record(row, len(result.token_ids))

    def _caption(self, model: Any, inputs: Mapping[str, Any], images: torch.Tensor, copies: int) -> list[list[str]]:
        features = None
        if (encoded := (inputs.get(FEATURES) or {}).get("image")) is not None:
            every = iter(split_features(encoded, images))
            by_row = [[next(every) for _ in range(count)] for count in images.amax(-1).tolist()]
            features = [image for row in by_row[::copies] for image in row]
        sources = [image for chat in self._chats for image in images_in(chat)]
        return _by_chat(write_captions(model, self._processor, sources, self._config, features), self._counts)

    def _caption_pathway(self, model: Any, captions: list[list[str]], copies: int) -> Stepper:
        chats = [
            replace_images(chat, lambda number, _, texts=texts: [text_part(texts[number - 1] + "\n")])  # type: ignore[misc]
            for chat, texts in zip(self._chats, captions, strict=True)
            for _ in range(copies)
        ]
        inputs = encode(self._processor, chats, **self._template_kwargs).to(model.device)
        require_prompt(model, inputs)
        return Stepper.prefill(model, inputs)


def _decode(stepper: Stepper, probe: Probe, merger: Merger, reply: Reply) -> list[int]:
    """The stepper's rows are the image pathways, then any caption pathways. Returns each row's length."""
    rows = len(reply.sequences)
    lengths = torch.zeros_like(reply.running, dtype=torch.long)
    while True:
        logits = stepper.logits[:, -1]
        merged = merger(logits[:rows], logits[-rows:], probe.mass(first=-1)[:, -1].sum(-1))
        reply.logits += [merged] if reply.keeps_logits else []
        lengths += reply.running
        scores = reply.process(merged)
        tokens = reply.append(reply.choose(scores), scores)
        if reply.finished:
            return lengths.tolist()
        # A bias of zero changes nothing, but it selects the kernel that does not repeat keys under a padding mask.
        stepper.step(
            tokens.repeat(len(logits) // rows)[:, None], logits.new_zeros(len(logits), 1, 1, stepper.length + 1)
        )


def _by_chat(captions: Any, counts: list[int]) -> list[list[str]]:
    if isinstance(captions, str):
        raise ValueError("captions must be a list, with one text for each image")
    if all(isinstance(caption, str) for caption in captions) and len(captions) == sum(counts):
        remaining = iter(captions)
        return [[next(remaining) for _ in range(count)] for count in counts]
    if any(isinstance(row, str) for row in captions) or list(map(len, captions)) != counts:
        raise ValueError(
            f"captions needs one text for each image; the chats hold {counts} images, got {captions!r:.200}"
        )
    return [list(row) for row in captions]
