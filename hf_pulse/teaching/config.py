"""The options of `teach`."""

from dataclasses import dataclass

from ..generation.focus.config import PulseFocusConfig
from ..settings import Settings

LEAST_PICTURES = 8


@dataclass(frozen=True)
class TeachingConfig(Settings):
    """How an adapter is taught.

    steps: the sets of pictures to draw. Each has up to four questions, and is one step of training.
    gate_strength: λ, in training and in the config that is saved with the adapter.
    """

    steps: int = 300
    gate_strength: float = 2.0
    rank: int = 8
    learning_rate: float = 1.5e-3
    seed: int = 0

    def validate(self) -> None:
        self._require_range("steps", "rank", low=1)
        self._require_range("gate_strength", "seed", low=0)
        self._require_range("learning_rate", low=1e-9, high=1)

    @property
    def pulse(self) -> PulseFocusConfig:
        """The adapter is used with this. A taught model visits each image once, so the cycles need no limit."""
        return PulseFocusConfig(gate_strength=self.gate_strength, max_cycles=None, taught=True)
