"""Confidence and doubt, for any query: give the uncertain cells other values, and see whether the answer stays."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np

from .database import QueryError
from .files import Changes, FilesTable

Place = tuple[int, str]  # a cell, by its row's place and its column's name
_LEAST_DRAWS, _DRAWS, _MOST_CHANGES = 12, 200, 20_000
_MOST_TRIED = 100  # doubtful cells. Any further ones are taken to matter.
_EXTREMES: dict[str, tuple[Any, Any]] = {
    "BOOLEAN": (False, True),
    "DATE": ("1000-01-01", "9000-01-01"),
    "TIMESTAMP": ("1000-01-01", "9000-01-01"),
    "VARCHAR": (None, "\uffff"),
    "VARCHAR[]": ([], ["\uffff"]),
}


def confidence_of(table: FilesTable, ignored: Collection[str]) -> float | None:
    """The probability that the answer stays the same when every cell is drawn by its confidence.

    The chance that no cell changes is known exactly. So the draws are spent on the cases in which one does.
    """
    places = [(at, name) for at, row in enumerate(table.rows) for name in row.cells]
    risks = np.array([1 - table.values[at][f"{name}_confidence"] for at, name in places]).clip(0, 1)
    intact = np.cumprod([1.0, *(1 - risks)])  # that no cell before each changes
    if not (firsts := intact[:-1] * risks).any():
        return 1.0
    # The less likely any change is, the less the draws weigh, and the fewer are needed.
    count = _LEAST_DRAWS + int(min(_DRAWS * firsts.sum(), _MOST_CHANGES / risks.sum()))
    random = np.random.default_rng(0)
    others, draws = _OtherValues(table, random), []
    # The first cell to change is spread evenly over its distribution, which leaves less to luck.
    for first in random.permutation(np.searchsorted(firsts.cumsum(), (np.arange(count) + 0.5) / count * firsts.sum())):
        later = first + 1 + np.flatnonzero(random.random(len(places) - first - 1) < risks[first + 1 :])
        draws.append(others.changes([places[at] for at in (first, *later)]))
    distinct = {repr(draw): draw for draw in draws}
    stays = dict(zip(distinct, _stays(table, list(distinct.values()), ignored), strict=False))
    tried = [stays[key] for key in map(repr, draws) if key in stays]
    return float(intact[-1] + (1 - intact[-1]) * np.mean(tried)) if tried else None


def deciding(table: FilesTable, places: Sequence[Place], ignored: Collection[str]) -> list[Place]:
    """Those of the cells that would change the answer if they were very small or very large."""
    others = _OtherValues(table, np.random.default_rng(0))
    variants = [
        {**others.changes([(at, name)]), (at, name): value}
        for at, name in places[:_MOST_TRIED]
        for value in _EXTREMES.get(table.types[name], (-(10**9), 10**9))
    ]
    stays = _stays(table, variants, ignored)
    return [place for at, place in enumerate(places) if stays[2 * at : 2 * at + 2] != [True, True]]


def _stays(table: FilesTable, variants: Sequence[Changes], ignored: Collection[str]) -> list[bool]:
    """Says of as many variants as there is time for whether the answer stays. Running out must not cost the answer."""
    try:
        return table.run(variants, ignored)[1] if variants else []
    except QueryError:
        return []


class _OtherValues:
    """Draws what a cell holds if it is wrong: another count by the model's odds, or else a value like its column's."""

    def __init__(self, table: FilesTable, random: np.random.Generator) -> None:
        self._table, self._random = table, random
        self._seen = {name: [row[name] for row in table.values if row[name] is not None] for name in table.types}

    def changes(self, places: Sequence[Place]) -> Changes:
        """A change may let the query see a row whose other cells were never measured, so they are drawn too."""
        rows, names = self._table.rows, self._table.types
        unmeasured = [(at, name) for at, _ in places for name in names if name not in rows[at].cells]
        return {place: self._other(*place) for place in (*places, *unmeasured)}

    def _other(self, at: int, name: str) -> Any:
        table, random, seen = self._table, self._random, self._seen[name]
        kind, value, cell = table.types[name], table.values[at][name], table.rows[at].cells.get(name)
        if kind == "BOOLEAN":
            return random.random() < 0.5 if value is None else not value
        if cell and (odds := {count: chance for count, chance in cell.odds.items() if count != value and chance > 0}):
            return int(random.choice(list(odds), p=np.array(list(odds.values())) / sum(odds.values())))
        if not seen:
            return _EXTREMES.get(kind, (0, 1))[1]
        if (other := seen[random.integers(len(seen))]) != value:
            return other
        if kind in ("DATE", "TIMESTAMP"):
            return date.fromisoformat(other[:10]) - timedelta(days=31)
        return _EXTREMES[kind][1] if kind in _EXTREMES else other + 1
