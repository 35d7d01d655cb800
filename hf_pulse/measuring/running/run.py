"""Carrying out a plan: which columns are measured in which files, and what follows from them."""

from collections.abc import Collection, Iterator, Sequence

from ...inputs.files.names import ImageError, split_source
from ...inputs.questions.choices import Option
from ...inputs.questions.clips import clips_of
from ..bills.splitting import split_bills
from ..plans.checks import Check, Condition, is_condition, leaves
from ..plans.plan import IN_SEQUENCE, OF_CLIPS, Plan
from ..plans.saved import images_of
from ..plans.templates import FITS, as_query, fitting, matches_wanted, takes_best
from ..query.files import checked_statement
from ..reading.measurement import Measurement, Unit
from . import conclusions
from .comparing import Comparing, chosen_on
from .conclusions import Conclusion
from .conditions import holds, parts_of, value_of, why_unknown
from .duplicates import duplicates
from .evidence import Evidence, is_read, needs_pixels
from .in_documents import from_documents
from .querying import Measured, Querying
from .scenes import scenes
from .times import in_sequence, in_time

_OF_PICTURES = ("like", "common", "odd", "answer", *IN_SEQUENCE)
_OF_ALL_PAGES = ("find", "summary", "duplicates", "scenes")


class Run:
    """One plan on one question's images: let it `take` those `wanted`, in any order, and then read its `conclusion`.

    query: the plan as columns and SQL, unless its operator answers in another way.
    filter: the column that says whether a file fits. units: the files or pages, by their first pages.
    chances: that each picture which was read fits, or else its document does.
    questions: those that every picture is sure to be shown with.
    """

    def __init__(self, plan: Plan, options: Sequence[Option], evidence: Evidence) -> None:
        self.plan, self.evidence, self._options = plan, evidence, options
        self._skipped, sources = evidence.reader.pages.skipped, evidence.sources
        self._clips = clips_of(list(sources), list(sources.values()))
        if plan.operator in OF_CLIPS and not self._clips:
            raise ValueError(f"the operator {plan.operator!r} needs a video among the images")
        numbers, reference = images_of(plan, sources)
        self.wanted = {number: place for place, number in enumerate(numbers)}
        self.is_whole = plan.operator in _OF_ALL_PAGES
        self.query = as_query(plan, [sources[number] for number in numbers], bool(options))
        if self.query:
            self._columns = list(self.query.columns)
            self._statement = checked_statement(self.query.sql, self._columns)
            verdicts = {column.heading.lower(): column for column in self._columns if is_condition(column)}
            # The other columns are measured only where this one is true, since the query sees no other row.
            self._required = next(filter(None, map(verdicts.get, self._statement.required)), None)
            self.filter, self.matches_wanted = verdicts.get(FITS, self._required), matches_wanted(self.query)
        else:
            self.filter = self._required = fitting(plan)
            self._columns = [self.filter] if self.filter else []
            self.matches_wanted = {"answer": "all", "lookup": "one"}.get(plan.operator, "")
        self._takes_best, self._best = bool(self.query and takes_best(self.query)), Unit()
        self._first = list(leaves([self._required] if self._required else self._columns))
        self.questions = [check.question for check in self._first if needs_pixels(check)]
        self.reads_text = any(is_read(check) or check.words or check.with_text for check in self._first)
        self.questions += [""] if plan.operator in _OF_PICTURES else []
        self.units = {unit[0]: unit for unit in self._grouped((self.query or plan).per)}
        self._unit_of = {number: unit for unit in self.units.values() for number in unit}
        self._seen, self._finished = set[int](), dict[int, Unit]()
        self._quoted: list[tuple[Check, Measurement]] = []
        self._speakers: dict[int, int] = {}
        self.chances: dict[int, float] = {}
        self.doubtful, self.lists_each = set[int](), False
        self._comparing = Comparing(plan, reference, options, evidence)

    def take(self, numbers: Collection[int]) -> None:
        if self.is_whole or not (numbers := sorted(numbers, key=self.wanted.__getitem__)):
            return
        self._seen.update(numbers)
        # While the engine has these pages at hand, though their documents may go on.
        for check in self._first:
            if needs_pixels(check) or (check.with_text and check.kind == "yes_no"):
                self.evidence.measure(check, [(number,) for number in numbers])
        units = dict.fromkeys(self._unit_of[number] for number in numbers)
        self._complete([unit for unit in units if all(one in self._seen or one in self._skipped for one in unit)])
        if self.filter and all(check in self._first and needs_pixels(check) for check in leaves([self.filter])):
            open_pages = (
                one for one in numbers if one not in self._skipped and not self.is_finished(self._unit_of[one])
            )
            self.chances |= {one: holds(self.evidence, self.filter, (one,)) for one in open_pages}  # to steer a search

    def finish(self) -> None:
        self._complete([unit for first, unit in self.units.items() if first not in self._finished])

    def readable(self, unit: Unit) -> Unit:
        return tuple(number for number in unit if number in self._seen and number not in self._skipped)

    def is_finished(self, unit: Unit) -> bool:
        return unit[0] in self._finished or all(number in self._skipped for number in unit)

    def conclusion(self) -> Conclusion:
        if self.is_whole:
            return self._of_all_pages()
        self.finish()
        self._complete(list(self._finished.values()))  # later dates may have settled earlier ones
        for number in self._skipped.keys() & self.chances.keys():
            del self.chances[number]
        if not (units := list(filter(None, map(self.readable, self.units.values())))):
            return Conclusion("No image could be read.", conclusions.CANNOT_TELL, None, None)
        closest = max(units, key=lambda unit: self.chances[unit[0]])
        if self._takes_best and self._is_seen(closest):
            self._best = closest
            self._measure_columns(self._columns, [closest])
        found = self._concluded(units)
        # Where a choice has to be made, the closest image is a better guide than none.
        must_choose = self._options and not any(one.nothing or found.agrees(one) > 0.5 for one in self._options)
        if not (must_choose and self._required and self.matches_wanted == "one") or any(map(self._is_seen, units)):
            return found
        self._measure_columns(self._columns, [closest])
        found, note = self._concluded(units, closest), f"no image fits, so the closest, Image {closest[0]}, was used"
        sure = min(found.confidence or 0.0, self.chances[closest[0]])
        return found._replace(confidence=sure, notes=[*found.notes, note])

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
            columns = sorted(self._visible(unit), key=is_condition)
            for check in {self.evidence.label(check): check for check in leaves(columns)}.values():
                yield from ((check, self.evidence.value(check, part)) for part in parts_of(self.evidence, check, unit))
        yield from self._quoted

    def _grouped(self, per: str) -> list[Unit]:
        """A document's pages stay together, and with `per="file"` so do a clip's frames. Each bill stands apart."""
        if per == "page" or self.plan.operator in _OF_PICTURES:
            return [(number,) for number in self.wanted]
        files: dict[object, list[int]] = {}
        for number in self.wanted:
            path, page, time = split_source(self.evidence.sources[number] or "")
            is_part = page is not None or (time is not None and per == "file")
            files.setdefault(path if is_part else number, []).append(number)
        reader, units = self.evidence.reader, list(map(tuple, files.values()))
        reads_text = any(is_read(check) or check.words or check.with_text for check in leaves(self._columns))
        if reader.detail == "low" or not reads_text:
            return units
        frames = {number for clip in self._clips for number in clip.times}
        return [bill for unit in units for bill in ([unit] if unit[0] in frames else split_bills(reader.pages, unit))]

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
        self._measure_columns(self._first, units)
        kept = list(filter(self._is_seen, units))
        self._measure_columns(self._columns, [] if self._takes_best else kept)
        for unit in units:
            deciding = self.filter if self._is_seen(unit) else self._required
            self.chances |= dict.fromkeys(unit, holds(self.evidence, deciding, unit) if deciding else 1.0)
        self._comparing.take([unit[0] for unit in kept])

    def _measure_columns(self, columns: Sequence[Condition], units: Sequence[Unit]) -> None:
        for check in leaves(columns):
            self.evidence.measure(check, [part for unit in units for part in parts_of(self.evidence, check, unit)])

    def _is_seen(self, unit: Unit) -> bool:
        return self._required is None or holds(self.evidence, self._required, unit) > 0.5

    def _visible(self, unit: Unit) -> list[Condition]:
        is_read_whole = unit == self._best if self._takes_best else self._is_seen(unit)
        return self._columns if self._required is None or is_read_whole else [self._required]

    def _concluded(self, units: Sequence[Unit], closest: Unit = ()) -> Conclusion:
        """`closest` is taken to fit, though it does not."""
        chances = {unit[0]: self.chances[unit[0]] for unit in units}
        if self.query:
            files = [self._measured(unit, unit == closest) for unit in units]
            querying = Querying(self.query, self._statement, files, self.evidence, self._clips, self._options)
            self._speakers = {page: file.image for file in files for page in file.unit}
            found = querying.conclusion(self.filter)
            self.doubtful, self.lists_each = querying.doubtful, querying.lists_each
            return found.noting(*self._how_it_was_added())
        if self.plan.operator in IN_SEQUENCE:
            return in_sequence(self.plan, self._clips, chances, self.evidence)
        if not (kept := {number: chance for number, chance in chances.items() if chance > 0.5 or number in closest}):
            return conclusions.nothing(chances)
        if self.plan.operator != "lookup":
            found = self._comparing.conclusion(kept)
            is_frame = found.answer and found.images and self.plan.operator != "common" and self._clips
            return in_time(found, chances, self._clips, self._options) if is_frame else found
        best, offered = max(units, key=lambda unit: chances[unit[0]]), [one for one in self._options if not one.nothing]
        found = chosen_on(self.evidence, self.plan.values[0], best, offered)
        return found._replace(confidence=found.confidence and found.confidence * conclusions.lead(chances))

    def _measured(self, unit: Unit, is_taken_to_fit: bool) -> Measured:
        columns = self._columns if is_taken_to_fit else self._visible(unit)
        cells = {column.heading: value_of(self.evidence, column, unit) for column in columns}
        if is_taken_to_fit and self._required:
            cells[self._required.heading] = Measurement(1.0, "yes")
        doubts = {
            (column.heading, value.page or unit[0])
            for column in columns
            for check in leaves([column])
            for part in parts_of(self.evidence, check, unit)
            if (value := self.evidence.value(check, part)).is_doubtful or why_unknown(check, value)
        }
        # The page on which a document's value stands, or on which it shows what was looked for.
        pages = (cells[column.heading].page for column in sorted(columns, key=is_condition))
        return Measured(unit, next(filter(None, pages), unit[0]), cells, doubts, is_taken_to_fit or self._is_seen(unit))

    def _how_it_was_added(self) -> list[str]:
        if self.plan.operator != "sum" or self.plan.per or not self.plan.values:
            return []
        if not any(number in self.wanted for clip in self._clips for number in clip.times):
            return []
        is_number = self.plan.values[0].kind == "number"
        return ["a number that stays in view was added once" if is_number else "a clip counts as its fullest frame"]

    def _of_all_pages(self) -> Conclusion:
        documents = list(self.units.values())
        if self.plan.operator == "duplicates":
            found = duplicates(self.evidence.reader.pages, documents, self.evidence.sources)
        elif self.plan.operator == "scenes":
            found = scenes(self.evidence, self._clips, list(self.wanted))
        else:
            found, self._quoted = from_documents(self.plan, documents, self._options, self.evidence)
        self.chances = {one: float(one in (found.images or ())) for one in self.wanted if one not in self._skipped}
        return found
