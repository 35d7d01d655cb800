"""The options of S-ATM."""

from dataclasses import dataclass

from ...settings import Settings


@dataclass(frozen=True)
class SATMConfig(Settings):
    """Holds the options of S-ATM.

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
