"""Finding words in a page's text, despite case, accents, spacing and OCR's slips."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz import fuzz

from ..sources.lines import Line

_ALIKE = 86  # of 100
_LEAST_FUZZY = 7  # letters; a shorter word with a slip is another word
_FILLERS = frozenset(
    """a about according all also among an and answer any are as at be been by can could did do document does each for
    format from give had has have how i if image in into is it its list many me mentioned much my name no not of on one
    or page paper please present question report s shown slide state tell than that the their there these they this
    those to us was we were what when where which who whom whose why will with would write written you
    das dem den der des die ein eine im ist von wann was welche welcher wer wie cual cuanto de del el en es la las los
    que quien un una du est le les quel quelle qui""".split()
)


@lru_cache(4096)
def words_of(text: str) -> tuple[str, ...]:
    """In lower case and without accents. Scripts that use no spaces give a word for each character."""
    text = re.sub(r"(?<=\d)[⁰¹²³⁴-⁹]+|[⁰¹²³⁴-⁹]+(?=\d)", "", text)  # a footnote's mark is no digit
    letters = "".join(one for one in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(one))
    return tuple(re.findall(r"[\u3040-\u9fff]|\d+(?:[.,]\d+)*|[^\W\d_\u3040-\u9fff]+", letters))


def plain(text: str) -> str:
    """Its words with single spaces, for patterns to be matched against."""
    return " ".join(words_of(text))


def content_words(question: str) -> list[str]:
    return [word for word in dict.fromkeys(words_of(question)) if word not in _FILLERS]


def holds_words(words: str, text: str) -> bool:
    """As whole words: "Figure 2" is not in "Figure 21". Digits have to be exact."""
    wanted, there = words_of(words), words_of(text)
    joined = "".join(wanted)
    digits = re.sub(r"\D", "", joined)
    for start in range(len(there)):
        run = ""
        for word in there[start : start + len(wanted) + 2]:
            run += word
            if run in (joined, f"{joined}s") and (
                word == wanted[-1] or not word.isdecimal() or not wanted[-1].isdecimal()
            ):
                return True
            is_near = len(run) == len(joined) >= _LEAST_FUZZY and re.sub(r"\D", "", run) == digits
            if is_near and sum(map(str.__ne__, run, joined)) <= len(joined) // _LEAST_FUZZY:
                return True
    return False


def line_holding(words: str, lines: Sequence[Line]) -> Line | None:
    """Words may run on into the next line."""
    if found := next((line for line in lines if holds_words(words, line.text)), None):
        return found
    pairs = itertools.pairwise(lines)
    return next((line for line, after in pairs if holds_words(words, f"{line.text} {after.text}")), None)


def source_of(reply: str, lines: Sequence[Line]) -> int | None:
    """The place of the line that a reply was copied from, or on which it starts."""
    if not (wanted := "".join(words_of(reply))):
        return None
    if (line := line_holding(reply, lines)) is not None:
        return lines.index(line)
    if len(wanted) < _LEAST_FUZZY or not re.search(r"\D{3}", wanted):
        return None
    texts = ["".join(words_of(line.text)) for line in lines]
    for span in (1, 2, 4):
        runs = ("".join(texts[at : at + span]) for at in range(len(texts)))
        scores = [fuzz.partial_ratio(wanted, run) if len(run) >= 0.8 * len(wanted) else 0 for run in runs]
        if scores and max(scores) >= _ALIKE:
            return scores.index(max(scores))
    return None
