"""Numbers as people and models write them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty",
    "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn "
    "siebzehn achtzehn neunzehn zwanzig",
    "cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis diecisiete "
    "dieciocho diecinueve veinte",
)
_TENS = (
    "thirty forty fifty sixty seventy eighty ninety",
    "dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
    "treinta cuarenta cincuenta sesenta setenta ochenta noventa",
)
SCALES = {
    **dict.fromkeys(["hundred", "hundert", "cien", "ciento"], 100),
    **dict.fromkeys(["thousand", "tausend", "mil"], 1000),
    **dict.fromkeys(["lakh", "lakhs"], 10**5),
    **dict.fromkeys(["crore", "crores"], 10**7),
    **dict.fromkeys(["million", "millionen", "mio", "millón", "millones"], 10**6),
    **dict.fromkeys(["billion", "milliarde", "milliarden", "mrd"], 10**9),
}
_NAMED = {word: value for words in _CARDINALS for value, word in enumerate(words.split())}
_NAMED |= {word: 10 * value for words in _TENS for value, word in enumerate(words.split(), 3)}
_NAMED |= {"quinientos": 500, "setecientos": 700, "novecientos": 900}
# German and Spanish join several numbers in one word, in which some change their form.
_IN_COMPOUNDS = {"ein": "eins", "veinti": "veinte", "dós": "dos", "trés": "tres", "séis": "seis", "cientos": "cien"}
_PART = "|".join(sorted([*_NAMED, *SCALES, *_IN_COMPOUNDS], key=len, reverse=True))
_COMPOUND = re.compile(rf"(?:{_PART})(?:(?:und)?(?:{_PART}))+")
# Stems, which German and Spanish inflect.
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "erst zweit dritt viert fünft sechst siebt acht neunt zehnt",
    "primer segund tercer cuart quint sext s[eé]ptim octav noven d[eé]cim",
)
_PLACES = [(stem, place) for stems in _ORDINALS for place, stem in enumerate(stems.split(), 1)]
_FROM_THE_END = [("second.(?:to.)?last|penultimate|vorletzt|pen[uú]ltim", 2), ("last|final|letzt|[uú]ltim", 1)]
_ENGLISH = "|".join([*_CARDINALS[0].split(), *_TENS[0].split()])
_SPELT = re.compile(rf"\b(?:{_ENGLISH})\b(?:[ -](?:{_ENGLISH}|hundred|thousand|million)\b)*", re.IGNORECASE)
_PICTURE = r"(?:image|picture|photo|photograph|pic|img|figure|frame|bild|foto|imagen|receipt|page)s?"
_ONE_IMAGE = re.compile(
    rf"(?:only |nur |solo )?(?:{_PICTURE}[ #-]*\w+|I\d+|(?:\w+ )?\w+ (?:{_PICTURE}|one))(?: only)?", re.IGNORECASE
)
_SEPARATOR = re.compile(r"\s*(?:,|&|\band\b|\bund\b|\by\b)[\s,]*", re.IGNORECASE)


class Spelt(NamedTuple):
    value: int
    start: int
    end: int


def in_words(text: str) -> Spelt | None:
    """Returns the first number that is spelt out, such as "two thousand five hundred"."""
    done, group, span = 0, 0, None
    for word, match in ((part, one) for one in re.finditer(r"\w+", text) for part in _parts(one[0].lower())):
        if word in _NAMED and (span is None or _continues(group, _NAMED[word])):
            group += _NAMED[word]
        elif SCALES.get(word) == 100:
            group = (group or 1) * 100
        elif word in SCALES:
            scale = SCALES[word]
            done, group = ((done + group or 1) * scale if done < scale else done + group * scale), 0
        elif span is None or (word == "and" and group % 100 == 0) or (word == "y" and group % 100 >= 30):
            continue
        else:
            break
        span = (span[0] if span else match.start()), match.end()
    return span and Spelt(done + group, *span)


def _parts(word: str) -> list[str]:
    """Splits a compound: "einundzwanzig" gives "zwanzig" and "eins"."""
    if word in _NAMED or not _COMPOUND.fullmatch(word):
        return [word]
    parts = re.findall(rf"({_PART})(?:(?<!ert)(?<!end)und({_PART}))?", word)
    return [_IN_COMPOUNDS.get(part, part) for pair in parts for part in reversed(pair) if part]


def _continues(group: int, value: int) -> bool:
    """Tells whether a number adds to the one before, as "five" does after "twenty", but not after "three"."""
    return group % 100 == 0 or (group % 10 == 0 and group % 100 >= 20 and value < 10)


def as_digits(text: str) -> str:
    """Writes every number that is spelt out, in any of the languages, as digits."""
    done = ""
    while spelt := in_words(text):
        done, text = f"{done}{text[: spelt.start]}{spelt.value}", text[spelt.end :]
    return done + text


def in_digits(text: str) -> str:
    """Writes English numbers and places as digits: "twenty-one" as 21, and "the third" as "the 3"."""
    text = _SPELT.sub(lambda words: as_digits(words[0]), text)
    places = {word: str(place) for place, word in enumerate(_ORDINALS[0].split(), 1)}
    return re.sub(rf"(?<!\d[ -])\b(?:{'|'.join(places)})\b", lambda word: places[word[0].lower()], text, flags=re.I)


def places_in(text: str) -> list[int]:
    """Returns the numbers of the images that a sentence names."""
    text = re.sub(r"(\bthe (?:\w+ )?)one\b", r"\1", text, flags=re.IGNORECASE)
    return [int(number) for number in re.findall(r"\d{1,9}", in_digits(text))]


def read_place(text: str, numbers: Sequence[int]) -> int | None:
    """Returns the image that "picture 2" or "the last photo" names. It need not be among `numbers`."""
    if digits := re.search(r"\d{1,9}", text):
        return int(digits[0])
    for stem, back in _FROM_THE_END:
        if _has_word(stem, text) and len(numbers) >= back:
            return numbers[-back]
    place = next((place for stem, place in _PLACES if _has_word(stem, text)), None)
    return spelt.value if place is None and (spelt := in_words(text)) else place


def images_named(text: str, numbers: Sequence[int], bare: bool = True) -> tuple[int, ...]:
    """Returns the images of a text that only names some, such as "the second image" or "Images 1 and 3".

    bare: whether a number alone names an image.
    """
    parts = [part for part in _SEPARATOR.split(text.strip().rstrip(".")) if part]
    if not bare and all(map(str.isdecimal, parts)):
        return ()
    places = [read_place(part, numbers) if part.isdecimal() or _ONE_IMAGE.fullmatch(part) else None for part in parts]
    return () if None in places else tuple(sorted({place for place in places if place is not None}))


def _has_word(stem: str, text: str) -> bool:
    return bool(re.search(rf"\b(?:{stem})(?:e[mnrs]?|[ao])?\b", text, re.IGNORECASE))
