"""PulseFocus inside stock `generate`: a logits processor and its stopping criteria."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import torch
from transformers import LogitsProcessor, PreTrainedModel, ProcessorMixin, StoppingCriteria

from ...attention.gate import bias_width
from ...attention.hook import ForwardPass, before_forward
from ...attention.steering import Steering
from ...backend.backend import Backend
from ...backend.spans import Spans
from ...decoding.constraints import Constraints
from ..result import Result
from .config import PulseFocusConfig
from .opening import Choices, Plans, open_session

_NOT_ONE_STEP = (
    "PulseFocus needs one new token a step, after the inputs that it was made with. Either the inputs differ, or this "
    "is beam search or assisted decoding, which are not supported: use num_beams=1, and no assistant or prompt lookup"
)


class PulseFocusLogitsProcessor(LogitsProcessor):
    """Enforces the plan-and-focus format, and gates attention inside focus blocks.

    Args:
        inputs: what `generate` will be given, from `prepare_inputs` or your own left-padded chat template call.
        choices: option texts, or a list of them for each row. The answer is then one of their letters.
        max_new_tokens: the number that `generate` will be given, so that the reply wraps up in time.
        spans: for an unknown family; for each row and image, its (start, end) token positions.
        plan: for `PulseFocusConfig.measured()`, your own `Plan`, or one for each row.
        several: more than one choice may be right. The answer is then their letters, as in "AC".

    Example:
        config = PulseFocusConfig.measured()
        inputs = prepare_inputs(processor, messages, config).to(model.device)
        pulse = PulseFocusLogitsProcessor(model, processor, inputs, config, max_new_tokens=256)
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
        self._budget = max_new_tokens
        self._session.check_budget(max_new_tokens)
        self._constraints = Constraints()
        self._scored: torch.Tensor | None = None  # the sequences of the latest call
        self._advanced = False  # whether the grammars have seen the tokens chosen from that call's scores
        self._ticket: int | None = None  # the thread whose next forward pass is ours
        self._steering: Steering | None = None
        self._unhook: Callable[[], object] | None = None

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        session = self._session
        if input_ids.shape[1] == session.prompt.shape[1]:
            session.start(input_ids, self._budget)
            if session.config.steers and self._unhook is None:
                self._unhook = before_forward(session.backend.model, self._gate)
        else:
            if self._scored is None or not torch.equal(input_ids[:, :-1], self._scored):
                raise ValueError(_NOT_ONE_STEP)
            self._advance(input_ids)
            self._require_gated()
        self._scored, self._advanced, self._steering = input_ids, False, None
        self._ticket = threading.get_ident()
        return self._constraints(session.grammars, scores)

    def results(self, output: Any) -> list[Result]:
        """One `Result` for each row of what `generate` returned. This also calls `close`."""
        self.close()
        return self._session.results(output)

    def finished(self, input_ids: torch.Tensor) -> torch.Tensor:
        """[batch]: the rows whose reply ends with the token just chosen. `PlanFocusStoppingCriteria` calls it."""
        self._advance(input_ids)
        return self._session.done(input_ids.device)

    def close(self) -> None:
        """Take the forward hook off the model now, not when this object is collected. It stays usable."""
        if self._unhook is not None:
            self._unhook()
        self._unhook = self._ticket = None

    def __enter__(self) -> "PulseFocusLogitsProcessor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _advance(self, input_ids: torch.Tensor) -> None:
        if self._scored is None:
            raise ValueError("pass the PulseFocusLogitsProcessor to generate too, as logits_processor=[pulse]")
        if len(input_ids) != len(self._scored):
            raise ValueError(_NOT_ONE_STEP)
        if not self._advanced:
            self._advanced = True
            self._session.advance(input_ids[:, -1])

    def _gate(self, forward: ForwardPass) -> None:
        """A logits processor sees a token one pass too late to gate it, so the gate is set from the pass's input."""
        if self._ticket != threading.get_ident() or self._scored is None:
            return
        self._ticket = None
        if forward.tokens.shape == (len(self._scored), 1) and forward.past == self._scored.shape[1]:
            self._advance(forward.tokens)
            self._steering = forward.steering()
            width = bias_width(forward.cache, self._steering.length)
            self._steering.bias = self._session.gate.bias([self._session.views()], width)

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

    def __call__(self, input_ids: torch.Tensor, scores: Any = None, **kwargs: Any) -> Any:
        return self._pulse.finished(input_ids)
