"""From the pieces of text on a page to its lines: tables row by row, and prose column by column."""

import bisect
import cmath
import itertools
import math
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .lines import Box, Line, around
from .spelling import with_cents, with_whole_words

_PROSE_WORDS = 7  # so many in a row are a sentence, and no label
_WORD = re.compile(r"[^\W\d]\S*")
_CELL_LINES = 4
_RUNNING_ON = 0.4  # the share of a paragraph's lines that begin in the middle of a sentence


class Piece(NamedTuple):
    """Holds words that stand together.

    corners: clockwise from the text's own top left, each as x + yj, with y downwards. Any unit will do.
    """

    text: str
    corners: tuple[complex, ...]

    @property
    def along(self) -> complex:
        return self.corners[1] - self.corners[0]

    def box(self, size: complex) -> Box:
        shares = [(one.real / size.real, one.imag / size.imag) * 2 for one in self.corners]
        left, top, right, bottom = (round(min(max(edge, 0), 1), 4) for edge in around(shares))
        return left, top, right, bottom


@dataclass(eq=False)
class _Level:
    """Holds a piece on the upright page. `column` has the piece's side of each gutter beside it."""

    piece: Piece
    left: float
    right: float
    middle: float
    height: float
    column: tuple[bool, ...] = ()


def lines_of(pieces: Sequence[Piece], size: complex) -> list[Line]:
    """Returns the lines of a page whose far corner is `size`. Two spaces part the pieces of a line.

    Pieces come in the order in which they were written, which is kept where their places suggest no other.
    """
    rows = [row for level in _by_direction(pieces) for row in _top_down(_in_rows(_in_columns(level)))]
    texts = with_whole_words(with_cents(["  ".join(one.piece.text for one in row) for row in rows]))
    boxes = (around(one.piece.box(size) for one in row) for row in rows)
    cells = (tuple(map(_widths, row)) for row in rows)
    return [line for line in map(Line, texts, boxes, cells) if line.text]


def halves_of(pieces: Sequence[Piece]) -> Iterator[tuple[list[Piece], list[Piece]]]:
    """Yields each way to cut the page in two along an empty band, as between receipts that were scanned together."""
    for level in _by_direction(pieces):
        height = statistics.median(one.height for one in level)
        cuts = [{one.piece for one in level if one.left < gap} for gap in _gaps(map(_widths, level), height)]
        cuts += [{one.piece for one in level if one.middle < gap} for gap in _gaps(map(_heights, level), height)]
        for first in [*cuts, {one.piece for one in level}]:
            yield [one for one in pieces if one in first], [one for one in pieces if one not in first]


def _by_direction(pieces: Sequence[Piece]) -> Iterator[list[_Level]]:
    """Text that runs another way, as a watermark does, is laid out apart. The direction with most comes first."""
    directions: dict[int, list[Piece]] = {}
    # Four times its angle is the same for text that runs along any edge of a skewed page.
    skew = cmath.phase(sum(cmath.rect(abs(one.along), 4 * cmath.phase(one.along)) for one in pieces)) / 4
    for one in pieces:
        directions.setdefault(round((cmath.phase(one.along) - skew) / (math.pi / 4)) % 8, []).append(one)
    for own in sorted(directions.values(), key=lambda own: -sum(len(one.text) for one in own)):
        upright = cmath.rect(1, -cmath.phase(sum(one.along for one in own)))
        yield _straightened([_level(one, upright) for one in own], upright)


def _straightened(pieces: list[_Level], upright: complex) -> list[_Level]:
    """Rows fan out in a photograph, so each piece is moved by the slope of the long pieces near it."""
    along = np.array([one.piece.along * upright for one in pieces])
    if abs(np.angle(along)).max() < 0.001:
        return pieces
    middles, heights = np.array([(one.middle, one.height or 1) for one in pieces]).T
    nearness = np.exp(-(((middles[:, None] - middles) / (4 * np.median(heights))) ** 2))
    weights = nearness * (abs(along) / heights) ** 2
    slopes = weights @ np.angle(along) / (weights.sum(1) + 5)  # short pieces alone say little
    centre = np.mean([one.left + one.right for one in pieces]) / 2
    for one, slope in zip(pieces, slopes, strict=True):
        one.middle -= slope * ((one.left + one.right) / 2 - centre)
    return pieces


def _level(piece: Piece, upright: complex) -> _Level:
    first, second, third, fourth = (corner * upright for corner in piece.corners)
    return _Level(
        piece, (first + fourth).real / 2, (second + third).real / 2, (first + third).imag / 2, abs(fourth - first)
    )


def _widths(one: _Level) -> tuple[float, float]:
    return one.left, one.right


def _heights(one: _Level) -> tuple[float, float]:
    return one.middle - one.height / 2, one.middle + one.height / 2


def _gaps(spans: Iterable[tuple[float, float]], least: float) -> list[float]:
    """Returns the middle of each stretch that no span covers, and that is longer than `least`."""
    starts, ends = zip(*sorted(spans), strict=True)
    reached = itertools.accumulate(ends, max)
    return [(end + start) / 2 for end, start in zip(reached, starts[1:], strict=False) if start - end > least]


def _in_columns(pieces: list[_Level]) -> list[_Level]:
    """Where paragraphs stand side by side, all that is left of their gutter comes before all that is right of it."""
    for left, right in itertools.permutations(_paragraphs(pieces), 2):
        top, bottom = max(left[0].middle, right[0].middle), min(left[-1].middle, right[-1].middle)
        height = right[0].height
        gutter = min(one.left for one in right) - height / 4
        if top > bottom or max(one.right for one in left) > gutter or not (_is_prose(left) or _is_prose(right)):
            continue
        # The columns end at a heading that spans them, at a table's figures, or at an empty band.
        ends = [one for one in pieces if one.left < gutter < one.right or _is_figure(one.piece.text)]
        if sum(top <= one.middle <= bottom for one in ends) > 1:
            continue
        limits = [*itertools.chain(*map(_heights, ends)), *_gaps(map(_heights, pieces), height)]
        top = max((limit for limit in limits if limit < top), default=-math.inf)
        bottom = min((limit for limit in limits if limit > bottom), default=math.inf)
        inside = [at for at, one in enumerate(pieces) if top < one.middle < bottom]
        for at, one in zip(
            inside, sorted((pieces[at] for at in inside), key=lambda one: one.left > gutter), strict=True
        ):
            pieces[at], one.column = one, (*one.column, one.left > gutter)
    return pieces


def _paragraphs(pieces: Sequence[_Level]) -> list[list[_Level]]:
    """Returns stacks of lines that are about as wide as each other, and whose sentences run on from one to the next."""
    stacks: list[list[_Level]] = []
    near: list[list[_Level]] = []
    for one in sorted((one for one in pieces if not _is_figure(one.piece.text)), key=lambda one: one.middle):
        near = [stack for stack in near if one.middle - stack[-1].middle < 2 * stack[-1].height]
        if (stack := next((stack for stack in near if _is_next_line(stack[-1], one)), None)) is None:
            stacks.append(stack := [])
            near.append(stack)
        stack.append(one)
    return [stack for stack in stacks if _runs_on(stack)]


def _is_next_line(upper: _Level, lower: _Level) -> bool:
    narrower, wider = sorted(one.right - one.left for one in (upper, lower))
    is_below = lower.middle - upper.middle > upper.height / 2
    return (
        is_below and abs(upper.left - lower.left) < 2.5 * upper.height and narrower > max(wider / 2, 3 * lower.height)
    )


def _is_prose(lines: Sequence[_Level]) -> bool:
    return len(lines) > 2 and any(re.search(r"[^\W\d]{2}[.,;。，](?!\d)", one.piece.text) for one in lines)


def _runs_on(lines: Sequence[_Level]) -> bool:
    texts = [one.piece.text for one in lines]
    pairs = ((upper, lower) for upper, lower in itertools.pairwise(texts) if " " in upper or not upper.isascii())
    count = sum(upper[-1] in ",-" or (lower[0].isalpha() and not lower[0].isupper()) for upper, lower in pairs)
    return count >= max(_RUNNING_ON * (len(texts) - 1), 1)


def _is_figure(text: str) -> bool:
    return sum(map(str.isdecimal, text)) > sum(map(str.isalpha, text))


def _in_rows(pieces: Sequence[_Level]) -> list[list[_Level]]:
    """Pieces at one height share a row, as a label and its amount do, even if they were written far apart."""
    runs: list[list[_Level]] = []
    for one in pieces:
        is_next = runs and one.left > runs[-1][-1].left and all(_may_join([other], [one]) for other in runs[-1])
        runs[-1].append(one) if is_next else runs.append([one])
    wrapped = _wrapped(runs)

    def takes(run: list[_Level], other: list[_Level]) -> bool:
        return run[0] not in wrapped or (wrapped[run[0]] and other[0] not in wrapped)

    rows: list[list[list[_Level]]] = []
    for run in runs:
        level = (row for row in rows if all(_may_join(one, run) and takes(one, run) and takes(run, one) for one in row))
        row = min(level, key=lambda row: abs(row[0][0].middle - run[0].middle), default=None)
        rows.append([run]) if row is None else row.append(run)
    return [sorted(itertools.chain(*row), key=lambda one: one.left) for row in rows]


def _wrapped(runs: Sequence[list[_Level]]) -> dict[_Level, bool]:
    """Returns the lines of each text that was written in one go, and whether each may share a row with other text.

    A cell of a table may. A paragraph that stands beside a chart may not, lest the two be mixed.
    """
    blocks: list[list[list[_Level]]] = []
    for run in runs:
        upper, lower = blocks[-1][-1][-1] if blocks else run[0], run[0]
        is_below = 0.5 * upper.height < lower.middle - upper.middle < 2 * upper.height
        is_next = is_below and upper.left < lower.right and lower.left < upper.right
        blocks[-1].append(run) if is_next else blocks.append([run])
    wrapped: dict[_Level, bool] = {}
    for block in blocks:
        lines = [run[-1] for run in block]
        counts = [len(_WORD.findall(one.piece.text)) for one in lines]
        # A list in lower case seems to run on too, but it has no sentence's start or end.
        if _runs_on(lines) and (_is_prose(lines) or not lines[0].piece.text[0].islower()):
            is_cell = len(block) <= _CELL_LINES
            wrapped |= {run[0]: is_cell or not at or counts[at] <= _PROSE_WORDS // 2 for at, run in enumerate(block)}
        elif block[2:] and statistics.mean(counts) >= _PROSE_WORDS - 2:
            wrapped |= {run[0]: True for run in block}
    return wrapped


def _may_join(first: Sequence[_Level], second: Sequence[_Level]) -> bool:
    one, other = first[0], second[0]
    if abs(one.middle - other.middle) >= 0.5 * min(one.height, other.height) or one.column != other.column:
        return False
    if any(min(one.right, other.right) - max(one.left, other.left) > one.height for one in first for other in second):
        return False
    fewer, more = sorted(sum(len(_WORD.findall(one.piece.text)) for one in run) for run in (first, second))
    return more < _PROSE_WORDS or fewer < _PROSE_WORDS // 2


def _top_down(rows: list[list[_Level]]) -> Iterator[list[_Level]]:
    """A PDF may write its footer first. Only where rows stand side by side does the order of writing say more."""
    height = statistics.median(row[0].height for row in rows)
    gaps = _gaps((_heights(row[0]) for row in rows), 2 * height)
    bands: dict[int, list[list[_Level]]] = {}
    for row in rows:
        bands.setdefault(bisect.bisect(gaps, row[0].middle), []).append(row)
    for _, band in sorted(bands.items()):
        ordered = sorted(band, key=lambda row: row[0].middle)
        is_stack = all(lower[0].middle - upper[0].middle > height / 2 for upper, lower in itertools.pairwise(ordered))
        yield from ordered if is_stack and not any(row[0].column for row in band) else band
