"""Merging the two pathways' distributions, step by step."""

from collections.abc import Callable

import torch

from ..tracing.trace import MergeSteps
from .config import SATMConfig

# (visual attention, its mean so far, config) -> the caption pathway's weight; the tensors are [batch].
WeightRule = Callable[[torch.Tensor, torch.Tensor, SATMConfig], torch.Tensor | float]


def attention_guided_weight(attention: torch.Tensor, mean_attention: torch.Tensor, config: SATMConfig) -> torch.Tensor:
    """The less the model looks at the images, against its mean so far, the more the caption counts. All are [batch]."""
    total = attention + mean_attention
    return config.max_weight * torch.where(total > 0, mean_attention / total, 0.5)


class Merger:
    """Holds the running state of one generation. `has_images` is [batch], and a row without any is never merged."""

    def __init__(self, config: SATMConfig, rule: WeightRule, has_images: torch.Tensor, keep_scale: bool) -> None:
        self._config, self._rule, self._has_images, self._keep_scale = config, rule, has_images, keep_scale
        self._attention_sum = torch.zeros(len(has_images), device=has_images.device)
        self._steps: list[torch.Tensor] = []

    def __call__(
        self, image_logits: torch.Tensor, caption_logits: torch.Tensor, attention: torch.Tensor
    ) -> torch.Tensor:
        """Turns logits [batch, vocabulary] and visual attention [batch] into the merged log-probabilities."""
        self._attention_sum = self._attention_sum + attention
        raw = torch.as_tensor(self._rule(attention, self._attention_sum / (len(self._steps) + 1), self._config))
        raw = raw.to(attention).expand_as(attention)
        if self._rule is not attention_guided_weight and not ((raw >= 0) & (raw <= 1)).all():  # this waits for a GPU
            raise ValueError(f"the weight rule must return weights from 0 to 1, got {raw.tolist()}")
        raw = raw * self._has_images
        weight = raw.lerp(self._steps[-1][2], self._config.momentum) if self._steps else raw
        logits = torch.stack([image_logits, caption_logits]).float().to(attention.device)
        mixture = torch.stack([1 - weight, weight])[..., None]
        log_probabilities = logits.log_softmax(-1)
        merged = torch.logaddexp(*(log_probabilities + mixture.log()))
        entropy = torch.special.entr(log_probabilities[0].exp()).sum(-1)
        self._steps.append(torch.stack([attention, raw, weight, entropy, merged.argmax(-1) != logits[0].argmax(-1)]))
        if self._keep_scale:
            # A repetition penalty depends on the sign of a score, so it gets the distribution on the logits' scale.
            return merged + (mixture * logits.logsumexp(-1, keepdim=True)).sum(0)
        return merged

    def record(self, row: int, count: int) -> MergeSteps:
        attention, raw, weight, entropy, changed = torch.stack(self._steps[:count])[..., row].T.tolist()
        return MergeSteps(attention, raw, weight, entropy, list(map(bool, changed)))
