"""From a question's text to its tagged words."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ....inputs.questions.numerals import in_words
from ...values.amounts import Quantity, find_quantities, read_quantity
from ...values.dates import find_dates
from ...values.units import is_currency
from .lexicon import LANGUAGES, TOKEN, Lexicon, lexicon_of, plain
from .sentence import Sentence, Word, any_is

_LONGEST_PHRASE = 6
_QUOTE = re.compile(r'"([^"]+)"|[“„]([^“”]+)[”“]|«([^»]+)»|(?<!\w)[\'‘]([^\'‘’]+)[\'’](?!\w)')
_FILE = re.compile(r"[\w/-]+\.(?:jpe?g|png|gif|webp|tiff?|bmp|heic|avif|pdf|mp4|m4v|mov|mkv|webm|avi)\b", re.IGNORECASE)
_PATTERNS = {
    "clock": r"\d+(?::\d\d){1,2}(?:\.\d+)?",
    "isomonth": r"\b(?:19|20)\d\d-(?:0[1-9]|1[0-2])\b(?!-)",
    "qn": r"\b[Qq][1-4]\b",
    "stop": r"<-+|-+>|\s[-–—]+\s|\n",
}
_NOT_UNITS = re.compile(r"(?i)\d ?(?:in|s|secs?|seconds?|mins?|minutes?|h|hours?|days?|a|at|st|nd|rd|th)$")
_MARKS = {",": "comma", "(": "comma", ")": "comma", ":": "colon", **dict.fromkeys(".?!;¿¡…", "stop")}
SEASONS = ("spring", "summer", "autumn", "winter")
_CONTENT = frozenset(["content"])
# These describe a picture, unless a rule takes them.
_DESCRIBING = ("trait", "quality", "comparative", "card", "cash", "field", "visual", "label", *SEASONS)
# After "a", any other known word is an ordinary noun: "a can", "a shop", "a match".
_AFTER_A = "image video number nth total sum mean high low over under quality field describe prose difference".split()


class Span(NamedTuple):
    """Characters of the question that are one word."""

    start: int
    end: int
    tags: tuple[str, ...]
    value: Any = None


def language_of(text: str) -> str:
    """The one that knows most of the words; English among equals."""
    words = [plain(word) for word in TOKEN.findall(_QUOTE.sub(" ", text)) if word.isalpha() or "'" in word]

    def known(language: str) -> int:
        lexicon = lexicon_of(language)
        pairs = sum(pair in lexicon for pair in zip(words, words[1:], strict=False))  # noqa: RUF007
        return pairs + sum((word,) in lexicon for word in words)

    return max(LANGUAGES, key=known)


def tagged(text: str, language: str, files: Sequence[Span] = ()) -> Sentence:
    words = _with_phrases(_with_names(list(_tokens(text, files)), language), lexicon_of(language))
    sentence = Sentence(_with_numbers(words))
    _nouns_apart(sentence)
    return sentence


def _spans(text: str, files: Sequence[Span]) -> Iterator[Span]:
    """Of two that overlap, the earlier here counts."""
    yield from files
    for match in _QUOTE.finditer(text):
        yield Span(*match.span(), ("quote", "content"), next(filter(None, match.groups())).strip())
    yield from (Span(*match.span(), ("missingfile",)) for match in _FILE.finditer(text))
    for written in find_dates(text):
        days = [day.isoformat() for day in written.readings]
        yield Span(written.start, written.end, ("fulldate",) if len(days) == 1 else ("ambiguous",), days[0])
    for tag, pattern in _PATTERNS.items():
        yield from (Span(*match.span(), (tag,), match[0]) for match in re.finditer(pattern, text))
    for quantity, start, end in find_quantities(text):
        if quantity.unit and not _NOT_UNITS.search(text[start:end]):
            yield Span(start, end, ("number", "money" if is_currency(quantity.unit) else "measure"), quantity)


def _tokens(text: str, files: Sequence[Span]) -> Iterator[Word]:
    """A word that the lexicon may know has no tags yet."""
    spans: dict[int, Span] = {}
    for span in _spans(text, files):
        if all(span.end <= other.start or other.end <= span.start for other in spans.values()):
            spans[span.start] = span
    at, lead = 0, ""
    while at < len(text):
        token = TOKEN.match(text, at)
        if at in spans:
            _, end, tags, value = spans[at]
            spelt = text[at:end].strip() or "."  # a line break ends a sentence
            yield Word(spelt, frozenset(tags), lead or " " * text[at].isspace(), value)
        elif token is None or re.match(r"\w-[^\W\d]|[^\W\d]-\d", text[max(at - 1, 0) : at + 2]):
            at, lead = at + 1, "-" if token else " "
            continue
        else:
            end = min([token.end(), *(start for start in spans if start > at)])
            end += bool(re.match(r"(?:Mrs?|Ms|Dr|St|Co|Inc|Ltd|Bros|[A-Z])\.(?= \w|[A-Z]\.)", text[at:]))
            yield _token(text[at:end], lead)
        at, lead = end, ""


def _token(text: str, lead: str) -> Word:
    word = Word(text, frozenset(), lead)
    if re.fullmatch(r"\d+(?:st|nd|rd|th)", text):
        return word.tagged("nth")
    if text[0].isdecimal() and (quantity := read_quantity(text)):
        return word.tagged("number", *["yearnumber"] * bool(re.fullmatch(r"(?:19|20)\d\d", text)), value=quantity)
    if text in "-–":
        return word.tagged("to")
    return word.tagged(_MARKS[text], *["asks"] * (text == "?")) if text in _MARKS else word


def _with_names(words: list[Word], language: str) -> list[Word]:
    """A capital inside a sentence marks a name, even one made of known words, as "Best Buy" is."""
    lexicon = lexicon_of(language)
    inner = [at for at in range(1, len(words)) if not words[at - 1].is_("stop", "colon") and not words[at].tags]
    capitals = {
        at for at in inner if words[at].text[0].isupper() and not re.fullmatch(r"I(?:['’]\w+)?", words[at].text)
    }
    if not any(word.text[0].islower() for word in words):
        return words
    for at in capitals:
        known = lexicon.get((plain(words[at].text),), frozenset())
        is_own = known & {"image", "video", "monthname", "weekday"} or words[at].text.isupper() or language != "en"
        beside = (words[near] for near in (at - 1, at + 1) if near in capitals)
        in_name = language == "en" and any((plain(one.text),) not in lexicon for one in beside)
        # German gives every noun a capital.
        if (not known and language != "de") or (known and (not is_own or (in_name and "image" not in known))):
            words[at] = words[at].tagged("content", "name")
    return words


def _with_phrases(tokens: Sequence[Word], lexicon: Lexicon) -> list[Word]:
    words, at = [], 0
    while at < len(tokens):
        word, size = tokens[at], 1
        for length in range(min(_LONGEST_PHRASE, len(tokens) - at), 0, -1):
            run = tokens[at : at + length]
            if not any(one.tags - {"number"} for one in run) and (
                tags := lexicon.get(tuple(plain(one.text) for one in run))
            ):
                if (
                    tags & {"ormore", "orless"}
                    and any_is(tokens[at + length : at + length + 1], "number")
                    and length > 1
                ):
                    continue  # "under 5 or over 9"
                text = word.text + "".join(one.lead + one.text for one in run[1:])
                word, size = Word(text, tags | _CONTENT if tags.intersection(_DESCRIBING) else tags, word.lead), length
                break
        if not word.tags:
            word = word._replace(tags=_CONTENT if word.text[0].isalnum() or word.text in "%$" else frozenset(["so"]))
        if word.is_("content") and re.fullmatch(r"[a-z]{3,}(?:est|ier)", word.text) and word.text not in _NOUNS:
            word = word._replace(tags=word.tags | {"comparative"})
        words.append(word)
        at += size
    return words


_NOUNS = frozenset(
    """forest rainforest chest guest priest contest protest harvest interest request crest quest armrest headrest
    footrest earnest honest modest northwest southwest midwest suggest arrest digest soldier carrier barrier terrier
    glacier cashier chandelier courier skier frontier amplifier copier photocopier humidifier purifier""".split()
)


def _with_numbers(words: Sequence[Word]) -> list[Word]:
    """Numbers that are spelt out get their values: "two hundred" is one word."""
    joined: list[Word] = []
    for word in words:
        if word.is_("number") and word.value is None:
            if joined and joined[-1].is_("number") and joined[-1].text[0].isalpha():
                before = joined.pop()
                word = before._replace(text=before.text + word.lead + word.text, tags=frozenset(["number"]))
            spelt = in_words(word.text)
            word = word._replace(value=Quantity(Decimal(spelt.value))) if spelt else word.tagged("content")
        joined.append(word)
    return joined


def _nouns_apart(sentence: Sentence) -> None:
    """Known words that are used as ordinary ones become content."""
    words = sentence.words
    for at, word in enumerate(words):
        before, after = words[max(at - 1, 0) : at], words[at + 1 : at + 2]
        is_noun = (
            any_is(before, "a")
            and before[0].text.lower() in ("a", "an")
            and " " not in word.text
            and word.text.isalpha()
        )
        is_noun = is_noun and not word.is_(
            *_AFTER_A, "of", "one", "mention", "caption", "duplicate", "in", "the", "differ", "odd", "common", "per"
        )
        joined = [*before * (word.lead == "-"), *(one for one in after if one.lead == "-")]
        in_compound = (
            any_is(joined, "content")
            and not word.is_("bill", "absent", "high", "low", "nth")
            and word.text.lower() != "non"
        )
        is_noun = is_noun and not word.is_("place") and not (word.is_("thing") and any_is(after, "rel", "common"))
        if (is_noun or in_compound) and not word.is_("content"):
            words[at] = word.tagged("content")
    # "Which photo shows a receipt?", "a picture frame", "Which have signs?"
    for pattern in (
        "(image|which) .* (have&!ask|with) not? (a|any)? (it: image) (?! of|with|rel|number|content)",
        "(image|which|one) .* (have|with|there|not|and|or) a (it: image|video) (?= content|image)",
        "image&!bill .* (have&!ask|with) not? (the|any)? (it: (shop|thing|leave|spend|total|like|ask&!seen)) (stop|$)",
        "(which|one|them) .* be not? a (it: image) (stop|$)",
        "(howmany|have&!ask|with) (it: image&!plural) (?= content)",
        "content (and|or) (it: fit|thing|shop|leave) (stop|$)",
        "over number (it: fit|thing|shop|leave) (stop|$)",
    ):
        while found := sentence.find(pattern):
            words[found.start] = found.words[0].tagged("content")
    while found := sentence.find("not !stop* (it: concord)"):  # "no hay ningún gato" negates once
        words[found.start] = found.words[0].tagged("any")
    while found := sentence.find("(it: over) (all|the)+ (image|them|set)"):
        words[found.start] = found.words[0].tagged("in", "across")
    while found := sentence.find("(all|ask&plural) (it: but)"):
        words[found.start] = found.words[0].tagged("not", "except")
    while (found := sentence.find("bill&!plural (it: howmany)")) and found.words[0].text.lower() == "number of":
        words[found.start : found.end] = [Word("number", frozenset(["numberword"])), Word("of", frozenset(["of"]))]
    while found := sentence.find("a (it: leave|video|image) (?= content)"):
        words[found.start] = found.words[0].tagged("content")
    while found := sentence.find("(image|them|content|seen) (it: comma right) (stop|$)"):  # a tag question
        sentence.replace(found, "stop")
        words.insert(0, Word("", frozenset(["whether"]), ""))
