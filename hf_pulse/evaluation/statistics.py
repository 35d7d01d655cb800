"""Whether one method beats another on the same questions."""

from collections.abc import Sequence
from typing import NamedTuple

from ..extras import require


class Paired(NamedTuple):
    """The method's gain and its 95% interval are in points of accuracy. `p` is from McNemar's exact test."""

    gain: float
    low: float
    high: float
    p: float

    def __str__(self) -> str:
        return f"{self.gain:+.1f} [{self.low:+.1f}, {self.high:+.1f}]"


def paired(baseline: Sequence[bool], method: Sequence[bool]) -> Paired:
    """The interval is Bonett and Price's adjusted Wald, which stays honest when few answers differ."""
    stats = require("scipy.stats", "stats")
    change = [after - before for before, after in zip(map(int, baseline), map(int, method), strict=True)]
    won, lost, count = change.count(1), change.count(-1), len(change)
    up, down = (won + 1) / (count + 2), (lost + 1) / (count + 2)
    low, high = stats.norm.interval(0.95, up - down, ((up + down - (up - down) ** 2) / (count + 2)) ** 0.5)
    p = stats.binomtest(won, won + lost).pvalue if won + lost else 1.0
    return Paired(100 * (won - lost) / count, 100 * max(float(low), -1), 100 * min(float(high), 1), float(p))
