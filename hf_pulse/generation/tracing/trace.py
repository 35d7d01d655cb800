"""The record of where a model looked, and its file format."""

import dataclasses
import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...inputs.answers.blocks import Block, parse_blocks
from ...inputs.questions.clips import clips_of
from ...settings import read_json
from ...storage.versioning import Versions
from . import measures
from .page import fragment, page

FORMAT = "hf-pulse-trace"
VERSIONS = Versions(lambda first: {**first, "sources": [], "evidence": [], "answer": None})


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


def timeline_of(
    numbers: Sequence[int],
    sources: Sequence[str | None],
    evidence: Mapping[int, Mapping[str, Any]] | None,
    images: Collection[int] | None,
) -> list[dict[str, Any]]:
    """Returns each measured clip's frame numbers, times and values, and the frames that the answer points at."""
    timeline = []
    for clip in clips_of(numbers, sources):
        values = [(evidence or {}).get(number, {}) for number in clip.times]
        if checks := dict.fromkeys(question for taken in values for question in taken):
            timeline.append(
                {
                    "clip": clip.name,
                    "numbers": list(clip.times),
                    "times": list(clip.times.values()),
                    "length": clip.length,
                    "checks": {question: [taken.get(question) for taken in values] for question in checks},
                    "marked": sorted(clip.times.keys() & set(images or ())),
                }
            )
    return timeline


@dataclass(eq=False)
class Trace:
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

    def focus_shares(self) -> list[measures.BlockMeasure]:
        """Returns, for each focus block, its images' share of the attention on all images."""
        return measures.focus_shares(self)

    def diffuseness(self) -> np.ndarray:
        """Returns each step's entropy of attention over the images, from 0 (on one image) to 1 (even)."""
        return measures.diffuseness(self.mass)

    def pulses(self, min_share: float = 0.5, min_steps: int = 2) -> list[measures.Pulse]:
        """Returns runs of steps in which one image holds more than `min_share` of the attention on all images."""
        return measures.pulses(self, min_share, min_steps)

    def mismatches(self) -> list[measures.BlockMeasure]:
        """Returns the focus blocks, or free sentences, that name an image while another gets the most attention."""
        return measures.mismatches(self)

    def to_html(self, *others: "Trace") -> str:
        """Returns a self-contained page, with any other methods' traces beside this one."""
        return page([self, *others])

    def _repr_html_(self) -> str:
        return fragment([self])

    def save(self, path: str | os.PathLike[str]) -> None:
        data = {
            "format": FORMAT,
            "format_version": VERSIONS.current,
            **dataclasses.asdict(self),
            "mass": self.mass.tolist(),
        }
        Path(path).write_text(json.dumps(data), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Trace":
        data: dict[str, Any] = read_json(path)
        if data.pop("format", None) != FORMAT:
            raise ValueError(f"{path} is not an hf-pulse trace")
        data = VERSIONS.migrated(data, str(path))
        try:
            return cls(**{**data, "merge": MergeSteps(**data["merge"]) if data.get("merge") else None})
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path} is a damaged trace: {error}") from error
