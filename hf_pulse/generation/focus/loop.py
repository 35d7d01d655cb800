"""A decoding loop for PulseFocus that spends no forward pass on a token that is already decided."""

from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, PreTrainedModel, StoppingCriteriaList
from transformers.generation.streamers import BaseStreamer

from ...models.devices.transfers import send
from ...models.passes.loop import Loop, Output, unsupported
from ...models.passes.stepper import Stepper
from ...models.versions import cache_in, compiled_forward
from ..attention.caller import streamer_for
from ..attention.gate import View
from ..attention.hook import is_watched
from ..decoding.constraints import scores_forcing
from .drafts import each_alone, side_by_side
from .session import Session

_LONGEST_RUN = 512  # bounds the size of one pass's bias


class PulseFocusLoop:
    """Decodes a session's replies."""

    def __init__(self, session: Session, streamer: BaseStreamer | None = None) -> None:
        self._session, self._streamer = session, streamer

    def __call__(
        self,
        model: PreTrainedModel,
        input_ids: torch.Tensor,
        logits_processor: LogitsProcessorList,
        stopping_criteria: StoppingCriteriaList,
        generation_config: GenerationConfig,
        **model_kwargs: Any,
    ) -> Output:
        if refused := unsupported(model, generation_config, model_kwargs):
            raise ValueError(f"PulseFocus does not support {' or '.join(refused)}")
        session, config = self._session, self._session.config
        if model is not session.backend.model:
            raise ValueError("generate was called on another model than the one that this strategy was made with")
        session.start(input_ids, generation_config.max_length - input_ids.shape[1], model_kwargs)
        loop = Loop(
            input_ids, logits_processor, stopping_criteria, generation_config, streamer_for(model, self._streamer)
        )
        if session.is_decided and not generation_config.return_dict_in_generate and not is_watched(model):
            while not loop.finished:  # nobody would read what the model computes
                self._next_run(torch.empty(0), loop)
            return loop.output()
        session.backend.require_gateable()
        stepper = Stepper.prefill(model, {**model_kwargs, "input_ids": input_ids}, cache_in(model_kwargs))
        stepper.compiled = compiled_forward(model, generation_config, model_kwargs)
        if session.drafts_alone:
            session.drafts = each_alone(session, loop)
        elif config.side_by_side and config.blind and config.sweep and not config.measures:
            session.drafts = side_by_side(session, stepper, loop)
        if loop.keeps_logits:
            loop.logits.append(stepper.logits[:, -1].float())
        while not loop.finished:
            stepper.retire(loop.needed)  # only now, since a trace needs the run in which a row ends
            views = self._next_run(stepper.logits[:, -1], loop)
            if not loop.finished:
                self._feed(stepper, loop, loop.sequences[:, -len(views) :], views)
            elif stepper.probes or generation_config.return_dict_in_generate:  # nothing else needs the last run
                self._feed(stepper, loop, loop.sequences[:, -len(views) : -1], views[:-1])
        return loop.output(stepper.cache)

    def _feed(self, stepper: Stepper, loop: Loop, tokens: torch.Tensor, views: list[list[View]]) -> None:
        if not views:
            return
        session = self._session
        bias = session.gate.bias(views, stepper.length + len(views), stepper.cache) if session.config.steers else None
        logits = stepper.step(tokens, bias, keep=len(views) if loop.keeps_logits else 1)
        if loop.keeps_logits:
            loop.logits += logits.float().unbind(1)

    def _next_run(self, logits: torch.Tensor, loop: Loop) -> list[list[View]]:
        """Extends the reply as far as it can go without another forward pass. Returns the new tokens' views."""
        session = self._session
        views: list[list[View]] = []
        while not loop.finished and len(views) < _LONGEST_RUN:
            upcoming = map(session.decided_token, range(len(session.grammars)))
            if len(decided := [token for token in upcoming if token is not None]) == len(session.grammars):
                tokens = send(decided, loop.sequences.device)
                scores = torch.stack(list(map(scores_forcing, decided, logits.float()))) if loop.keeps_scores else None
            elif views:
                break
            else:
                scores = loop.warp(session.constrained(loop.process(logits)))
                tokens = loop.choose(scores)
            for grammar, token, running in zip(
                session.grammars, loop.append(tokens, scores), loop.running, strict=True
            ):
                grammar.advance(token)
                if not running:
                    grammar.stop()
            loop.stop([grammar.done for grammar in session.grammars])
            views.append(session.views([grammar.focus for grammar in session.grammars]))
        return views
