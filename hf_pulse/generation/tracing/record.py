"""What was recorded of a generation, and the numbers that summarise it."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...inputs.answers.blocks import Block, parse_blocks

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


@dataclass
class MergeSteps:
    """Holds S-ATM's record, with one entry for each generated token.

    visual_attention: the image pathway's attention mass on all visual tokens.
    raw_weight, weight: the caption pathway's weight, before and after momentum.
    entropy: of the image pathway's distribution, in nats.
    changed: whether the merged top token differs from the image pathway's.
    """

    visual_attention: list[float]
    raw_weight: list[float]
    weight: list[float]
    entropy: list[float]
    changed: list[bool]


@dataclass(eq=False)
class TraceRecord:
    """Holds how much a model attended to each image as it wrote each token.

    mass: [steps, images]; row k is the attention of the pass that produced token k.
    tokens: each token's text. A character that is split over tokens belongs to the last of them.
    numbers: the user's number for each column of `mass`. visual_tokens: how many tokens each has.
    thumbnails: a base64 JPEG for each column, where the images are known.
    group: the task type, for traces that an evaluation recorded.
    sources, evidence: as in `Result`, for each column. answer: likewise.
    timeline: what `timeline_of` gives; every frame of each clip, whether or not it has a column.
    """

    mass: np.ndarray
    tokens: list[str]
    token_ids: list[int]
    numbers: list[int]
    visual_tokens: list[int]
    layers: list[int]
    heads: list[int] | None = None
    question: str = ""
    method: str = ""
    group: str = ""
    thumbnails: list[str] = field(default_factory=list, repr=False)
    merge: MergeSteps | None = field(default=None, repr=False)
    sources: list[str | None] = field(default_factory=list, repr=False)
    evidence: list[dict[str, float | str | None]] = field(default_factory=list, repr=False)
    answer: str | None = None
    timeline: list[dict[str, Any]] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        self.mass = np.asarray(self.mass, dtype=np.float32).reshape(len(self.tokens), len(self.numbers))

    @property
    def text(self) -> str:
        return "".join(self.tokens)

    @property
    def blocks(self) -> list[Block]:
        return parse_blocks(self.text)

    def focus_shares(self) -> list[BlockMeasure]:
        """Returns, for each focus block, its images' share of the attention on all images."""
        return self._measure([(block.span, block.images) for block in self.blocks if block.kind == "focus"])

    def diffuseness(self) -> np.ndarray:
        """Returns each step's entropy of attention over the images, from 0 (on one image) to 1 (even)."""
        if self.mass.shape[1] < 2:
            return np.zeros(len(self.mass), dtype=self.mass.dtype)
        share = shares(self.mass)
        return -(share * np.log(share.clip(1e-12))).sum(-1) / np.log(self.mass.shape[1])

    def pulses(self, min_share: float = 0.5, min_steps: int = 2) -> list[Pulse]:
        """Returns runs of steps in which one image holds more than `min_share` of the attention on all images."""
        if not self.numbers:
            return []
        share = shares(self.mass)
        leaders = np.where(share.max(-1) > min_share, share.argmax(-1), -1)
        found, start = [], 0
        for column, run in itertools.groupby(leaders.tolist()):
            end = start + len(list(run))
            if column >= 0 and end - start >= min_steps:
                found.append(Pulse(self.numbers[column], start, end, float(self.mass[start:end, column].max())))
            start = end
        return found

    def mismatches(self) -> list[BlockMeasure]:
        """Returns the focus blocks, or free sentences, that name an image while another gets the most attention."""
        blocks = [block for block in self.blocks if block.kind == "focus"]
        passages = [(block.span, _mentioned(block.text) or block.images) for block in blocks]
        if not blocks:
            sentences = re.finditer(r"[^.!?\n]+", self.text)
            passages = [(match.span(), named) for match in sentences if len(named := _mentioned(match[0])) == 1]
        return [measure for measure in self._measure(passages) if measure.most_attended not in measure.named]

    def _measure(self, passages: list[tuple[tuple[int, int], tuple[int, ...]]]) -> list[BlockMeasure]:
        found = []
        for span, named in passages:
            start, end = self._steps_of(span)
            if start < end and (columns := [column for column, number in enumerate(self.numbers) if number in named]):
                share = shares(self.mass[start:end].sum(0))
                found.append(
                    BlockMeasure(start, end, named, float(share[columns].sum()), self.numbers[int(share.argmax())])
                )
        return found

    def _steps_of(self, span: tuple[int, int]) -> tuple[int, int]:
        """Returns the steps whose tokens begin inside a span of the text."""
        starts = np.cumsum([0, *map(len, self.tokens)])[:-1]
        return int(np.searchsorted(starts, span[0])), int(np.searchsorted(starts, span[1]))


def shares(mass: np.ndarray) -> np.ndarray:
    """Returns each image's part of the mass on all images. The parts are equal where there is no mass."""
    total = mass.sum(-1, keepdims=True)
    return np.divide(mass, total, out=np.full_like(mass, 1 / max(mass.shape[-1], 1)), where=total > 0)


def _mentioned(text: str) -> tuple[int, ...]:
    numbers = (int(digits) if digits else _ORDINALS.index(word.lower()) + 1 for digits, word in _MENTION.findall(text))
    return tuple(dict.fromkeys(numbers))
