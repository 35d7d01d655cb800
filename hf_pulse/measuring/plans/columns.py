"""A table's columns, from the way that users write them: `shop`, `total:number`, `Was it paid by card?:bool`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

KINDS = ("text", "number", "date", "count", "bool")
# Only one word, or nothing, after the last colon is meant as a type: "Open at 12:30?" is a name.
_TYPED = re.compile(r"(?P<name>.*):\s*(?P<kind>[^\W\d]\w*|)\s*", re.DOTALL)


@dataclass(frozen=True)
class Column:
    """name: a field's name or a question. kind: one of `KINDS`."""

    name: str
    kind: str = "text"

    def __post_init__(self) -> None:
        written = f"{self.name}:{self.kind}"
        if not self.name.strip():
            raise ValueError(f"a column needs a name or a question, as in total:number; got {written!r}")
        if self.kind not in KINDS:
            raise ValueError(
                f"unknown type {self.kind!r} in the column {written!r}: choose from {', '.join(KINDS)}. "
                "If the colon is part of the name, add :text"
            )

    @property
    def fields(self) -> tuple[str, ...]:
        """Its headings in a table."""
        return self.name, f"{self.name}_confidence", *([f"{self.name}_unit"] if self.kind == "number" else [])


def parse_columns(specs: str | Column | Iterable[str | Column]) -> tuple[Column, ...]:
    """
    >>> parse_columns(["shop", "total:number"])
    (Column(name='shop', kind='text'), Column(name='total', kind='number'))
    """
    columns = tuple(map(_column, [specs] if isinstance(specs, str | Column) else specs))
    if not columns:
        raise ValueError("a table needs at least one column")
    # Spreadsheets and databases do not tell Total from total.
    owners = {"source": "the table's own column 'source'", "note": "the table's own column 'note'"}
    for index, column in enumerate(columns):
        if any(column.name.casefold() == earlier.name.casefold() for earlier in columns[:index]):
            raise ValueError(f"the column {column.name!r} is given twice")
        for field in column.fields:
            if owner := owners.get(field.casefold()):
                raise ValueError(f"the column {column.name!r} clashes with {owner}: word it another way")
            owners[field.casefold()] = f"the heading {field!r} of the column {column.name!r}"
    return columns


def _column(spec: str | Column) -> Column:
    if isinstance(spec, Column):
        return spec
    if not isinstance(spec, str):
        raise TypeError(f"a column is text, such as 'total:number', got {spec!r}")
    typed = _TYPED.fullmatch(spec)
    return Column(typed["name"].strip(), typed["kind"].lower()) if typed else Column(spec.strip())
