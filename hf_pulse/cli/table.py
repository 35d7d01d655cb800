"""Read the same columns from every file, and write a table."""

import argparse
import itertools
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

from tqdm import tqdm

from ..api.kept import TableSource
from ..inputs.answers.cells import Cell
from ..inputs.files.listing import Listing, list_with_unreadable
from ..inputs.files.names import require_present
from ..measuring.plans.columns import Column, parse_columns
from ..measuring.reporting.terminal import on_one_line, safely
from ..measuring.tables.kept import KeptTable
from ..measuring.tables.record import Record
from ..measuring.tables.spreadsheet import ENCODING, ERRORS, csv_line
from ..measuring.tables.table import Row, header, row_of
from ..measuring.tables.updating import Update
from .common.arguments import (
    add_cache_argument,
    add_column_argument,
    add_model_arguments,
    add_reading_arguments,
    add_server_arguments,
    progress,
    pulse_from,
    require_model_arguments,
)
from .common.outputs import is_stream, naming_a_full_disk, replacing, require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, a folder or a URL")
    add_column_argument(parser)
    parser.add_argument(
        "--per", choices=("file", "page", "item"), help="a row for each file (default), page and frame, or line item"
    )
    parser.add_argument("--csv", metavar="FILE", help="write the CSV there, not to standard output")
    parser.add_argument("--update", action="store_true", help="add new files and columns to --csv, and keep your edits")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each row")
    add_reading_arguments(parser)
    add_model_arguments(parser)
    add_server_arguments(parser)
    add_cache_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    path = Path(arguments.csv) if arguments.csv else None
    if arguments.update and (path is None or is_stream(path) or arguments.json):
        raise ValueError("--update needs --csv with a file, and does not go with --json")
    is_update = arguments.update and path is not None and path.is_file() and path.stat().st_size > 0
    columns = parse_columns(arguments.column) if arguments.column or not is_update else ()
    require_model_arguments(arguments)
    require_writable(is_update, table=path)
    require_present(arguments.sources)
    if path and is_update:
        _update(arguments, KeptTable(path), columns)
    else:
        _write(arguments, path, columns)


def _write(arguments: argparse.Namespace, path: Path | None, columns: Sequence[Column]) -> None:
    rows, files = list[Row](), _stream(arguments, columns)
    with _csv_file(path) if path else nullcontext((lambda _: None) if arguments.json else _print) as write:
        write(csv_line(header(columns)))
        for source, cells in files:
            rows.append(row := row_of(columns, source, cells))
            write(csv_line(row.values()))
            if arguments.json:
                _print(json.dumps(row))
        failed = [row for row in rows if row["note"] and all(row[column.name] is None for column in columns)]
        if rows and len(failed) == len(rows) and path and path.is_file():
            raise ValueError(f"no file could be read, so {path} is kept: {on_one_line(failed[0]['note'])}")
    if path and not is_stream(path):
        Record.of(rows, columns, arguments.per or "file", path).save(path)
    noted = sum(bool(row["note"]) for row in rows)
    progress(f"Rows: {len(rows):,}{f'; with a note to check: {noted:,}' if noted else ''}.")


def _update(arguments: argparse.Namespace, kept: KeptTable, columns: Sequence[Column]) -> None:
    update, listing = Update(kept, columns, arguments.per), _listing(arguments)
    pulse = cache(lambda: pulse_from(arguments))  # no model is loaded where there is nothing to read
    record = update.run(
        [source if isinstance(source, str) else str(source) for source in listing],  # a `Url` stays one
        lambda sources, wanted, per: pulse().stream_table(Listing(sources), wanted, per=per, progress=True),
    )
    with replacing("table", kept.path, kept.data) as draft:
        draft.write_bytes(kept.sheet.to_bytes(str(kept.path)))
        # Until the new table is in place, the record has to fit the old one too.
        replace(record, entries=[*kept.record.entries, *record.entries]).save(kept.path)
    record.save(kept.path)
    counts = "".join(f"; {name}: {count:,}" for name, count in update.counts.items() if count)
    progress(f"Rows: {len(kept.rows):,}{counts}.")


def table_from(path: Path, arguments: argparse.Namespace) -> TableSource:
    """Returns a saved table as the source of `ask` or `query`."""
    if arguments.csv and Path(arguments.csv).resolve() == path.resolve():
        raise ValueError(f"will not overwrite {path}, which is the source: name another file")
    pulse = cache(lambda: pulse_from(arguments))
    return TableSource(path, lambda listing: pulse().workspace(listing), progress=True)


def _listing(arguments: argparse.Namespace) -> Listing:
    listing = list_with_unreadable(arguments.sources, arguments.fps)
    for note in listing.notes:
        progress(f"note: {on_one_line(note)}")
    return listing


def _stream(arguments: argparse.Namespace, columns: Sequence[Column]) -> Iterable[tuple[str | None, Sequence[Cell]]]:
    listing = _listing(arguments)
    return pulse_from(arguments).stream_table(listing, columns, per=arguments.per or "file", progress=True)


def _print(line: str) -> None:
    """Prints above the progress bar. A name or a reply cannot steer the terminal."""
    tqdm.write(on_one_line(line) if sys.stdout.isatty() else safely(line), file=sys.stdout)
    sys.stdout.flush()


@contextmanager
def _csv_file(path: Path) -> Iterator[Callable[[str], object]]:
    """Rows gather in `NAME.partial`, so a run that is stopped leaves them to read, and any earlier table whole."""
    if is_stream(path):
        with naming_a_full_disk(path), path.open("w", buffering=1, encoding=ENCODING, errors=ERRORS, newline="") as out:
            yield lambda line: out.write(f"{line}\r\n")
        return
    names = (
        path.resolve().with_name(f"{path.name}.partial{number if number > 1 else ''}") for number in itertools.count(1)
    )
    earlier = []
    while os.path.lexists(partial := next(names)):  # it may be the user's own, or another run's
        earlier.append(partial)
    with (
        naming_a_full_disk(path),
        partial.open("x+", buffering=1, encoding=ENCODING, errors=ERRORS, newline="") as file,
    ):
        if path.is_file():
            shutil.copymode(path, partial)
        yield lambda line: file.write(f"{line}\r\n")
        file.seek(0)
        whole = file.read().encode(ENCODING)
    with replacing("table", path) as draft:
        draft.write_bytes(whole)
        # What a stopped run left is the start of this table, so deleting it loses nothing.
        for one in (partial, *earlier):
            if one.is_file() and 0 < one.stat().st_size <= len(whole) and whole.startswith(one.read_bytes()):
                one.unlink()
