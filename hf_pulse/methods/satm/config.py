"""The options of S-ATM."""

from dataclasses import dataclass

import torch

from ...settings import Settings


@dataclass(frozen=True)
class SATMConfig(Settings):
    """
    max_weight: the caption pathway's weight when the model is not looking at the images at all. 0 switches it off.
    momentum: how much of the previous step's weight is kept.
    caption_prompt, caption_budget: how the model is asked to caption each image, and the most tokens it may use.
    """

    max_weight: float = 1.0
    momentum: float = 0.9
    caption_prompt: str = "Describe this image in detail, including any text, numbers and labels in it."
    caption_budget: int = 128

    def validate(self) -> None:
        self._require_range("max_weight", "momentum", low=0, high=1)
        self._require_range("caption_budget", low=1)


def attention_guided_weight(attention: torch.Tensor, mean_attention: torch.Tensor, config: SATMConfig) -> torch.Tensor:
    """[batch] each: the less the model looks at the images, against its mean so far, the more the caption counts."""
    total = attention + mean_attention
    return config.max_weight * torch.where(total > 0, mean_attention / total, 0.5)
