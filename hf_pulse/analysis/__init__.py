"""Matplotlib figures of traces. Each function returns a `Figure`, and none touches pyplot's state."""

from .figures import plot_merge, plot_position_bias, plot_pulses
from .position import PositionBias, position_bias

__all__ = ["PositionBias", "plot_merge", "plot_position_bias", "plot_pulses", "position_bias"]
