"""A question on its way to a plan. A rule takes the words that it understands, and no plan leaves any over.

Rules first turn phrases into single words: a `filter`, whose value is a condition on each file, or a `column`, whose
value is a check. The words around those then say which operator is meant.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Protocol

from ....inputs.files.names import split_source
from ....inputs.questions.asked import TextQuestion
from ....inputs.questions.clips import clips_of
from ...plans.checks import Check, Condition
from ...plans.plan import Plan
from ..words.sentence import Sentence, Word, text_of
from .logic import as_fields

_MOST_BILL_PAGES = 4
# Words with these tags add nothing to any question. "used" is how a rule marks a word that it has taken.
_FILLER = """a the in at of to for from by with have be do me it them rel ask so seen set image one which stop comma
colon and any all both either also whether place excluded timed video taken mention due filter used"""


class NoPlanError(Exception):
    """The rules decline the question, and the message says why."""


class UnanswerableError(NoPlanError):
    """The model's own reply could only be a guess, so there should be none."""


def not_understood(*parts: Iterable[Word]) -> NoPlanError:
    return NoPlanError(f"this was not understood: {', '.join(repr(text_of(part)) for part in parts)}")


class Survey(Protocol):
    """The caller's knowledge of what the images hold. It is asked only where a question can be read in two ways."""

    def are_print(self, numbers: Sequence[int]) -> bool:
        """Say whether these images are pages of print, and not photographs."""

    def capture_dates(self, numbers: Sequence[int]) -> Iterator[date]: ...

    def printed_dates(self, numbers: Sequence[int]) -> Iterator[date]: ...

    def mentions(self, words: str, numbers: Sequence[int]) -> Mapping[int, str]:
        """Give each image on which the words stand: as an "item" with a price, as a "label" such as a table's
        category, or in other "text"."""


class Files:
    """The files behind a question's images. `groups` holds each file's images, and `pages` their page numbers."""

    def __init__(self, asked: TextQuestion) -> None:
        self.clips = clips_of(asked.numbers, asked.sources)
        self.paths, self.pages = dict[int, str](), dict[int, int]()
        self.frames = {number for clip in self.clips for number in clip.times}
        groups: dict[object, list[int]] = {}
        for number, source in zip(asked.numbers, asked.sources or [None] * len(asked.numbers), strict=False):
            path, page, _ = split_source(source or "")
            self.paths[number] = path
            if page is not None or path.lower().endswith(".pdf"):
                self.pages[number] = page or 1
            groups.setdefault(path if page is not None or number in self.frames else number, []).append(number)
        self.groups = list(groups.values())
        self.has_report = max(self.pages.values(), default=0) > (_MOST_BILL_PAGES if self.groups[1:] else 1)

    def are_documents(self, numbers: Sequence[int]) -> bool:
        return all(number in self.pages for number in numbers)

    def is_one_document(self, numbers: Sequence[int]) -> bool:
        return self.are_documents(numbers) and len({self.paths[number] for number in numbers}) == 1


@dataclass
class Draft:
    """
    sentence: the words, as the rules have left them so far. among: the images that the question keeps to, if not all.
    form: what all the choices are: "verdict", "images", "number", "period", "clips" or "text". It is empty without any.
    value: what the question adds up or compares if it names nothing else, such as a bill's total.
    """

    sentence: Sentence
    asked: TextQuestion
    files: Files
    survey: Survey | None = None
    form: str = ""
    among: tuple[int, ...] = ()
    value: Check | None = None
    today: date = field(default_factory=date.today)

    def copy(self, words: Iterable[Word] | None = None) -> "Draft":
        return replace(self, sentence=Sentence(self.sentence if words is None else words, self.sentence.language))

    @property
    def numbers(self) -> Sequence[int]:
        return self.among or self.asked.numbers

    @property
    def is_about_documents(self) -> bool:
        return self.files.are_documents(self.numbers)

    @property
    def conditions(self) -> list[Condition]:
        return [word.value for word in self.sentence if word.is_("filter")]

    def images_of(self, tag: str) -> list[int]:
        return [number for word in self.sentence if word.is_(tag) for number in word.value]

    def are_print(self) -> bool:
        return self.survey is not None and self.survey.are_print(self.numbers)

    def mentions(self, words: str, most: int | None = None) -> Mapping[int, str]:
        return self.survey.mentions(words, self.numbers[:most]) if self.survey else {}

    def take_number(self) -> Check:
        """Give the number that the question asks about."""
        if found := self.sentence.take("numeric", "used"):
            return found.words[0].value
        if self.value is None:
            raise NoPlanError("the question names nothing to count or to read")
        return self.value

    def require_understood(self, used: str = "") -> None:
        """Decline if a word is left that is neither filler nor has one of the tags in `used`."""
        tags = f"{used} {'spend total howmuch went sum' * (self.value is not None)}".split()

        def is_left(word: Word) -> bool:
            # "Cheapest" and "dearer than" are more than words about spending.
            if word.is_(*{"not", "high", "low"}.difference(tags)) or (word.is_("than") and word.is_("spend")):
                return True
            return not word.is_(*tags) and (word.is_("content") or not word.is_(*_FILLER.split()))

        if rest := [list(run) for left, run in itertools.groupby(self.sentence, is_left) if left]:
            raise not_understood(*rest)

    def plan(self, operator: str, used: str = "", **fields: Any) -> Plan:
        """`used` holds the tags of the words for which the operator stands. By default the checks are the filters."""
        self.require_understood(used)
        own: dict[str, Any] = {"among": self.among, **as_fields(fields.pop("checks", self.conditions))}
        is_by_file = self.sentence.has("file") and not self.files.is_one_document(self.numbers)
        own["per"] = "page" if self.sentence.has("page|frame") else "file" * is_by_file
        own["without"] = tuple(self.images_of("excluded"))
        if own["without"] and not self.sentence.has("place|timed"):
            own["among"] = ()  # a saved plan then takes in the files that are added later
        return Plan(operator, **own | fields)


class Columns:
    """The columns of a query. The rules name them, so that none of the user's words is ever part of its SQL."""

    def __init__(self) -> None:
        self._names: dict[Condition, str] = {}

    def name(self, column: Condition, stem: str) -> str:
        return self._names.setdefault(column, f"{stem}_{len(self._names) + 1}")

    def plan(self, draft: Draft, sql: str, used: str = "", **fields: Any) -> Plan:
        columns = tuple(replace(column, name=name) for column, name in self._names.items())
        return draft.plan("query", used, checks=(), columns=columns, sql=sql, **fields)
