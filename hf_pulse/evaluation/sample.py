"""One labelled question, whatever benchmark or file it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..inputs.files.images import ImageSource
from ..inputs.questions.marks import MARK
from ..inputs.questions.question import Question
from ..measuring.plans.plan import Plan
from ..models.description import fingerprint
from .identity import changed_fields
from .records import Record

# Released journals key a sample by these values in this order, set or not.
_FIRST_FIELDS = "benchmark id text gold choices group listed precision system content".split()
_NOT_IN_KEY = ("images", "task", "written", "plan")


@dataclass(frozen=True)
class Sample:
    """
    images: a function, so that a benchmark's images are not all in memory.
    gold: None where the benchmark keeps it secret.
    listed: whether `text` already lists the choices.
    content: whatever else identifies the sample, such as its files' names.
    several, written: as in `Question`.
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
        """What runs are paired by."""
        first = [getattr(self, name) for name in _FIRST_FIELDS]
        later = {
            name: value for name, value in changed_fields(self).items() if name not in (*_FIRST_FIELDS, *_NOT_IN_KEY)
        }
        return fingerprint([*first, later] if later else first)

    def question(self) -> Question:
        """File names become labels, because a model is not told them."""
        choices = [choice.replace(MARK, "") for choice in self.choices] if self.listed else self.choices
        question = Question.create(self.images(), self.text, choices, self.several).with_files_numbered()
        return replace(question, listed=self.listed, system=self.system, group=self.group, written=self.written)

    def record(self, run: dict[str, Any], **outcome: Any) -> Record:
        """With all that is needed to mark a reply."""
        names = ("key", "benchmark", "id", "group", "gold", "several", "precision", "rule")
        shared = {name: getattr(self, name) for name in names}
        return Record(run, question=self.text, choices=list(self.choices), **shared, **outcome)
