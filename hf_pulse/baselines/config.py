"""The options of the baselines."""

from dataclasses import dataclass

from ..settings import Settings


@dataclass(frozen=True)
class DelimiterScalingConfig(Settings):
    """Multiplies the delimiters' hidden states by `scale` after each of the first `layers` decoder layers."""

    scale: float = 8.0
    layers: int = 4

    def validate(self) -> None:
        self._require_range("scale", "layers", low=0)
