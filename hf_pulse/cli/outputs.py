"""The files that commands write. Each replaces only a file of its own kind."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..sources.images import is_image_name
from ..versioning import has_format

if TYPE_CHECKING:
    from ..jobs.result import Result

FIGURE_MAKER = "hf-pulse figure"
# What each kind of file holds near its start.
_SIGNS = {
    "report": "<title>hf-pulse report</title>",
    "trace": '"hf-pulse-trace"',
    "table": "image,source,in_answer",
    "config": '"format_version"',
    "figure": FIGURE_MAKER,
}


def require_writable(**paths: str | os.PathLike[str] | None) -> None:
    """Checked before the work that would be lost. Each keyword is a kind of file."""
    given = {kind: Path(path) for kind, path in paths.items() if path}
    if len({path.resolve() for path in given.values()}) < len(given):
        raise ValueError(f"the {' and the '.join(given)} need a file each")
    for kind, path in given.items():
        folder = path.resolve().parent
        if path.is_dir() or not folder.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder, or its folder does not exist")
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise ValueError(f"cannot write {path}: it or its folder is read-only")
        if path.is_file() and path.stat().st_size and not _is_a(kind, path):
            raise ValueError(f"will not overwrite {path}, which is not an hf-pulse {kind}: name another file")
        if kind != "figure" and is_image_name(path.name):  # as when a flag's own value was left out
            raise ValueError(f"will not write a {kind} to {path}, which is named as a picture: name another file")


def _is_a(kind: str, path: Path) -> bool:
    # Traces and journals have a format version too, but a config has no format name.
    return has_format(path, _SIGNS[kind]) and not (kind == "config" and has_format(path, '"format"'))


def require_writable_folder(path: str | os.PathLike[str]) -> None:
    """It need not exist yet."""
    folder = Path(path).expanduser().absolute()
    nearest = next(one for one in (folder, *folder.parents) if os.path.lexists(one))
    if not nearest.is_dir():
        raise ValueError(f"cannot write to the folder {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write to the folder {path}: {nearest} is read-only")


def write_table(results: "Result | Sequence[Result]", path: str) -> None:
    """A row for each image, and a column for each answer and each check. Several questions' columns are numbered."""
    results = results if isinstance(results, Sequence) else [results]
    sources = results[0].sources
    answers: dict[str, list[Any]] = {}
    checks: dict[str, list[Any]] = {}
    for number, result in enumerate(results, 1):
        tag, named = f"_{number}" if len(results) > 1 else "", set(result.images or ())
        marks = ["yes" if image in named else "no" for image in range(1, len(sources) + 1)]
        answers[f"in_answer{tag}"] = [""] * len(sources) if result.images is None else marks
        scores = [] if result.scores is None else result.to_dict()["scores"]
        evidence: list[Any] = result.evidence or [{f"score{tag}": score} for score in scores]
        for index, values in enumerate(evidence):
            for check, value in values.items():
                if check not in checks:
                    checks[check] = [None] * len(sources)
                checks[check][index] = value
    rows = zip(range(1, len(sources) + 1), sources, *answers.values(), *checks.values(), strict=True)
    with open(path, "w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:  # Excel needs the mark
        writer = csv.writer(file)
        writer.writerow(map(_as_text, ["image", "source", *answers, *checks]))
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
