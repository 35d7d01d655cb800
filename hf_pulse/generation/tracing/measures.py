"""Numbers that summarise a trace."""

import itertools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .trace import Trace

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_MENTION = re.compile(
    rf"\b(?:(?i:image|picture|photo) ?|I)(\d+)\b|\b((?i:{'|'.join(_ORDINALS)})) (?:image|picture|photo)"
)


@dataclass(frozen=True)
class BlockMeasure:
    """Holds the share of the `named` images, and the most attended image, from step `start` to just before `end`."""

    start: int
    end: int
    named: tuple[int, ...]
    share: float
    most_attended: int


@dataclass(frozen=True)
class Pulse:
    """Steps `start` to `end` (exclusive) dwell on `image`, with a highest mass of `peak`."""

    image: int
    start: int
    end: int
    peak: float


def shares(mass: np.ndarray) -> np.ndarray:
    """Returns each image's part of the mass on all images. The parts are equal where there is no mass."""
    total = mass.sum(-1, keepdims=True)
    return np.divide(mass, total, out=np.full_like(mass, 1 / max(mass.shape[-1], 1)), where=total > 0)


def diffuseness(mass: np.ndarray) -> np.ndarray:
    if mass.shape[1] < 2:
        return np.zeros(len(mass), dtype=mass.dtype)
    share = shares(mass)
    return -(share * np.log(share.clip(1e-12))).sum(-1) / np.log(mass.shape[1])


def _steps_of(trace: "Trace", span: tuple[int, int]) -> tuple[int, int]:
    """Returns the steps whose tokens begin inside a span of the trace's text."""
    starts = np.cumsum([0, *map(len, trace.tokens)])[:-1]
    return int(np.searchsorted(starts, span[0])), int(np.searchsorted(starts, span[1]))


def focus_shares(trace: "Trace") -> list[BlockMeasure]:
    return _measure(trace, [(block.span, block.images) for block in trace.blocks if block.kind == "focus"])


def mismatches(trace: "Trace") -> list[BlockMeasure]:
    blocks = [block for block in trace.blocks if block.kind == "focus"]
    passages = [(block.span, _mentioned(block.text) or block.images) for block in blocks]
    if not blocks:
        sentences = re.finditer(r"[^.!?\n]+", trace.text)
        passages = [(match.span(), named) for match in sentences if len(named := _mentioned(match[0])) == 1]
    return [measure for measure in _measure(trace, passages) if measure.most_attended not in measure.named]


def pulses(trace: "Trace", min_share: float, min_steps: int) -> list[Pulse]:
    if not trace.numbers:
        return []
    share = shares(trace.mass)
    leaders = np.where(share.max(-1) > min_share, share.argmax(-1), -1)
    found, start = [], 0
    for column, run in itertools.groupby(leaders.tolist()):
        end = start + len(list(run))
        if column >= 0 and end - start >= min_steps:
            found.append(Pulse(trace.numbers[column], start, end, float(trace.mass[start:end, column].max())))
        start = end
    return found


def _mentioned(text: str) -> tuple[int, ...]:
    numbers = (int(digits) if digits else _ORDINALS.index(word.lower()) + 1 for digits, word in _MENTION.findall(text))
    return tuple(dict.fromkeys(numbers))


def _measure(trace: "Trace", passages: list[tuple[tuple[int, int], tuple[int, ...]]]) -> list[BlockMeasure]:
    found = []
    for span, named in passages:
        start, end = _steps_of(trace, span)
        if start < end and (columns := [column for column, number in enumerate(trace.numbers) if number in named]):
            share = shares(trace.mass[start:end].sum(0))
            found.append(
                BlockMeasure(start, end, named, float(share[columns].sum()), trace.numbers[int(share.argmax())])
            )
    return found
