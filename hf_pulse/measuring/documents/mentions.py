"""What a question takes for granted, and the pages never mention."""

import re
from collections.abc import Collection, Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..reading.grounding import content_words, holds_words, words_of

FILE_NAME = re.compile(r"[\w-]+\.(?:pdf|jpe?g|png|gif|webp|tiff?|bmp|heic|avif|mp4|m4v|mov|mkv|webm|avi)\b", re.I)
_PART = re.compile(
    r"(?i:\b(fig|table|appendix|exhibit|abbildung|tabelle|tabla)(?:ure|ura|\.)?) ?(\d+|[IVX]{2,5}|[A-Z])\b"
)
YEAR = re.compile(r"\b(?:1[89]|20)\d\d\b")
_NAME = re.compile(r"(?<=[\w,] )[\"“'‘]?(?!YY|DD|MMM|JSON|ISO\b)([A-Z][^\W\d_]{2,})")
_GERMAN = re.compile(r"(?i)\b(?:der|das|ist|wie|wer|welche[mnrs]?|wann|wurde|und)\b")
_LINK = "(?:of |and |for )?"  # has no letter in an abbreviation
_STEM = 5  # letters; "Russian" is mentioned where "Russia" is


def asking_part(question: str) -> str:
    """Drop the sentences that follow a question to say how the answer is to be written."""
    return question[: question.rfind("?") + 1] or re.split(r"(?<=[a-z]{3}\.) (?=[A-Z])", question)[0]


def parts_named(question: str) -> dict[str, re.Pattern[str]]:
    """Give each part such as "Figure 2", with a pattern that also finds "Fig. 2"."""
    return {
        one[0]: re.compile(rf"(?i)\b{one[1]}\w*\.?\s*{one[2]}(?!\d|[a-z]{{2}}|[IVX]\b)")
        for one in _PART.finditer(question)
    }


def unmentioned(question: str, texts: Iterable[str]) -> list[str]:
    """Give the file names, numbered parts, years and proper names in the question that stand in none of the texts.

    >>> unmentioned("What did Acme earn in Peru in 2019?", ["ACME's sales, 2018-19"])
    ['Peru']
    """
    text, question = "\n".join(texts), asking_part(question)
    words, years = set(words_of(text)), YEAR.findall(question)
    missing = [name for name in FILE_NAME.findall(question) if not holds_words(name, text)]
    missing += [name for name, pattern in parts_named(question).items() if not pattern.search(text)]
    missing += [year for year in years if not re.search(rf"{year}|(?:['’/–-]|FY ?){year[2:]}\b", text)]
    names = _NAME.findall(_PART.sub("", question)) if _capitals_mark_names(question) else []
    capitalised = words_of(" ".join(re.findall(r"\b[A-Z]\w+", text)))  # "Boeing" is no slip for "being"
    missing += [one for one in names if not all(is_mentioned(word, words, capitalised) for word in content_words(one))]
    return list(dict.fromkeys(missing))


def is_mentioned(word: str, words: Collection[str], misspelt: Collection[str] | None = None) -> bool:
    """A word counts in any inflection, inside words that OCR ran together, or as one of `misspelt` with a slip."""
    stem = word[: max(_STEM, len(word) - 3)].removesuffix("s")
    if word in words or (len(word) > 3 and any(stem in other for other in words)):
        return True
    near = words if misspelt is None else misspelt
    return len(word) > _STEM and bool(process.extractOne(word, near, scorer=OSA.distance, score_cutoff=1))


def abbreviated_as_in(text: str, question: str) -> str:
    """Shorten or write out each name in the question, as the text has it.

    >>> abbreviated_as_in("the CFO for the United States of America", "Who is chief financial officer in the USA?")
    'Who is CFO in the United States of America?'
    """
    there = set(words_of(text))

    def written_out(short: re.Match[str]) -> str:
        dotted, in_full = r"\. ?".join(short[0]), rf"[a-z]+\s{_LINK}".join(short[0])
        found = None if short[0].lower() in there else re.search(rf"\b(?:{dotted}|{in_full}[a-z]+)\b", text)
        return " ".join(found[0].split()) if found else short[0]

    for short in dict.fromkeys(re.findall(r"\b[A-Z](?:\.?[A-Z]){2,5}\b", text)):
        in_full = rf"[a-z]{{2,}} {_LINK}".join(short.replace(".", ""))
        found = re.search(rf"(?i)\b{in_full}[a-z]{{2,}}\b", question)
        # A few words have the right initials by chance, so only those that the text lacks are given up.
        if found and len(words := content_words(found[0])) == len(short.replace(".", "")) and not there >= set(words):
            question = question.replace(found[0], short)
    return re.sub(r"\b[A-Z]{3,6}\b", written_out, question)


def _capitals_mark_names(question: str) -> bool:
    """They do not in German, in capitals, or in title case."""
    words = question.split()[1:]
    return not _GERMAN.search(question) and sum(word[0].isupper() for word in words) <= 0.7 * len(words)
