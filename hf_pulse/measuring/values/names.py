"""One spelling for a name that OCR and the model spell in several ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

# In lower case, and with a space for each mark.
LEGAL_FORMS = (
    "ltd|limited|llc|llp|inc|incorporated|corp|corporation|co|plc|gmbh|ag|kg|ug|ohg|gbr|e k|sarl|sas|s ?r ?l|s p a|"
    "s n c|s ?a|s ?l|b ?v|n ?v|ab|oy|aps|a s|pty|pte|pvt|sdn|bhd|sdnbhd|berhad|s b|ltda|lda|(?:sp )?z o o|s r o|kft"
)
_ENDING = re.compile(rf"(?: (?:{LEGAL_FORMS}|and co|company)\b)+$")
_LEAST_NAME, _LEAST_WORD = 4, 7  # letters; a shorter one with a slip is another word
_LONGEST = 120  # letters among which a missing one is looked for
_VOWELS = frozenset("aeiouy")


def unified(names: Sequence[str]) -> list[str]:
    """Each name in the commonest spelling of its group. The time grows in step with their number.

    Case, accents, spacing, a legal form and one slip inside a long word make no difference. Digits always do.

    >>> unified(["Corner Café", "CORNER CAFE Ltd", "Lee Construction", "Kim Construction"])
    ['Corner Café', 'Corner Café', 'Lee Construction', 'Kim Construction']
    """
    spellings: dict[str, str] = {}
    whole: dict[str, str] = {}  # each group's spelling, by its letters
    changed: dict[str, str] = {}  # those letters, by all of them with a gap for one
    for name, _ in Counter(names).most_common():
        key = "".join(words := _words(name))
        places = list(_inner_places(words))
        shorter = [key[:at] + key[at + 1 :] for at in places]
        longer = (changed.get(f"{key[:at]} {key[at:]}") for at in range(1, min(len(key), _LONGEST)))
        gaps = {at: f"{key[:at]} {key[at + 1 :]}" for at in places}
        # Andersen is not Anderson.
        alike = (
            changed.get(gap)
            for at, gap in gaps.items()
            if gap in changed and not {key[at], changed[gap][at]} <= _VOWELS
        )
        own = next(filter(None, [key if key in whole else "", *longer, *filter(whole.get, shorter), *alike]), key)
        spellings[name] = whole.setdefault(own, name)
        if own == key:  # only a group's own spelling attracts others, so that slips never add up
            changed |= dict.fromkeys(gaps.values(), key)
    return [spellings[name] for name in names]


def _words(name: str) -> list[str]:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold())).replace("&", " and ")
    spaced = "".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in text)
    bare = _ENDING.sub("", " ".join(spaced.split())).removeprefix("the ")
    if sum(map(str.isalpha, spaced)) < _LEAST_NAME:  # in "A+" and "-5" every sign counts
        return [" ".join(text.split()) + "|"]
    if not (digits := " ".join(re.findall(r"\d+", text))):  # in print these look alike, but in a code each counts
        bare = bare.replace("rn", "m").replace("l", "i")
    return [*bare.split(), f"|{digits}"]


def _inner_places(words: Sequence[str]) -> Iterator[int]:
    """Where a letter of a long word may have slipped. Its first and last tell Harrison from Garrison."""
    start = 0
    for word in words[:12]:
        if _LEAST_WORD <= len(word) <= 40 and word.isalpha() and word.isascii():
            yield from range(start + 1, start + len(word) - 1)
        start += len(word)
