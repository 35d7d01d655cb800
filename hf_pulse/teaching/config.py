"""The options of `teach`."""

from dataclasses import dataclass

from ..generation.focus.config import PulseFocusConfig
from ..settings import Settings

LEAST_PICTURES = 8


@dataclass(frozen=True)
class TeachingConfig(Settings):
    """How an adapter is taught.

    steps: the sets of pictures to draw. Each has a few questions, and is one step of training.
        With 0 the model is not taught the format, since it or the adapter to start from follows it already.
    gate_strength: λ, in training and in the config that is saved with the adapter.
    reward_steps: the steps of GRPO that follow. In each, every process samples `replies` to one question.
    """

    steps: int = 800
    gate_strength: float = 2.0
    rank: int = 8
    learning_rate: float = 1.5e-3
    seed: int = 0
    reward_steps: int = 0
    replies: int = 8
    reward_learning_rate: float = 2e-5

    def validate(self) -> None:
        self._require_range("rank", *["steps"] * (not self.reward_steps), low=1)
        self._require_range("steps", "reward_steps", "gate_strength", "seed", low=0)
        self._require_range("replies", low=2)
        self._require_range("learning_rate", "reward_learning_rate", low=1e-9, high=1)

    @property
    def pulse(self) -> PulseFocusConfig:
        """A new adapter is used with this. A taught model visits each image once, so the cycles need no limit."""
        paper = PulseFocusConfig(gate_strength=self.gate_strength)
        return paper.replace(max_cycles=None, taught=True) if self.steps else paper
