"""The columns that a small model judges, or cannot fill: choices and lists. A capable one has its own reader."""

import re
import warnings
from collections.abc import Sequence
from string import ascii_uppercase
from weakref import WeakKeyDictionary

from ..engines.protocol import Excerpt, Subject
from ..plans.checks import Check
from ..reading.measurement import Measurement, Unit, unread
from ..reading.reader import Reader
from ..sources.lines import LEAST_LINES

_ROOM = 1000  # characters from the top of a document
_AGREED, _DISPUTED = 0.9, 0.45  # the certainty of a choice that both orders gave, and of one that only the first did
_LETTER = re.compile(r"(?:Answer:?)?\W*([A-Z])(?:[.):]|$)")
_warned = WeakKeyDictionary[Reader, set[str]]()


def chosen(reader: Reader, check: Check, units: Sequence[Unit]) -> list[Measurement]:
    """The choices are offered twice, in opposite orders, since a small model that guesses goes by their places."""
    if len(check.options) > len(ascii_uppercase):
        return [beyond_the_model(reader, check)] * len(units)
    subjects = [_subject(reader, unit[0]) for unit in units]
    picks = (_picked(reader, check, options, subjects) for options in (check.options, check.options[::-1]))
    found = []
    for first, second in zip(*picks, strict=True):
        if not (option := first or second):
            found.append(unread("the model gave none of the choices"))
        elif first == second:
            found.append(Measurement(option, option, _AGREED))
        else:
            note = f"it may also be {second}" if first and second else "the model is unsure"
            found.append(Measurement(option, option, _DISPUTED, note=note))
    return found


def beyond_the_model(reader: Reader, check: Check) -> Measurement:
    """An empty cell. A run says why once for the whole column."""
    if check.heading not in (warned := _warned.setdefault(reader, set())):
        warnings.warn(f"the column {check.heading!r} is left empty: it needs a capable model", stacklevel=1)
        warned.add(check.heading)
    return unread("")


def _subject(reader: Reader, number: int) -> Subject:
    if len(lines := reader.lines(number)) < LEAST_LINES and reader.detail != "text":
        return reader.pictures([number])[0]
    return Excerpt("\n".join(line.text for line in lines)[:_ROOM], page=number)


def _picked(reader: Reader, check: Check, options: Sequence[str], subjects: Sequence[Subject]) -> list[str]:
    """Each subject's option, or "". A model may reply with the option in place of its letter."""
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    listed = "".join(f"{letter}. {option}\n" for letter, option in lettered.items())
    replies = reader.engine.read(f"Question: {check.question}\nChoices:\n{listed}Answer with the letter.", subjects, 6)
    by_name = {option.casefold(): option for option in options}
    return [
        lettered.get(letter[1], "") if (letter := _LETTER.match(text)) else by_name.get(text.strip(".").casefold(), "")
        for text in (reply.text.strip() for reply in replies)
    ]
