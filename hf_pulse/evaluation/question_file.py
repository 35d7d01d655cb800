"""A user's own questions, from JSON Lines or CSV."""

import csv
import difflib
import hashlib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..questions.choices import LETTERS, letters_for
from ..questions.images import is_url, list_images
from ..questions.question import Question
from .identity import fingerprint
from .sample import Sample

MAX_BYTES = 256 * 2**20
_ALIASES = {"image": "images", "options": "choices", "category": "group"}
_FIELDS = ("id", "question", "images", "choices", "answer", "group")
Row = dict[str, Any]


def read_questions(path: str | os.PathLike[str]) -> list[Sample]:
    """Image paths are relative to the file. Any fault raises a ValueError that names the file and line."""
    path = Path(path).expanduser()
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB: split it")
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: the file is not UTF-8; save it as UTF-8") from error
    if text.lstrip().startswith("["):
        raise ValueError(f"{path}, line 1: this is one JSON array; write one object a line instead")
    samples: dict[str, Sample] = {}
    is_json = path.suffix.lower() == ".jsonl" or text.lstrip().startswith("{")
    try:
        for line, pairs in _json_rows(text) if is_json else _csv_rows(text):
            try:
                sample = _sample(_tidy(pairs), path, len(samples) + 1)
                if samples.setdefault(sample.id, sample) is not sample:
                    raise ValueError(f"the id {sample.id!r} is used twice")
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from error
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from error
    if not samples:
        raise ValueError(f"{path} holds no questions")
    return list(samples.values())


def _json_rows(text: str) -> Iterator[tuple[int, Iterable[tuple[str, Any]]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                pairs = json.loads(line, object_pairs_hook=tuple)
            except ValueError as error:
                raise ValueError(f"line {number}: not valid JSON ({getattr(error, 'msg', error)})") from error
            if not isinstance(pairs, tuple):
                raise ValueError(f"line {number}: expected one JSON object")
            yield number, pairs


def _csv_rows(text: str) -> Iterator[tuple[int, Iterable[tuple[str, Any]]]]:
    first = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=first.count), skipinitialspace=True, strict=True)
    header = None
    try:
        for cells in (cells for cells in reader if any(cell.strip() for cell in cells)):
            if header is None:
                header = cells
                if not {"question", "answer"} <= {name.strip().lower() for name in header}:
                    raise ValueError(
                        f"line {reader.line_num}: the header needs question and answer columns, but has {header}"
                    )
            elif any(
                cell.strip() for name, cell in zip(header + [""] * len(cells), cells, strict=False) if not name.strip()
            ):
                raise ValueError(
                    f"line {reader.line_num}: a cell has no column name; quote any text that holds the separator"
                )
            else:
                yield reader.line_num, zip(header, cells, strict=False)
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from error


def _tidy(pairs: Iterable[tuple[str, Any]]) -> Row:
    row: Row = {}
    for name, value in pairs:
        name = _ALIASES.get(name := name.strip().lower(), name)
        if value is None or str(value).strip() == "":
            continue
        if name in row:
            raise ValueError(f"{name!r} is given twice")
        row[name] = value
    numbered = sorted((int(match[1]), name) for name in row if (match := re.fullmatch(r"image[ _]?(\d+)", name)))
    lettered = [letter for letter in LETTERS.lower() if letter in row]
    if lettered != list(LETTERS.lower()[: len(lettered)]):
        raise ValueError(f"the choice columns must be filled from A on, without gaps, but are {lettered}")
    for field, names in (("images", [name for _, name in numbered]), ("choices", lettered)):
        if names and field in row:
            raise ValueError(f"both {field!r} and {names[0]!r} are given; keep one")
        if names:
            row[field] = [row.pop(name) for name in names]
    for name in set(row) - set(_FIELDS):
        if close := difflib.get_close_matches(name, [field for field in _FIELDS if field not in row], n=1, cutoff=0.7):
            raise ValueError(f"unknown field {name!r}; did you mean {close[0]!r}?")
    if missing := [field for field in ("question", "answer") if field not in row]:
        raise ValueError(f"there is no {missing[0]}")
    return row


def _sample(row: Row, path: Path, count: int) -> Sample:
    images = list_images([_locate(name, path.parent) for name in _items(row.get("images", []), "images")])
    text, choices = _text(row["question"]), _items(row.get("choices", []), "choices")
    if len(choices) == 1:
        raise ValueError(f"there is only one choice, {choices[0]!r}; separate choices with |")
    Question.create(images, text, choices)
    gold = _gold(_text(row["answer"]), choices)
    return Sample(
        path.stem,
        _text(row.get("id", count)),
        text,
        lambda: images,
        gold,
        choices,
        _text(row.get("group", "")),
        content=fingerprint(list(map(_digest, images))),
    )


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        raise ValueError(f"expected text or a number, got {value!r}")
    return ("yes" if value else "no") if isinstance(value, bool) else str(value).strip()


def _items(value: Any, name: str) -> list[str]:
    if isinstance(value, str) and value.strip().startswith("[") and "|" not in value:
        try:
            value = json.loads(value)
        except ValueError as error:
            raise ValueError(f"{name} is not a JSON list; use double quotes, or separate items with |") from error
    items = value if isinstance(value, list) else _text(value).split("|")
    if not all(texts := list(map(_text, items))):
        raise ValueError(f"{name} has an empty item")
    return texts


def _locate(name: str, folder: Path) -> str:
    if is_url(name):
        return name
    path = folder / Path(name.replace("\\", "/")).expanduser()
    if not path.exists() and re.search(r"\.\w{3,4}\s*[,; ]", name):
        raise ValueError(f"there is no file {name!r}; separate several images with |")
    return str(path.absolute())


def _digest(image: Any) -> str:
    """So that a journal does not answer for an image that has since been replaced."""
    return hashlib.sha256(Path(image).read_bytes()).hexdigest() if os.path.isfile(image) else str(image)


def _gold(answer: str, choices: list[str]) -> str:
    if not choices:
        return answer
    options = dict(zip(letters_for(choices), choices, strict=True))
    readings = {
        letter
        for letter, text in options.items()
        if answer.strip("().").upper() == letter or answer.lower() == text.lower()
    }
    if len(readings) != 1:
        problem = (
            f"could be choice {' or '.join(sorted(readings))}"
            if readings
            else "is neither a choice's letter nor its text"
        )
        raise ValueError(f"the answer {answer!r} {problem}")
    return readings.pop()
