"""Where a document is signed, and by whom."""

import re

from ..reading.grounding import words_of

ASKS_ABOUT_END = re.compile(
    r"(?i)\b(?:sign(?:ed|s|ature\w*|ator\w+)|at the end|unterschri\w+|unterzeichn\w+|firm[oó])\b"
)
SIGNING_OFF = re.compile(
    r"(?im)^\W*(?:/s/|signed\b|signature|sincerely|yours\b|(?:kind|best) regards|respectfully|very truly|"
    r"mit freundlichen|atentamente|(?:it is )?so ordered)"
)
_SIGNING = re.compile(
    r"(?i)/s/|\bs/|\bby:|\b(?:sign(?:ed|s|ature|ator)|unterschri|unterzeichn|gez\.|"
    r"firm(?:[oó]|ad[oa]|ante)\b|la firma\b)"
)
_ASKS_WHO = re.compile(r"(?i)\b(?:who|whose|whom|name|wer|wem|qui[eé]n)\b")
_TITLE_WORDS = 4  # as in "Ada Lind, Chief Financial Officer"


def asks_signatory(question: str) -> bool:
    return bool(_ASKS_WHO.search(question) and _SIGNING.search(question))


def could_sign(name: str, line: str) -> bool:
    """A signatory's name stands by a word for signing, or with no more than a title. Any other is only mentioned."""
    piece = max(line.split("  "), key=lambda one: len(set(words_of(one)) & set(words_of(name))))
    own = piece if set(words_of(name)) <= set(words_of(piece)) and len(words_of(name)) > 1 else line
    return bool(_SIGNING.search(line)) or len(words_of(own)) - len(words_of(name)) <= _TITLE_WORDS
