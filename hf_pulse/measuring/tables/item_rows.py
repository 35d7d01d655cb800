"""A row for each line item of a bill."""

from collections.abc import Sequence

from ..capable.reader import CapableReader
from ..plans.checks import Check
from ..reading.grounding import content_words
from ..reading.measurement import Measurement, Unit, unread
from ..reading.passages import Placed
from ..reading.reader import Reader
from .items import doubt_about, items_in
from .judged import beyond_the_model

_UNCONFIRMED = 0.75  # the share of prices that are right where they do not add up
_FIELDS = {
    "name": "name item description product article service",
    "price": "price amount cost item line total net",
    "quantity": "quantity qty count number units item",
    "unit price": "unit price cost rate each per item",
}
_OF_THE_BILL = frozenset(
    "shop store merchant vendor seller supplier company customer address invoice receipt bill order subtotal total "
    "currency payment paid tax vat tip".split()
)
_NOT_GIVEN = Measurement(None, "", absent=True)


def field_of(check: Check) -> str | None:
    """Returns the field of an item that a column asks for, "" for another of its facts, or None for its bill's."""
    words = set(content_words(check.heading.replace("_", " "))) or {"name"}
    if check.kind == "date" or (words & _OF_THE_BILL and not words & {"item", "line"}):
        return None
    fields = list(_FIELDS) if check.kind == "text" else list(_FIELDS)[1:] if check.is_numeric else []
    return next((field for field in fields if words <= set(_FIELDS[field].split())), "")


def asks_items(check: Check) -> bool:
    """Tells whether a column of a table of bills is to list what was bought."""
    words = set(content_words(check.question)) - {"line", "bought", "purchased"}
    return check.kind in ("text", "list") and words in ({"items"}, {"products"}, {"articles"})


def read_items(reader: Reader, checks: Sequence[Check], units: Sequence[Unit]) -> list[list[list[Measurement]]]:
    """Returns each bill's items, with a value for each check. A bill without any has one row that says so."""
    texts = [[Placed(page, line) for page in unit for line in reader.lines(page)] for unit in units]
    found = reader.read_items(checks, units) if units and isinstance(reader, CapableReader) else None
    bills = []
    for at, lines in enumerate(texts):
        if found is None:
            items = items_in(lines)
            rows = [[_field(reader, item, check) for check in checks] for item in items]
            prices = [item["price"] for item in items]
        else:
            rows = found[at] or []
            places = [place for place, check in enumerate(checks) if field_of(check) == "price"]
            prices = [row[place] for row in rows for place in places[:1]]
        doubt = doubt_about(prices, lines) if lines else ""
        rows = [[_doubted(one, doubt) if one in prices else one for one in row] for row in rows]
        bills.append(rows or [[unread("no line items could be read")] * len(checks)])
    return bills


def item_names(reader: Reader, unit: Unit) -> Measurement:
    """Returns what was bought, in one cell."""
    names = [name for (name,) in read_items(reader, [Check("name", "text")], [unit])[0]]
    text = "; ".join(name.shown for name in names if name.value)
    return names[0]._replace(value=text or None, shown=text, line=None)


def _field(reader: Reader, item: dict[str, Measurement], check: Check) -> Measurement:
    if not (field := field_of(check)):
        return beyond_the_model(reader, check)
    value = item.get(field, _NOT_GIVEN)
    if value.quantity and check.kind != "number":
        return value._replace(value=int(value.quantity.amount) if check.kind == "count" else value.shown)
    return value


def _doubted(value: Measurement, doubt: str) -> Measurement:
    if not doubt or value.value is None:
        return value
    return value._replace(certainty=min(value.certainty, _UNCONFIRMED), note=value.note or doubt)
