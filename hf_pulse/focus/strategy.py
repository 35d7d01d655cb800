"""PulseFocus as a `custom_generate` strategy, which spends no forward pass on a token that is already decided."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch

from ..attention.gate import View
from ..attention.hook import is_watched
from ..compat import cache_in
from ..decoding.constraints import Constraints
from ..decoding.reply import Reply, refuse_unsupported
from ..decoding.stepper import Stepper
from ..families.spans import Spans
from ..methods.measured.session import Plans, session_for
from ..result import Result
from .config import PulseFocusConfig
from .drafts import Drafts, decided_token, draft_blocks
from .session import Choices, Session

_LONGEST_RUN = 512  # bounds the size of one pass's bias


class PulseFocusLoop:
    """Decodes a session's replies."""

    def __init__(self, session: Session, streamer: Any = None) -> None:
        self._session, self._streamer = session, streamer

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
        session, config, constraints = self._session, self._session.config, Constraints()
        if model is not session.model:
            raise ValueError("generate was called on another model than the one that this strategy was made with")
        session.start(input_ids, generation_config.max_length - input_ids.shape[1], model_kwargs)
        reply = Reply(input_ids, logits_processor, stopping_criteria, generation_config, self._streamer)
        if session.is_decided and not generation_config.return_dict_in_generate and not is_watched(model):
            while not reply.finished:  # nobody would read what the model computes
                self._next_run(torch.empty(0), reply, constraints, {})
            return reply.output()
        stepper = Stepper.prefill(model, {**model_kwargs, "input_ids": input_ids}, cache_in(model_kwargs))
        if stepper.cache.is_compileable and model.device.type == "cuda" and not generation_config.disable_compile:
            stepper.compiled = model.get_compiled_call(generation_config.compile_config)
        together = config.side_by_side and config.blind and config.sweep and not config.measures
        drafts = draft_blocks(session, stepper, reply, constraints) if together else {}
        reply.logits += [stepper.logits[:, -1].float()] if reply.keeps_logits else []
        while not reply.finished:
            views = self._next_run(stepper.logits[:, -1], reply, constraints, drafts)
            run = reply.sequences[:, -len(views) :]
            # The reply's last token leads nowhere, and the run before it matters only to a trace or to kept outputs.
            wanted = bool(stepper.probes or generation_config.return_dict_in_generate)
            if count := (len(views) - 1) * wanted if reply.finished else len(views):
                bias = session.gate.bias(views[:count], stepper.width_after(count)) if config.steers else None
                logits = stepper.step(run[:, :count], bias, keep=count if reply.keeps_logits else 1)
                reply.logits += logits.float().unbind(1) if reply.keeps_logits else ()
        return reply.output(stepper.cache)

    def results(self, output: Any) -> list[Result]:
        """One `Result` for each row of what `generate` returned."""
        return self._session.results(output)

    def _next_run(
        self, logits: torch.Tensor, reply: Reply, constraints: Constraints, drafts: Drafts
    ) -> list[list[View]]:
        """Extend the reply as far as it can go without another forward pass. Returns the new tokens' views."""
        session = self._session
        views: list[list[View]] = []
        while not reply.finished and len(views) < _LONGEST_RUN:
            decided = [decided_token(grammar, row, drafts) for row, grammar in enumerate(session.grammars)]
            if None not in decided:
                tokens = reply.sequences.new_tensor(decided)
                scores = _certain(tokens, logits) if reply.keeps_scores else None
            elif views:
                break
            else:
                scores = reply.process(logits, partial(self._constrain, constraints, decided))
                tokens = reply.choose(scores)
            session.advance(reply.append(tokens, scores))
            for grammar, running in zip(session.grammars, reply.running.tolist(), strict=True):
                if not running:
                    grammar.stop()
            reply.stop(session.done(tokens.device))
            views.append(session.views())
        return views

    def _constrain(self, constraints: Constraints, decided: list[int | None], scores: torch.Tensor) -> torch.Tensor:
        return torch.cat(
            [
                constraints([grammar], row[None]) if token is None else _certain(torch.tensor([token]), row[None])
                for grammar, token, row in zip(self._session.grammars, decided, scores, strict=True)
            ]
        )


class PulseFocus(PulseFocusLoop):
    """The logits processor's format and gate, with each run of forced tokens fed in one pass.

    It takes the same arguments, reads the token budget from `generate`, and streams to `streamer`, because
    `generate` does not hand its own streamer to a strategy.

    Example:
        strategy = PulseFocus(model, processor, inputs, config)
        output = model.generate(**inputs, custom_generate=strategy, max_new_tokens=512)
        print(strategy.results(output)[0].answer)
    """

    def __init__(
        self,
        model: Any,
        processor: Any,
        inputs: Mapping[str, Any],
        config: PulseFocusConfig | None = None,
        *,
        choices: Choices = None,
        spans: Spans | None = None,
        streamer: Any = None,
        plan: Plans = None,
    ) -> None:
        super().__init__(session_for(model, processor, inputs, config, choices, spans, plan), streamer)


def _certain(tokens: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return torch.full_like(like, -math.inf, dtype=torch.float32).scatter_(1, tokens[:, None].to(like.device), 0.0)
