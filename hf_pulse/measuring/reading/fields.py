"""What a column asks for, and the labels that mark such a value on a page. `fields.toml` holds the words."""

import itertools
import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from ..values.amounts import Quantity
from ..values.units import is_currency, read_measure
from .grounding import content_words, plain, words_of

MOST_BILL_PAGES = 4
_KINDS = {"money": "number", "rate": "number", "number": "number", "date": "date"}  # every other shape is text
# A letter may be misread as a digit, as in "Tota1". Scripts that use no spaces give a word for each character.
_WORD = re.compile(r"[#№\u3040-\u9fff]|(?:[^\W\d_\u3040-\u9fff]|(?<=[^\W\d])[01](?![\d.,%]))+")
_LOOK_ALIKE = str.maketrans("lł10ø", "iiioo")
_LONGEST_LABEL, _STEM = 5, 5  # words, and letters
_DOCUMENTS = {"receipt", "invoice", "bill", "contract", "agreement"}
_AMOUNT = set("amount sum cost price grand final overall paid pay spend spent charged total value".split())
_BUYING = {"buy", "bought", "purchase", "purchased", "made", "make"}
_OF_A_PURCHASE = {"when": "date", "where": "seller", "how much": "total"}
_CODES = {"number", "id", "code", "reference", "ref", "nr"}
_WITHOUT_LABEL = ("said", "the unit fits", "only one")  # signs that make a candidate for an unknown field
_ASKED_BY = {"when": "date", "who": "name", "where": "address", "how": "method"}
_MEASURED_IN = {"volume": "l", "capacity": "l", "weight": "g", "mass": "g", "speed": "km/h", "temperature": "°C"}
_MEASURED_IN |= dict.fromkeys(["length", "width", "height", "depth", "distance"], "m")


class Field(NamedTuple):
    """One of `fields.toml`, which explains the attributes, or else a field that has no name and is marked by `words`.

    like: the field whose labels it has. unit: one in which its values can be given, if the question implies that.
    """

    name: str
    shape: str = ""
    like: str = ""
    party: str = ""
    pattern: str = ""
    broad: bool = False
    unlabelled: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    unit: str = ""

    @property
    def kind(self) -> str:
        return _KINDS.get(self.shape, "text")


class Label(NamedTuple):
    """`text[start:end]` marks these fields. True is for a full label, and False for a hint."""

    fields: dict[str, bool]
    start: int
    end: int


def field_for(question: str, kind: str) -> Field:
    """A text column takes its field's value as it is printed, so `tax` without a type is still an amount."""
    words = content_words(question)
    known = _known(question)
    if field := next((one for one in known if one.kind == kind), known[0] if known and kind == "text" else None):
        return field
    own = [word for word in words if word not in _CODES | _AMOUNT | {"date", "receipt", "invoice", "bill"}] or words
    last = words[-1] if words else ""
    shape = "code" if last in _CODES else last if last in ("date", "address") else "text"
    units = (_MEASURED_IN.get(word) or (read_measure(word) if word[1:] else "") for word in words)
    unit = "%" if last == "percentage" else next(filter(None, units), "")
    return Field("", shape if kind == "text" else kind, unlabelled=_WITHOUT_LABEL, words=tuple(own), unit=unit)


def kind_asked(question: str) -> str:
    """The kind of a known field that a question asks for, such as "number" for a bill's total, or else ""."""
    return next((field.kind for field in _known(question)), "")


def named(name: str) -> Field:
    return _fields()[name]


def search_words(field: Field) -> list[str]:
    """Those that a passage with the field's value is likely to have."""
    entry = _entries().get(field.like, {})
    return list(field.words) or list(dict.fromkeys(words_of(f"{entry.get('labels', '')} {entry.get('hints', '')}")))


@lru_cache(8192)
def labels_in(text: str, own: tuple[str, ...] = ()) -> tuple[Label, ...]:
    """The longest phrase wins, so "VAT no" does not mark a tax. The words of an unknown field, `own`, mark ""."""
    words, index = list(_WORD.finditer(text)), _index("labels", "hints")
    keys, found, at = [_key(word[0]) for word in words], [], 0
    while at < len(words):
        ends = () if is_currency(words[at][0]) else range(min(at + _LONGEST_LABEL, len(words)), at, -1)  # PLN is no PIN
        if end := next((end for end in ends if "".join(keys[at:end]) in index), None):
            is_alone = end - at == sum(not is_currency(word[0]) for word in words)
            fields = {name: is_full or is_alone for name, is_full in index["".join(keys[at:end])].items()}
            found.append(Label(fields, words[at].start(), words[end - 1].end()))
        at = end or at + 1
    matches = [(one, word) for one in own for key, word in zip(keys, words, strict=True) if _is_form(key, _key(one))]
    if matches:
        spans = [word.span() for word in dict(reversed(matches)).values()]
        found.append(Label({"": len(spans) == len(own)}, min(spans)[0], max(spans)[1]))
    return tuple(found)


def names_total(line: str) -> bool:
    marked = {name for label in labels_in(line) for name, is_full in label.fields.items() if is_full}
    return "total" in marked and marked.isdisjoint({"subtotal", "tax", "discount", "other amount"})


def is_money(quantity: Quantity) -> bool:
    return is_currency(quantity.unit) or (not quantity.unit and quantity.amount.as_tuple().exponent == -2)


def _known(question: str) -> list[Field]:
    """The fields that a question may mean, the likeliest first."""
    words, index = content_words(question), _index("asked", "labels")
    own = [word for word in words if word not in _DOCUMENTS]
    asked_by = next((name for opening, name in _OF_A_PURCHASE.items() if plain(question).startswith(opening)), "")
    if asked_by and _BUYING.issuperset(own) and (own or asked_by != "seller"):  # "Where is this?" may ask of a view
        return [named(asked_by)]
    names = ["total"] if own and _AMOUNT.issuperset(own) else []
    whole = re.sub(r"(?i)^what is the ", "", question)
    for wording in (words_of(whole), words, own, [word for word in own if word not in _AMOUNT]):
        names += index.get("".join(map(_key, wording)), {})
    fields = [named(name) for name in names if named(name).shape and not name.startswith("other")]
    asking = re.match(r"when|who|where|how(?! much| many)", plain(question))
    return [field for field in fields if not asking or field.shape == _ASKED_BY[asking[0]]]


def _is_form(word: str, wanted: str) -> bool:
    """Such as "delivered" of "delivery", and "temp" of "temperature"."""
    return word.rstrip("s")[:_STEM] == wanted.rstrip("s")[:_STEM] or (
        len(word) > 3 and wanted.startswith(word) and word not in _index("labels", "hints")
    )


@lru_cache(8192)
def _key(word: str) -> str:
    return "no" if word in ("#", "№") else "".join(words_of(word)).translate(_LOOK_ALIKE)


@cache
def _entries() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("fields.toml").read_text("utf-8"))


@cache
def _fields() -> dict[str, Field]:
    fields = {}
    for name, entry in _entries().items():
        given = {key: entry[key] for key in entry.keys() & Field._fields}
        fields[name] = Field(name, **{"like": name, **given, "unlabelled": tuple(entry.get("unlabelled", ()))})
    return fields


@cache
def _index(*lists: str) -> dict[str, dict[str, bool]]:
    """For each phrase in these lists, its fields, and whether it is more than a hint for each."""
    index: dict[str, dict[str, bool]] = {}
    for (name, entry), listed in itertools.product(_entries().items(), lists):
        for phrase in _phrases(entry.get(listed, "")):
            index.setdefault(phrase, {}).setdefault(name, listed != "hints")
    return {f"{phrase}s": fields for phrase, fields in index.items() if len(phrase) > 2} | index


def _phrases(written: str) -> Iterator[str]:
    for phrase in filter(str.strip, written.split(",")):
        for words in itertools.product(*(word.split("|") for word in phrase.split())):
            yield _key("".join(words))
