"""Finding a value that is already given on its page, and holding it against the bill's own sums."""

from collections.abc import Sequence
from decimal import Decimal

from ..plans.checks import Check
from ..sources.lines import Line
from ..values.amounts import read_quantity
from ..values.dates import find_dates
from .candidates import candidates, copied
from .choice import measurement_of
from .fields import Field, field_for
from .grounding import holds_words
from .measurement import Measurement
from .page import Candidate, Page
from .passages import Placed
from .signs import label_signs

_CONTRADICTED = 0.45
# For a field, the parts in a bill's sums that bear its value out.
_BORNE_OUT = {"total": {"settled", "gross"}, "subtotal": {"net"}, "tax": {"tax", "at the rate"}}


def located(check: Check, written: str, lines: Sequence[Placed], quote: str = "") -> Measurement | None:
    """The value with its page and line, or None if it does not stand there. It is never exchanged for another.

    Of several places, the one in `quote` is taken, or else a labelled one. The certainty is 1 unless the sums object.
    """
    field, page = field_for(check.question, check.kind), Page(lines)
    if check.kind == "number":
        said = read_quantity(written)
        found = [one for one in page.amounts if said and one.size == abs(said.amount)]
    elif check.kind == "date":
        days = {day for one in find_dates(written) for day in one.readings}
        found = [one for one in candidates(field, page) if one.date and days.intersection(one.date.readings)]
    else:
        found = [one._replace(value=written) for one in copied(written, page)]
    if not found:
        return None
    best = max(found, key=lambda one: (holds_words(page.texts[one.at], quote), _labelling(field, page, one)))
    value = measurement_of(field, page, best, 1.0)
    if best.date:
        day = next(day for day in best.date.readings if day in days).isoformat()
        return value._replace(value=day, shown=day)
    if best.quantity and (other := _by_the_sums(field, page, best.size)):
        return value._replace(certainty=_CONTRADICTED, note=f"the bill's own sums give {other}")
    return value if best.quantity or best.date else value._replace(quantity=read_quantity(written))


def entry_for(words: str, lines: Sequence[Line]) -> Line | None:
    """The line on which these words label an amount that is not zero. "Discount 0.00" is no discount."""
    field, page = field_for(words, "number"), Page([Placed(0, line) for line in lines])
    entries = [(one, _labelling(field, page, one)) for one in page.amounts if _is_entry(page, one)]
    surest = max([1, *(strength for _, strength in entries)])
    last = {one.at: one for one, strength in entries if strength == surest}
    return next((lines[at] for at, one in last.items() if one.size), None)


def _is_entry(page: Page, one: Candidate) -> bool:
    """A price, a rate, or a short number in a cell of its own."""
    is_cell = page.texts[one.at].endswith(f"  {one.value}") and len(one.value) < 7
    return is_cell or one.size in page.prices(one.at) or one.value.endswith("%")


def _labelling(field: Field, page: Page, one: Candidate) -> int:
    signs = label_signs(field, page, one)
    return 2 if "label before" in signs or "label above" in signs else int("hint before" in signs and bool(field.name))


def _by_the_sums(field: Field, page: Page, amount: Decimal) -> Decimal | None:
    """A labelled amount that the sums bear out, if they do not bear out the one given."""
    parts = _BORNE_OUT.get(field.name, set())
    own = page.parts.get(amount, set())
    is_last_sum = field.name == "total" and "sum" in own
    if (own & parts or is_last_sum) and not (field.name == "total" and own & {"added to", "net"}):
        return None
    borne_out = (one for one in page.amounts if page.parts.get(one.size, set()) & parts)
    others = {one.size for one in borne_out if _labelling(field, page, one) == 2} - {amount}
    return max(others, default=None)
