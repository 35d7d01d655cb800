"""The questions that a search cannot answer. It reads one value in one place, and would give that for the whole."""

import re

from .mentions import asking_part

_PARTS = (
    "page|slide|figure|table|chart|graph|plot|diagram|image|picture|photo|logo|icon|map|chapter|section|appendi|exhibit|"
    "footnote|reference|citation|link|url|seite|abbildung|tabelle|kapitel|p[aá]gina|figura|tabla|cap[ií]tulo"
)
_COUNTS_PARTS = re.compile(
    rf"(?i)\b(?:how many|(?:count|number of)(?: the)?|wie ?viele|cu[aá]nt[oa]s) (?:(?!of |in |on )[\w'‘’\"-]+ ){{0,2}}"
    rf"(?:sub-?)?(?:{_PARTS})(?:s|ces|n|en)\b|\bhow (?:many times|often)\b.*\b(?:mention|appear|occur|cite|refer)"
)
_LISTS = re.compile(
    r"(?i)(?:^|[.?,] *|\b(?:please|and) )"
    r"(?:list|enumerate|(?:name|find|give) (?:me )?(?:all|every)|nenne alle|enumera)\b"
    r"|\b(?:as|in|of) (?:a |the )?list\b|\b(?:which|what) (?:pages|slides)\b|\bwhat are all\b"
)
_SUBTRACTS = re.compile(
    r"(?i)\bhow (?:many|much) (?:more|fewer|less|\w+er\b(?=.*\b(?:than|compared)\b))|\bby (?:what percent|how m)"
    r"|\b(?:percentage|numeri\w+|absolute) (?:gap|difference)\b|\bthe (?:gap|difference) (?:in|of)\b.*\bbetween\b"
)


def needs_every_page(question: str) -> bool:
    """Whether it plainly asks for a list, or for a count of a document's parts."""
    return bool(_COUNTS_PARTS.search(asking_part(question)) or _LISTS.search(question))


def beyond_a_search(question: str) -> str:
    """Why the answer stands in no one place, or ""."""
    if _COUNTS_PARTS.search(asking_part(question)):
        return 'a search cannot count a document\'s parts; "How many pages show a chart?" checks each page'
    if _LISTS.search(question):
        return "a search reads one place, so its list could be incomplete; ask for one thing at a time"
    return "a search cannot subtract; ask for each of the two values" if _SUBTRACTS.search(question) else ""
