"""From a question's text to its tagged words. A word that no list knows is tagged `content`."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from ....inputs.questions.numerals import in_words
from ...values.amounts import Quantity, find_quantities, read_quantity
from ...values.dates import find_dates
from ...values.units import is_currency
from .lexicon import LANGUAGES, TOKEN, Lexicon, lexicon_of, plain
from .sentence import Sentence, Word, as_word, fits, text_of

_LONGEST_PHRASE = 6
_QUOTE = re.compile(r'"([^"]+)"|[“„]([^“”]+)[”“]|«([^»]+)»|(?<!\w)[\'‘]([^\'‘’]+)[\'’](?!\w)')
_PATTERNS = {
    "missingfile": r"(?i)[\w/-]+\.(?:jpe?g|png|gif|webp|tiff?|bmp|heic|avif|pdf|mp4|m4v|mov|mkv|webm|avi)\b",
    "clock": r"\d+(?::\d\d){1,2}(?:\.\d+)?",
    "fulldate": r"\b(?:19|20)\d\d-(?:0[1-9]|1[0-2])\b(?!-)",
    "stop": r"<-+|-+>|\s[-–—]+\s|\n",
}
_MARKS = {**dict.fromkeys(",()", "comma"), **dict.fromkeys(".!;¿¡…", "stop"), "?": "stop asks", ":": "colon", "-": "to"}
_ENDINGS = {"many": r"(?i)[^su'’]s$", "doing": r"\w{3}ing$", "done": r"\w{2}[^e]ed$"}
_ABBREVIATION = re.compile(r"(?:Mrs?|Ms|Dr|St|Co|Inc|Ltd|Bros|[A-Z])\.(?= \w|[A-Z]\.)")
# After "a", any other known word is an ordinary noun: "a can", "a shop", "a match".
_NOUN = (
    "indefinite (it: (?! image|video|number|nth|total|sum|mean|high|low|over|under|describe|prose|difference|of|one"
    "|mention|caption|duplicate|in|the|a|differ|odd|common|per|place|content|stop|comma|colon|or|and|period|months"
    "|moment (with|rel)|dayname|equal|share|howmany|thing (rel|common)) .)"
)

Span = tuple[int, int, tuple[str, ...], object]  # the start and end of what is one word, and its tags and value


def tagged(text: str, files: Sequence[Span] = ()) -> Sentence:
    """`files` are the places at which the text names a file."""
    language = _language_of(text)
    lexicon = lexicon_of(language)
    sentence = Sentence(_with_phrases(_with_names(list(_tokens(text, files, lexicon)), language), lexicon), language)
    for found in sentence.find_all("spelt+"):  # two hundred
        tags = found.words[-1].tags if (number := in_words(text_of(found.words))) else ["content"]
        sentence.replace(found, *tags, value=number and Quantity(Decimal(number.value)))
    sentence.retag(_NOUN, "content")
    return sentence


def _language_of(text: str) -> str:
    """Choose the language that knows most of the words, and English among equals."""
    words = [plain(word) for word in TOKEN.findall(_QUOTE.sub(" ", text)) if word.isalpha() or "'" in word]
    phrases = [*zip(words), *zip(words, words[1:], strict=False)]  # noqa: RUF007
    return max(LANGUAGES, key=lambda language: sum(phrase in lexicon_of(language) for phrase in phrases))


def _spans(text: str, lexicon: Lexicon) -> Iterator[Span]:
    for match in _QUOTE.finditer(text):
        words = next(filter(None, match.groups())).strip()
        yield (*match.span(), ("quote", "content", *["long"] * (words.count(" ") > 1)), words)
    for written in find_dates(text):
        days = [day.isoformat() for day in written.readings]
        yield (written.start, written.end, ("fulldate",) if len(days) == 1 else ("ambiguous",), days[0])
    for tag, pattern in _PATTERNS.items():
        yield from ((*match.span(), (tag,), match[0]) for match in re.finditer(pattern, text))
    for quantity, start, end in find_quantities(text):
        # "2 in" and "3 days" are two words each.
        own = lexicon.get((plain(TOKEN.findall(text[start:end])[-1]),), frozenset())
        if quantity.unit and own.isdisjoint(["in", "a", "unit", "period"]):
            kinds = ["money"] if is_currency(quantity.unit) else ["measure", *own & {"weight", "volume"}]
            yield (start, end, ("number", *kinds), quantity)


def _tokens(text: str, files: Sequence[Span], lexicon: Lexicon) -> Iterator[Word]:
    """A word that the lexicon may know has no tags yet. Of two spans that overlap, the first found counts."""
    spans: dict[int, Span] = {}
    for span in (*files, *_spans(text, lexicon)):
        if all(span[1] <= start or stop <= span[0] for start, stop, *_ in spans.values()):
            spans[span[0]] = span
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
            end = min([token.end(), *(start for start in spans if start > at)]) + bool(_ABBREVIATION.match(text, at))
            yield _token(Word(text[at:end], frozenset(), lead))
        at, lead = end, ""


def _token(word: Word) -> Word:
    if re.fullmatch(r"\d+(?:st|nd|rd|th)", word.text):
        return word.tagged("nth")
    if word.text[0].isdecimal() and (quantity := read_quantity(word.text)):
        is_year = bool(re.fullmatch(r"(?:19|20)\d\d", word.text))
        return word.tagged("number", *["yearnumber"] * is_year)._replace(value=quantity)
    return word.tagged(*_MARKS.get(word.text.replace("–", "-"), "").split())


def _with_names(words: list[Word], language: str) -> list[Word]:
    """A capital inside a sentence marks a name, even one made of known words, as "Best Buy" is."""
    if not any(word.text[0].islower() for word in words):
        return words
    known = [lexicon_of(language).get((plain(word.text),), frozenset()) for word in words]
    inner = (at for at in range(1, len(words)) if not words[at - 1].is_("stop", "colon") and not words[at].tags)
    capitals = {at for at in inner if words[at].text[0].isupper() and known[at].isdisjoint(["me", "image", "truth"])}
    for at in capitals if language != "de" else ():  # German gives every noun a capital
        has_own_capital = known[at] & {"video", "months", "dayname", "numberword", "card"} or words[at].text.isupper()
        in_name = any(near in capitals and not known[near] and words[near].text[1:] for near in (at - 1, at + 1))
        is_dating = "months" in known[at] and "the" in known[at - 1]  # the March Aldi bill
        if not known[at] or (language == "en" and not is_dating and (in_name or not has_own_capital)):
            words[at] = words[at].tagged("content", "name")
    return words


def _with_phrases(tokens: Sequence[Word], lexicon: Lexicon) -> Iterator[Word]:
    """The longest phrase that the lexicon knows becomes one word."""
    at = 0
    while word := next(iter(tokens[at:]), None):
        runs = (tokens[at : at + length] for length in range(_LONGEST_PHRASE, 0, -1))
        for run in (run for run in runs if not any(one.tags - {"number", "nth"} for one in run)):
            tags = lexicon.get(tuple(plain(one.text) for one in run), frozenset())
            goes_on = fits(tokens[at + len(run) :][:1], "number") and tags & {"ormore", "orless", "seen"}  # in shot 2
            if tags and not (goes_on and run[1:]):
                second = [tag[1:] for tag in tags if tag[0] == "+"]
                yield as_word(run, *(tag for tag in tags if tag[0] != "+"))
                yield from [as_word((), *second)] if second else []
                at += len(run)
                break
        else:
            endings = [tag for tag, ending in _ENDINGS.items() if re.search(ending, word.text)]
            yield word.tagged(*word.tags or (["content", *endings] if re.match(r"[\w$%]", word.text) else ["so"]))
            at += 1
