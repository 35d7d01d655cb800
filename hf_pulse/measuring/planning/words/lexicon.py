"""The phrases that the planner knows in each language, and their tags.

A line of en.txt, de.txt or es.txt gives tags in brackets, then phrases parted by commas. `(a|b|)` stands for each of
its alternatives, and `~word` also for that word with a letter left out or two swapped. Phrases after `//` are also
`plural`. A phrase that is on several lines has the tags of them all. Tags with a `+` are those of a second word that
the phrase stands for: "heaviest" is `[high +field +weight]`.
"""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.resources import files

LANGUAGES = ("en", "de", "es")
TOKEN = re.compile(r"[Qq][1-4]\b|\d+(?:[.,]\d+)*(?:st|nd|rd|th)?|[^\W\d_]+(?:['’][^\W\d_]{1,2}\b)?|[<>]=|\S")
Lexicon = Mapping[tuple[str, ...], frozenset[str]]


def plain(word: str) -> str:
    """Spell a word in lower case, without accents or apostrophes."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(one for one in letters if not unicodedata.combining(one) and one not in "'’") or word


@functools.cache
def lexicon_of(language: str) -> Lexicon:
    from babel.dates import get_day_names, get_month_names

    tags = defaultdict[tuple[str, ...], set[str]](set)
    for line in (files(__package__) / f"{language}.txt").read_text(encoding="utf-8").splitlines():
        if entry := re.fullmatch(r"\[([a-z0-9 +]+)\] (.+)", line):
            for more, phrases in zip(("", " plural"), entry[2].split(" // "), strict=False):
                for phrase in itertools.chain.from_iterable(map(_spellings, phrases.split(", "))):
                    tags[tuple(map(plain, TOKEN.findall(phrase)))].update(f"{entry[1]}{more}".split())
    for number, name in get_month_names("wide", locale=language).items():
        for spelling in (name, f"{name}s", name[:3], "sept" * (number == 9)) if language == "en" else (name,):
            tags[plain(spelling),].update(["months", "monthname", f"m{number}"])
    for number, name in get_day_names("wide", locale=language).items():
        for spelling in (name, f"{name}s"):
            tags[plain(spelling),].update(["dayname", f"d{number}"])
    return {phrase: frozenset(own) for phrase, own in tags.items()}


def _spellings(phrase: str) -> Iterator[str]:
    if word := phrase.removeprefix("~") * phrase.startswith("~"):
        yield word
        for at in range(1, len(word.removesuffix("s"))):
            yield word[:at] + word[at : at + 2][::-1] + word[at + 2 :]
            yield word[:at] + word[at + 1 :]
        return
    parts = [part.split("|") for part in re.split(r"[()]", phrase)]
    yield from map("".join, itertools.product(*parts))
