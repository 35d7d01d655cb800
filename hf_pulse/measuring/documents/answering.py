"""The answer in the passages that were found: from their text, and then from a close look at their page."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..engines.protocol import Excerpt, Subject
from ..plans.checks import Check
from ..reading.grounding import content_words, holds_words, words_of
from ..reading.locating import located
from ..reading.measurement import Measurement, unread
from ..reading.passages import Passage, Placed, in_reading_order, taken_within, text_of
from ..reading.reader import Reader
from ..sources.lines import LEAST_LINES, Line
from ..values.dates import find_dates
from .mentions import YEAR, asking_part, is_mentioned
from .reach import says_absent
from .signatures import asks_signatory, could_sign

LEAST_SURE = 0.3  # below this there is no answer
_SURE, _LIKELY = 0.8, 0.5
_RIGHT_PLACE = 0.7  # the model is as sure of a passage that does not hold the answer as of one that does
_AROUND = 2  # lines on each side of an answer, which say what it is about
_ROOM = 1800  # characters
# What is left of a reply's certainty if it does not stand on the page. A picture may say more than its text does.
_INVENTED, _ONLY_SEEN = 0.3, 0.5
_YES_OR_NO = re.compile(r"(?i)^(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)\b(?!.* or )")
_COUNTED = re.compile(r"(?i)\bhow many (\w+(?: \w+)?)")


class Sought(NamedTuple):
    """is_visual: the question is about how something looks, so the answer need not stand in the text.

    is_alone: there is only one page, so the answer cannot have been sought on the wrong one.
    """

    question: str
    choices: Sequence[str]
    is_visual: bool
    is_alone: bool

    @property
    def is_closed(self) -> bool:
        return bool(self.choices or _YES_OR_NO.match(asking_part(self.question)))


def answer_from(
    reader: Reader, sought: Sought, pages: Mapping[int, Sequence[Line]], passages: Sequence[Passage], page: int
) -> Measurement:
    """The likeliest of the `passages` come first. `page` is looked at if the text points at no other."""
    replies, is_settled = [], False
    if lines := in_reading_order(taken_within(passages, _ROOM), pages):
        replies.append(
            read := _held_against(reader, sought, Excerpt(text_of(lines), page=page), lines, page, _INVENTED)
        )
        if read.value is not None and read.certainty >= _LIKELY:
            page = read.page or page
            is_settled = not sought.is_visual and (read.certainty >= _SURE or sought.is_closed)
    if reader.detail != "text" and not is_settled:
        own = in_reading_order(taken_within([one for one in passages if one[0].page == page], _ROOM), pages)
        kept = 1.0 if sought.is_visual or len(pages[page]) < LEAST_LINES else _ONLY_SEEN
        whole = [Placed(page, line) for line in pages[page]]
        replies.append(_held_against(reader, sought, reader.closely(page, text_of(own)), whole, page, kept))
    best = _agreed([one for one in replies if one.value is not None])
    least = 0 if sought.choices else LEAST_SURE if sought.is_alone else _SURE if sought.is_closed else _LIKELY
    if best is None or best.certainty < least:
        return unread("the answer would be a guess")._replace(page=page)
    return _in_form(best._replace(certainty=best.certainty * (1 if sought.is_alone else _RIGHT_PLACE)), sought.question)


def seen_in(reader: Reader, sought: Sought, subject: Subject, page: int) -> Measurement:
    """Give what the model says of one subject, whether or not it stands there."""
    if sought.choices:
        checks = [f'{sought.question} Is the answer "{choice}"?' for choice in sought.choices]
        logits = [reader.engine.check(check, [subject])[0] for check in checks]
        choice = sought.choices[logits.index(top := max(logits))]
        # One of them has to be chosen, however close the others are.
        chance = max(LEAST_SURE, 1 / sum(math.exp(logit - top) for logit in logits))
        return Measurement(choice, choice, chance, page=page)
    if sought.is_closed:
        logit = reader.engine.check(sought.question, [subject])[0]
        verdict = "yes" if logit > 0 else "no"
        return Measurement(verdict, verdict, 1 / (1 + math.exp(-abs(logit))), page=page)
    text, certainty, _ = reader.ask(sought.question, [subject], [page])[0]
    if not words_of(text) or says_absent(text) or _is_echo(text, sought.question):
        return unread("the model gave no answer", text)
    return Measurement(text, text, certainty, page=page)


def _held_against(
    reader: Reader, sought: Sought, subject: Subject, lines: Sequence[Placed], page: int, kept: float
) -> Measurement:
    said = seen_in(reader, sought, subject, page)
    if said.value is None:
        return said
    if sought.is_closed:
        words = content_words(f"{sought.question} {said.shown}")
        own = (one for one in lines if one.page == page)
        closest = max(own, key=lambda one: len(set(words) & set(words_of(one.line.text))), default=None)
        return said._replace(line=closest and closest.line)
    if (there := located(Check(sought.question, "text"), said.shown, lines)) is not None:
        there = there._replace(certainty=said.certainty)
        if there.line and asks_signatory(sought.question) and not could_sign(said.shown, there.line.text):
            return unread("that name is mentioned, but not as a signature", said.shown)
        return (
            there if sought.is_alone or _fits(sought.question, there, lines) else unread("it is about something else")
        )
    note = "the answer does not stand in the page's text" * (kept < 1)
    return said._replace(certainty=said.certainty * kept, note=note)


def _fits(question: str, found: Measurement, lines: Sequence[Placed]) -> bool:
    """An answer's line names no other year than the one asked about, and a count stands near the thing counted."""
    own = [placed.line for placed in lines if placed.page == found.page]
    at = next((at for at, line in enumerate(own) if line == found.line), 0)
    asked, written = (set(YEAR.findall(text)) for text in (asking_part(question), own[at].text))
    near = {word for line in own[max(at - _AROUND, 0) : at + _AROUND + 1] for word in words_of(line.text)}
    counted = _COUNTED.search(question)
    is_labelled = not counted or any(is_mentioned(word, near) for word in content_words(counted[1]))
    return is_labelled and not (asked and written and asked.isdisjoint(written))


def _in_form(found: Measurement, question: str) -> Measurement:
    """Write a date as YYYY-MM-DD, where the question asks for that."""
    if "yyyy-mm-dd" not in question.lower() or not (dates := find_dates(found.shown)):
        return found
    if len(days := [day.isoformat() for day in dates[0].readings]) > 1:
        found = found._replace(certainty=min(found.certainty, 0.49), note=f"the date is ambiguous: {' or '.join(days)}")
    return found._replace(value=days[0], shown=days[0])


def _is_echo(reply: str, question: str) -> bool:
    """A small model repeats the question where it has no answer. A question with "or" offers its answers."""
    words, asking = content_words(reply), asking_part(question)
    return bool(words) and " or " not in asking and all(holds_words(word, asking) for word in words)


def _agreed(replies: Sequence[Measurement]) -> Measurement | None:
    """Give the surest reply. Two readings that agree are surer than either, unless both may be one invention."""
    best = max(replies, key=lambda one: one.certainty, default=None)
    if best is None or not replies[1:] or best.note:
        return best
    first, second = replies
    if holds_words(first.shown, second.shown) or holds_words(second.shown, first.shown):
        return best._replace(certainty=1 - (1 - first.certainty) * (1 - second.certainty))
    return best
