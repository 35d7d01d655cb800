"""From the measured files, through the query, to an answer with its confidence and its doubts."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from ...inputs.files.names import split_source
from ...inputs.questions.choices import Option
from ...inputs.questions.clips import Clip
from ..plans.checks import Condition, leaves
from ..plans.plan import Plan, image_names
from ..query.database import UnanswerableError
from ..query.draws import confidence_of, deciding
from ..query.files import FilesTable, Row
from ..query.output import NO_UNIT, QueryResult
from ..query.statement import Statement
from ..reading.measurement import Measurement, Unit
from ..values.amounts import read_quantity
from ..values.names import unified
from . import conclusions
from .conclusions import CANNOT_TELL, MOST_NAMED, NONE, Chances, Conclusion, Rating
from .conditions import holds
from .evidence import Evidence
from .times import as_times, by_length, by_overlap


class Measured(NamedTuple):
    """One file or page, as a row of the table.

    image: the page that speaks for it. doubts: the column and the page of each value that is in doubt.
    is_seen: whether it passes the query's `WHERE`, as far as that is known without running it.
    """

    unit: Unit
    image: int
    cells: Mapping[str, Measurement]
    doubts: set[tuple[str, int]]
    is_seen: bool


class Querying:
    """After `conclusion`, `doubtful` holds the pages to check, and `lists_each` whether it gives each file's values."""

    def __init__(
        self,
        query: Plan,
        statement: Statement,
        files: Sequence[Measured],
        evidence: Evidence,
        clips: Sequence[Clip],
        options: Sequence[Option],
    ) -> None:
        self._query, self._files, self._evidence, self._clips, self._options = query, files, evidence, clips, options
        self._clip_of = {number: clip for clip in clips for number in clip.times}
        self._file_of = {file.image: file for file in files}
        self._rows_in = Counter(split_source(evidence.sources[file.image] or "")[0] for file in files)
        self._is_one_clip = len(clips) == 1 and self._clip_of.keys() >= self._file_of.keys()
        rows = [Row(self._facts(file, statement.reads("taken")), file.cells) for file in files]
        self._table = FilesTable(statement, query.columns, rows, [at for at, one in enumerate(files) if one.is_seen])
        self.doubtful, self.lists_each = set[int](), False

    def conclusion(self, fits: Condition | None) -> Conclusion:
        """`fits` is the column that says whether a file fits, if there is one."""
        table, gives = self._table, self._query.gives
        try:
            result = QueryResult(table, gives, self._named)
        except UnanswerableError as error:
            return Conclusion("The query has no result.", CANNOT_TELL, None, None, notes=[str(error)])
        pages = {(at, name, page) for at, file in enumerate(self._files) for name, page in file.doubts}
        places = set(deciding(table, sorted({(at, name) for at, name, _ in pages}), result.ignored))
        self.doubtful = {page for at, name, page in pages if (at, name) in places}
        self.lists_each = result.lists_each
        # A currency may lack a second highest value, and still hold the second highest of all.
        units = [unit or NO_UNIT for unit in table.units] if table.statement.skips_rows else result.units
        if units[1:] and gives in ("images", "values"):
            note = f"the values are in different units ({', '.join(units)}), and there are no exchange rates"
            return Conclusion("The values cannot be compared.", CANNOT_TELL, None, None, notes=[note])
        if isinstance(result.value, bool) and any(table.values[at][name] is None for at, name in places):
            return Conclusion(
                "A value is missing.", CANNOT_TELL, None, None, notes=["the answer depends on a missing value"]
            )
        chances = {file.image: self._chance(file, fits) for file in self._files}
        images = None if result.images is None else self._pointed_at(result.images, fits)
        answer, confidence, notes = result.answer or NONE, confidence_of(table, result.ignored), list(table.notes)
        summary = conclusions.tally(chances) if fits else f"{len(self._files):,} images were measured."
        if result.units[1:]:
            notes.append("the values are in different units, so each has its own figure")
        if result.tied:
            notes.append(f"the same value was found in {', '.join(result.tied[:MOST_NAMED])}")
            confidence = confidence and confidence / (1 + len(result.tied))
        if fits and images and f"ORDER BY {fits.heading}_probability DESC" in self._query.sql:
            confidence = confidence and confidence * conclusions.lead(chances) / max(chances.values())
            if (count := len(conclusions.matches(chances))) > 1:
                notes.append(f"{count} images fit, and the answer is the best of them")
                summary += f" Image {images[0]} fits best."
        return Conclusion(
            summary, answer, images, confidence, self._rating(result, images, chances), notes, result.rows
        )

    def _facts(self, file: Measured, with_date: bool) -> dict[str, Any]:
        source, clip = self._evidence.sources[file.image], self._clip_of.get(file.image)
        path, page, seconds = split_source(source or "")
        is_whole = self._query.per != "page" and self._rows_in[path] == 1
        return {
            "image": file.image,
            "source": (path if is_whole else source) or None,
            "name": clip.name if clip else os.path.basename(path) or None,
            "page": None if clip else page or 1,
            "seconds": seconds,
            "duration": clip and sum(clip.ends[number] - clip.times[number] for number in file.unit),
            "taken": self._evidence.reader.pages.taken(file.image) if with_date else None,
        }

    def _chance(self, file: Measured, fits: Condition | None) -> float:
        cell = file.cells.get(fits.heading) if fits else Measurement(1.0, "yes")
        return float(cell.value or 0.0) if cell else 0.0

    def _is_whole_clip(self, number: int) -> bool:
        return number in self._clip_of and self._query.per == "file"

    def _named(self, numbers: Sequence[int]) -> str:
        """A document or a clip goes by its name, unless the answer is about a value on one of its pages."""
        is_about_files = set(self._table.types.values()) <= {"BOOLEAN"}

        def name(number: int) -> str:
            file = self._file_of.get(number)
            if file and is_about_files and (file.unit[1:] or self._is_whole_clip(number)):
                facts = self._facts(file, False)
                return facts["name"] + facts["source"].removeprefix(split_source(facts["source"])[0])
            return image_names([number])

        if any(number in self._clip_of and not self._is_whole_clip(number) for number in numbers):
            return as_times(numbers, self._clips, self._is_one_clip)
        return ", ".join(map(name, numbers))

    def _pointed_at(self, numbers: Sequence[int], fits: Condition | None) -> list[int]:
        """A clip stands for the frames that make it fit."""
        checks = [check for check in leaves([fits] if fits else []) if not check.negated and check.kind == "yes_no"]

        def frames(unit: Unit) -> Sequence[int]:
            return [one for one in unit if any(holds(self._evidence, check, (one,)) > 0.5 for check in checks)] or unit

        known = (number for number in numbers if number in self._file_of or number in self._clip_of)
        parts = (
            frames(self._file_of[one].unit) if fits and self._is_whole_clip(one) and one in self._file_of else [one]
            for one in known
        )
        return list(dict.fromkeys(number for part in parts for number in part))

    def _rating(self, result: QueryResult, images: Sequence[int] | None, chances: Chances) -> Rating:
        """How well each choice agrees with the result."""
        value = result.value
        if isinstance(value, bool):
            return lambda option: float(option.verdict == value)
        if isinstance(value, timedelta):
            checked = (clip for clip in self._clips if not self._file_of.keys().isdisjoint(clip.times))
            return by_length(value.total_seconds(), sum(clip.length for clip in checked))
        if isinstance(value, int | float | Decimal):
            return conclusions.by_number(Decimal(str(value)))
        if value is not None:
            by_amount = conclusions.by_number(amount.amount) if (amount := read_quantity(str(value))) else None
            return lambda option: (
                by_amount(option)
                if by_amount and option.number is not None
                else float(len(set(unified([str(value), option.text]))) == 1)
            )
        found, by_page = set(images or ()), {one: chances[file.image] for file in self._files for one in file.unit}
        in_time = by_overlap(found & by_page.keys(), by_page, self._clips, self._options)

        def agrees(option: Option) -> float:
            if option.verdict is not None:
                return float(images is not None and result.names_images and option.verdict == bool(found))
            if option.period or option.clips:
                return in_time(option)
            if found and set(option.images) == found:
                return 1.0
            if self._clip_of.keys() >= found > set() < set(option.images) <= found:
                return 0.75
            nearness = conclusions.by_chance(by_page)(option) + 1 / (1 + len(found.symmetric_difference(option.images)))
            return 0.2 * nearness if option.images else 0.0

        return agrees
