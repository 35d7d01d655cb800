"""The table `files`: a row for each file or page, in one part for each currency."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ..plans.checks import Check, Clause, Condition, is_condition
from ..plans.plan import FILE_COLUMNS
from ..reading.measurement import Measurement
from ..values.amounts import Quantity, converted, totals
from ..values.names import unified
from .database import call
from .statement import Statement, statement_of

AMOUNT = "DECIMAL(38,8)"
_TYPES = {
    "count": "INTEGER",
    "page": "INTEGER",
    "number": AMOUNT,
    "date": "DATE",
    "taken": "TIMESTAMP",
    "list": "VARCHAR[]",
}
# The suffix and type of the column that comes with each of these types. Every column has its confidence too.
_COMPANIONS = {"BOOLEAN": ("probability", "DOUBLE"), "INTEGER": ("expected", "DOUBLE"), AMOUNT: ("unit", "VARCHAR")}
# Bare amounts join a unit that has such a share of the amounts that name one, and such a share of all.
_NEARLY_ALL, _LEAST_NAMED = 0.9, 0.25

Changes = Mapping[tuple[int, str], Any]  # other values, by the row's place and the column's name


class Row(NamedTuple):
    """`facts` has each of `FILE_COLUMNS`. `cells` lacks the columns that the query cannot see in this row."""

    facts: Mapping[str, Any]
    cells: Mapping[str, Measurement]


class Output(NamedTuple):
    """The query's result, as a list of rows for each part of the table."""

    headings: list[str]
    parts: list[list[tuple[Any, ...]]]


def type_of(column: Condition) -> str:
    if isinstance(column, Clause) or is_condition(column):
        return "BOOLEAN"
    return _TYPES.get(column.kind, "DOUBLE" if column.is_numeric else "VARCHAR")


def schema_of(columns: Sequence[Condition]) -> dict[str, str]:
    """Each column of the table, with its type. One that was asked for takes the place of another of its name."""
    types = dict(FILE_COLUMNS)
    for column in columns:
        types[f"{column.heading}_confidence"] = "DOUBLE"
        if companion := _COMPANIONS.get(type_of(column)):
            types[f"{column.heading}_{companion[0]}"] = companion[1]
    asked = {column.heading: type_of(column) for column in columns}
    hidden = {name.lower() for name in asked}
    facts = {name: types.pop(name) for name in FILE_COLUMNS}
    return (
        {name: kind for name, kind in facts.items() if name not in hidden}
        | asked
        | {name: kind for name, kind in types.items() if name.lower() not in hidden}
    )


def checked_statement(sql: str, columns: Sequence[Condition]) -> Statement:
    """Raises `QueryError` unless the query runs on an empty table of these columns."""
    statement = statement_of(sql)
    call("run", sql, schema_of(columns), [[[]]], ())
    return statement


class FilesTable:
    """`values` holds each row as the query sees it. `part_of` gives each row's place in `units`.

    `fitting` are the places of the rows that the query can see; only their currencies count.
    """

    def __init__(
        self, statement: Statement, columns: Sequence[Condition], rows: Sequence[Row], fitting: Collection[int]
    ) -> None:
        self.statement, self.rows, self.schema, self.notes = statement, rows, schema_of(columns), list[str]()
        self.types = {column.heading: type_of(column) for column in columns}
        self.values = [{**dict.fromkeys(self.schema), **row.facts} for row in rows]
        for values, row in zip(self.values, rows, strict=True):
            for name, kind in self.types.items():
                values |= _fields(name, kind, row.cells[name]) if name in row.cells else {name: None}
        for column in columns:
            if statement.groups and isinstance(column, Check) and not column.compare and column.kind == "text":
                self._unify_names(column.heading)
        amounts = [
            name for name, kind in self.types.items() if kind == AMOUNT and statement.computes_with(name.lower())
        ]
        mixed = [name for name in amounts if len(self._unify_units(name, fitting)) > 1]
        units = {at: next(filter(None, (self.values[at][f"{name}_unit"] for name in mixed)), "") for at in fitting}
        self.units = sorted(dict.fromkeys(units.values()), key=lambda unit: not unit) or [""]
        self.part_of = [self.units.index(units[at]) if at in units else 0 for at in range(len(rows))]

    def run(self, variants: Sequence[Changes] = (), ignored: Collection[str] = ()) -> tuple[Output, list[bool]]:
        """The result, and for as many variants as there is time for, whether it stays the same."""
        parts: list[list[list[Any]]] = [[[] for _ in range(len(variants) + 1)] for _ in self.units]
        for at, values in enumerate(self.values):
            parts[self.part_of[at]][0].append([values[name] for name in self.schema])
        for number, changes in enumerate(variants, 1):
            changed: dict[int, dict[str, Any]] = {}
            for (at, name), value in changes.items():
                changed.setdefault(at, dict(self.values[at])).update({name: value, f"{name}_expected": value})
            for at, values in changed.items():
                parts[self.part_of[at]][number].append([values[name] for name in self.schema])
        headings, results, same = call("run", self.statement.sql, self.schema, parts, ignored)
        return Output(headings, results), same

    def _unify_names(self, name: str) -> None:
        """OCR and the model spell one shop in several ways."""
        named = [values for values in self.values if values[name] is not None]
        for values, spelling in zip(named, unified([values[name] for values in named]), strict=True):
            values[name] = spelling

    def _unify_units(self, name: str, fitting: Collection[int]) -> list[str]:
        """Write each amount in the first unit of its currency or dimension, and return those units."""
        known = [self.values[at] for at in fitting if self.values[at][name] is not None]
        written = [Quantity(values[name], values[f"{name}_unit"] or "") for values in known]
        units = [total.unit for total in totals(one for one in written if one.unit)]
        amounts = [_in_one_of(units, quantity) for quantity in written]
        named = Counter(amount.unit for amount in amounts if amount.unit)
        usual, bare = max(named, key=named.__getitem__, default=""), len(amounts) - named.total()
        if bare and named[usual] >= max(_NEARLY_ALL * named.total(), _LEAST_NAMED * len(amounts)):
            self.notes.append(f"amounts that name no unit were taken to be in {usual}: {bare:,} of {len(amounts):,}")
            amounts = [Quantity(amount, unit or usual) for amount, unit in amounts]
        for values, (amount, unit) in zip(known, amounts, strict=True):
            values[name], values[f"{name}_unit"] = amount, unit or None
        return list(dict.fromkeys(amount.unit for amount in amounts))


def _in_one_of(units: Sequence[str], quantity: Quantity) -> Quantity:
    if not quantity.unit or quantity.unit in units:
        return quantity
    own = totals([quantity])[0]  # under the usual name of its currency
    return own if own.unit in units else next(filter(None, (converted(own, unit) for unit in units)), own)


def _fields(name: str, kind: str, cell: Measurement) -> dict[str, Any]:
    value: Any = cell.value
    fields: dict[str, Any] = {"confidence": cell.certainty}
    if value is not None and kind == "BOOLEAN":
        value, fields = value > 0.5, {"confidence": max(value, 1 - value), "probability": value}
    elif value is not None and kind == "INTEGER":
        fields["expected"] = sum(count * chance for count, chance in cell.odds.items()) if cell.odds else value
    elif value is not None and kind == "VARCHAR[]":
        value = value.split("; ")
    elif value is not None and kind == AMOUNT:
        value, unit = cell.quantity or (Decimal(str(value)), "")
        fields["unit"] = unit or None
    return {f"{name}_{suffix}": field for suffix, field in fields.items()} | {name: value}
