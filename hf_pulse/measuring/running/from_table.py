"""Plans, run on the cells of a kept table. Each row stands for one image, and no model or file is needed."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace
from typing import cast

from ...inputs.answers.cells import ABSENT, Cell
from ..engines.protocol import Engine
from ..plans.checks import OF_FILES, Check, leaves
from ..plans.columns import Column
from ..reading.grounding import content_words, holds_words
from ..reading.measurement import Measurement, Unit
from ..reading.reader import Reader
from ..sources.lines import LEAST_LINES, Line
from ..sources.texts import Texts
from ..tables.item_rows import field_of
from ..tables.spreadsheet import heading_key
from ..tables.table import Row, Table
from ..values.amounts import Quantity
from ..values.units import decimals_of, is_currency, read_currency
from .answer import MeasuredAnswer, Task
from .doubts import with_doubts
from .evidence import Evidence, key_of
from .run import Run

# A question about the total, the shop or the date is answered by a column with any of these names.
_SHOP = set("shop store merchant vendor seller supplier company business laden firma tienda".split())
_SAME = (
    set("total amount sum cost price grand paid gross betrag summe importe montant".split()),
    _SHOP,
    set("date day issue purchase datum fecha".split()),
)
_FILLERS = set("bill receipt invoice show word written".split())


def check_for(column: Column) -> Check:
    return Check(
        column.name, "yes_no" if column.kind == "bool" else column.kind, name=column.name, options=column.options
    )


class TablePages(Texts):
    """A row's cells stand for its file's text, so that a planner can tell a shop's name from a thing."""

    def __init__(self, table: Table) -> None:
        super().__init__({number: row["source"] for number, row in enumerate(table.rows, 1) if row["source"]}, None)
        self._table = table

    def lines(self, number: int) -> list[Line]:
        row, columns = self._table.rows[number - 1], self._table.columns
        texts = [str(row[one.name]) for one in columns if one.kind in ("text", "choice", "list") and row[one.name]]
        is_bill = any(one.kind in ("number", "date") for one in columns)
        return [Line(text, (0, 0, 1, 1)) for text in texts + [""] * LEAST_LINES * is_bill]


def evidence_for(table: Table, task: Task, pages: TablePages, per_item: bool) -> "TableEvidence | None":
    """Returns None unless the task's plan is a query.

    per_item: the rows are line items, which repeat their bill's total. A question then counts either each bill once,
    or else the items without the amounts of their bills, whichever the columns answer better.
    """
    if task.planned.plan is None:
        return None
    numbers = range(1, len(table.rows) + 1)
    views: list[tuple[Sequence[Column], Sequence[int]]] = [(table.columns, numbers)]
    if per_item:
        of_bills = [column for column in table.columns if field_of(check_for(column)) is None]
        of_items = [column for column in table.columns if column not in of_bills or column.kind != "number"]
        firsts = {table.rows[number - 1]["source"] or number: number for number in reversed(numbers)}
        views = [(of_bills, sorted(firsts.values())), (of_items, numbers)]
    found = min((TableEvidence(table, *view, task, pages) for view in views), key=lambda one: len(one.lacking))
    return found if found.run.query else None


class TableEvidence(Evidence):
    """Holds each check's cell in every row, in `cells`. The caller adds those that are `lacking`.

    columns, numbers: the columns and the rows, from 1, that the plan may use.
    """

    def __init__(
        self, table: Table, columns: Sequence[Column], numbers: Sequence[int], task: Task, pages: TablePages
    ) -> None:
        plan = task.planned.plan
        assert plan is not None
        self._engine, self._task = SimpleNamespace(gives_probabilities=True), task
        sources = {number: table.rows[number - 1]["source"] for number in numbers}
        super().__init__(Reader(cast(Engine, self._engine), pages, 0, "low"), 0.0, sources)
        self.run = Run(replace(plan, per="page"), task.options, self)
        self.cells: dict[Hashable, Sequence[Cell]] = {}
        self.lacking: list[Check] = []
        for check in {key_of(one): one for one in leaves(self.run.query.columns if self.run.query else ())}.values():
            if (cells := _cells_for(check, table, columns, "mention" in task.asked.question.lower())) is not None:
                self.cells[key_of(check)] = cells
            elif check.kind not in OF_FILES:
                self.lacking.append(replace(check, compare="", bound=0.0, unit="", negated=False))

    def answer(self) -> MeasuredAnswer:
        known = (cell for cells in self.cells.values() for cell in cells if cell.value is not None)
        self._engine.gives_probabilities = all(cell.confidence is not None for cell in known)
        self.run.take(list(self.run.wanted))
        return with_doubts(self.run, self._task)

    def measure(self, check: Check, units: Iterable[Unit]) -> None:
        if key_of(check) not in self.cells:
            return super().measure(check, units)
        for unit in units:
            self.taken[unit[0]][self.label(check)] = self.value(check, unit)

    def value(self, check: Check, unit: Unit) -> Measurement:
        if key_of(check) not in self.cells:
            return super().value(check, unit)
        cell = self.cells[key_of(check)][unit[0] - 1]
        value, sure = cell.value, 1.0 if cell.confidence is None else cell.confidence
        if value is None:
            is_absent = cell.note in ("", ABSENT)
            return Measurement(None, "", float(is_absent), page=unit[0], note=cell.note, absent=is_absent)
        if isinstance(value, bool):
            chance = max(sure, 0.51) if value else min(1 - sure, 0.49)
            return Measurement(chance, "yes" if value else "no", page=unit[0])
        quantity = None if isinstance(value, str) else Quantity(Decimal(str(value)), cell.unit)
        if quantity and check.kind == "number" and is_currency(cell.unit):  # CSV keeps no zeros at a number's end
            quantity = Quantity(
                quantity.amount + Decimal(0).scaleb(-decimals_of(cell.unit)), read_currency(cell.unit) or ""
            )
        return Measurement(value, str(quantity or value), sure, quantity, page=unit[0], note=cell.note * (sure < 0.5))

    def chance(self, check: Check, unit: Unit) -> float | None:  # type: ignore[override]
        """An empty cell is neither a yes nor a no."""
        chance = self.value(check, unit).value
        return None if chance is None else float(chance)


def _cells_for(check: Check, table: Table, columns: Sequence[Column], is_about_text: bool) -> list[Cell] | None:
    """Takes the column that the check asks for, or else a shop or a category that is the check's subject."""
    words = _words(check.words or check.question)
    typed = [one for one in columns if _family(check_for(one).kind) == _family(check.kind)]
    named = [
        *(one for one in typed if heading_key(one.name) == heading_key(check.name)),
        *(one for one in typed if words in (_words(one.name), _words(one.question))),
        *(one for one in typed for same in _SAME if words <= same and set() < _words(one.name) <= same),
    ]
    if named:
        return [_cell(row, named[0], table) for row in table.rows]
    subject = check.words or " ".join(word for word in content_words(check.question) if word in words)
    for column in columns if check.kind == "yes_no" and not check.nonzero and not is_about_text else ():
        if column.kind in ("choice", "list") or _words(column.name) <= {"category", "tags", *_SHOP}:
            cells = [_cell(row, column, table) for row in table.rows]
            fits = [holds_words(subject, str(cell.value or "")) for cell in cells]
            if any(fits) or any(holds_words(subject, option) for option in column.options):
                return [replace(cell, value=cell.value and fit) for cell, fit in zip(cells, fits, strict=True)]
    return None


def _cell(row: Row, column: Column, table: Table) -> Cell:
    """An empty cell is in doubt only where the row's note is about it, or about the whole file."""
    value, confidence, *unit = (row[field] for field in column.fields)
    is_unread = all(row[one.name] is None for one in table.columns)
    notes = [one for one in (row["note"] or "").split("; ") if is_unread or column.name in re.split(", |: ", one)]
    return Cell(0, column.name, value, "".join(filter(None, unit)), confidence, note="; ".join(notes))


def _words(text: str) -> frozenset[str]:
    return frozenset(content_words(text.replace("_", " "))) - _FILLERS or frozenset([text])


def _family(kind: str) -> str:
    return {"count": "number", "choice": "text"}.get(kind, kind)
