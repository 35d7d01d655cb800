"""One labelled question, whatever benchmark or file it came from."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..images import ImageSource
from ..question import MARK, Question


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Sample:
    """
    images: called only when the sample is run, so that resuming decodes nothing.
    listed: whether `text` already lists the choices.
    gold: None where the benchmark keeps it secret.
    content: whatever else identifies the sample, such as a digest of its images.
    """

    benchmark: str
    id: str
    text: str
    images: Callable[[], Sequence[ImageSource]] = field(repr=False)
    gold: str | None
    choices: Sequence[str] = ()
    group: str = ""
    listed: bool = False
    precision: int | None = None
    system: str = ""
    content: str = ""

    @property
    def key(self) -> str:
        return fingerprint([value for name, value in vars(self).items() if name != "images"])

    def question(self) -> Question:
        choices = [choice.replace(MARK, "") for choice in self.choices] if self.listed else self.choices
        return replace(Question.create(self.images(), self.text, choices), listed=self.listed, system=self.system)
