"""Which field each column of a question file holds. One that looks like images or choices is never dropped."""

import difflib
import math
import re
from typing import Any

from ..inputs.files.listing import is_image_name
from ..inputs.questions.choices import LETTERS
from .question_rows import Cells

Row = dict[str, Any]
_FIELDS = ("id", "question", "images", "choices", "answer", "group")
_PICTURE, _PLACE = "(?:image|img|picture|pic|photo|figure)s?", "(?:file(?:_?name)?|path|url|link)s?"
_IMAGES = re.compile(rf"{_PICTURE}_?(\d+)?(?:_?(?:{_PLACE}|names?|list))?_?(\d+)?|(?:file_?)?{_PLACE}_?(\d+)?")
_CHOICES = re.compile(r"(?:answer_)?(?:options|choices)|(?:option|opt|choice)_?([a-z]|\d+)|(?:answer_)?([a-z])")
_RELATED = re.compile(rf"(?:^|_)(?:({_PICTURE}|{_PLACE})|(?:option|opt|choice|candidate|distractor)s?)\d*(?:_|$)")
_TO_IGNORE = "or start its name with # to ignore it"


def fields_of(cells: Cells) -> Row:
    """Returns the fields that are not empty, with numbered and lettered columns gathered into lists."""
    row: Row = {}
    series: dict[str, dict[int, tuple[str, Any]]] = {"images": {}, "choices": {}}
    columns, others = dict[str, str](), {}
    for column, value in cells:
        field, place = _meaning(column := column.strip())
        if place is not None:
            if place in series[field]:
                raise ValueError(f"{column!r} is given twice")
            series[field][place] = column, value
        elif _is_filled(value) and field in _FIELDS:
            if field in row:
                same = columns[field].lower() == column.lower()
                raise ValueError(f"{field!r} is given twice" if same else _both(columns[field], column))
            row[field], columns[field] = value, column
        elif _is_filled(value) and not column.startswith("#"):
            others[column] = value
    for field, by_place in series.items():
        if items := _in_order(by_place):
            if field in row:
                raise ValueError(_both(columns[field], by_place[min(by_place)][0]))
            row[field] = items
    for column, value in others.items():
        _refuse_if_it_matters(column, value, row)
    if missing := [field for field in ("question", "answer") if field not in row]:
        raise ValueError(f"there is no {missing[0]}")
    return row


def _plain(column: str) -> str:
    return re.sub(r"[\W_]+", "_", column.lower()).strip("_")


def _meaning(column: str) -> tuple[str, int | None]:
    """Returns the column's field, and its place in it if it is one of a series."""
    name = "" if column.startswith("#") else _plain(column)
    if match := _IMAGES.fullmatch(name):
        return "images", next((int(number) for number in match.groups() if number), None)
    if match := _CHOICES.fullmatch(name):
        place = match[1] or match[2]
        return "choices", None if not place else int(place) if place.isdecimal() else LETTERS.index(place.upper()) + 1
    return {"category": "group"}.get(name, name), None


def _in_order(by_place: dict[int, tuple[str, Any]]) -> list[Any]:
    """A gap would renumber the images, or reletter the choices."""
    filled = sorted(place for place, (_, value) in by_place.items() if _is_filled(value))
    for expected, place in enumerate(filled, 0 if 0 in by_place else 1):
        if place != expected:
            gap = f"{by_place[expected][0]!r} is empty" if expected in by_place else "the one before it is missing"
            raise ValueError(f"{by_place[place][0]!r} is filled, but {gap}; leave no gaps")
    return [by_place[place][1] for place in filled]


def _refuse_if_it_matters(column: str, value: Any, row: Row) -> None:
    related, lacking = _RELATED.search(_plain(column)), [field for field in _FIELDS[1:] if field not in row]
    first = str(value[0] if isinstance(value, list) and value else value).strip(" []\"'")
    if is_image_name(first) or (related and related[1] and "images" in lacking):
        raise ValueError(f"the column {column!r} looks like images: call it 'images', {_TO_IGNORE}")
    if related and not related[1] and "choices" in lacking:
        raise ValueError(f"the column {column!r} looks like choices: call it 'choices', {_TO_IGNORE}")
    if close := difflib.get_close_matches(_plain(column), lacking, n=1, cutoff=0.7):
        raise ValueError(f"unknown field {column!r}; did you mean {close[0]!r}?")


def _is_filled(value: Any) -> bool:
    """pandas writes an empty cell to JSON as NaN."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is not None and not is_nan and value != [] and str(value).strip() != ""


def _both(first: str, second: str) -> str:
    return f"both {first!r} and {second!r} are given; remove one, {_TO_IGNORE}"
