"""Carrying out a plan: which checks are put to which files and pages, and which finding follows."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from ...inputs.files.images import ImageError, split_source
from ...inputs.questions.choices import Option
from ...inputs.questions.clips import clips_of
from ..plans.checks import Check
from ..plans.plan import OF_CLIPS, Plan
from ..reading.measurement import Measurement, Unit
from . import findings
from .comparing import Comparing
from .conditions import fits, holds, in_scope, passes
from .duplicates import duplicates
from .evidence import Evidence, is_read, needs_pixels
from .findings import Chances, Conclusion
from .in_documents import from_documents
from .rows import Row, from_rows
from .scenes import scenes
from .times import Times

_OF_PICTURES = ("like", "common", "odd", "answer", *OF_CLIPS)
_OF_ALL_PAGES = ("find", "summary", "duplicates", "scenes")


class Run:
    """One plan on one question's images: let it `take` those `wanted`, in any order, and then read its `finding`.

    units: by their first pages. chances: that each picture which was read fits, or else its document does.
    questions: those that every picture is sure to be shown with.
    """

    def __init__(self, plan: Plan, numbers: Sequence[int], options: Sequence[Option], evidence: Evidence) -> None:
        self.plan, self.evidence, self._options = plan, evidence, options
        self._skipped = evidence.reader.pages.skipped
        self._clips = clips_of(numbers, [evidence.sources.get(number) for number in numbers])
        if plan.operator in OF_CLIPS and not self._clips:
            raise ValueError(f"the operator {plan.operator!r} needs a video among the images")
        self.wanted = {number: place for place, number in enumerate(plan.among or numbers) if number != plan.reference}
        self.is_whole = plan.operator in _OF_ALL_PAGES
        self.units = {unit[0]: unit for unit in self._grouped()}
        self._unit_of = {number: unit for unit in self.units.values() for number in unit}
        self._seen: set[int] = set()
        self._finished: dict[int, Unit] = {}  # the pages that were read, by the unit's first page
        self._extra: list[tuple[Check, Measurement]] = []
        self._speakers: dict[int, int] = {}
        self.chances: dict[int, float] = {}
        self._columns = list(plan.measured) if plan.is_table else []
        self._comparing = Comparing(plan, options, evidence)
        sure = [*plan.conditions, *([] if plan.conditions else self._columns)]
        self.questions = [check.question for check in sure if needs_pixels(check)]
        if plan.operator in _OF_PICTURES and not self.is_whole:
            self.questions.append("")

    def take(self, numbers: Collection[int]) -> None:
        if self.is_whole or not (numbers := sorted(numbers, key=self.wanted.__getitem__)):
            return
        self._seen.update(numbers)
        # While the engine has these pages at hand, though their documents may go on.
        for check in [*self.plan.conditions, *([] if self.plan.conditions else self._columns)]:
            if needs_pixels(check) or check.with_text:
                self.evidence.measure(check, [(number,) for number in numbers])
        units = dict.fromkeys(self._unit_of[number] for number in numbers)
        self._complete([unit for unit in units if all(one in self._seen or one in self._skipped for one in unit)])
        if all(map(needs_pixels, self.plan.conditions)):  # a search steers by these
            self.chances |= {one: fits(self.evidence, self.plan, (one,)) for one in numbers if self._is_open(one)}

    def finish(self) -> None:
        self._complete([unit for first, unit in self.units.items() if first not in self._finished])

    def readable(self, unit: Unit) -> Unit:
        return tuple(number for number in unit if number in self._seen and number not in self._skipped)

    def is_finished(self, unit: Unit) -> bool:
        return unit[0] in self._finished or all(number in self._skipped for number in unit)

    def finding(self) -> Conclusion:
        if self.is_whole:
            return self._of_all_pages()
        self.finish()
        self._complete([self.units[first] for first in self._finished])  # later dates may have settled earlier ones
        for number in self._skipped.keys() & self.chances.keys():
            del self.chances[number]
        units = {self._speaker(unit): unit for unit in filter(None, map(self.readable, self.units.values()))}
        if not (chances := {number: self.chances[number] for number in units}):
            return Conclusion("No image could be read.", findings.CANNOT_TELL, None, None)
        self._speakers = {page: number for number, unit in units.items() for page in unit}
        times = Times(self.plan, self._clips, chances, self.evidence, self._options)
        return times.finding(lambda left_out: self._combined(units, chances, left_out))

    def open_options(self) -> list[Option]:
        """Those that name no image which went unread. A document stands as the page that speaks for it."""
        unread, speakers = set(self.wanted) - set(self.chances), self._speakers
        return [
            option._replace(images=tuple(dict.fromkeys(speakers.get(number, number) for number in option.images)))
            for option in self._options
            if unread.isdisjoint(option.images) or option.number is not None
        ]

    def values_used(self) -> Iterator[tuple[Check, Measurement]]:
        for unit in filter(None, map(self.readable, self._finished.values())):
            columns = self._columns if self.chances[unit[0]] > 0.5 else []
            checks = {self.evidence.label(check): check for check in (*columns, *self.plan.conditions)}
            yield from ((check, self.evidence.value(check, unit)) for check in checks.values())
        yield from self._extra

    @property
    def _takes_clips_whole(self) -> bool:
        return self.plan.per == "file" and (self.plan.is_table or self.plan.operator == "duplicates")

    def _grouped(self) -> list[Unit]:
        """A document's pages stay together. Frames are grouped by `Times`, unless a table goes by file."""
        files: dict[object, list[int]] = {}
        for number in self.wanted:
            path, page, time = split_source(self.evidence.sources.get(number) or "")
            is_part = page is not None or (time is not None and self._takes_clips_whole)
            files.setdefault(path if is_part else number, []).append(number)
        plan = self.plan
        adds_up = plan.operator == "lookup" or (
            plan.is_table and (plan.in_full().aggregate or plan.in_full().gives == "values")
        )
        by_file = plan.per or adds_up or self.is_whole or len(files) > 1
        if plan.per == "page" or plan.operator in _OF_PICTURES or not by_file:
            return [(number,) for number in self.wanted]
        return list(map(tuple, files.values()))

    def _is_open(self, number: int) -> bool:
        return self._unit_of[number][0] not in self._finished and number not in self._skipped

    def _complete(self, whole: Sequence[Unit]) -> None:
        skipped = len(self._skipped)
        try:
            self._measure([unit for unit in map(self.readable, whole) if unit])
        except ImageError:
            if len(self._skipped) == skipped:
                raise
        if len(self._skipped) > skipped:  # a document is then measured without that page
            self._complete(whole)
        self._finished |= {unit[0]: unit for unit in whole if self.readable(unit)}

    def _measure(self, units: Sequence[Unit]) -> None:
        for check in self.plan.conditions:
            self.evidence.measure(check, units)
        for unit in units:
            self.chances |= dict.fromkeys(unit, fits(self.evidence, self.plan, unit))
        kept = [unit for unit in units if self.chances[unit[0]] > 0.5]
        for check in self._columns:
            self.evidence.measure(check, kept)
        self._comparing.take([unit[0] for unit in kept])

    def _speaker(self, unit: Unit) -> int:
        """The page on which a document's value stands, or on which it shows what was looked for."""
        if not unit[1:]:
            return unit[0]
        columns = self._columns if self.chances[unit[0]] > 0.5 else []
        check = next(iter([*columns, *(one for one in self.plan.conditions if not one.negated)]), None)
        return (check and self.evidence.value(check, unit).page) or unit[0]

    def _combined(self, units: dict[int, Unit], chances: Chances, left_out: Collection[int]) -> Conclusion:
        plan, evidence, kept = self.plan, self.evidence, findings.matches(chances)
        if plan.is_table:
            return self._table({number: units[number] for number in kept if number not in left_out}, chances)
        if plan.operator in ("best", "list", "count"):
            found = {"best": findings.best, "list": findings.listed, "count": findings.counted}[plan.operator](chances)
            return found._replace(answer=re.sub(r"Image (\d+)", lambda at: self._name(units[int(at[1])]), found.answer))
        if plan.operator in ("any", "all"):
            scope = {number: in_scope(evidence, plan, unit) for number, unit in units.items()}
            passed = {number: passes(evidence, plan, unit) for number, unit in units.items()}
            return findings.verdict(plan.operator == "any", scope, passed)
        # Where a choice has to be made, the closest image is a better guide than none.
        must_choose = plan.operator == "lookup" and self._options and not any(one.nothing for one in self._options)
        if not kept and not must_choose:
            return findings.nothing(chances)
        if plan.operator == "lookup":
            return self._looked_up(units, chances)
        return self._comparing.finding({number: chances[number] for number in kept})

    def _name(self, unit: Unit) -> str:
        path = split_source(self.evidence.sources.get(unit[0]) or "")[0]
        return os.path.basename(path) if unit[1:] else f"Image {unit[0]}"

    def _table(self, units: dict[int, Unit], chances: Chances) -> Conclusion:
        plan, value = self.plan.in_full(), self.evidence.value
        rows = [
            Row(
                (number,),
                [value(one, unit) for one in plan.values],
                value(plan.group_by, unit) if plan.group_by else None,
                value(plan.order_by, unit) if plan.order_by else None,
            )
            for number, unit in units.items()
        ]
        found = from_rows(plan, chances, rows, self.evidence.sources)
        if plan.aggregate == "sum" and len(self.units) == 1 < len(self.wanted) and any(map(is_read, plan.values)):
            note = 'a document counts once; say "on each page" to add up its pages'
            return found._replace(notes=[*found.notes, note])
        return found

    def _looked_up(self, units: dict[int, Unit], chances: Chances) -> Conclusion:
        source, number = findings.best(chances), max(chances, key=chances.__getitem__)
        assert self.plan.value is not None
        if offered := [option for option in self._options if not option.nothing]:
            found = self._chosen_on(units[number], offered)
        else:
            self.evidence.measure(self.plan.value, [units[number]])
            found = self._told(self.plan.value, self.evidence.value(self.plan.value, units[number]))
        notes = source.notes if source.images else [f"no image fits, so the closest, Image {number}, was used"]
        sure = (source.confidence or 0.0) if source.images else chances[number]
        return found._replace(confidence=found.confidence and found.confidence * sure, notes=notes)

    def _chosen_on(self, unit: Unit, offered: Sequence[Option]) -> Conclusion:
        assert self.plan.value is not None
        checks = {option.text: _is_answer(self.plan.value, option) for option in offered}
        for check in checks.values():
            self.evidence.measure(check, [unit])
        chances = {text: holds(self.evidence, check, unit) for text, check in checks.items()}
        return findings.likeliest_text(chances, f"In Image {unit[0]}: {{}}.", [unit[0]])

    def _told(self, check: Check, read: Measurement) -> Conclusion:
        self._extra.append((check, read))
        if read.value is None:
            return Conclusion(f"Nothing could be read from Image {read.page}.", findings.NONE, [], None)
        text = str(read.value) if read.odds else read.shown
        return Conclusion(f"In Image {read.page}: {text}.", text, [read.page or 0], read.certainty)

    def _of_all_pages(self) -> Conclusion:
        documents, reader = list(self.units.values()), self.evidence.reader
        if self.plan.operator == "duplicates":
            found = duplicates(reader.pages, documents, self.evidence.sources)
        elif self.plan.operator == "scenes":
            found = scenes(self.evidence, self._clips, list(self.wanted))
        else:
            found, self._extra = from_documents(self.plan, documents, self._options, self.evidence)
        self.chances = {one: float(one in (found.images or ())) for one in self.wanted if one not in self._skipped}
        return found


def _is_answer(value: Check, option: Option) -> Check:
    if option.verdict is not None:
        return Check(value.question, negated=not option.verdict)
    return Check(f'{value.question} Is the answer "{option.text}"?')
