"""Sampling gated replies, and scoring them again under the very distribution that they were drawn from."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ..generation.attention.gate import View
from ..generation.decoding.script import Rule
from ..generation.focus.config import PulseFocusConfig
from ..generation.focus.loop import PulseFocusLoop
from ..generation.focus.prompt import instruction
from ..generation.focus.session import Session
from ..inputs.answers.result import Result
from ..inputs.questions.question import Question
from ..models.backend import Backend
from .spelling import Spelt
from .training import Example, job_for, pass_for


class Rollout(NamedTuple):
    """A sampled reply. `rules` holds what the format allowed for each token that the model chose.

    log_probs: the sampler's, for every token. closed: how many blocks the model left open, for code to close.
    """

    prompt: list[int]
    example: Example
    rules: Sequence[Rule]
    log_probs: Sequence[float]
    result: Result
    closed: int


class _Sampler(Session):
    """Notes down each row's tokens as they are decoded: their rule unless forced, log-probability and focus."""

    temperature: float
    steps: list[list[tuple[Rule | None, float, tuple[int, ...]]]]
    _offered: Sequence[tuple[Rule, torch.Tensor]] = ()

    def constrained(self, scores: torch.Tensor, ranked: Sequence[list[int]] | None = None) -> torch.Tensor:
        scores = (super().constrained(scores, ranked) / self.temperature).log_softmax(-1)
        self._offered = [(grammar.rule, row) for grammar, row in zip(self.grammars, scores, strict=True)]
        return scores

    def views(self, focus: Sequence[tuple[int, ...]]) -> list[View]:
        views, offered, self._offered = super().views(focus), self._offered, ()
        for row, (grammar, steps) in enumerate(zip(self.grammars, self.steps, strict=True)):
            if len(steps) < grammar.used:
                rule = offered[row][0] if offered and len(offered[row][0].only) != 1 else None
                steps.append((rule, float(offered[row][1][grammar.tokens[-1]]) if rule else 0.0, views[row].images))
        return views


def sampled(
    backend: Backend, questions: Sequence[Question], config: PulseFocusConfig, temperature: float, budget: int | None
) -> list[Rollout]:
    """Samples a reply to each question, in one batch. The model must run the gated attention."""
    job = job_for(backend, questions)
    inputs = job.prepare(lambda question: instruction(config, list(question.images), question.wanted))[1]
    session = _Sampler(backend, inputs, config, backend.image_map(inputs), [one.asked() for one in questions])
    session.temperature, session.steps = temperature, [[] for _ in questions]

    def decode(
        model: Any, input_ids: Any, logits_processor: Any, stopping_criteria: Any, generation_config: Any, **rest: Any
    ) -> Any:
        """Drops the processors, since a checkpoint's own top-k or penalty would sample what the loss does not score."""
        return PulseFocusLoop(session)(model, input_ids, [], stopping_criteria, generation_config, **rest)

    budget = job.budget(inputs, budget or job.budgets.reasoning)
    output = job.generate(inputs, custom_generate=decode, do_sample=True, max_new_tokens=budget).output
    rollouts = []
    for row, (question, result) in enumerate(zip(questions, session.results(output), strict=True)):
        grammar, (rules, log_probs, focus) = session.grammars[row], zip(*session.steps[row], strict=True)
        told = instruction(config, list(question.images), question.wanted)
        example = Example(question, told, Spelt(grammar.tokens, list(map(bool, rules)), focus))
        prompt = inputs["input_ids"][row, inputs["attention_mask"][row].bool()].tolist()
        rollouts.append(Rollout(prompt, example, list(filter(None, rules)), log_probs, result, grammar.closed))
    return rollouts


def scored(
    backend: Backend, model: torch.nn.Module, rollouts: Sequence[Rollout], strength: float, temperature: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the log-probability and the entropy of each chosen token, from one pass over replies to one question."""
    one_pass = pass_for(backend, [one.example for one in rollouts], strength)
    logits = one_pass.logits(model) / temperature

    @functools.cache
    def ruled_out(rule: Rule) -> torch.Tensor:
        mask = torch.full(logits.shape[1:], bool(rule.only), device=logits.device)
        mask[len(backend.vocabulary.pieces) :] = True  # embedding tables are often larger than the vocabulary
        mask[[token for token in rule.only or rule.banned if token < len(mask)]] = not rule.only
        return mask

    hidden = torch.stack([ruled_out(rule) for one in rollouts for rule in one.rules])
    log_probs = logits.masked_fill(hidden, -math.inf).log_softmax(-1)
    entropies = -(log_probs.exp() * log_probs.masked_fill(hidden, 0)).sum(-1)
    return log_probs.gather(1, one_pass.targets.to(logits.device)[:, None])[:, 0], entropies
