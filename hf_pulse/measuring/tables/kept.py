"""A table that was saved, and that its user or a spreadsheet may have changed since."""

import contextlib
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from ...inputs.files.names import part_of
from ..plans.columns import Column
from ..values.amounts import Quantity, converted, decimal_mark, find_quantities
from ..values.dates import Order, find_dates, orders_in, settled
from .record import Entry, Record, file_of
from .spreadsheet import Sheet, as_field, heading_key, is_saved_as, unguarded
from .table import Row, Table, header

Value = float | int | str | bool | None
_TRUTHS = dict.fromkeys("true yes y x 1 wahr ja vrai oui verdadero sí vero waar verdadeiro истина".split(), True)
_TRUTHS |= dict.fromkeys("false no n 0 falsch nein faux non falso onwaar ложь".split(), False)
_NO_VALUES = ("", "-", "–", "—", "n/a", "na", "#n/a", "null", "none", "nan")
_FORMS = {"date": "a date such as 2024-03-14", "bool": "true or false", "count": "a whole number"}
_SUM = re.compile(r"(?i)(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|gesamt|suma):?|=.*")
_PLAIN = re.compile(r"[-+]?\d{1,30}(?:(?:[.,]\d+)?[eE][-+]?\d\d?|[.,](?!\d{3}$)\d{1,20})?")  # but 1,234 needs the mark
_SERIAL, _FIRST_DAY = re.compile(r"[2-6]\d{4}"), date(1899, 12, 30)  # a spreadsheet may write a date as days since


@dataclass(eq=False)
class KeptRow:
    """`cells` holds the row's text in the sheet, and `entry` what was read into it, where that is known."""

    cells: list[str]
    entry: Entry | None = None


class KeptTable:
    """`columns` are those that hf-pulse fills. `mark` is the decimal mark, or "" if nothing shows it."""

    def __init__(self, path: Path) -> None:
        self.path, self.data, self.record = path, path.read_bytes(), Record.beside(path)
        self.sheet = Sheet.from_bytes(self.data, str(path), set(repr(self.record)))
        self.rows = [KeptRow(cells) for cells in self.sheet.rows]
        self._find_headings()
        confidences = (text for key in self.places if key.endswith(" confidence") for text in self.texts(key))
        figures = (text for row in self.rows for text in row.cells if re.fullmatch(r"\D{0,4}[\d\s.,]+\D{0,4}", text))
        self.mark = decimal_mark([text for text in confidences if text.strip("01")][:50]) or decimal_mark(figures)
        self._votes: dict[tuple[str, str], Counter[Order]] = {}
        self.columns = [column for column in self.record.columns if self.has(column.name)]
        for name, confidence, *_ in (column.fields for column in self.record.columns):
            if self.has(confidence) and not self.has(name):
                raise ValueError(f"{path} has {confidence} but no {name}: restore that heading, or delete both")
        known = {heading_key(column.name) for column in self.columns}
        names = (unguarded(name.strip()) for name in self.sheet.header if heading_key(name) not in known)
        read = (name for name in names if name and (self.has(f"{name}_confidence") or self.has(f"{name}_unit")))
        self.columns += map(self._inferred, read)
        entries = defaultdict(list)
        for entry in reversed(self.record.entries):
            entries[unicodedata.normalize("NFC", entry.row["source"] or "").strip()].append(entry)
        for row in self.rows:
            source = unicodedata.normalize("NFC", self.text(row, "source"))
            alike = [name for name in entries if is_saved_as(name, source)] if "?" in source else [source]
            found = (entry for name in alike for entry in entries[name])
            best = max(found, key=lambda entry: self._agreement(row, entry), default=None)
            row.entry = best if best and self._agreement(row, best) else None
        self._votes.clear()  # the record shows more of them

    def _find_headings(self) -> None:
        self.places = {heading_key(name): at for at, name in reversed(list(enumerate(self.sheet.header)))}

    def insert_heading(self, heading: str) -> None:
        """The new column goes before the note."""
        self.sheet.header.insert(at := self.places.get("note", len(self.sheet.header)), as_field(heading))
        for row in self.rows:
            row.cells.insert(at, "")
        self._find_headings()

    def has(self, heading: str) -> bool:
        return heading_key(heading) in self.places

    def text(self, row: KeptRow, heading: str) -> str:
        at = self.places.get(heading_key(heading))
        return "" if at is None else unguarded(row.cells[at].strip())

    def is_corrected(self, row: KeptRow, column: Column) -> bool:
        """Tells whether the user changed the cell, or confirmed it by giving it confidence 1."""
        is_sure = bool(re.fullmatch(r"1(?:[.,]0*)?|100 ?%", confidence := self.text(row, column.fields[1])))
        if row.entry is None or column.name not in row.entry.row:
            return bool(self.text(row, column.name)) and (is_sure or not confidence)
        was, unit = row.entry.row, f"{column.name}_unit"
        is_confirmed = is_sure and was[column.fields[1]] not in (None, 1)
        has_other_unit = unit in column.fields and self.has(unit) and not self._still_has(row, Column(unit), was[unit])
        return is_confirmed or has_other_unit or not self._still_has(row, column, was[column.name])

    def file(self, row: KeptRow) -> str:
        """Returns the real path of its file. Its source may start from the table's folder, or from the current one."""
        source, folder = self.text(row, "source"), self.path.resolve().parent
        places = [*([file_of(row.entry.path, folder)] if row.entry else []), file_of(source), file_of(source, folder)]
        return next(filter(os.path.isfile, places), places[0])

    def table(self) -> Table:
        """Returns the rows with the user's corrections, which have confidence 1, and with the user's own columns.

        Each source is written so that it can be opened from the current folder. `notes` are about the whole table.
        """
        taken = set(map(heading_key, header(self.columns)))
        own = [self._inferred(name.strip()) for name in self.sheet.header if heading_key(name) not in {*taken, ""}]
        ticked = [one.name for one in own if {text.casefold() for text in self.texts(one.name)} == {"x"}]
        table = Table([*self.columns, *own], [])
        if not self.sheet.encoding.startswith("utf"):
            table.notes.append(
                f"{self.path} was read as {self.sheet.encoding}: if letters look wrong, save it as UTF-8"
            )
        for number, row in enumerate(self.rows, len(self.sheet.above) + 2):
            if not any(map(str.strip, row.cells)) or row.cells == self.sheet.header:
                continue
            if self._is_sum(row):
                table.notes.append(f"row {number} of {self.path} was left out, since it adds up the others")
                continue
            try:
                typed = self.typed(row, table.columns)
            except ValueError as error:
                raise ValueError(f"{self.path}, row {number}: {error}") from None
            source = typed["source"] or ""
            if source and os.path.isfile(file := self.file(row)) and file != file_of(source):
                typed["source"] = file + part_of(source)
            if row.entry or "." in source or any(typed[column.name] is not None for column in table.columns):
                table.rows.append(typed | {name: bool(typed[name]) for name in ticked})
        return table

    def typed(self, row: KeptRow, columns: Sequence[Column]) -> Row:
        typed: Row = dict.fromkeys(header(columns)) | {"note": self.text(row, "note") or None}
        typed["source"] = self._current(row, Column("source"))
        for column in columns:
            name, confidence, *unit = column.fields
            typed[name] = self._current(row, column)
            if typed[name] is None:
                continue
            is_users = self.is_corrected(row, column)
            typed[confidence] = 1.0 if is_users else self._value(row, Column(confidence, "number"))
            if not 0 <= (typed[confidence] or 0) <= 1:
                raise ValueError(f"{confidence} is {self.text(row, confidence)!r}, but must be from 0 to 1")
            if unit:  # the user may have typed it beside the amount
                written, beside = self._current(row, Column(unit[0])), self._quantity(self.text(row, name))
                is_other = beside and beside.unit and not (written and converted(beside, str(written)))
                typed[unit[0]] = beside.unit if beside and is_other else written
        return typed

    def texts(self, heading: str) -> Iterator[str]:
        return (text for row in self.rows if (text := self.text(row, heading)))

    def _inferred(self, name: str) -> Column:
        """Returns the first kind that fits all of its cells. A leading zero makes a number a code."""
        texts = [self.text(row, name) for row in self.rows if not self._is_sum(row)]
        texts = [text for text in texts if text.casefold() not in _NO_VALUES]
        is_read = self.has(f"{name}_confidence")
        fits = {
            "number": lambda text: not is_read and self._quantity(text) and not re.match(r"0\d", text),
            "count": lambda text: re.fullmatch(r"(?:0|[1-9]\d?)(?:[.,]0+)?", text),
            "bool": lambda text: text.casefold() in _TRUTHS,
            "date": lambda text: (
                len(text) < 30 and (find_dates(text) or ("date" in name.lower() and _SERIAL.fullmatch(text)))
            ),
        }
        kinds = (kind for kind, fit in fits.items() if texts and all(map(fit, texts)))
        return Column(name, "number" if self.has(f"{name}_unit") else next(kinds, "text"))

    def _is_sum(self, row: KeptRow) -> bool:
        """Tells whether the user added the row under the others, with only figures and a word such as Total."""
        words = (text for text in map(str.strip, row.cells) if text and not self._quantity(text))
        return row.entry is None and all(map(_SUM.fullmatch, words))

    def _agreement(self, row: KeptRow, entry: Entry) -> int:
        """A file may have several rows, and the user may have sorted them. A row that nothing was read into fits."""
        read = [column for column in self.columns if entry.row.get(column.name) is not None]
        fields = [*read, *(Column(column.fields[1], "number") for column in read)]
        return sum(self._still_has(row, one, entry.row.get(one.name)) for one in fields) if read else 1

    def _still_has(self, row: KeptRow, column: Column, value: Value) -> bool:
        """Tells whether a cell has the value, in any spelling: a spreadsheet makes 7 of 007, and 1.2E+15 of a code."""
        text = self.text(row, column.name)
        if value is None or is_saved_as(str(value), text):
            return bool(text) == (value is not None)
        if column.kind == "date" and (dates := find_dates(text)) and not self._order(column, dates[0].mark):
            return str(value) in map(str, dates[0].readings)
        if column.kind == "text" and str(value).isdecimal() and (number := self._quantity(text)):
            return abs(number.amount - int(value)) <= (int(value) / 1e5 if "E" in text else 0)
        with contextlib.suppress(ValueError):
            return self._value(row, column) == value
        return False

    def _current(self, row: KeptRow, column: Column) -> Value:
        """Returns what was read into a cell, unless the user has changed it."""
        was: Value = row.entry.row.get(column.name) if row.entry else None
        return was if self._still_has(row, column, was) else self._value(row, column)

    def _value(self, row: KeptRow, column: Column) -> Value:
        text = unicodedata.normalize("NFC", self.text(row, column.name))
        if not text or column.kind in ("text", "list", "choice"):
            meant = unicodedata.normalize("NFKC", text).rstrip(".").casefold()
            return next((option for option in column.options if option.casefold() == meant), text or None)
        if text.casefold() in _NO_VALUES:
            return None
        if column.kind == "bool" and text.casefold() in _TRUTHS:
            return _TRUTHS[text.casefold()]
        if column.kind == "date" and _SERIAL.fullmatch(text):
            return (_FIRST_DAY + timedelta(int(text))).isoformat()
        if column.kind == "date" and (dates := find_dates(text)):
            day, is_guess = settled(dates[0], self._order(column, dates[0].mark))
            if not is_guess or (dates[0].mark == "." and day == dates[0].readings[0]):
                return day.isoformat()
            raise ValueError(f"{column.name} is {text!r}: write {' or '.join(map(str, dates[0].readings))}")
        if column.kind in ("number", "count") and (quantity := self._quantity(text)):
            if not self.mark and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
                raise ValueError(
                    f"{column.name} is {text!r}: write {text.replace(',', '')} or {text.replace(',', '.')}"
                )
            if column.kind == "number":
                return float(quantity.amount / (100 if quantity.unit == "%" and "_confidence" in column.name else 1))
            if quantity.amount == int(quantity.amount):
                return int(quantity.amount)
        raise ValueError(f"{column.name} is {text!r}, but must be {_FORMS.get(column.kind, 'a number')}")

    def _quantity(self, text: str) -> Quantity | None:
        """Returns None unless the whole text is one amount."""
        if _PLAIN.fullmatch(text):
            return Quantity(Decimal(text.replace(",", ".")))
        found = find_quantities(text := text.removeprefix("+"), self.mark)
        return found[0].quantity if found and found[0][1:] == (0, len(text)) else None

    def _order(self, column: Column, mark: str) -> Counter[Order]:
        """Counts the votes on whether the day comes first, by the column's other dates and those that were read."""
        if (column.name, mark) not in self._votes:
            dates = []
            for row in self.rows:
                was = row.entry.row.get(column.name) if row.entry else None
                for one in find_dates(self.text(row, column.name)):
                    same = tuple(order for order, day in zip(one.orders, one.readings, strict=True) if str(day) == was)
                    dates.append((one, one._replace(orders=same)))
            by_record = Counter(dict(orders_in((one for _, one in dates), mark).most_common(1)))
            self._votes[column.name, mark] = orders_in((one for one, _ in dates), mark) or by_record
        return self._votes[column.name, mark]
