"""The rows of a question file, JSON Lines or CSV, each with its line number."""

import csv
import io
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_BYTES = 256 * 2**20
_LINES_ABOVE_HEADER = 20
Cells = list[tuple[str, Any]]


def read_rows(path: Path) -> Iterator[tuple[int, Cells]]:
    """A fault raises a ValueError that starts with its line."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"over the limit of {MAX_BYTES >> 20} MiB: split it")
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line}: the file is not UTF-8; save it as UTF-8") from error
    if text.lstrip().startswith("["):
        raise ValueError("line 1: this is one JSON array; write one object a line instead")
    return _json_rows(text) if path.suffix.lower() == ".jsonl" or text.lstrip().startswith("{") else _csv_rows(text)


def _json_rows(text: str) -> Iterator[tuple[int, Cells]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                pairs = json.loads(line, object_pairs_hook=tuple)
            except ValueError as error:
                raise ValueError(f"line {number}: not valid JSON ({getattr(error, 'msg', error)})") from error
            if not isinstance(pairs, tuple):
                raise ValueError(f"line {number}: expected one JSON object")
            yield number, list(pairs)


def _csv_rows(text: str) -> Iterator[tuple[int, Cells]]:
    lines = io.StringIO(text)
    above, delimiter, header = _header(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in (cells for cells in reader if any(cell.strip() for cell in cells)):
            if cells == header:
                continue
            pairs = list(itertools.zip_longest(header, cells, fillvalue=""))
            if not header[0].strip() and cells[0].isdecimal():  # the row numbers that pandas writes
                del pairs[0]
            if any(cell.strip() and not name.strip() for name, cell in pairs):
                raise ValueError(
                    f"line {above + reader.line_num}: a cell has no column name; quote text that holds the separator"
                )
            yield above + reader.line_num, pairs
    except csv.Error as error:
        raise ValueError(f"line {above + reader.line_num}: {error}") from error


def _header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Finds the header's line, separator and names. A title, or Excel's `sep=;`, may stand above it."""
    first = ""
    for number, line in enumerate(itertools.islice(lines, _LINES_ABOVE_HEADER), 1):
        first = first or line.strip()
        for delimiter in ",;\t":
            names = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
            if {"question", "answer"} <= {name.strip().lower() for name in names}:
                return number, delimiter, names
    raise ValueError(f"line 1: no header has question and answer columns; the file starts with {first[:100]!r}")
