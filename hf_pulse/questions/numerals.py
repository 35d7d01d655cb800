"""Numbers as people and models write them."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty",
    "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce",
)
_TENS = "thirty forty fifty sixty seventy eighty ninety".split()
_SCALES = {"hundred": 100, "thousand": 1000, "k": 1000, "million": 10**6, "billion": 10**9}
_NAMED = {word: value for words in _CARDINALS for value, word in enumerate(words.split())}
_NAMED |= {word: 10 * value for value, word in enumerate(_TENS, 3)}
# Stems, which German and Spanish inflect.
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "erst zweit dritt viert fünft sechst siebt acht neunt zehnt",
    "primer segund tercer cuart quint sext s[eé]ptim octav noven d[eé]cim",
)
_PLACES = [(stem, place) for stems in _ORDINALS for place, stem in enumerate(stems.split(), 1)]
_FROM_THE_END = [("second.(?:to.)?last|penultimate|vorletzt|pen[uú]ltim", 2), ("last|final|letzt|[uú]ltim", 1)]
_ENGLISH = "|".join([*_CARDINALS[0].split(), *_TENS])
_SPELT = re.compile(rf"\b(?:{_ENGLISH})\b(?:[ -](?:{_ENGLISH}|hundred|thousand|million)\b)*", re.IGNORECASE)
_DIGITS = re.compile(r"(?<![\w.,])[-−](?=\W?\d)\W?\d[\d.,]*|\d{1,3}(?:[ '\u202f]\d{3})+(?:[.,]\d+)?\b|\.?\d[\d.,]*")
_PICTURE = r"(?:image|picture|photo|photograph|pic|img|figure|frame|bild|foto|imagen|receipt|page)s?"
_ONE_IMAGE = re.compile(
    rf"(?:only |nur |solo )?(?:{_PICTURE}[ #-]*\w+|I\d+|(?:\w+ )?\w+ (?:{_PICTURE}|one))(?: only)?", re.IGNORECASE
)
_SEPARATOR = re.compile(r"\s*(?:,|&|\band\b|\bund\b|\by\b)[\s,]*", re.IGNORECASE)


class Quantity(NamedTuple):
    amount: Decimal
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.unit}{self.amount:f}" if self.unit in ("$", "£", "") else f"{self.amount:f} {self.unit}"


def read_quantity(text: str) -> Quantity | None:
    """The first number in a text, with its currency sign or the word after it."""
    if (match := _DIGITS.search(text)) is None:
        return _in_words(text)
    written = re.sub(r"[^\d.,]", "", match[0]).rstrip(".,")
    whole, mark, last = re.fullmatch(r"(.*?)([.,]?)(\d*)", written).groups()  # type: ignore[union-attr]
    # 1,234 and 1.234.567 group thousands; 12,50 and 1.234 have a decimal mark.
    groups = len(last) == 3 and (mark in whole or (mark == "," and "." not in whole and whole.strip("0")))
    digits = re.sub(r"\D", "", whole) + ("" if groups else mark and ".") + last
    amount = Decimal(digits).copy_sign(-1 if match[0][0] in "-−" else 1)
    after = re.match(r"\s?(%|°?[^\W\d]*)", text[match.end() :] if match[0][-1].isdigit() else "")[1]  # type: ignore[index]
    if after.lower() in _SCALES:
        amount, after = amount * _SCALES[after.lower()], ""
    near = text[max(0, match.start() - 2) : match.end() + 2]
    return Quantity(amount, next((sign for sign in near if unicodedata.category(sign) == "Sc"), after))


def _in_words(text: str) -> Quantity | None:
    total = None
    for word in re.findall(r"\w+", text.lower()):
        if word in _NAMED:
            total = (total or 0) + _NAMED[word]
        elif word in _SCALES:
            total = (total or 1) * _SCALES[word]
        elif total is not None:
            break
    return None if total is None else Quantity(Decimal(total))


def in_digits(text: str) -> str:
    """With English numbers and places written as digits: "twenty-one" as 21, and "the third" as "the 3"."""
    text = _SPELT.sub(lambda words: str(_in_words(words[0])), text)
    places = {word: str(place) for place, word in enumerate(_ORDINALS[0].split(), 1)}
    return re.sub(rf"(?<!\d[ -])\b(?:{'|'.join(places)})\b", lambda word: places[word[0].lower()], text, flags=re.I)


def places_in(text: str) -> list[int]:
    """The numbers of the images that a sentence names."""
    text = re.sub(r"(\bthe (?:\w+ )?)one\b", r"\1", text, flags=re.IGNORECASE)
    return [int(number) for number in re.findall(r"\d{1,9}", in_digits(text))]


def read_place(text: str, numbers: Sequence[int]) -> int | None:
    """The image that "picture 2", "the third one" or "the last photo" names. It need not be among `numbers`."""
    if digits := re.search(r"\d{1,9}", text):
        return int(digits[0])
    for stem, back in _FROM_THE_END:
        if _has_word(stem, text) and len(numbers) >= back:
            return numbers[-back]
    place = next((place for stem, place in _PLACES if _has_word(stem, text)), None)
    return int(spelt.amount) if place is None and (spelt := _in_words(text)) else place


def images_named(text: str, numbers: Sequence[int], bare: bool = True) -> tuple[int, ...]:
    """The images of a text that is nothing but their names, such as "the second image" or "Images 1 and 3".

    bare: whether a number alone names an image.
    """
    parts = [part for part in _SEPARATOR.split(text.strip().rstrip(".")) if part]
    if not bare and all(map(str.isdecimal, parts)):
        return ()
    places = [read_place(part, numbers) if part.isdecimal() or _ONE_IMAGE.fullmatch(part) else None for part in parts]
    return () if None in places else tuple(sorted({place for place in places if place is not None}))


def _has_word(stem: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{stem})(?:e[mnrs]?|[ao])?\b", text, re.IGNORECASE))
