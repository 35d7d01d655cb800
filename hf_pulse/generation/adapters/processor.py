"""PulseFocus inside stock `generate`: a logits processor and its stopping criteria."""

import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import torch
from transformers import LogitsProcessor, PreTrainedModel, ProcessorMixin, StoppingCriteria

from ...inputs.answers.result import Result
from ...models.backend import Backend
from ...models.passes.loop import Output
from ...models.passes.steering import Steering
from ...models.spans import Spans
from ..attention.caller import generate_arguments, generate_budget, generate_keywords, image_digests
from ..attention.hook import ForwardPass, before_forward
from ..decoding.follower import Follower
from ..decoding.uncached import supply_cache
from ..focus.config import PulseFocusConfig
from .opening import Choices, Plans, open_session, require_own_images
from .skipping import is_unobserved, skip_ahead

_NOT_ONE_STEP = (
    "PulseFocus needs one new token a step, after the inputs that it was made with. Either the inputs differ, or this "
    "is beam search or assisted decoding, which are not supported: use num_beams=1, and no assistant or prompt lookup"
)


class PulseFocusLogitsProcessor(LogitsProcessor):
    """Enforces the plan-and-focus format, and gates attention inside focus blocks.

    Args:
        inputs: what `generate` will be given, from `prepare_inputs` or your own left-padded chat template call.
        choices: option texts, or a list of them for each row. The answer is then one of their letters.
        max_new_tokens: the budget within which the reply wraps up; by default that of `generate`.
        spans: in place of those worked out; for each row and image, its (start, end) token positions.
        plan: for `PulseFocusConfig.measured()`, your own `Plan`, or one for each row.
        several: more than one choice may be right. The answer is then their letters, as in "AC".

    Example:
        config = PulseFocusConfig.measured()
        inputs = prepare_inputs(processor, messages, config).to(model.device)
        pulse = PulseFocusLogitsProcessor(model, processor, inputs, config)
        output = model.generate(
            **inputs, logits_processor=[pulse], stopping_criteria=[PlanFocusStoppingCriteria(pulse)], max_new_tokens=256
        )
        print(pulse.results(output)[0].answer)
    """

    def __init__(
        self,
        model: PreTrainedModel,
        processor: ProcessorMixin,
        inputs: Mapping[str, Any],
        config: PulseFocusConfig | None = None,
        *,
        choices: Choices = None,
        max_new_tokens: int | None = None,
        spans: Spans | None = None,
        plan: Plans = None,
        several: bool = False,
    ) -> None:
        self._session = open_session(Backend(model, processor), inputs, config, choices, spans, plan, several)
        if self._session.backend.family.drops_processors:
            raise ValueError(f"the generate of {type(model).__name__} drops logits processors: use hf_pulse.PulseFocus")
        self._digests, self._budget = image_digests(self._session.backend.model, inputs), max_new_tokens
        self._session.check_budget(max_new_tokens)
        self._follower: Follower | None = None
        self._cache: Callable[[], object] = lambda: None  # a weak reference to that of the generation
        self._thread: int | None = None  # the thread whose next forward pass is ours
        self._call: object = None  # the config of the `generate` call that we last saw, which is a copy of its own
        self._steering: Steering | None = None
        self._lengths: list[int] = []  # of the replies, if they are decided and need no forward passes
        self._unhook: Callable[[], object] | None = None

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        is_first = input_ids.shape[1] == self._session.prompt.shape[1]
        if is_first:
            self._start(input_ids)
        if self._follower is None:
            raise ValueError(_NOT_ONE_STEP)
        ranked = self._follower.read(input_ids, scores)
        if not is_first and self._lengths:
            self._follower.skipped(
                skip_ahead(self._session.backend.model, input_ids, self._session.grammars, self._lengths)
            )
        elif not is_first:
            self._require_gated()
        self._steering, self._thread = None, threading.get_ident()
        self._call = (generate_arguments(self._session.backend.model) or {}).get("generation_config")
        return self._session.constrained(scores, ranked)

    def results(self, output: Output) -> list[Result]:
        """Returns one `Result` for each row of what `generate` returned. This also calls `close`."""
        self.close()
        if self._follower is not None:
            self._follower.close(getattr(output, "sequences", output))
        return self._session.results(output)

    def finished(self, input_ids: torch.Tensor) -> torch.Tensor:
        """Marks, as [batch], the rows whose reply ends with the token just chosen."""
        if self._follower is None:
            raise ValueError("pass the PulseFocusLogitsProcessor to generate too, as logits_processor=[pulse]")
        return self._follower.finished(input_ids)

    def close(self) -> None:
        """Takes the forward hook off the model now, not when this object is collected. It stays usable."""
        if self._unhook is not None:
            self._unhook()
        self._unhook = self._thread = None

    def __enter__(self) -> "PulseFocusLogitsProcessor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self, input_ids: torch.Tensor) -> None:
        self.close()
        session, model, self._cache = self._session, self._session.backend.model, lambda: None
        require_own_images(session, self._digests)
        reads_images = session.config.measures or session.drafts_alone
        if self._follower is not None and reads_images and generate_arguments(model) is None:
            raise ValueError(
                "outside model.generate, this processor cannot tell whether the images are still the same: "
                "make a new one for each reply"
            )
        session.start(input_ids, self._budget or self._budget_of_generate(), generate_keywords(model))
        supply_cache(model, input_ids)
        if session.drafts_alone:
            from ..focus.drafts import each_alone

            session.drafts = each_alone(session, None)
        self._follower = Follower(session.grammars, input_ids.shape[1], _NOT_ONE_STEP)
        skips = session.is_decided and is_unobserved(
            model, lambda one: one is self or isinstance(one, PlanFocusStoppingCriteria)
        )
        self._lengths = session.decided_lengths() if skips else []
        if session.config.steers and not skips:
            self._unhook = before_forward(model, self._gate)

    def _budget_of_generate(self) -> int | None:
        """Returns None if no whole reply fits in the budget. The reply is then cut short, as any other would be."""
        budget = generate_budget(self._session.backend.model, self._session.prompt.shape[1])
        try:
            self._session.check_budget(budget)
        except ValueError:
            return None
        return budget

    def _gate(self, forward: ForwardPass) -> None:
        """A logits processor sees a token one pass too late to gate it, so this runs before that pass."""
        if self._thread != threading.get_ident() or self._follower is None or self._follower.scored is None:
            return
        self._thread, (rows, length) = None, self._follower.scored.shape
        given = generate_arguments(self._session.backend.model) or {}
        if given.get("generation_config") is not self._call and self not in (given.get("logits_processor") or ()):
            return  # our reply was cut off, and a plain call goes on from its cache
        if forward.tokens.shape == (rows, 1) and (forward.cache is self._cache() or forward.past == length):
            self._cache, forward.past = weakref.ref(forward.cache), length
            self._steering, views = forward.steering(), self._session.views(self._follower.focus())
            self._steering.bias = self._session.gate.bias([views], length + 1, forward.cache)

    def _require_gated(self) -> None:
        if not self._session.config.steers:
            return
        if self._steering is None:
            raise ValueError(
                "the gate could not apply. It needs use_cache=True, no assisted decoding or prompt lookup, "
                "and the model that this processor was made with"
            )
        self._steering.require_reached()


class PlanFocusStoppingCriteria(StoppingCriteria):
    """Stops each row on the token that closes its answer."""

    def __init__(self, pulse: PulseFocusLogitsProcessor) -> None:
        if not isinstance(pulse, PulseFocusLogitsProcessor):
            raise TypeError(f"expected a PulseFocusLogitsProcessor, got {type(pulse).__name__}")
        self._pulse = pulse

    def __call__(self, input_ids: torch.Tensor, scores: object = None, **kwargs: Any) -> torch.Tensor:
        return self._pulse.finished(input_ids)
