"""What a question takes for granted, and the pages never mention."""

import re
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from .grounding import content_words, holds_words, words_of

FILE_NAME = re.compile(r"[\w-]+\.(?:pdf|jpe?g|png|gif|webp|tiff?|bmp|heic|avif|mp4|m4v|mov|mkv|webm|avi)\b", re.I)
_PART = re.compile(
    r"\b(fig|table|appendix|exhibit|chapter|abbildung|tabelle|tabla)(?:ure|ura|\.)? ?(\d+|(?-i:[A-Z]))\b", re.I
)
_YEAR = re.compile(r"\b(?:1[89]|20)\d\d\b")
_NAME = re.compile(r"(?<=[\w,] )[\"“'‘]?([A-Z][^\W\d_]{2,})")
_STEM = 5  # letters; "Russian" is mentioned where "Russia" is


def asking_part(question: str) -> str:
    """Without the sentences after the question mark, which say how to write the answer."""
    return question[: question.rfind("?") + 1] or question


def unmentioned(question: str, texts: Iterable[str]) -> list[str]:
    """The file names, numbered parts, years and proper names in the question that stand in none of the texts."""
    text, question = "\n".join(texts), asking_part(question)
    words = set(words_of(text))
    missing = [name for name in FILE_NAME.findall(question) if not holds_words(name, text)]
    missing += [
        part[0]
        for part in _PART.finditer(question)
        if not re.search(rf"(?i)\b{part[1]}\w*\.? ?{part[2]}(?![^\W_])", text)
    ]
    missing += [year for year in _YEAR.findall(question) if not re.search(rf"{year}|(?:['’/-]|FY ?){year[2:]}\b", text)]
    if _capitals_mark_names(question):
        missing += [
            name for name in _NAME.findall(question) if not all(is_mentioned(one, words) for one in content_words(name))
        ]
    return list(dict.fromkeys(missing))


def is_mentioned(word: str, words: set[str]) -> bool:
    """In any inflection, inside words that OCR ran together, or with one slip."""
    stem = word[: max(_STEM, len(word) - 3)].removesuffix("s")
    if word in words or (len(word) > 3 and any(stem in other for other in words)):
        return True
    return len(word) > _STEM and bool(process.extractOne(word, words, scorer=OSA.distance, score_cutoff=1))


def _capitals_mark_names(question: str) -> bool:
    """They do not in German, in capitals, or in title case."""
    words = question.split()
    is_german = bool(re.search(r"(?i)\b(?:der|das|ist|wie|wer|welche[mnrs]?|wann|wurde|hat der|und)\b", question))
    return not is_german and sum(word[0].isupper() for word in words[1:]) <= 0.7 * len(words[1:])
