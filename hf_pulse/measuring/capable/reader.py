"""Reading with a capable model: one request for each document fills all of its columns."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..engines.json_requests import object_schema
from ..engines.protocol import Engine, Index, JsonReply, Request
from ..plans.checks import Check
from ..reading.measurement import Measurement, Unit, unread
from ..reading.passages import Placed
from ..reading.reader import Presence, Reader
from ..sources.lines import LEAST_LINES, has_unread_print
from ..sources.texts import Pages
from .cells import description_of, measurement_of, schema_of
from .views import DATA_NOTICE, Usage, View, fenced, packed, page_views, parts_of, tokens_in

PAGE_BUDGET = 200
_MOST_ROOM = 48_000  # tokens in one request; models read a longer one worse
_MOST_PICTURES = 8  # of one document, unless its other pages have no text
_ITEMS_BUDGET, _SPARE = 4096, 100  # tokens
_SUREST = 0.999
_COLUMNS = """
Fill in these fields from the file above. Its text may have slips, so trust a picture where the two differ.
{fields}
Reply with one JSON object that has these keys. Write null for a value that the file does not give. Never guess, \
and never put a similar value in its place."""
_ITEMS = """
List the line items in the file above, in order, without subtotals, taxes or payments. Each item has these fields:
{fields}
Reply in JSON, as {{"items": [...]}}, with one object for each item. Write null for a value that it does not have."""
_EARLIER = "The file's earlier pages gave these values. Write null for each, unless the pages above correct it.\n"


class CapableReader(Reader):
    """columns: the plan's checks. page_budget: the most pages that are read for one question, or of one document.

    `units` holds the documents that a yes-or-no column is about, and `usage` what the model has read so far.
    """

    def __init__(
        self,
        engine: Engine,
        pages: Pages,
        budget: int,
        detail: str,
        progress: bool = False,
        index: Index | None = None,
        columns: Iterable[Check] = (),
        page_budget: int = PAGE_BUDGET,
    ) -> None:
        super().__init__(engine, pages, budget, detail, progress, index)
        self.page_budget, self.usage = page_budget, Usage()
        self.units: dict[int, Unit] = {}  # by each of their pages
        self._columns = {_key(check): check for check in columns if _is_filled(check)}
        self._values: dict[tuple[object, Unit], Measurement] = {}

    def read(self, check: Check, units: Sequence[Unit], present: Presence | None) -> list[Measurement]:
        """The model says itself where a value is absent, so `present` is not asked."""
        if new := [unit for unit in dict.fromkeys(units) if (_key(check), unit) not in self._values]:
            self._fill(list(self._columns.values()) if _key(check) in self._columns else [check], new)
        return [self._values[_key(check), unit] for unit in units]

    def check(self, check: Check, numbers: Sequence[int]) -> list[float]:
        """Each page of a document gets the logit of the whole. A photograph that needs no request is only checked."""
        if _key(check) not in self._columns:
            return super().check(check, numbers)
        is_read_anyway = any(column.kind != "yes_no" for column in self._columns.values())
        units = {one: self.units.get(one, (one,)) for one in numbers}
        units = {one: unit for one, unit in units.items() if is_read_anyway or unit[1:] or self._has_text(one)}
        logits = dict(zip(units, map(_logit, self.read(check, list(units.values()), None)), strict=True))
        if rest := [number for number in numbers if logits.get(number) is None]:
            logits |= zip(rest, super().check(check, rest), strict=True)
        return [logits[number] or 0.0 for number in numbers]

    def read_items(self, checks: Sequence[Check], units: Sequence[Unit]) -> list[list[list[Measurement]] | None]:
        """Give each document's line items, with a value for each check, or None where they could not all be read."""
        named, budget = _named(checks), min(_ITEMS_BUDGET, self.engine.context_length // 3)
        task = _ITEMS.format(fields="\n".join(description_of(*one) for one in named.items()))
        schema = object_schema(items={"type": "array", "items": _schema(named)})
        groups = [(unit, group) for unit in units for group in self._groups(unit, self.room(task, budget))]
        replies = self.send([(group, task) for _, group in groups], schema, budget)
        found: dict[Unit, list[list[Measurement]]] = {unit: [] for unit in units if not unit[self.page_budget :]}
        # An item's price is not the bill's total, so it is not held against the sums as one.
        named = {name: replace(check, question="entry") for name, check in named.items()}
        for (unit, _), reply in zip(groups, replies, strict=True):
            items, lines = (reply.value or {}).get("items"), self._placed(unit)
            if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
                found.pop(unit, None)
            elif unit in found:
                found[unit] += [[measurement_of(named[at], one.get(at), 1.0, lines) for at in named] for one in items]
        return [found.get(unit) for unit in units]

    def room(self, task: str, budget: int) -> int:
        """Count the tokens that are left for pages in a request with this task, and a reply of `budget` tokens."""
        return min(self.engine.context_length, _MOST_ROOM) - tokens_in(DATA_NOTICE + task) - budget - _SPARE

    def send(
        self, tasks: Sequence[tuple[Sequence[View], str]], schema: Mapping[str, Any], budget: int
    ) -> list[JsonReply]:
        """Each task comes after what it shows, so that the last word is never a page's."""
        requests = [Request([f"{DATA_NOTICE}\n\n", *parts_of(views), task], schema, budget) for views, task in tasks]
        replies = self.engine.write_json(requests) if requests else []
        for (views, task), reply in zip(tasks, replies, strict=True):
            guess = 0 if reply.value is None else tokens_in(task) + sum(view.tokens for view in views)
            self.usage.tokens += reply.tokens or guess  # some servers do not count
            self.usage.pages.update(view.page for view in views if view.page and reply.value is not None)
        return replies

    def _fill(self, checks: Sequence[Check], units: Sequence[Unit]) -> None:
        """A document that is too long for one request is read in turns, each of which is told the values so far."""
        named = _named(checks)
        task = _COLUMNS.format(fields="\n".join(description_of(*one) for one in named.items()))
        needed = sum(
            tokens_in(name) + (self.budget if one.kind in ("text", "list") else 24) for name, one in named.items()
        )
        budget = min(needed + 16, self.engine.context_length // 4)
        waiting = {unit: self._groups(unit, self.room(task + _EARLIER, 2 * budget)) for unit in units}
        given: dict[Unit, dict[str, tuple[object, float]]] = {unit: {} for unit in units}
        gaps = {
            unit: f"only its first {self.page_budget:,} pages were read" for unit in units if unit[self.page_budget :]
        }
        while turn := {unit: groups.pop(0) for unit, groups in waiting.items() if groups}:
            tasks = [(views, _so_far(given[unit]) + task) for unit, views in turn.items()]
            for (unit, views), reply in zip(turn.items(), self.send(tasks, _schema(named), budget), strict=True):
                if reply.value is not None and not named.keys().isdisjoint(reply.value):
                    given[unit] = _merged(given[unit], reply, named)
                elif half := len(views) // 2:  # a server may take fewer tokens or pictures than it says
                    waiting[unit][:0] = views[:half], views[half:]
                else:
                    gaps[unit] = reply.failure or "the model's reply has none of the fields"
        for unit in units:
            lines = self._placed(unit)
            for name, check in named.items():
                value = measurement_of(check, *given[unit][name], lines) if name in given[unit] else None
                if value is None or (value.absent and unit in gaps):
                    value = unread(gaps.get(unit, "the model gave no value"))
                self._values[_key(check), unit] = value._replace(note=value.note or gaps.get(unit, ""))

    def _groups(self, unit: Unit, room: int) -> list[list[View]]:
        """Pictures are left out, from the last page that has text, until the document fits one request."""
        texts = {number: self.lines(number) for number in unit[: self.page_budget]}
        numbers = [number for number in texts if number not in self.pages.skipped]

        def views(pictured: int) -> list[View]:
            details = (
                self.detail if at < pictured or not self._has_text(one) else "text" for at, one in enumerate(numbers)
            )
            return [
                view
                for number, detail in zip(numbers, details, strict=True)
                for view in page_views(number, f"Page {unit.index(number) + 1}", texts[number], room, detail)
            ]

        most = len(numbers) if self.detail == "high" else min(len(numbers), _MOST_PICTURES)
        pictured = next((count for count in range(most, 1, -1) if not packed(views(count), room)[1:]), 1)
        return packed(views(most if self.detail == "high" else pictured), room)

    def _has_text(self, number: int) -> bool:
        return len(lines := self.lines(number)) >= LEAST_LINES and not has_unread_print(lines)

    def _placed(self, unit: Unit) -> list[Placed]:
        return [Placed(number, line) for number in unit[: self.page_budget] for line in self.lines(number)]


def _is_filled(check: Check) -> bool:
    return check.kind in ("text", "number", "date", "list") or (check.kind in ("choice", "yes_no") and check.with_text)


def _key(check: Check) -> object:
    return check.question, check.kind, check.options


def _named(checks: Sequence[Check]) -> dict[str, Check]:
    named: dict[str, Check] = {}
    for place, check in enumerate(checks, 1):
        named[f"{check.heading} ({place})" if check.heading in named else check.heading] = check
    return named


def _schema(named: Mapping[str, Check]) -> dict[str, Any]:
    return object_schema(**{name: schema_of(check) for name, check in named.items()})


def _so_far(given: Mapping[str, tuple[object, float]]) -> str:
    values = {name: value for name, (value, _) in given.items() if value is not None}
    return f"\n{_EARLIER}{fenced(json.dumps(values, ensure_ascii=False))}" if values else ""


def _merged(
    given: Mapping[str, tuple[object, float]], reply: JsonReply, named: Iterable[str]
) -> dict[str, tuple[object, float]]:
    """Later pages add to a list, and replace any other value, but they cannot take back a yes."""
    merged, values = dict(given), reply.value or {}
    for name in filter(values.__contains__, named):
        earlier, value = given.get(name, (None, 1.0))[0], values[name]
        if isinstance(earlier, list) and isinstance(value, list):
            value = earlier + [entry for entry in value if entry not in earlier]
        if earlier is None or (value is not None and earlier is not True):
            merged[name] = value, reply.certainty.get(name, 1.0)
    return merged


def _logit(verdict: Measurement) -> float | None:
    """A document that does not say so counts as a no. There is no logit where the model gave no verdict."""
    if verdict.value is None and not verdict.absent:
        return None
    chance = min(max(verdict.certainty, 0.51), _SUREST)
    return math.log(chance / (1 - chance)) * (1 if verdict.value == "yes" else -1)
