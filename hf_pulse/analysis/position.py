"""Attention by image position, over a data set."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..generation.tracing.trace import Trace


class PositionBias(NamedTuple):
    """Each position in the prompt has the mean of the task types' means, their deviation, and a count of traces."""

    mean: np.ndarray
    deviation: np.ndarray
    traces: np.ndarray


def position_bias(traces: Iterable[Trace], per_token: bool = False) -> PositionBias:
    """Each trace counts once, by its mean over steps. `per_token` divides by the image's visual tokens."""
    by_position: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trace in traces:
        for position, mass in enumerate(trace.mass.mean(0) / (np.array(trace.visual_tokens) if per_token else 1)):
            by_position[position][trace.group].append(float(mass))
    if not by_position:
        raise ValueError("positional bias needs a trace with at least one image")
    means = [[np.mean(masses) for masses in groups.values()] for groups in by_position.values()]
    counts = [sum(map(len, groups.values())) for groups in by_position.values()]
    return PositionBias(np.array(list(map(np.mean, means))), np.array(list(map(np.std, means))), np.array(counts))
