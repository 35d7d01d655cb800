"""The frames among a question's images, by clip, and times as people write them."""

import itertools
import math
import re
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..files.names import split_source
from .numerals import in_digits, in_words

_UNITS = {
    "h": r"h|hrs?|hours?|stunden?|horas?",
    "m": r"m|mins?|minut(?:es?|en|os?)",
    "s": r"s|secs?|seconds?|sek|sekunden?|seg|segundos?",
    "ms": r"ms|milliseconds?",
}
_THIRDS = ("start", "middle", "end")
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_TIME = re.compile(
    r"(?P<clock>\d{1,6}(?::\d\d?){1,2}(?:\.\d+)?)"
    r"|(?:\b(?P<before>[hms]) (?=\d))?(?P<amount>\d{1,9}(?:[.,]\d+)?)(?![\d:]\d)"
    r"(?:(?:st|nd|rd|th)?[ -]*(?P<after>ms|[hms])(?![a-z]))?"
)


@dataclass(frozen=True)
class Clip:
    """`name` is the shortest tail of `path` that no other clip has. `times` maps image numbers to seconds, in order."""

    path: str
    name: str
    times: dict[int, float]

    @cached_property
    def ends(self) -> dict[int, float]:
        """A frame stands for the time until the next, and the last for as long as most do."""
        times = list(self.times.values())
        step = statistics.median([later - time for time, later in itertools.pairwise(times)] or [1.0])
        return dict(zip(self.times, [*times[1:], times[-1] + step], strict=True))

    @property
    def length(self) -> float:
        return next(reversed(self.ends.values()))

    def runs(self, numbers: Collection[int]) -> list[list[int]]:
        """Returns those of `numbers` that are its frames, parted wherever another frame lies between."""
        return [list(run) for inside, run in itertools.groupby(self.times, set(numbers).__contains__) if inside]

    def spans(self, numbers: Collection[int]) -> str:
        """Writes the runs of these frames as times, such as "0:03 to 0:07, 0:12"."""
        edges = (dict.fromkeys(clock(self.times[run[at]]) for at in (0, -1)) for run in self.runs(numbers))
        return ", ".join(map(" to ".join, edges))


class Period(NamedTuple):
    """`kind` is at, between, since, until, closing, whole, start, middle or end.

    Without `times`, "until" and "closing" mean half of the clip.
    """

    kind: str
    times: tuple[float, ...] = ()

    def bounds(self, length: float) -> tuple[float, float]:
        """Returns the period's start and end in a clip of that length."""
        if self.kind in _THIRDS:
            return (at := _THIRDS.index(self.kind)) * length / 3, (at + 1) * length / 3
        time = self.times[0] if self.times else length / 2
        return {
            "at": (time, time),
            "between": (time, max(self.times, default=time)),
            "since": (time, math.inf),
            "until": (0.0, time),
            "closing": (length - time, math.inf),
            "whole": (0.0, math.inf),
        }[self.kind]

    def frames(self, clip: Clip) -> list[int]:
        """A period that falls between two frames has the nearer, and one past the end has none."""
        start, end = self.bounds(clip.length)
        has_end = self.kind in ("at", "between")
        inside = [number for number, time in clip.times.items() if start <= time < end or (has_end and time == end)]
        if inside or start > clip.length:
            return inside
        return [min(clip.times, key=lambda number: abs(clip.times[number] - start))]

    def narrowly(self, clip: Clip) -> list[int]:
        """A choice offers "at the end" as a part of the clip, but a question means its last frame."""
        if self.kind not in _THIRDS:
            return self.frames(clip)
        numbers = list(clip.times)
        return [numbers[_THIRDS.index(self.kind) * (len(numbers) - 1) // 2]]


def clips_of(numbers: Sequence[int], sources: Sequence[str | None]) -> list[Clip]:
    frames: dict[str, list[tuple[float, int]]] = {}
    for number, source in zip(numbers, sources, strict=False):
        path, _, time = split_source(source or "")
        if time is not None:
            frames.setdefault(path, []).append((time, number))
    owners = {tail: path for path in frames for tail in tails(path)}
    shared = {tail for path in frames for tail in tails(path) if owners[tail] != path}
    return [
        Clip(
            path,
            next((tail for tail in tails(path) if tail not in shared), path),
            {number: time for time, number in sorted(timed)},
        )
        for path, timed in frames.items()
    ]


def tails(path: str) -> list[str]:
    """Returns the file's name, then the same with ever more of its folders."""
    parts = path.replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def clock(seconds: float) -> str:
    """Writes a time as a video player does.

    >>> clock(3), clock(64.5), clock(3600)
    ('0:03', '1:04.5', '1:00:00')
    """
    minutes, rest = divmod(round(seconds, 2), 60)
    hours, minutes = divmod(int(minutes), 60)
    lead = f"{hours}:{minutes:02}" if hours else str(minutes)
    return f"{lead}:{rest:05.2f}".rstrip("0").removesuffix(".")


def read_times(text: str) -> list[float]:
    """Returns the times in a text, in seconds. A bare number takes the unit of the next time, or else the one before.

    >>> read_times("from 1 to 2 minutes"), read_times("1 min 5 s"), read_times("second eight")
    ([60.0, 120.0], [65.0], [8.0])
    """
    text = _in_symbols(text)
    found = list(_TIME.finditer(text))
    units = [match["after"] or match["before"] or ("s" if match["clock"] else "") for match in found]
    times: list[float] = []
    for at, match in enumerate(found):
        if match["clock"]:
            times.append(sum(float(part) * 60**place for place, part in enumerate(match["clock"].split(":")[::-1])))
            continue
        unit = next(filter(None, units[at:] + units[:at][::-1]), "s")
        seconds = float(match["amount"].replace(",", ".")) * _SECONDS[unit]
        larger = found[at - 1]["after"] if at and match["after"] else None
        joint = text[found[at - 1].end() : match.start()].strip(" ,")
        if larger and _SECONDS[larger] > max(seconds, _SECONDS[unit]) and joint in ("", "and", "und", "y"):
            times[-1] += seconds
        else:
            times.append(seconds)
    return times


def is_only_times(text: str) -> bool:
    rest = _TIME.sub(" ", _in_symbols(text))
    return bool(read_times(text)) and set(re.findall(r"[^\W\d]+", rest)) <= {"to", "and"}


def _in_symbols(text: str) -> str:
    """Writes the numbers as digits, and each unit as a letter."""
    text = re.sub(r"\bhalf an?\b", "0.5", text.lower())
    for symbol, words in _UNITS.items():
        text = re.sub(rf"(?<![^\W\d])(?<!['’])(?:{words})(?![^\W\d])", symbol, text)
    text = in_digits(re.sub(r"\bfirst\b", "", text))
    text = re.sub(r"\b[^\W\d]{3,}", lambda word: str(spelt.value) if (spelt := in_words(word[0])) else word[0], text)
    return text if re.search(r"\d", text) else re.sub(r"(?<!['’])\b[hms]\b", r"1 \g<0>", text)  # "the last minute"
