"""The report's timeline: for each clip and check, a bar over time."""

import itertools
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from ...inputs.questions.clips import clock
from .palette import colour

_WIDTH, _HEIGHT, _MARK, _MOST_TICKS = 520, 30, 5, 8
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
_KEY = "A bar's height is a frame's value. The frames that the answer points at are blue and underlined."


def timelines(clips: Sequence[Mapping[str, Any]]) -> str:
    """`clips` is a `Trace.timeline`."""
    bars = "".join(
        f'<p class="check"><b>{escape(clip["clip"])}</b> {escape(question)}</p>{_bar(clip, question, values)}'
        for clip in clips
        for question, values in clip["checks"].items()
    )
    return f'<div class="timeline">{bars}<p class="note">{_KEY}</p></div>' if bars else ""


def _bar(clip: Mapping[str, Any], question: str, values: Sequence[float | str | None]) -> str:
    length, marked = float(clip["length"]) or 1.0, set(clip["marked"])
    top = max([1.0, *(value for value in values if isinstance(value, int | float))])
    shapes = []
    edges = itertools.pairwise([*clip["times"], length])
    for number, (start, end), value in zip(clip["numbers"], edges, values, strict=True):
        x, width = start / length * _WIDTH, (end - start) / length * _WIDTH
        # A wide frame leaves a gap to the next, and a marked one stays visible however long the clip is.
        width = width - 1 if width > 6 else max(width, 1.0) if number in marked else width
        place = f'x="{x:.2f}" width="{width:.2f}"'
        level = _HEIGHT * (0 if value is None else 1 if isinstance(value, str) else max(value, 0) / top)
        shown = "not checked" if value is None else f"{value:.2f}" if isinstance(value, float) else value
        mark = f'<rect {place} y="{_HEIGHT + 1}" height="{_MARK - 1}"/>' if number in marked else ""
        look = f'class="match" fill="{colour(0)}"' if number in marked else 'fill="#999"'
        shapes.append(
            f"<g {look}><title>{clock(start)}, Image {int(number)}: {escape(str(shown))}</title>"
            f'<rect {place} height="{_HEIGHT}" fill-opacity="0.15"/>'
            f'<rect {place} y="{_HEIGHT - level:.1f}" height="{level:.1f}"/>{mark}</g>'
        )
    label = escape(f"{question} over {clip['clip']}")
    size = f"0 0 {_WIDTH} {_HEIGHT + _MARK + 18}"
    return f'<svg viewBox="{size}" role="img" aria-label="{label}">{"".join(shapes)}{_axis(length)}</svg>'


def _axis(length: float) -> str:
    hours = 3600 * (1 + length // (3600 * _MOST_TICKS))
    step = next((step for step in _STEPS if length / step <= _MOST_TICKS), hours)
    ticks = ((at * step, at * step / length * _WIDTH) for at in range(_MOST_TICKS))
    return "".join(
        f'<path d="M{x + 0.3:.1f} {_HEIGHT + _MARK}v14" stroke="#555" stroke-width="0.6"/>'
        f'<text x="{x + 3:.1f}" y="{_HEIGHT + _MARK + 13}" fill="#555">{clock(time)}</text>'
        for time, x in ticks
        if x < _WIDTH - 40
    )
