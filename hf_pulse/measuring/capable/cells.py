"""One column in a request, and the value that comes back. Code parses it and looks for it, but never swaps it."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from ..plans.checks import Check
from ..reading.locating import located
from ..reading.measurement import Measurement, unread
from ..reading.passages import Placed
from ..sources.lines import LEAST_LINES, has_unread_print
from ..values.amounts import Quantity, read_quantity
from ..values.dates import find_dates

_NOT_THERE, _AMBIGUOUS = 0.45, 0.8  # the most certainty for a value that the text lacks, and for a date like 03/04
_PLAIN_NUMBER = re.compile(r"-?\d+\.\d+(?: |$)")  # in the form that is asked for, "1.799 EUR" is under 2
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FORMS = {
    "text": "text, in the document's own words where it has them",
    "number": 'a number with its currency or unit, if one is printed, as in "1234.50 EUR": a point for decimals, '
    "no thousands marks, and a minus for a refund or a credit note",
    "date": "a date as YYYY-MM-DD",
    "count": "a whole number",
    "yes_no": "true or false",
    "list": "a list of short texts",
}
_TYPES = {"count": "integer", "yes_no": "boolean", "list": "array"}


def description_of(name: str, check: Check) -> str:
    form = _FORMS.get(check.kind) or f"one of {json.dumps(check.options, ensure_ascii=False)}"
    asked = "" if check.question == name else f"{check.question.replace('{}', '...')} "
    return f"- {json.dumps(name, ensure_ascii=False)}: {asked}({form})"


def schema_of(check: Check) -> dict[str, Any]:
    if check.kind == "choice":
        return {"type": ["string", "null"], "enum": [*check.options, None]}
    items = {"items": {"type": "string"}} if check.kind == "list" else {}
    return {"type": [_TYPES.get(check.kind, "string"), "null"], **items}


def as_text(given: object) -> str:
    """Spell out whatever JSON value a model gave, since a server may ignore the schema."""
    if isinstance(given, bool):
        return "yes" if given else "no"
    if isinstance(given, list | dict):
        return "; ".join(filter(None, map(as_text, given.values() if isinstance(given, dict) else given)))
    text = f"{Decimal(repr(given)):f}" if isinstance(given, float) else str(given).strip()
    return "" if given is None or text == "null" else text


def measurement_of(check: Check, given: object, certainty: float, lines: Sequence[Placed]) -> Measurement:
    """Parse the value that the model has `given` with this `certainty`, and look for it in the document's `lines`."""
    if not (text := as_text(given)):
        return Measurement(None, "", certainty, absent=True)
    said = _parsed(check, text)
    if said.value is None or said.is_estimate:
        return said._replace(certainty=said.certainty * certainty)
    written = f"{said.quantity.amount:f}" if said.quantity and check.kind == "number" else text
    if (there := located(check, written, lines)) is None:
        if len(lines) < LEAST_LINES or has_unread_print(one.line for one in lines):  # only the model can read it
            return said._replace(certainty=certainty, is_estimate=check.kind == "text")
        note = "it does not stand in the page's text"
        return said._replace(certainty=min(certainty, _NOT_THERE), note=note, is_estimate=check.kind == "text")
    # The model may have hesitated over a value's form, so one that stands on the page is at least even.
    said = said._replace(certainty=there.certainty * (1 + certainty) / 2, page=there.page, line=there.line)
    return _held_against(said._replace(note=there.note), there)


def _parsed(check: Check, text: str) -> Measurement:
    if check.kind in ("number", "count"):
        if (quantity := read_quantity(text, "." * bool(_PLAIN_NUMBER.match(text)))) is None:
            return unread("the model gave no number", text)
        if check.kind == "count":
            return Measurement(count := int(quantity.amount), str(count), 1.0, quantity, is_estimate=True)
        return Measurement(float(quantity.amount), str(quantity), quantity=quantity)
    if check.kind == "date":
        if not (dates := find_dates(text)):
            return unread("the model gave no whole date", text)
        # Only a date that was copied as printed is left for other bills to settle.
        day = dates[0].readings[0].isoformat()
        return Measurement(day, day, date=None if _ISO_DATE.match(text) else dates[0])
    if check.kind in ("choice", "yes_no"):
        options = {option.casefold(): option for option in check.options or ("yes", "no")}
        if (option := options.get(text.casefold())) is None:
            return unread("the model gave none of the options", text)
        return Measurement(option, option, is_estimate=True)
    return Measurement(text, text, quantity=read_quantity(text), is_estimate=check.kind == "list")


def _held_against(said: Measurement, there: Measurement) -> Measurement:
    """The page adds a currency that the model left out. Where it allows another reading, the value is less sure."""
    if there.date and there.date.readings[1:] and not said.date:
        return said._replace(certainty=min(said.certainty, _AMBIGUOUS))
    if not isinstance(said.value, float) or said.quantity is None or there.quantity is None:
        return said
    quantity = Quantity(said.quantity.amount, said.quantity.unit or there.quantity.unit)
    said = said._replace(quantity=quantity, shown=str(quantity))
    if there.quantity.amount in (quantity.amount, abs(quantity.amount)):
        return said
    return said._replace(certainty=min(said.certainty, _NOT_THERE), note=f"the page may mean {there.quantity}")
