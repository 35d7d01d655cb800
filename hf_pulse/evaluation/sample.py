"""One labelled question, whatever benchmark or file it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..questions.images import ImageSource
from ..questions.question import MARK, Question
from .identity import changed_fields, fingerprint

# Released journals key a sample by these values in this order, set or not.
_FIRST_FIELDS = "benchmark id text gold choices group listed precision system content".split()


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
        first = [getattr(self, name) for name in _FIRST_FIELDS]
        later = {name: value for name, value in changed_fields(self).items() if name not in (*_FIRST_FIELDS, "images")}
        return fingerprint([*first, later] if later else first)

    def question(self) -> Question:
        choices = [choice.replace(MARK, "") for choice in self.choices] if self.listed else self.choices
        question = Question.create(self.images(), self.text, choices)
        return replace(question, listed=self.listed, system=self.system, group=self.group)
