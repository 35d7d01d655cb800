"""How `ask` and `query` give their results: to the terminal, as JSON or paths, and in files."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ...inputs.answers.result import Result
from ...inputs.files.listing import Listing
from ...measuring.reporting.measurements import measurement_rows
from ...measuring.reporting.terminal import answer_lines, on_one_line, path_line, safely
from ...measuring.tables.spreadsheet import write_csv
from .arguments import progress
from .outputs import replacing, require_writable, write_report
from .report import report


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    printed = parser.add_mutually_exclusive_group()
    printed.add_argument(
        "--json", action="store_true", help="print a line of JSON for each question, and stream to standard error"
    )
    printed.add_argument("--paths", action="store_true", help="print only the files that the answer points at")
    parser.add_argument("-0", "--null", action="store_true", help="as --paths, with a NUL after each, for xargs -0")
    parser.add_argument("--csv", metavar="FILE", help="write each image's measurements")
    parser.add_argument("--html", metavar="FILE", help="write a page with the answer and what it rests on")


def require_outputs(arguments: argparse.Namespace, traces: Sequence[str | Path | None]) -> None:
    if arguments.null and arguments.json:
        raise ValueError("-0 prints paths, so it does not go with --json")
    arguments.paths |= arguments.null
    for path in traces or [None]:
        require_writable(report=arguments.html, trace=path, table=arguments.csv)


def show_notes(images: Listing) -> None:
    for note in images.notes:
        progress(f"note: {on_one_line(note)}")


def deliver(
    questions: Sequence[str],
    results: list[Result],
    images: Listing,
    trace_files: list[Path],
    arguments: argparse.Namespace,
    with_text: bool = False,
) -> None:
    """with_text: each reply's text is printed too, since it was not streamed."""
    try:
        for question, result in zip(questions, results, strict=True):
            if with_text:
                print(safely(result.text), file=sys.stderr if arguments.json or arguments.paths else sys.stdout)
            _print(result, question if questions[1:] else None, images, arguments)
        if arguments.paths:
            _print_paths(results, arguments.null)
    finally:  # a closed pipe loses no file
        _write(questions, results, trace_files, images, arguments)


def _print(result: Result, question: str | None, images: Listing, arguments: argparse.Namespace) -> None:
    """question: given if it is one of several."""
    show = progress if arguments.json or arguments.paths else partial(print, flush=True)
    if question is not None:
        show(f"\nQuestion: {question}")
    for note in result.notes:
        if note not in images.notes:
            progress(f"note: {on_one_line(note)}")
    if result.confidence is not None:
        progress(f"Confidence: {result.confidence:.2f}")
    if result.plan and result.plan.operator == "query" and result.rows and len(result.rows[0]) > 1:
        progress(on_one_line(f"Columns: {'; '.join(result.rows[0])}"))
    for number in result.shortlist or ():
        progress(f"Image {number}: {images[number - 1]}")
    if arguments.json:
        print(json.dumps(result.to_dict() if question is None else {"question": question, **result.to_dict()}))
    else:
        show("\n".join(answer_lines(result, with_files=not arguments.paths)))
    if arguments.paths and result.images is None:
        progress("note: this answer points at no files")


def _print_paths(results: list[Result], null: bool) -> None:
    named = (result.sources[number - 1] for result in results for number in result.images or ())
    paths = list(dict.fromkeys(source or "(in memory)" for source in named))
    sys.stdout.writelines(f"{path}\0" if null else f"{path_line(path)}\n" for path in paths)
    if not null and any(path_line(path) != path for path in paths):
        progress("note: a name with a line break or a control character is quoted; -0 prints it as it is")


def _write(
    questions: Sequence[str],
    results: list[Result],
    trace_files: list[Path],
    images: Listing,
    arguments: argparse.Namespace,
) -> None:
    """One file's failure does not cost the others."""
    failures: list[str] = []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError) as error:
            failures.append(str(error))

    if arguments.csv:
        with attempt(), replacing("table", arguments.csv) as draft:
            write_csv(measurement_rows(questions, results), draft)
    for result, path in zip(results, trace_files, strict=False):
        if result.trace is not None:
            with attempt(), replacing("trace", path) as draft:
                result.trace.save(draft)
    if arguments.html:
        with attempt():
            write_report(report(questions, results, images, vars(arguments).get("choice") or ()), arguments.html)
    if failures:
        raise ValueError("; ".join(failures))
