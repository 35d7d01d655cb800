"""Applying a script's rules to next-token scores."""

import math
from collections.abc import Sequence

import torch

from .script import Rule, Script


class Constraints:
    """Masks each row's scores by its script. The scores passed in are never changed."""

    def __init__(self) -> None:
        self._masks: dict[Rule, torch.Tensor] = {}

    def __call__(self, scripts: Sequence[Script], scores: torch.Tensor) -> torch.Tensor:
        return torch.stack([self._row(script, row) for script, row in zip(scripts, scores, strict=True)])

    def _row(self, script: Script, scores: torch.Tensor) -> torch.Tensor:
        while not (rule := script.rule).only:
            never, not_now = self._masks_for(rule, scores, len(script.vocabulary.pieces))
            masked = scores.masked_fill(never, -math.inf)
            best, token = masked.max(-1)
            if int(token) not in rule.endings and best > -math.inf:
                return masked.masked_fill_(not_now, -math.inf)
            if not rule.endings:  # another processor has ruled out every token that the format allows
                return torch.zeros_like(scores).masked_fill_(never, -math.inf)
            script.interrupt()
        allowed = torch.tensor(rule.only, device=scores.device)
        kept = scores[allowed]
        if len(rule.only) == 1 or not kept.isfinite().any():
            kept = torch.zeros_like(kept)
        return torch.full_like(scores, -math.inf).index_put_((allowed,), kept)

    def _masks_for(self, rule: Rule, scores: torch.Tensor, known: int) -> torch.Tensor:
        """[2, vocabulary]: the tokens to disregard, and the endings to ban unless they come first."""
        if rule not in self._masks:
            masks = torch.zeros(2, max(known, len(scores)), dtype=torch.bool)
            masks[0, list(rule.banned - rule.endings)] = True
            masks[1, list(rule.banned & rule.endings)] = True
            masks[0, known:] = bool(rule.banned)  # embedding tables are often larger than the vocabulary
            self._masks[rule] = masks[:, : len(scores)].to(scores.device)
        return self._masks[rule]
