"""Applying a script's rules to next-token scores."""

import math
from collections.abc import Sequence

import torch

from ...models.devices.transfers import fetch, send
from .script import Rule, Script

_FAVOURITES = 32


def favourites(scores: torch.Tensor) -> torch.Tensor:
    """[rows, a few]: the likeliest tokens in order, and -1 in place of any that is ruled out."""
    best, tokens = scores.topk(min(_FAVOURITES, scores.shape[-1]))
    return tokens.masked_fill(best == -math.inf, -1)


class Constraints:
    """Masks each row's scores by its script. The scores passed in are never changed."""

    def __init__(self) -> None:
        self._masks: dict[Rule, torch.Tensor] = {}

    def __call__(
        self, scripts: Sequence[Script], scores: torch.Tensor, ranked: Sequence[list[int]] | None = None
    ) -> torch.Tensor:
        """`ranked` are the scores' `favourites`, if the caller has read them."""
        if ranked is None:
            is_free = any(not script.rule.only for script in scripts)
            ranked = fetch(favourites(scores))[0] if is_free else [[]] * len(scripts)
        return torch.stack([self._row(*row) for row in zip(scripts, scores, ranked, strict=True)])

    def _row(self, script: Script, scores: torch.Tensor, ranked: list[int]) -> torch.Tensor:
        known = len(script.vocabulary.pieces)
        while not (rule := script.rule).only:
            never, not_now = self._masks_for(rule, scores, known)
            masked = scores.masked_fill(never, -math.inf)
            token = next((token for token in ranked if _counts(token, rule, known)), None)
            if token is None:
                token = int(favourites(masked)[0])
            if token >= 0 and token not in rule.endings:
                return masked.masked_fill_(not_now, -math.inf)
            if not rule.endings:  # another processor has ruled out every token that the format allows
                return torch.zeros_like(scores).masked_fill_(never, -math.inf)
            script.interrupt()
        if len(rule.only) == 1:
            return certain(rule.only[0], scores)
        allowed = send(rule.only, scores.device)
        kept = scores[allowed]
        return torch.full_like(scores, -math.inf).index_put_((allowed,), kept.where(kept.isfinite().any(), 0.0))

    def _masks_for(self, rule: Rule, scores: torch.Tensor, known: int) -> torch.Tensor:
        """[2, vocabulary]: the tokens to disregard, and the endings to ban unless they come first."""
        if rule not in self._masks:
            masks = torch.zeros(2, max(known, len(scores)), dtype=torch.bool, device=scores.device)
            for mask, tokens in zip(masks, (rule.banned - rule.endings, rule.banned & rule.endings), strict=True):
                mask.index_fill_(0, send(list(tokens), scores.device), True)
            masks[0, known:].fill_(bool(rule.banned))  # embedding tables are often larger than the vocabulary
            self._masks[rule] = masks[:, : len(scores)]
        return self._masks[rule]


def _counts(token: int, rule: Rule, known: int) -> bool:
    """Whether a favourite is not one to disregard."""
    return token in rule.endings or not (token in rule.banned or (rule.banned and token >= known))


def certain(token: int, like: torch.Tensor) -> torch.Tensor:
    """Scores, [..., vocabulary], under which only `token` can come."""
    scores = torch.full_like(like, -math.inf)
    scores[..., token].zero_()
    return scores
