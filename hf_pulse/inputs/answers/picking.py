"""Which choice a piece of text picks. The surest reading comes first, and None comes before a guess."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..questions.choices import letters_for, read_letters
from ..questions.numerals import in_digits

Options = Mapping[str, str]  # by letter, as plain text

_OPTION = r"(?:(?:the |la |a |die |l')?(?:option|choice|opción|opção|opzione)|вариант|选项|選項|選択肢)"
_LONE = re.compile(rf"{_OPTION}?\W*([a-z])\W*", re.IGNORECASE)
_ALTERNATIVES = re.compile(r"\W*[A-Z](?:\W+(?:(?:and|or)\W+)?[A-Z])+\W*")
_LEADING = re.compile(
    rf"""[*_\s$"']*(?i:{_OPTION}\s*)?[(\[]?([A-Z])"""
    r"(?:[)\]*$](?!\W*(?:is|shows|has|or|and)\b|[, ]*\([A-Z]\))"
    r"|[.:,](?![A-Za-z\d])|[ \t]*(?:\n|$)|\s+(?:[-–(]|(?:because|since|as|which)\b))"
)
_LABELLED_LINE = re.compile(r"(?m)^[^\w\n]*([A-Z])[.):]")
# A letter counts when it is set apart, follows what it labels, or is the subject of a verb. "A cat" is none of these.
_LETTER = re.compile(
    r"""\(([A-Z])\)|\*\*\(?([A-Z])[.)]?\*\*|["“]([A-Z])[.,]?["”]"""
    r"""|\b(?i:option|choice|point|box|picture|image|figure|label|labell?ed|letter)\s+[*]*([A-Z])\b"""
    r"|\b([A-Z])(?= (?:is|has|seems|appears|looks|fits|matches|corresponds)\b)"
    r"|\b(?:is|be|choose|pick|go with) ([A-Z])\W*$"
)
# "The picture I see" has no letter in it, but "Option I best fits" and "Picture I shows" have.
_PRONOUN = re.compile(
    r"(?:(?<!(?i:option|choice|letter) )|(?<=(?i:the (?:option|choice|letter)) ))\bI"
    r"(?=['’](?:m|d|ll|ve)\b| (?!(?:\w+[^\Ws]s|is|as|and|or|because|since|which|would be|best|most)\b)[a-z])"
)
_UNDECIDED = re.compile(r"\b[A-Z]\W* or \W*(?:\w+ \W*)?[A-Z]\b")
# An option that stands by itself after a colon. With more words, it would open a list of them.
_ANNOUNCED = re.compile(r"(?:\b(?:is|be):\s+|:\s*\n(?=\W*\([A-Z]\)(?: \S+){0,4}\s*$))(.*)")
_SIGNED_OFF = re.compile(r"\n[^\w\n]*\(([A-Z])\)\W*(?: \S+){0,4}\s*$")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?:(?<!\b[A-Z]\.)|(?<=\w [A-Z]\.))\s+|(?<![:\n])\n+")
_NEW_CLAUSE = re.compile(
    r";|\b(?:whereas|while|but|because|although|though|since)\b|, (?=as\b|and\b(?!\W+\w\W*$))", re.IGNORECASE
)
_OTHER_SIDE = re.compile(r"\b(?:than|compared (?:to|with)|instead of|unlike|relative to)\b[^,:]*", re.IGNORECASE)
_DENIAL = re.compile(
    r"\b(?:not|no|cannot|neither|none|incorrect|wrong|either|less|least|unlikely)\b|n't", re.IGNORECASE
)
_CONCLUDING = re.compile(r"\b(?:therefore|thus|hence|so|overall|based on|conclu\w+|choose|pick|select|say)\b", re.I)
_PREFERRING = re.compile(
    r"\b(?:most|more|best|better|clos(?:er|est)|\w+er than|is \w+er|correct|appropriate"
    r"|correspond\w*|match\w*|fits?)\b",
    re.I,
)


class Claim(NamedTuple):
    """Stands for a clause that speaks for one option."""

    letter: str
    concludes: bool
    prefers: bool
    opens: bool = False


def picked_letter(text: str, choices: Sequence[str]) -> str | None:
    options = _options(choices)
    lone = _LONE.fullmatch(text.strip())
    if lone and lone[1] in options:
        return lone[1]
    for form in (str, _unformatted, _as_label):
        plain = form(_plain(text))
        if plain and (equal := [letter for letter, option in options.items() if form(option) == plain]):
            return _only(equal)
    if _ALTERNATIVES.fullmatch(text.strip()) and len(set(re.findall("[A-Z]", text)) & set(options)) > 1:
        return None
    if lone and lone[1].upper() in options:
        return lone[1].upper()
    leading = _LEADING.match(text)
    if leading and leading[1] in options and len(set(_LABELLED_LINE.findall(text))) < 2:
        return leading[1]
    return _argued_for(_PRONOUN.sub("i", text), options)


def picked_letters(text: str, choices: Sequence[str]) -> str | None:
    """Returns, in alphabetical order, all the letters that the first sentence names, where several may be right."""
    options = _options(choices)
    if letters := read_letters(text, "".join(options)):
        return letters
    claim = _NEW_CLAUSE.split(re.sub(r", and\b", " and", _SENTENCE_END.split(_PRONOUN.sub("i", text).strip())[0]))[0]
    claim = re.sub(r"\bnot\b.*", "", claim)
    if re.search(r"\bor\b", claim) and not any(" or " in option for option in options.values()):
        return None
    in_series = re.search(r"\b[A-Z]\b(?:[\s,&)(]+(?:and[\s(]+)?[A-Z]\b)+", claim)
    named = {*_mentioned(claim, options), *re.findall(r"\b[A-Z]\b", in_series[0] if in_series else "")} & set(options)
    return "".join(sorted(named)) if len(named) > 1 else picked_letter(text, choices)


def _argued_for(text: str, options: Options) -> str | None:
    """The last conclusion wins; else the option that is preferred first or last; else the only one spoken for."""
    if len(set(_LABELLED_LINE.findall(text))) == 1 and (label := _SIGNED_OFF.search(text)) and label[1] in options:
        return label[1]
    sentences = _SENTENCE_END.split(text.strip())
    claims = [claim for place, sentence in enumerate(sentences) for claim in _claims(sentence, options, place == 0)]
    if conclusions := [claim.letter for claim in claims if claim.concludes]:
        return conclusions[-1]
    if claims and claims[0].prefers and claims[0].opens:
        return claims[0].letter
    if claims and claims[-1].prefers:
        return claims[-1].letter
    return _only([claim.letter for claim in claims if claim.prefers] or [claim.letter for claim in claims])


def _claims(sentence: str, options: Options, opens_reply: bool) -> Iterator[Claim]:
    if sentence.rstrip().endswith("?") or _UNDECIDED.search(sentence):
        return
    for place, clause in enumerate(_NEW_CLAUSE.split(sentence)):
        clause = _OTHER_SIDE.sub("", clause)
        by_word = _only(_words_in(clause, options)) if opens_reply and place == 0 else None
        letter = _only(_mentioned(clause, options)) or by_word
        if letter and not _DENIAL.search(_plain(clause).replace(options[letter] or "\0", "")):
            prefers = place == 0 and bool(by_word or _PREFERRING.search(clause))
            yield Claim(letter, bool(_CONCLUDING.search(clause)), prefers, opens_reply)
    if (announced := _ANNOUNCED.search(sentence)) and (letter := _only(_mentioned(announced[1], options))):
        yield Claim(letter, True, True)


def _mentioned(clause: str, options: Options) -> list[str]:
    """Letters decide, unless an option's words come well before any, as in "The third image is like (A)"."""
    marks = [mark for mark in _LETTER.finditer(clause) if mark[mark.lastindex or 0] in options]
    if not marks:
        return _spelt_out(clause, options)
    subject = " ".join(clause[: marks[0].start()].split()[:-3])
    return _spelt_out(subject, options) or [mark[mark.lastindex or 0] for mark in marks]


def _spelt_out(clause: str, options: Options) -> list[str]:
    """Words that are part of a longer option's do not count."""
    plain, letters = _plain(clause), []
    for letter, option in sorted(options.items(), key=lambda item: -len(item[1])):
        words = re.escape(option.removeprefix("the "))
        anywhere = rf"(?<![\w.-]){words}(?!\w|[.,]\d)"
        # A single word or number is too common to count unless it is the whole of a subject or a complement.
        at_an_end = rf"^{words}(?=,| (?:is|shows|has)\b)|(?:^|\b(?:is|are|be|equals) |[=:] ?){words}(?: [a-z]+)?$"
        if len(option) > 1 or option.isdigit():
            plain, count = re.subn(anywhere if " " in option else at_an_end, " ", plain)
            letters += [letter] if count else []
    return letters


def _words_in(clause: str, options: Options) -> list[str]:
    """Returns the one-word options that a clause holds. A reply's opening clause usually is its answer."""
    words = re.findall(r"[^\W\d]{3,}(?:-\w+)*", clause.lower())
    if len(numbers := re.findall(r"[^\s,]*\d[^\s,]*", in_digits(clause).rstrip("."))) == 1:
        words += numbers
    return [letter for letter, option in options.items() if option in words]


def _options(choices: Sequence[str]) -> dict[str, str]:
    return dict(zip(letters_for(choices), map(_plain, choices), strict=True))


def _plain(text: str) -> str:
    return " ".join(str(text).replace("$", "").replace("*", "").lower().split()).rstrip(".!")


def _unformatted(text: str) -> str:
    """Removes what changes only the look of mathematics."""
    text = re.sub(r"\^\{?\\circ\}?|°|\\(?:displaystyle|left|right)\b|\\[,;! ]|\s", "", text).replace("dfrac", "frac")
    return re.sub(r"\{(\w)\}", r"\1", text)


def _as_label(text: str) -> str:
    """The prompt labels the third image "Image 3", so a reply may call it that."""
    named = re.fullmatch(r"(?:the )?(\d+)(?:st|nd|rd|th)? (?:image|picture|photo)", in_digits(text))
    return f"image {named[1]}" if named else text


def _only(letters: Sequence[str]) -> str | None:
    return letters[0] if len(set(letters)) == 1 else None
