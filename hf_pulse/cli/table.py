"""Read the same columns from every file, and write a table."""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from tqdm import tqdm

from ..inputs.answers.cells import Cell
from ..inputs.files.images import require_present
from ..inputs.files.listing import list_with_unreadable
from ..measuring.plans.columns import KINDS, Column, parse_columns
from ..measuring.reporting.terminal import on_one_line
from ..measuring.tables.spreadsheet import ENCODING, ERRORS, csv_line
from ..measuring.tables.table import header, row_of
from .common import (
    add_cache_argument,
    add_model_arguments,
    add_reading_arguments,
    add_server_arguments,
    progress,
    pulse_from,
    require_model_arguments,
)
from .outputs import is_stream, replacing, require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, a folder or a URL")
    parser.add_argument(
        "-c",
        "--column",
        action="append",
        required=True,
        metavar="NAME[:TYPE]",
        help=f"a name or a question; repeat it for each. The types are {', '.join(KINDS)} (default: text)",
    )
    parser.add_argument(
        "--per", choices=("file", "page"), default="file", help="a row for each file (default), or page and frame"
    )
    parser.add_argument("--csv", metavar="FILE", help="write the CSV there, not to standard output")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each row")
    add_reading_arguments(parser)
    add_model_arguments(parser)
    add_server_arguments(parser)
    add_cache_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    columns = parse_columns(arguments.column)
    require_model_arguments(arguments)
    require_writable(table=arguments.csv)
    require_present(arguments.sources)

    files, count, noted = _stream(arguments, columns), 0, 0
    with _csv_file(Path(arguments.csv)) if arguments.csv else nullcontext(None if arguments.json else _print) as write:
        if write:
            write(csv_line(header(columns)))
        for source, cells in files:
            row = row_of(columns, source, cells)
            if write:
                write(csv_line(row.values()))
            if arguments.json:
                _print(json.dumps(row))
            count, noted = count + 1, noted + bool(row["note"])
    progress(f"Rows: {count:,}{f'; with a note to check: {noted:,}' if noted else ''}.")


def _stream(arguments: argparse.Namespace, columns: Sequence[Column]) -> Iterable[tuple[str | None, Sequence[Cell]]]:
    listing = list_with_unreadable(arguments.sources, arguments.fps)
    for note in listing.notes:
        progress(f"note: {on_one_line(note)}")
    return pulse_from(arguments).stream_table(listing, columns, per=arguments.per, progress=True)


def _print(line: str) -> None:
    tqdm.write(line, file=sys.stdout)  # above the progress bar
    sys.stdout.flush()


@contextmanager
def _csv_file(path: Path) -> Iterator[Callable[[str], object]]:
    """Rows gather in `NAME.partial`, so a run that is stopped leaves them to read, and any earlier table whole."""
    if is_stream(path):
        with path.open("w", buffering=1, encoding=ENCODING, errors=ERRORS, newline="") as stream:
            yield lambda line: stream.write(f"{line}\r\n")
        return
    partial = path.resolve().with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)  # another run that is writing it keeps its own copy
    with partial.open("x+", buffering=1, encoding=ENCODING, errors=ERRORS, newline="") as file:
        if path.is_file():
            shutil.copymode(path, partial)
        yield lambda line: file.write(f"{line}\r\n")
        file.seek(0)
        with replacing("table", path) as draft, draft.open("w", encoding=ENCODING, newline="") as whole:
            shutil.copyfileobj(file, whole)
            file.close()  # Windows deletes no open file
            partial.unlink(missing_ok=True)
