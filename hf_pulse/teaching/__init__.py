"""Training an adapter with which a model follows the plan-and-focus format."""

from typing import TYPE_CHECKING

from ..extras import require

if TYPE_CHECKING:
    from .grpo import PulseGRPOTrainer as PulseGRPOTrainer
else:

    def __getattr__(name: str) -> object:
        """The trainer is imported on first use, since nothing else here needs TRL."""
        if name != "PulseGRPOTrainer":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        require("trl", "rewards")
        from .grpo import PulseGRPOTrainer

        return PulseGRPOTrainer
