"""A table's columns, from the way that users write them: `shop`, `total:number`, `Was it paid by card?:bool`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

KINDS = ("text", "number", "date", "count", "bool", "list")
# Only one word, choices or nothing after the last colon is meant as a type: "Open at 12:30?" is a name.
_TYPED = re.compile(r"(?P<name>.*):\s*(?:(?P<kind>[^\W\d]\w*|)|(?P<options>[^:?]*\|[^:?]*))\s*", re.DOTALL)
# "Is status=paid?" is a question, and so is "x=5?".
_NAMED = re.compile(r"(?P<name>\w[\w-]*(?=\s*=)|\w[\w -]*(?==\s*\S+ ))\s*=\s*(?P<question>[^\d\s=].*|)", re.DOTALL)


@dataclass(frozen=True)
class Column:
    """name: its heading. kind: one of `KINDS`, or "choice" with `options`. question: what is asked, if not the name."""

    name: str
    kind: str = "text"
    question: str = ""
    options: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        written = f"{self.name}:{self.kind}"
        if not self.name.strip():
            raise ValueError(f"a column needs a name or a question, as in total:number; got {written!r}")
        if self.options:
            distinct = {option.casefold() for option in self.options if option}
            if self.kind != "choice" or len(distinct) < max(len(self.options), 2):
                raise ValueError(f"the column {self.name!r} needs two or more different choices, as in food|travel")
        elif self.kind not in KINDS:
            raise ValueError(
                f"unknown type {self.kind!r} in the column {written!r}: choose from {', '.join(KINDS)}, "
                "or give choices as in food|travel. If the colon is part of the name, add :text"
            )

    @property
    def fields(self) -> tuple[str, ...]:
        """Its headings in a table."""
        return self.name, f"{self.name}_confidence", *([f"{self.name}_unit"] if self.kind == "number" else [])


def parse_columns(specs: str | Column | Iterable[str | Column]) -> tuple[Column, ...]:
    """
    >>> parse_columns("cat=Does it show a cat?:bool")
    (Column(name='cat', kind='bool', question='Does it show a cat?', options=()),)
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
    name, kind, options = spec.strip(), "text", tuple[str, ...]()
    if typed := _TYPED.fullmatch(spec):
        options = tuple(option.strip() for option in typed["options"].split("|")) if typed["options"] else ()
        name, kind = typed["name"].strip(), "choice" if options else typed["kind"].lower()
    if not (named := _NAMED.fullmatch(name)):
        return Column(name, kind, options=options)
    if not named["question"]:
        raise ValueError(f"the column {spec!r} needs a question after the =, as in cat=Does it show a cat?:bool")
    return Column(named["name"].strip(), kind, named["question"], options)
