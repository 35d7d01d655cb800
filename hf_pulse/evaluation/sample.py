"""One labelled question, whatever benchmark or file it came from."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from PIL import Image

from ..inputs.files.names import ImageSource, naming_failures, open_file, require_present, split_source
from ..inputs.questions.marks import MARK
from ..inputs.questions.question import Question
from ..measuring.plans.plan import Plan
from ..models.description import fingerprint
from .marking import is_right
from .records import Record


@dataclass(frozen=True)
class Sample:
    """A question with its gold answer, which is None where the benchmark keeps it secret.

    images: a function, so that a benchmark's images are not all in memory.
    listed, several, written: as in `Question`.
    content: whatever else identifies the sample, such as a digest of its files.
    task: the part of the benchmark that it is run with, if there are parts.
    plan: the right one for measured focus, where it is known.
    rule: a benchmark's own way to mark it: a field of a receipt, or a format of MMLongBench-Doc.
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
    several: bool = False
    task: str = ""
    written: Sequence[str] = ()
    plan: Plan | None = None
    rule: str = ""

    @property
    def key(self) -> str:
        """Runs are paired by this digest, across releases too. So the fields that came later count only when set."""
        first = ("benchmark", "id", "text", "gold", "choices", "group", "listed", "precision", "system", "content")
        later = {name: value for name in ("several", "rule") if (value := getattr(self, name))}
        return fingerprint([getattr(self, name) for name in first] + ([later] if later else []))

    def question(self) -> Question:
        """File names become labels, because a model is not told them."""
        choices = [choice.replace(MARK, "") for choice in self.choices] if self.listed else self.choices
        question = Question.create(self.images(), self.text, choices, self.several).with_files_numbered()
        return replace(question, listed=self.listed, system=self.system, group=self.group, written=self.written)

    def record(self, run: dict[str, Any], **outcome: Any) -> Record:
        """The record holds all that is needed to mark a reply again later."""
        names = ("key", "benchmark", "id", "group", "gold", "several", "precision", "rule")
        shared = {name: getattr(self, name) for name in names}
        return Record(run, question=self.text, choices=list(self.choices), **shared, **outcome)

    def accepts(self, answer: str) -> bool:
        return is_right(self.record({}, answer=answer))


def image_digest(source: ImageSource, known: dict[str, str]) -> str:
    """Tells when an image has been replaced. `known` keeps each file's digest, since many questions may name one."""
    require_present([source])
    with naming_failures(source):
        if isinstance(source, Image.Image):
            pixels = f"{source.mode}{source.size}{source.getpalette()}".encode() + source.tobytes()
            return hashlib.sha256(pixels).hexdigest()
        path = split_source(source)[0]
        known = {} if path.startswith("data:") else known  # such a name is too long to keep
        if path not in known:
            with open_file(path) as file:
                known[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return known[path] + os.fspath(source).removeprefix(path)
