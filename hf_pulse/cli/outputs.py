"""The files that commands write. Each replaces only a file of its own kind."""

import csv
import os
from pathlib import Path
from typing import Any

from ..methods.result import Result
from ..versioning import has_format

# What each kind of file holds near its start.
_SIGNS = {
    "report": "<title>hf-pulse report</title>",
    "trace": '"hf-pulse-trace"',
    "table": "image,source,in_answer",
    "config": '"format_version"',
}


def require_writable(**paths: str | None) -> None:
    """Checked before the work that would be lost. Each keyword is a kind of file."""
    given = {kind: Path(path) for kind, path in paths.items() if path}
    if len({path.resolve() for path in given.values()}) < len(given):
        raise ValueError(f"the {' and the '.join(given)} need a file each")
    for kind, path in given.items():
        if path.is_dir() or not path.absolute().parent.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder, or its folder does not exist")
        if not os.access(path if path.exists() else path.absolute().parent, os.W_OK):
            raise ValueError(f"cannot write {path}: it or its folder is read-only")
        if path.is_file() and path.stat().st_size and not has_format(path, _SIGNS[kind]):
            raise ValueError(f"will not overwrite {path}, which is not an hf-pulse {kind}: name another file")


def write_table(result: Result, path: str) -> None:
    """A row for each image, and a column for each check."""
    evidence: list[Any] = result.evidence or [{"score": score} for score in result.to_dict()["scores"] or ()]
    checks = list(dict.fromkeys(question for values in evidence for question in values))
    named = set(result.images or ())
    with open(path, "w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:  # Excel needs the mark
        writer = csv.writer(file)
        writer.writerow(map(_as_text, ["image", "source", "in_answer", *checks]))
        for index, source in enumerate(result.sources):
            in_answer = "" if result.images is None else "yes" if index + 1 in named else "no"
            values = (evidence[index].get(question) for question in checks)
            writer.writerow(map(_as_text, [index + 1, source, in_answer, *values]))


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
