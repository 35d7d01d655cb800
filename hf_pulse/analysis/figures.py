"""The figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..extras import require
from ..generation.tracing.palette import colour, line_style
from ..generation.tracing.trace import Trace
from .position import position_bias

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _figure(width: float, height: float, rows: int, columns: int, **shared: bool) -> tuple["Figure", Sequence["Axes"]]:
    figure = require("matplotlib.figure", "plot").Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared).flatten()


def plot_pulses(*traces: Trace) -> "Figure":
    """Plots each image's mass over decode steps, one trace above another, with focus blocks shaded."""
    if not traces:
        raise ValueError("plot_pulses needs at least one trace")
    figure, axes = _figure(10, 0.6 + 2.2 * len(traces), len(traces), 1, sharey=True)
    numbers, lines = sorted({number for trace in traces for number in trace.numbers}), {}
    for trace, panel in zip(traces, axes, strict=True):
        for block in trace.focus_shares():
            panel.axvspan(
                block.start - 0.5, block.end - 0.5, color=colour(numbers.index(block.named[0])), alpha=0.12, linewidth=0
            )
        for number, mass in zip(trace.numbers, trace.mass.T, strict=True):
            slot = numbers.index(number)
            (lines[number],) = panel.plot(mass, color=colour(slot), linestyle=line_style(slot), linewidth=1.2)
        panel.set_title(trace.method or "generate", loc="left", parse_math=False)
        panel.set_ylabel("attention mass")
    axes[-1].set_xlabel("decode step")
    if numbers:
        labels = [f"Image {number}" for number in numbers]
        figure.legend(
            [lines[number] for number in numbers], labels, loc="outside right upper", ncols=1 + len(numbers) // 11
        )
    return figure


def plot_position_bias(traces: Sequence[Trace]) -> "Figure":
    """Plots mean mass by image position, raw and per visual token. The bars are the deviation across task types."""
    figure, axes = _figure(8, 3, 1, 2)
    for panel, per_token in zip(axes, (False, True), strict=True):
        bias = position_bias(traces, per_token)
        positions = np.arange(1, len(bias.mean) + 1)
        panel.bar(positions, bias.mean, yerr=bias.deviation, color=colour(0), capsize=3)
        panel.locator_params(axis="x", integer=True)
        panel.set(xlabel="image position", ylabel="mean mass" + " per visual token" * per_token)
    figure.suptitle(f"{len(traces)} traces, {len({trace.group for trace in traces})} task types", fontsize="medium")
    return figure


def plot_merge(trace: Trace) -> "Figure":
    """Plots S-ATM's caption weight and entropy over steps, with a mark where the merge changed the top token."""
    if trace.merge is None:
        raise ValueError('plot_merge needs a trace from ask(method="satm", trace=True)')
    figure, (weights, entropy) = _figure(10, 4.5, 2, 1, sharex=True)
    weights.plot(trace.merge.raw_weight, color=colour(4), linewidth=1, linestyle="dotted", label="raw")
    weights.plot(trace.merge.weight, color=colour(0), label="smoothed")
    weights.set(ylabel="caption weight", ylim=(0, 1))
    changed = np.flatnonzero(trace.merge.changed)
    entropy.plot(trace.merge.entropy, color=colour(2), label="image pathway")
    entropy.scatter(
        changed, np.array(trace.merge.entropy)[changed], color=colour(5), zorder=3, label="top token changed"
    )
    entropy.set(xlabel="decode step", ylabel="entropy (nats)")
    for panel in (weights, entropy):
        panel.legend(loc="upper right")
    return figure
