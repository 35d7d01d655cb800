"""A decoding loop for PulseFocus that spends no forward pass on a token that is already decided."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from transformers import PreTrainedModel

from ...attention.gate import View
from ...attention.hook import is_watched
from ...backend.prompts import Inputs
from ...backend.versions import cache_in
from ...decoding.constraints import Constraints
from ...decoding.loop import Loop, refuse_unsupported
from ...decoding.stepper import Stepper
from ...questions.chat import Chat
from ..job import Job
from ..result import Result
from .drafts import Drafts, decided_token, draft_blocks
from .session import Session

_LONGEST_RUN = 512  # bounds the size of one pass's bias


class PulseFocusLoop:
    """Decodes a session's replies."""

    def __init__(self, session: Session, streamer: Any = None) -> None:
        self._session, self._streamer = session, streamer

    def __call__(
        self,
        model: PreTrainedModel,
        input_ids: torch.Tensor,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **model_kwargs: Any,
    ) -> Any:
        refuse_unsupported("PulseFocus", generation_config, model_kwargs)
        session, config, constraints = self._session, self._session.config, Constraints()
        if model is not session.backend.model:
            raise ValueError("generate was called on another model than the one that this strategy was made with")
        session.start(input_ids, generation_config.max_length - input_ids.shape[1], model_kwargs)
        loop = Loop(input_ids, logits_processor, stopping_criteria, generation_config, self._streamer)
        if session.is_decided and not generation_config.return_dict_in_generate and not is_watched(model):
            while not loop.finished:  # nobody would read what the model computes
                self._next_run(torch.empty(0), loop, constraints, {})
            return loop.output()
        stepper = Stepper.prefill(model, {**model_kwargs, "input_ids": input_ids}, cache_in(model_kwargs))
        if stepper.cache.is_compileable and model.device.type == "cuda" and not generation_config.disable_compile:
            stepper.compiled = model.get_compiled_call(generation_config.compile_config)
        together = config.side_by_side and config.blind and config.sweep and not config.measures
        drafts = draft_blocks(session, stepper, loop, constraints) if together else {}
        if loop.keeps_logits:
            loop.logits.append(stepper.logits[:, -1].float())
        while not loop.finished:
            views = self._next_run(stepper.logits[:, -1], loop, constraints, drafts)
            if loop.finished:
                if not (stepper.probes or generation_config.return_dict_in_generate):
                    break  # the last run matters only to a trace or to kept outputs
                self._feed(stepper, loop, loop.sequences[:, -len(views) : -1], views[:-1])  # no token follows the last
            else:
                self._feed(stepper, loop, loop.sequences[:, -len(views) :], views)
        return loop.output(stepper.cache)

    def _feed(self, stepper: Stepper, loop: Loop, tokens: torch.Tensor, views: list[list[View]]) -> None:
        if not views:
            return
        bias = self._session.gate.bias(views, stepper.width_after(len(views))) if self._session.config.steers else None
        logits = stepper.step(tokens, bias, keep=len(views) if loop.keeps_logits else 1)
        if loop.keeps_logits:
            loop.logits += logits.float().unbind(1)

    def _next_run(self, logits: torch.Tensor, loop: Loop, constraints: Constraints, drafts: Drafts) -> list[list[View]]:
        """Extend the reply as far as it can go without another forward pass. Returns the new tokens' views."""
        session = self._session
        views: list[list[View]] = []
        while not loop.finished and len(views) < _LONGEST_RUN:
            decided = [decided_token(grammar, row, drafts) for row, grammar in enumerate(session.grammars)]
            if None not in decided:
                tokens = loop.sequences.new_tensor(decided)
                scores = _certain(tokens, logits) if loop.keeps_scores else None
            elif views:
                break
            else:
                scores = loop.process(logits, partial(self._constrain, constraints, decided))
                tokens = loop.choose(scores)
            session.advance(loop.append(tokens, scores))
            for grammar, running in zip(session.grammars, loop.running.tolist(), strict=True):
                if not running:
                    grammar.stop()
            loop.stop(session.done(tokens.device))
            views.append(session.views())
        return views

    def _constrain(self, constraints: Constraints, decided: list[int | None], scores: torch.Tensor) -> torch.Tensor:
        return torch.cat(
            [
                constraints([grammar], row[None]) if token is None else _certain(torch.tensor([token]), row[None])
                for grammar, token, row in zip(self._session.grammars, decided, scores, strict=True)
            ]
        )


def _certain(tokens: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return torch.full_like(like, -math.inf, dtype=torch.float32).scatter_(1, tokens[:, None].to(like.device), 0.0)


def decode(job: Job, chats: Sequence[Chat], inputs: Inputs, session: Session, default_budget: int) -> list[Result]:
    """A job's replies, through the loop."""
    strategy, budget = PulseFocusLoop(session, job.streamer), job.budget(inputs, default_budget)
    with job.backend.gating() if session.config.steers else nullcontext():
        generated = job.generate(inputs, custom_generate=strategy, max_new_tokens=budget)
    return job.results(chats, generated, session.replies(generated.output))
