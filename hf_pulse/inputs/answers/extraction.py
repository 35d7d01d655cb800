"""Reading the answer out of a reply. One extractor serves every method."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..questions.choices import letters_for
from .picking import picked_letter, picked_letters

_TAGGED = re.compile(
    r"(?:<answer>|<\|begin_of_box\|>)((?:(?!<answer>).)*?)(?:</answer>|<\|end_of_box\|>|\Z)", re.IGNORECASE | re.DOTALL
)
# "The answer is", by language. "This answer is ..." only comments on one.
_ANNOUNCEMENTS = (
    r"(?<!this )(?<!that )\b(?:answers?|(?:correct|right|best|final) (?:option|choice)s?)\b[*_]*(?: to [^.:\n]{0,80}?)?"
    r"(?:\s+(?:is|are|would be|should be|will be|must be)\b|\s*[:=]| [-–—] )",
    r"(?:^|(?<=\n))[#* ]*(?:final )?answer[* ]*\n",
    r"\b(?:antwort(?:en)?|respuestas?|réponses?|respostas?|risposta|ответ)(?: (?:corre[c]?t\w+|finale?))?[*_]*"
    r"(?:\s+(?:ist|sind|lautet|es|son|est|sont|é|è|[-—])(?!\w)|\s*:)",
    r"(?:答案|正确的?选项|正確的?選項)[*_]*\s*(?:应该?|應該?|就)?[是为為选:]|[选選][择擇]?(?= ?\(?[A-Z])",
    r"(?:答え?|正解|回答|解答)\s*[は:]|답\s*[은:]",
    r"(?:đáp án(?: đúng)?|उत्तर|الإجابة(?: الصحيحة)?)\s*(?:là|هي|:)",
)
_STATED = re.compile(rf"(?:{'|'.join(_ANNOUNCEMENTS)})[*_\s:]*", re.IGNORECASE)
_CORRECTED = re.compile(
    r"\b(?:wait|actually|sorry|correction)\b[^\n]{0,30}?\b(?:it is|it's|it should be|I mean)\s+", re.I
)
_COMMENT = re.compile(
    r"(?:correct|right|wrong|incorrect|not|consistent|reasonable|as follows|(?:given|shown|\w+ed) (?:by|in|to|as))\b"
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("。"): ".\n"}
_POLITE_ENDING = re.compile(r"\s*(?:です|である|입니다|이다|选项|项)$")
_BARE_WORDS = 3
# A reply that loops must not take minutes to read.
_LAST_MARKS, _LONGEST_MARK, _LONGEST_PROSE = 8, 500, 6000


class Marked(NamedTuple):
    """Holds a text that a reply marks as its answer. It `is_final` in tags or a box, or if it is called final."""

    start: int
    text: str
    is_final: bool


def extract_answer(text: str, choices: Sequence[str] | None = None, several: bool = False) -> str | None:
    """Returns the last answer that a reply gives, or None: never a guess.

    With `choices` it is the option's letter. With `several` as well, it is each picked letter, in order.

    >>> extract_answer("Answer: A. Wait, no. Answer: B", ["cat", "dog"])
    'B'
    >>> extract_answer("The answer is (C) and (A).", ["cat", "car", "dog"], several=True)
    'AC'
    >>> extract_answer("A cat sits here.", ["red", "blue"]) is None
    True
    """
    choices = [] if choices is None else list(choices)
    letters_for(choices, several)
    text = re.sub(r"(\W)\1{8,}", r"\1\1", text.rpartition("</think>")[2].translate(_FULL_WIDTH))
    if text.lstrip().startswith("<think>") and not text.rstrip().endswith("</answer>"):
        return None  # thoughts that were never closed
    if (stated := stated_answer(text, choices, several)) is not None or _TAGGED.search(text) or "\\boxed" in text:
        return stated
    return _picked(text[-_LONGEST_PROSE:], choices, several) if choices else _bare(text[:_LONGEST_PROSE])


def stated_answer(text: str, choices: Sequence[str], several: bool = False) -> str | None:
    """Returns the last answer that the reply marks: in tags, in a box, or after words such as "the answer is"."""
    tags = [tag for tag in _TAGGED.finditer(text) if tag[1].strip()]
    marks = list(_marked(text, tags[-1].start() if tags else 0, bool(choices)))
    if tags:  # whatever came before them is superseded, even if they cannot be read
        marks.append(Marked(tags[-1].start(), tags[-1][1], True))
    marks = sorted(marks)[-_LAST_MARKS:]
    if choices:
        return next(
            filter(None, (_picked(_tidy(mark.text[:_LONGEST_PROSE]), choices, several) for mark in reversed(marks))),
            None,
        )
    answer = None
    for mark in marks:
        if (tidy := _tidy(mark.text)) and (mark.is_final or answer is None or _could_replace(tidy, answer)):
            answer = tidy
    return answer


def gist(reply: str) -> str:
    """Returns an earlier reply without its reasoning, if it marks an answer."""
    return stated_answer(reply, []) or reply


def _marked(text: str, start: int, with_corrections: bool) -> Iterator[Marked]:
    for box in list(re.compile(r"\\boxed\s*\{").finditer(text, start))[-_LAST_MARKS:]:
        if (content := _until_closed(text[box.end() : box.end() + _LONGEST_MARK])) is not None:
            yield Marked(box.end(), content, True)
    for pattern in (_STATED, _CORRECTED) if with_corrections else (_STATED,):
        for words in list(pattern.finditer(text, start))[-_LAST_MARKS:]:
            line = re.split(r"\n|</?answer>", text[words.end() : words.end() + _LONGEST_MARK])[0]
            sentence = re.split(r"(?<=[.!])(?<!\b[DMS][rst]\.)\s+(?=[^\W\da-z][^\W\dA-Z]|I\b)", line)[0]
            if "\\boxed" not in sentence and not _COMMENT.match(sentence):
                yield Marked(words.end(), sentence, "final" in text[max(0, words.start() - 6) : words.end()].lower())


def _until_closed(text: str) -> str | None:
    depth = 1
    for end, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if not depth:
            return text[:end]
    return None


def _could_replace(statement: str, earlier: str) -> bool:
    """Words replace an earlier answer if they are an answer themselves: short, and numeric if that one was."""
    return _bare(statement) is not None and (bool(re.search(r"\d", statement)) or not re.search(r"\d", earlier))


def _picked(text: str, choices: Sequence[str], several: bool) -> str | None:
    # Chinese, Japanese and Korean put no space after a letter.
    spaced = re.sub(r"(?<=[A-Z])(?![和与及、或])(?=[\u3040-\ud7af])", ". ", text)
    pick = picked_letters if several else picked_letter
    return pick(text if text in choices else spaced, choices)


def _tidy(text: str) -> str:
    tidy = re.sub(r"\\(?:text|textbf|mathbf|mathrm)\s*\{([^{}]*)\}", r"\1", text)
    tidy = _POLITE_ENDING.sub("", tidy.strip().removesuffix(".").strip("*` \n").removesuffix("."))
    return re.sub(r"^\(([A-Za-z])\)$", r"\1", tidy) or text.strip()


def _bare(text: str) -> str | None:
    """Returns the reply if it is nothing but a short answer."""
    tidy = _tidy(text)
    if verdict := re.match(r"(yes|no|ja|nein|sí|oui|non)[,.!]", tidy, re.IGNORECASE):
        return verdict[1]
    is_short = (
        len(re.findall(r"\w+", tidy)) > 0 and len(set(re.findall(r"(?<![\\\w])[^\W\d]{2,}", tidy))) <= _BARE_WORDS
    )
    is_sentence = len(tidy.split()) > _BARE_WORDS and not re.search(r"\d", tidy)
    return tidy if is_short and not is_sentence and "\n" not in tidy and len(tidy) <= 80 else None
