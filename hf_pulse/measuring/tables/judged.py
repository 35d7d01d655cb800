"""The columns that a small model judges, or cannot fill: choices and lists. A capable one has its own reader."""

import warnings
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ..engines.protocol import Excerpt, Subject
from ..plans.checks import Check
from ..reading.measurement import DOUBTFUL_BELOW, Measurement, Unit, unread
from ..reading.reader import Reader
from ..sources.lines import LEAST_LINES

_ROOM = 1000  # characters from the top of a document
_UNLISTED = 0.001  # the probability of a number that the model gave none for
_warned = WeakKeyDictionary[Reader, set[str]]()


def chosen(reader: Reader, check: Check, units: Sequence[Unit]) -> list[Measurement]:
    """The choices are numbered twice, in opposite orders, since a small model that guesses goes by their places.

    A choice's certainty is its share of the products of its two probabilities.
    """
    subjects, options, found = [_subject(reader, unit[0]) for unit in units], check.options, []
    lists = ("".join(f"{at}. {one}\n" for at, one in enumerate(order, 1)) for order in (options, options[::-1]))
    replies = (reader.engine.count(f"Question: {check.question}\nChoices:\n{listed}", subjects) for listed in lists)
    for forwards, backwards in zip(*replies, strict=True):
        odds = {
            one: forwards.get(at + 1, _UNLISTED) * backwards.get(len(options) - at, _UNLISTED)
            for at, one in enumerate(options)
        }
        best, second, *_ = sorted(odds, key=lambda one: -odds[one])
        if odds[best] <= _UNLISTED**2:
            found.append(unread("the model gave none of the choices"))
        else:
            certainty = odds[best] / sum(odds.values())
            note = f"it may also be {second}" if certainty < DOUBTFUL_BELOW else ""
            found.append(Measurement(best, best, certainty, note=note))
    return found


def beyond_the_model(reader: Reader, check: Check) -> Measurement:
    """Returns an empty cell. A run says why once for the whole column."""
    if check.heading not in (warned := _warned.setdefault(reader, set())):
        warnings.warn(f"the column {check.heading!r} is left empty: it needs a capable model", stacklevel=1)
        warned.add(check.heading)
    return unread("")


def _subject(reader: Reader, number: int) -> Subject:
    if len(lines := reader.lines(number)) < LEAST_LINES and reader.detail != "text":
        return reader.pictures([number])[0]
    return Excerpt("\n".join(line.text for line in lines)[:_ROOM], page=number)
