"""A row for each file, with a typed value and a confidence for each column."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...extras import require
from ...inputs.answers.cells import ABSENT, Cell
from ..plans.columns import Column, parse_columns
from ..reading.measurement import DOUBTFUL_BELOW
from .spreadsheet import write_csv

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]
_DTYPES = {"number": "float64", "date": "datetime64[s]", "count": "Int64", "bool": "boolean"}


class Table:
    """Holds the values that were read from some files.

    columns: each with its `name` and `kind`.
    rows: a dict for each file, with `source`; `NAME`, `NAME_confidence` and for a number `NAME_unit`; and `note`.
        Dates are ISO text, and whatever is missing is None.
    notes: what you should know about the run, then each row's note with its file.
    """

    def __init__(
        self,
        columns: Iterable[str | Column],
        files: Iterable[tuple[str | None, Sequence[Cell]]],
        notes: Iterable[str] = (),
    ) -> None:
        self.columns = parse_columns(columns)
        self.rows = [row_of(self.columns, source, cells) for source, cells in files]
        self.notes = [*notes, *(f"{row['source'] or '(in memory)'}: {row['note']}" for row in self.rows if row["note"])]

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Table({len(self)} rows; {', '.join(f'{one.name}:{one.kind}' for one in self.columns)})"

    def to_pandas(self) -> "DataFrame":
        """Returns a `DataFrame` whose columns have their types, even where cells are missing."""
        pandas = require("pandas", "pandas")
        dtypes = dict.fromkeys(header(self.columns), "string")
        for column in self.columns:
            dtypes |= zip(column.fields, (_DTYPES.get(column.kind, "string"), "float64"), strict=False)
        return pandas.DataFrame(
            {name: pandas.Series([row[name] for row in self.rows], dtype=dtype) for name, dtype in dtypes.items()}
        )

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        write_csv([header(self.columns), *(row.values() for row in self.rows)], path)

    def to_json(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON Lines, with an object for each row."""
        Path(path).write_text("".join(f"{json.dumps(row)}\n" for row in self.rows), encoding="utf-8")


def header(columns: Sequence[Column]) -> list[str]:
    return ["source", *(field for column in columns for field in column.fields), "note"]


def row_of(columns: Sequence[Column], source: str | None, cells: Sequence[Cell]) -> Row:
    row: Row = dict.fromkeys(header(columns)) | {"source": source, "note": note_of(list(map(_to_check, cells))) or None}
    by_name = {cell.column: cell for cell in cells if cell.value is not None}
    for column in columns:
        if cell := by_name.get(column.name):
            row |= zip(column.fields, (cell.value, rounded(cell.confidence), cell.unit or None), strict=False)
    return row


def _to_check(cell: Cell) -> Cell:
    """A row's note names the cells that deserve a look. One that the file simply lacks does not."""
    is_unsure = cell.value is not None and cell.confidence is not None and cell.confidence < DOUBTFUL_BELOW
    return replace(cell, note="" if cell.note == ABSENT else cell.note or "the model is unsure" * is_unsure)


def rounded(confidence: float | None) -> float | None:
    return None if confidence is None else round(confidence, 4)


def note_of(cells: Sequence[Cell]) -> str:
    """Returns one file's notes. Each names its columns, unless it holds for all of them."""
    columns: dict[str, list[str]] = {}
    for cell in cells:
        if cell.note:
            columns.setdefault(cell.note, []).append(cell.column)
    return "; ".join(
        note if len(names) == len(cells) else f"{', '.join(names)}: {note}" for note, names in columns.items()
    )
