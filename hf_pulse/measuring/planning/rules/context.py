"""A question on its way to a plan, and what is known of the files that it is about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from ....inputs.files.names import split_source
from ....inputs.questions.asked import TextQuestion
from ....inputs.questions.choices import Option
from ....inputs.questions.clips import Clip, clips_of
from ...plans.plan import Plan
from ...reading.grounding import line_holding
from ...sources.lines import LEAST_LINES, Line
from ...sources.texts import Pages
from ..words.sentence import Sentence, Word, any_is, text_of

_MOST_SEARCHED = 200  # pages, for a word that decides between two readings


class NoPlanError(Exception):
    """Says why."""


def not_understood(*parts: Iterable[Word]) -> NoPlanError:
    return NoPlanError(f"this was not understood: {', '.join(repr(text_of(part)) for part in parts)}")


@dataclass(frozen=True)
class Setting:
    """pages: without them, a reading that the pages would decide is taken on the wording alone."""

    asked: TextQuestion
    options: Sequence[Option] = ()
    pages: Pages | None = None
    today: date = field(default_factory=date.today)

    @cached_property
    def clips(self) -> list[Clip]:
        return clips_of(self.asked.numbers, self.asked.sources)

    @cached_property
    def parts(self) -> dict[int, tuple[str, int | None, float | None]]:
        """Each image's path, page and time."""
        sources = self.asked.sources or [None] * len(self.asked.numbers)
        return {number: split_source(source or "") for number, source in zip(self.asked.numbers, sources, strict=False)}

    @cached_property
    def files(self) -> list[list[int]]:
        files: dict[object, list[int]] = {}
        for number, (path, page, time) in self.parts.items():
            files.setdefault(number if page is None and time is None else path, []).append(number)
        return list(files.values())

    def is_page(self, number: int) -> bool:
        path, page, _ = self.parts[number]
        return page is not None or path.lower().endswith(".pdf")

    @cached_property
    def form(self) -> str:
        """What all the choices are: "verdict", "images", "number", "period", "clips" or "text". Empty without any."""
        offered = [option for option in self.options if not option.nothing]
        forms = ("verdict", "number", "images", "period", "clips")
        fitting = (form for form in forms if all(getattr(option, form) not in (None, ()) for option in offered))
        return next(fitting, "text") if offered else ""


@dataclass
class Asking:
    """among: the images that the question keeps to, if not all."""

    sentence: Sentence
    setting: Setting
    language: str = "en"
    among: tuple[int, ...] = ()

    def copy(self) -> "Asking":
        return replace(self, sentence=Sentence(self.sentence))

    @property
    def numbers(self) -> Sequence[int]:
        return self.among or self.setting.asked.numbers

    @property
    def is_about_documents(self) -> bool:
        return all(map(self.setting.is_page, self.numbers))

    @property
    def is_about_one_document(self) -> bool:
        return self.is_about_documents and len({self.setting.parts[number][0] for number in self.numbers}) == 1

    @property
    def per(self) -> str:
        """Whether the question says that it goes by page or by file."""
        if self.sentence.has("page&!content | frame&!content"):
            return "page"
        return "file" if self.sentence.has("file&!content") and not self.is_about_one_document else ""

    def look_like_print(self) -> bool:
        """By a few of the images, since it takes seconds to recognise the text in one."""
        pages, sample = self.setting.pages, self.numbers[:: max(1, len(self.numbers) // 2)][:2]
        return pages is not None and any(len(pages.lines(number)) >= LEAST_LINES for number in sample)

    def lines_with(self, words: str) -> dict[int, Line] | None:
        """Where those words stand, by image. None if the pages cannot be read here."""
        if (pages := self.setting.pages) is None:
            return None
        found = {number: line_holding(words, pages.lines(number)) for number in self.numbers[:_MOST_SEARCHED]}
        return {number: line for number, line in found.items() if line}

    def require_pages_meant(self, frame: Sentence, descriptions: Sequence[Sequence[Word]]) -> None:
        """Whether there is a refund for students is what a document says, and not how its pages look."""
        is_visible = descriptions and all(any_is(words, "visual", "label") for words in descriptions)
        names_pages = frame.has("mention | page | (which|all|any|howmany) .* image")
        if self.is_about_documents and (frame.has("caption") or not (is_visible or names_pages)):
            raise NoPlanError("it asks what the document says")

    def plan(self, operator: str, **fields: Any) -> Plan:
        return Plan(operator, **{"among": self.among, **fields})
