"""The labelled documents that the column reader is fitted and measured on, and how a cell is marked.

DATA holds receipts/ (SROIE), wildreceipt/ and contracts/ (Kleister NDA), each with a labels.jsonl.
"""

import re
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz

import drawn
from hf_pulse.inputs.files.listing import list_images
from hf_pulse.measuring.sources.lines import Line
from hf_pulse.measuring.sources.texts import Texts
from hf_pulse.measuring.values.amounts import find_quantities
from hf_pulse.measuring.values.dates import find_dates
from replies import of_split, rows_of

MODEL_LABELLED = Path(__file__).with_name("model_labelled.jsonl")
DRAWN = {"dev": (320, 0), "report": (24, 1)}  # how many, and their seed


class Document(NamedTuple):
    """content: a file, or lines of text. truth: for each column the values that count as right, if any is stated."""

    group: str
    content: Path | list[str]
    truth: dict[str, list[str]]


class Pages(Texts):
    """Files and drawn pages under one numbering. `units` has the numbers of each document's pages."""

    def __init__(self, documents, cache):
        self.sources, self.drawn, self.units = {}, {}, []
        for document in documents:
            is_file, first = isinstance(document.content, Path), len(self.sources) + len(self.drawn) + 1
            own = dict(enumerate(list_images(str(document.content)) if is_file else [document.content], first))
            (self.sources if is_file else self.drawn).update(own)
            self.units.append(tuple(own))
        super().__init__(self.sources, cache)

    def lines(self, number):
        if number not in self.drawn:
            return super().lines(number)
        return [Line(text, (0.1, at / 60, 0.9, (at + 0.8) / 60)) for at, text in enumerate(self.drawn[number])]


def documents(data, split):
    more = {row.pop("file"): row for row in rows_of(MODEL_LABELLED)}
    found = []
    for group, truth_of in {"receipts": _sroie, "wildreceipt": _wildreceipt, "contracts": _contract}.items():
        for row in of_split(rows_of(data / group / "labels.jsonl"), split):
            path = data / group / (row.get("image") or row["document"])
            found.append(Document(group, path, truth_of(row, split) | more.get(path.stem, {})))
    return found + [Document("drawn", lines, truth) for lines, truth in drawn.pages(*DRAWN[split])]


def _sroie(row, split):
    names = {"company": "shop", "date": "date:date", "total": "total:number", "address": "address"}
    return {column: [row[name]] for name, column in names.items() if row.get(name)}


def _wildreceipt(row, split):
    """A shop, date or total that has no label is often there all the same, so it is left out."""
    truth = {"shop": [*row["shop"], "".join(row["shop"])], "date:date": row["date"], "total:number": row["total"]}
    return {column: values for column, values in truth.items() if any(values)} | {"tax:number": row["tax"]}


def _contract(row, split):
    """The parties and the term were never looked at in development."""
    truth = {"effective date:date": row["effective date"], "governing law": row["jurisdiction"]}
    return truth | ({"party": row["party"], "term": row["term"]} if split == "report" else {"total:number": []})


def is_right(document, column, value):
    """Whether a `Measurement` is one of the labelled values, or empty where there is none."""
    golds = document.truth[column]
    if value.value is None or not golds:
        return value.value is None and not golds
    if column.endswith(":number"):
        return any(value.quantity.amount in _amounts(gold) for gold in golds)
    if column.endswith(":date"):
        return any(_days(gold) & set(value.date.readings) for gold in golds)
    said = _letters(value.shown)
    if document.group == "wildreceipt" and column == "shop":  # its labels have slips, and words around the name
        return any(
            fuzz.ratio(said, gold) >= 85 or (len(said) > 4 and 2 * len(said) > len(gold) and said in gold)
            for gold in map(_letters, golds)
        )
    return any(fuzz.ratio(said, _letters(gold)) >= (95 if "address" in column else 100) for gold in golds)


def _amounts(text):
    return {one.quantity.amount for one in find_quantities(re.sub(r"(?<=[a-z])(?=\d)", " ", text))}


def _days(text):
    """WildReceipt's labels have no spaces, and a few of SROIE's no marks."""
    spaced = re.sub(r"(?<=\d)(?=[A-Za-z]{3})|(?<=[A-Za-z])(?=\d)|(?<=[a-z])(?=[A-Z])", " ", text)
    marked = re.sub(r"^(20\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", re.sub(r"^(\d\d)(0\d|1[0-2])(20\d\d)$", r"\1/\2/\3", text))
    return {day for one in (text, spaced, marked) for written in find_dates(one) for day in written.readings}


def _letters(text):
    return "".join(filter(str.isalnum, text.casefold())) or text
