"""A query's result as an answer: one value, or a line for each row."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from ..values.amounts import Quantity
from .files import AMOUNT, FilesTable

# These columns say more about the answer, and are no part of it: the images that it rests on, a map of what it is
# made of, and whatever ties with it.
_ASIDES = {"images": list, "parts": dict, "tied": list}
_ONE_VERDICT = ({("True",)}, {("False",)})  # a yes in every currency is one yes
NO_UNIT = "no unit"


class QueryResult:
    """Runs the query. `gives` is that of the plan, and `named` writes images as an answer names them.

    units: those of the table's parts that have a result.
    ignored: the result's columns whose change leaves the answer as it is.
    """

    def __init__(self, table: FilesTable, gives: str, named: Callable[[Sequence[int]], str]) -> None:
        self._table, self._gives, self._named = table, gives, named
        self._is_grouped = table.statement.has_groups_as_rows
        (headings, parts), _ = table.run()
        self._names = names = _distinct(list(map(_as_typed, headings)))
        lines = [(part, dict(zip(names, row, strict=True))) for part, rows in enumerate(parts) for row in rows]

        def has(name: str, kind: type) -> bool:
            return name in names and all(row[name] is None or isinstance(row[name], kind) for _, row in lines)

        self._asides = [name for name, kind in _ASIDES.items() if has(name, kind) and name != names[0]]
        self._has_image = has("image", int)
        columns = [name for name in names if name not in self._asides]
        self._values = columns[1:] if self._is_grouped or (self._has_image and names[0] == "image") else columns
        self._shown = {"images": columns[:1], "values": self._values}.get(gives) or columns
        self.ignored = [heading for name, heading in zip(names, headings, strict=True) if name not in self._shown]
        self._lines = [(part, row) for part, row in lines if any(row[name] is not None for name in columns)]
        if parts[1:] and {tuple(str(row[name]) for name in columns) for _, row in self._lines} in _ONE_VERDICT:
            del self._lines[1:]
        self.units = [table.units[part] or NO_UNIT for part in dict.fromkeys(part for part, _ in self._lines)]
        self._by_image = {row["image"]: at for at, row in enumerate(table.values)}
        amounts = {name.lower(): name for name, kind in table.types.items() if kind == AMOUNT}
        sources = {name: table.statement.unit_source(at, name, amounts) for at, name in enumerate(names)}
        self._amounts = {name: amounts[source] for name, source in sources.items() if source}
        self._written: dict[tuple[int, str], dict[Any, Quantity]] = {}

    @property
    def names_images(self) -> bool:
        """Whether the answer consists of images."""
        return self._has_image and self._shown == ["image"]

    @property
    def lists_each(self) -> bool:
        """Whether the answer gives files beside their values."""
        return self._has_image and len(self._shown) > 1

    @property
    def value(self) -> Any:
        """The answer before it is written, if that is one value and no image. Otherwise None."""
        is_one = len(self._lines) == len(self._shown) == 1 and not self.names_images
        return self._lines[0][1][self._shown[0]] if is_one else None

    @property
    def images(self) -> list[int] | None:
        if "images" in self._asides or self._has_image:
            return self._listed("images" if "images" in self._asides else "image")
        return None if self._lines else []

    @property
    def tied(self) -> list[str]:
        """The images or groups that have as good a claim to be the answer."""
        own = [row[self._names[0]] for _, row in self._lines]
        others = dict.fromkeys(
            one for one in (self._listed("tied") if "tied" in self._asides else ()) if one not in own
        )
        return [self._named([one]) if self._has_image else _plainly(one) for one in others]

    @property
    def rows(self) -> list[dict[str, Any]] | None:
        """None where the answer is one value. An operator's one figure or bare list of images has no rows either."""
        is_figure = not self._has_image and not self._is_grouped
        if not self._lines or (self._gives and (is_figure or self._names == ["image"])):
            return None
        if len(self._lines) == len(self._shown) == 1 and not (self._gives and self._is_grouped):
            return None
        names = [name for name in self._names if name not in self._asides or name == "images"]
        return [self._as_dict(part, row, names) for part, row in self._lines]

    def _listed(self, name: str) -> list[Any]:
        cells = (row[name] for _, row in self._lines)
        return [one for cell in cells for one in (cell if isinstance(cell, list) else [cell]) if one is not None]

    @property
    def answer(self) -> str:
        """The answer as text, or "" if the query gives nothing."""
        if self.names_images and self._gives:
            return self._named(self.images or [])
        lines = [self._line(part, row) for part, row in self._lines]
        parts = self._lines[0][1]["parts"] if lines and "parts" in self._asides else None
        if parts and len({row.facts["name"] for row in self._table.rows}) > 1:
            return f"{lines[0]} ({'; '.join(f'{name}: {_plainly(one)}' for name, one in parts.items())})"
        is_one_each = len(self._shown) == 1 and self.units[1:] and len(lines) == len(self.units)
        return (" and " if is_one_each else ", " if self._gives in ("images", "values") else "\n").join(lines)

    def _line(self, part: int, row: dict[str, Any]) -> str:
        first, *rest = (self._text(part, row, name) for name in self._shown)
        is_group = self._is_grouped and self._gives != "values"
        if is_group and row[self._shown[0]] is None:
            first = "unknown"
        if is_group and "images" in self._asides and not self._values and self._gives != "images":
            rest = [self._named(row["images"])]
        if rest and (is_group or self._shown[0] == "image" or isinstance(row[self._shown[0]], str | date)):
            line = f"{first}: {'; '.join(rest)}"
        else:
            line = "; ".join([first, *(f"{name} {text}" for name, text in zip(self._shown[1:], rest, strict=True))])
        is_told = not self.units[1:] or self.names_images or any(name in self._amounts for name in self._shown)
        return line if is_told else f"{line} (in {self._table.units[part] or NO_UNIT})"

    def _text(self, part: int, row: dict[str, Any], name: str) -> str:
        value, at = row[name], self._own_row(row, name)
        if name == "image" and self._has_image and value is not None:
            return self._named([value])
        if at is not None and (cell := self._table.rows[at].cells.get(name)):
            if value is None:
                return "none" if cell.absent else "cannot tell"
            if name in self._amounts and cell.quantity == (value, self._unit(part, row, name)):
                return cell.shown  # as it is printed
        if name not in self._amounts or type(value) not in (Decimal, float):
            return _plainly(value)
        places = max((-int(one.amount.as_tuple().exponent) for one in self._amounts_in(part, name).values()), default=0)
        return str(Quantity(_with_places(value, places), self._unit(part, row, name)))

    def _own_row(self, row: dict[str, Any], name: str) -> int | None:
        """The row of the table, if this cell of the result is simply that file's own."""
        at = self._by_image.get(row["image"]) if self._has_image and name in self._table.types else None
        return at if at is not None and _plainly(self._table.values[at][name]) == _plainly(row[name]) else None

    def _amounts_in(self, part: int, name: str) -> dict[Any, Quantity]:
        """The amounts that a column of the result is made from, by their values."""
        source, table = self._amounts[name], self._table
        if (part, source) not in self._written:
            rows = (row for at, row in enumerate(table.values) if table.part_of[at] == part and row[source] is not None)
            self._written[part, source] = {
                row[source]: Quantity(row[source], row[f"{source}_unit"] or "") for row in rows
            }
        return self._written[part, source]

    def _unit(self, part: int, row: dict[str, Any], name: str) -> str:
        """A column that is only shown keeps each file's own unit."""
        if (at := self._own_row(row, name)) is not None:
            return self._table.values[at].get(f"{name}_unit") or ""
        amounts = self._amounts_in(part, name)
        return amounts.get(row[name], next(iter(amounts.values()), Quantity(Decimal(0)))).unit

    def _as_dict(self, part: int, row: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
        """The result's own columns. An operator's rows also have each value's source, confidence and unit."""
        found: dict[str, Any] = {}
        for name in names:
            found[name], at = _as_data(row[name]), self._own_row(row, name)
            if self._gives and name == "image" and row[name] in self._by_image:
                found["source"] = self._table.values[self._by_image[row[name]]]["source"]
            if self._gives and at is not None:
                found[f"{name}_confidence"] = (
                    None if row[name] is None else self._table.values[at][f"{name}_confidence"]
                )
            if self._gives and name in self._amounts:
                found[f"{name}_unit"] = self._unit(part, row, name)
        return {"unit": self._table.units[part] or None, **found} if self.units[1:] and not self._gives else found


def _as_typed(heading: str) -> str:
    """DuckDB spells `count(*)` as count_star(), and quotes a function whose name is a keyword, such as year."""
    return re.sub(r'"(\w+)"(?=\()', r"\1", heading.replace("count_star()", "count(*)"))


def _distinct(names: Sequence[str]) -> list[str]:
    return [f"{name}_{count}" if (count := names[:at].count(name)) else name for at, name in enumerate(names)]


def _with_places(number: Decimal | float, least: int) -> Decimal:
    """With no needless zeros, but at least `least` decimal places. A float's last digits are noise, and go."""
    if isinstance(number, float):
        number, least = Decimal(f"{number:.4f}" if abs(number) >= 0.1 else f"{number:.4g}"), max(least, 2)
    if not number.is_finite():
        return number
    whole, _, decimals = f"{number:f}".partition(".")
    return Decimal(f"{whole}.{decimals.rstrip('0'):0<{max(least, 0)}}")


def _plainly(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "none" if value is None else "yes" if value else "no"
    if isinstance(value, timedelta):
        seconds = round(value.total_seconds(), 2)
        return f"{seconds:g} {'second' if seconds == 1 else 'seconds'}"
    if isinstance(value, Decimal | float):
        return f"{_with_places(value, 0):f}"
    return ", ".join(map(_plainly, value)) if isinstance(value, list) else str(value)


def _as_data(value: Any) -> Any:
    """As `json.dumps` takes it."""
    if isinstance(value, list | tuple):
        return list(map(_as_data, value))
    if isinstance(value, dict):
        return {str(key): _as_data(one) for key, one in value.items()}
    if isinstance(value, Decimal | timedelta):
        return float(value) if isinstance(value, Decimal) else value.total_seconds()
    return value if isinstance(value, str | int | float | None) else str(value)
