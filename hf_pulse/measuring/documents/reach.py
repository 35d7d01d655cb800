"""The questions that a small model cannot answer. It reads one place, and would take that for the whole."""

import re

from .mentions import asking_part

_PARTS = (
    "page|slide|figure|table|chart|graph|plot|diagram|image|picture|photo|logo|icon|map|chapter|section|appendi|exhibit|"
    "row|column|entrie|footnote|reference|citation|link|url|"
    "seite|abbildung|tabelle|kapitel|p[aá]gina|figura|tabla|cap[ií]tulo"
)
_COUNTS_PARTS = re.compile(
    rf"(?i)\b(?:how many|(?:count|number of)(?: the)?|wie ?viele|cu[aá]nt[oa]s) (?:(?!of |in |on )[\w'‘’\"-]+ ){{0,2}}"
    rf"(?:sub-?)?(?:{_PARTS})(?:s|ces|n|en)\b|\bhow (?:many times|often)\b.*\b(?:mention|appear|occur|cite|refer)"
    r"|\bhow many (?:of them\b|.*\b(?:are|were) (?:listed|(?:there |shown |included )?in (?:the )?(?:table|list))\b)"
)
_LISTS = re.compile(
    r"(?i)(?:^|[.?,] *|\b(?:please|and) )"
    r"(?:list|enumerate|(?:name|find|give) (?:me )?(?:all|every)|nenne alle|enumera)\b"
    r"|\b(?:as|in|of) (?:a |the )?list\b|\b(?:which|what) (?:pages|slides)\b|\bwhat are all\b"
)
_SEVERAL = re.compile(r"(?i)\b(?:what|which|who) (?:are|were)\b|\brespectively\b|\b(?:welche|wer|was) sind\b")
_COMBINES = re.compile(
    r"(?i)\b(?:than|compar\w+|among|gap|difference|ratio|averaged?|sum of|combined|in (?:total|all)|altogether|"
    r"most|least|(?:high|low|larg|small|great|few)(?:est|er)|by (?:what percent\w*|how m\w+)|how (?:many|much) "
    r"(?:more|less))\b"
)
_ABSENT = re.compile(
    r"(?i)\W*(?:(?:none|n/a|unknown)\W*$|unanswerable|cannot (?:tell|be determined)|"
    r"not (?:answerable|mentioned|specified|stated|given|provided|available|found))"
)
_MOST_WORDS = 25


def says_absent(reply: str) -> bool:
    """A model may say in words that it found no answer."""
    return bool(_ABSENT.match(reply))


def needs_every_page(question: str) -> bool:
    """Tell whether it plainly asks for a list, or for a count of a document's parts."""
    return bool(_COUNTS_PARTS.search(asking_part(question)) or _LISTS.search(question))


def beyond_a_search(question: str) -> str:
    """Say why the answer stands in no one place, or give ""."""
    asking = asking_part(question)
    if _COUNTS_PARTS.search(asking):
        return 'a search cannot count a document\'s parts; "How many pages show a chart?" checks each page'
    if _LISTS.search(question) or _SEVERAL.search(asking):
        return "a search reads one place, so its list could be incomplete; ask for one thing at a time"
    if _COMBINES.search(asking):
        return "a search cannot compare or calculate; ask for each value"
    return "a search cannot follow so long a question" if asking.split()[_MOST_WORDS:] else ""
