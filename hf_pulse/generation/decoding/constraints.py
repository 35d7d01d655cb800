"""Applying a script's rules to next-token scores."""

import math
from collections.abc import Sequence

import torch

from ...models.devices.transfers import fetch, send
from .script import Rule, Script

_TOP_TOKENS = 32
_ONE_OF = Rule()  # the key of the mask that all rules with `only` start from


def top_tokens(scores: torch.Tensor) -> torch.Tensor:
    """Returns, as [rows, a few], the likeliest tokens in order, and -1 in place of any that is ruled out."""
    best, tokens = scores.topk(min(_TOP_TOKENS, scores.shape[-1]))
    return tokens.masked_fill(best == -math.inf, -1)


class Constraints:
    """Masks each row's scores by its script, in a few operations for the whole batch. The scores are not changed."""

    def __init__(self) -> None:
        self._masks: dict[Rule, torch.Tensor] = {}

    def __call__(
        self,
        scripts: Sequence[Script],
        scores: torch.Tensor,
        ranked: Sequence[list[int]] | None = None,
        decided: Sequence[int | None] | None = None,
    ) -> torch.Tensor:
        """`ranked` holds the scores' `top_tokens`, if they were read. `decided` holds any token that is forced."""
        given = decided or [None] * len(scripts)
        if ranked is None:
            is_free = any(token is None and not one.rule.only for one, token in zip(scripts, given, strict=True))
            ranked = fetch(top_tokens(scores))[0] if is_free else [[]] * len(scripts)
        rules = [
            self._settled(script, scores, row, ranked[row]) if token is None else Rule(only=(token,))
            for row, (script, token) in enumerate(zip(scripts, given, strict=True))
        ]
        known = len(scripts[0].vocabulary.pieces)
        banned = torch.stack([self._mask(rule, scores, known) for rule in rules])
        if allowed := [(row, token) for row, rule in enumerate(rules) for token in rule.only]:
            banned.index_put_(send(allowed, scores.device).unbind(1), banned.new_zeros(()))
        masked = scores.masked_fill(banned, -math.inf)
        # Where one token is left, or another processor has ruled out all that are, the scores count for nothing.
        is_forced = send([[len(rule.only) == 1] for rule in rules], scores.device, torch.bool)
        return masked.masked_fill_((is_forced | (masked.amax(-1, keepdim=True) == -math.inf)) & ~banned, 0.0)

    def _settled(self, script: Script, scores: torch.Tensor, row: int, ranked: list[int]) -> Rule:
        """Returns the script's rule, once it has left each free text that the model wants to end."""
        known = len(script.vocabulary.pieces)
        while (rule := script.rule).endings and not rule.only:
            token = next((token for token in ranked if _is_considered(token, rule, known)), None)
            if token is None:
                disregarded = self._mask(rule, scores, known).index_fill(
                    0, send(list(rule.endings), scores.device), False
                )
                token = int(top_tokens(scores[row].masked_fill(disregarded, -math.inf))[0])
            if token >= 0 and token not in rule.endings:
                break
            script.interrupt()
        return rule

    def _mask(self, rule: Rule, scores: torch.Tensor, known: int) -> torch.Tensor:
        """Returns, as [vocabulary], the tokens that the rule bans. For a rule with `only`, that is every token."""
        if (key := _ONE_OF if rule.only else rule) not in self._masks:
            mask = torch.full((max(known, scores.shape[1]),), bool(rule.only), device=scores.device)
            mask.index_fill_(0, send(list(rule.banned), scores.device), True)
            mask[known:].fill_(bool(rule.banned or rule.only))  # embedding tables are often larger than the vocabulary
            self._masks[key] = mask[: scores.shape[1]]
        return self._masks[key]


def _is_considered(token: int, rule: Rule, known: int) -> bool:
    """Tells whether a likely token shows what the model wants: it is allowed, or it ends the text."""
    return token in rule.endings or not (token in rule.banned or (rule.banned and token >= known))


def scores_forcing(token: int, like: torch.Tensor) -> torch.Tensor:
    """Scores, [..., vocabulary], under which only `token` can come."""
    scores = torch.full_like(like, -math.inf)
    scores[..., token].zero_()
    return scores
