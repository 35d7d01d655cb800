"""A trace, with its file format and its report."""

import dataclasses
import json
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...inputs.questions.clips import clips_of
from ...settings import read_json
from ...storage.versioning import Versions
from .page import fragment, page
from .record import MergeSteps as MergeSteps
from .record import TraceRecord

FORMAT = "hf-pulse-trace"
VERSIONS = Versions(lambda first: {**first, "sources": [], "evidence": [], "answer": None})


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


class Trace(TraceRecord):
    """Holds how much a model attended to each image as it wrote each token. `TraceRecord` lists its fields."""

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
