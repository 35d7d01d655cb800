"""Running checks on files and pages, and keeping every value."""

import math
import os
import re
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache, partial

from ...inputs.files.names import ImageError, split_source
from ..bills.splitting import SEVERAL_BILLS, holds_several_bills
from ..capable.reader import CapableReader
from ..plans.checks import OF_FILES, OF_PIXELS, Check
from ..reading.grounding import line_holding
from ..reading.locating import entry_for
from ..reading.measurement import Measurement, Unit, unread
from ..reading.reader import Reader
from ..sources.qualities import quality_of
from ..tables.item_rows import asks_items, item_names
from ..tables.judged import beyond_the_model, chosen
from ..values.amounts import Quantity, currency_of
from ..values.dates import Order, find_dates, orders_in, settled

_NO_OBJECTS = Measurement(0, "0", quantity=Quantity(Decimal(0)), odds={0: 1.0}, is_estimate=True)
_ENOUGH_VOTES = 3  # bills that show whether the day or the month comes first
_MONTH_FIRST = ("$", "USD", "PHP")  # where these are paid, the month usually comes first
_LEAST_TEXT = 3  # lines, on a picture whose text is taken to be all there
_IN_PRINT = 8.0  # the logit of words that stand in the text
_CAPTION_TOKENS = 40
OTHER = "other"


class Evidence:
    """`taken[image][label]` holds each measurement, in the order taken. None is taken twice.

    threshold: the logit of Yes against No that counts as even. sources: each image's path or URL, where it is known.
    """

    def __init__(self, reader: Reader, threshold: float, sources: Mapping[int, str | None]) -> None:
        self.reader, self._threshold, self.sources = reader, threshold, sources
        self.taken: dict[int, dict[str, Measurement]] = defaultdict(dict)
        self._values: dict[tuple[Hashable, Unit], Measurement] = {}
        self._labels: dict[Hashable, str] = {}
        self._holds_several = lru_cache(64)(partial(holds_several_bills, reader.pages))
        self._logits: dict[tuple[Hashable, int], float] = {}
        # A bill's style is its currency and the mark in its dates. A foreign bill says nothing about the others.
        self._styles: dict[tuple[int, str], tuple[str, Counter[Order]]] = {}  # by page and mark
        self._votes: dict[tuple[str, str], Counter[Order]] = defaultdict(Counter)  # by currency and mark

    def measure(self, check: Check, units: Iterable[Unit]) -> None:
        if is_read(check):
            new = [unit for unit in units if (key_of(check), unit) not in self._values]
            found = _guarded(lambda some: list(map(self._of_one_bill, self._read(check, some), some)), new)
            for unit, measurement in zip(new, found, strict=True):
                self._keep(check, unit, measurement)
            return
        numbers = [number for unit in units for number in unit]
        if check.requires:
            self.measure(Check(check.requires), _apart(numbers))
            numbers = [number for number in numbers if self._present(check, number) > 0.5]
        if new_numbers := [number for number in numbers if (key_of(check), (number,)) not in self._values]:
            for number, measurement in zip(new_numbers, self._take(check, new_numbers), strict=True):
                self._keep(check, (number,), measurement)

    def value(self, check: Check, unit: Unit) -> Measurement:
        """A document has what any of its pages has, and as many objects as all of them together."""
        if is_read(check):
            return self._with_date_settled(self._values[key_of(check), unit])
        pages = [self._of_page(check, number) for number in unit]
        if check.kind == "count" and pages[1:]:
            total, sure = sum(int(page.value or 0) for page in pages), math.prod(page.certainty for page in pages)
            return self._count({total: sure})
        if check.kind == "yes_no":
            return max(pages, key=lambda page: page.value or 0.0)
        return pages[0] if check.kind in OF_FILES else max(pages, key=lambda page: page.certainty)

    def chance(self, check: Check, unit: Unit) -> float:
        """Of a yes, on the likeliest page."""
        return max(
            _sigmoid(self._logits[key_of(check), number] - self._threshold) if present > 0.5 else present
            for number in unit
            for present in [self._present(check, number)]
        )

    def label(self, check: Check) -> str:
        """Its question, and its kind too where another check has the same words."""
        if key_of(check) not in self._labels:
            is_shared = check.question in self._labels.values()
            self._labels[key_of(check)] = f"{check.question} ({check.kind})" if is_shared else check.question
        return self._labels[key_of(check)]

    def is_settled(self, check: Check, unit: Unit) -> bool:
        """False while a later file may yet show whether this date, such as 03/04/2018, is in April."""
        measured = self._values[key_of(check), unit]
        if measured.date is None or not measured.date.readings[1:]:
            return True
        currency, own = self._styles[measured.page or 0, measured.date.mark]
        return bool(own) or self._votes[currency, measured.date.mark].total() >= _ENOUGH_VOTES

    def _keep(self, check: Check, unit: Unit, measurement: Measurement) -> None:
        measurement = measurement._replace(page=measurement.page or unit[0])
        self._values[key_of(check), unit] = self.taken[measurement.page or unit[0]][self.label(check)] = measurement
        page, written = measurement.page or unit[0], measurement.date
        if written and any(written.orders) and (page, written.mark) not in self._styles:
            texts = [line.text for line in self.reader.lines(page)]
            own = orders_in([written, *(one for text in texts for one in find_dates(text))], written.mark)
            self._styles[page, written.mark] = (currency := currency_of(texts)), own
            self._votes[currency, written.mark].update(own.keys())

    def _of_one_bill(self, measured: Measurement, unit: Unit) -> Measurement:
        """A value from a page or a file that could not be split may be only one of several."""
        if measured.value is None or not measured.page or self.reader.detail == "low":
            return measured
        if not self._holds_several(measured.page, unit):
            return measured
        return measured._replace(certainty=min(measured.certainty, 0.45), is_estimate=False, note=SEVERAL_BILLS)

    def _read(self, check: Check, units: Sequence[Unit]) -> list[Measurement]:
        def present(unsure: Sequence[Unit]) -> list[float]:
            self.measure(required := Check(check.requires), unsure)
            return [self.chance(required, unit) for unit in unsure]

        if not units:
            return []
        if not isinstance(self.reader, CapableReader):
            if asks_items(check):
                return [item_names(self.reader, unit) for unit in units]
            if check.kind == "choice":
                return chosen(self.reader, check, units)
            if check.kind == "list":
                return [beyond_the_model(self.reader, check)] * len(units)
        return self.reader.read(check, units, present if check.requires else None)

    def _take(self, check: Check, numbers: Sequence[int]) -> list[Measurement]:
        if check.kind == "count":
            return [
                self._count(odds) for odds in self.reader.engine.count(check.question, self.reader.pictures(numbers))
            ]
        if check.kind == "yes_no":
            return self._yes_or_no(check, numbers)
        if check.kind == "choice":
            return self._chosen(check, numbers)
        if check.kind == "caption":
            replies = self.reader.engine.read(check.question, self.reader.pictures(numbers), _CAPTION_TOKENS)
            return [_caption(reply.text) for reply in replies]
        if check.kind in OF_PIXELS:
            amounts = {one: quality_of(image, check.kind) for one, image in self.reader.pages.small(numbers)}
            return [_computed(amounts.get(number)) for number in numbers]
        return [self._of_file(check.kind, number) for number in numbers]

    def _yes_or_no(self, check: Check, numbers: Sequence[int]) -> list[Measurement]:
        found = {number: self._in_text(check, number) for number in numbers if check.words}
        logits = {number: _IN_PRINT if one.line else -_IN_PRINT for number, one in found.items() if one is not None}
        if rest := [number for number in numbers if number not in logits]:
            logits |= zip(rest, self.reader.check(check, rest), strict=True)
        self._logits |= {(key_of(check), number): logit for number, logit in logits.items()}
        return [
            Measurement(
                chance := _sigmoid(logits[number]),
                self._shown("yes" if logits[number] > self._threshold else "no", chance),
                line=getattr(found.get(number), "line", None),
            )
            for number in numbers
        ]

    def _in_text(self, check: Check, number: int) -> Measurement | None:
        """None where the model has to look: OCR misses a logo or a sign more often than print."""
        lines = self.reader.lines(number)
        find = entry_for if check.nonzero else line_holding
        (found,) = _guarded(lambda _: [Measurement(0, "", line=find(check.words, lines))], [(number,)])
        line, is_whole = found.line, len(lines) >= _LEAST_TEXT and not found.note
        return Measurement(float(line is not None), "", line=line) if line or is_whole else None

    def _chosen(self, check: Check, numbers: Sequence[int]) -> list[Measurement]:
        wording = check.question if "{}" in check.question else "Does this image show {}?"
        options = {
            one: Check(wording.replace("{}", one), words=check.words.replace("{}", one)) for one in check.options
        }
        for one in options.values():
            self.measure(one, _apart(numbers))
        found = []
        for number in numbers:
            chances = {option: self.chance(one, (number,)) for option, one in options.items()}
            option = max(chances, key=chances.__getitem__)
            option, sure = (option, chances[option]) if chances[option] > 0.5 else (OTHER, 1 - chances[option])
            found.append(Measurement(option, option, sure))
        return found

    def _count(self, odds: Mapping[int, float]) -> Measurement:
        count = max(odds, key=odds.__getitem__)
        shown = self._shown(count, odds[count])
        return Measurement(count, shown, odds[count], Quantity(Decimal(count)), odds, is_estimate=True)

    def _shown(self, value: object, chance: float) -> str:
        return f"{value} ({chance:.2f})" if self.reader.engine.gives_probabilities else str(value)

    def _of_file(self, kind: str, number: int) -> Measurement:
        if kind == "taken":
            time = self.reader.pages.taken(number)
            return Measurement(text := time.isoformat(" "), text) if time else unread("it has no capture date")
        path, page, seconds = split_source(self.sources.get(number) or "")
        if kind == "file":
            return Measurement(name, name) if (name := os.path.basename(path)) else unread("it has no name")
        if (amount := (page or 1) if kind == "page" else seconds) is None:
            return Measurement(None, "", absent=True)
        return Measurement(amount, f"{amount:g}", quantity=Quantity(Decimal(f"{amount:g}")))

    def _of_page(self, check: Check, number: int) -> Measurement:
        """Its certainty includes that of what the check requires."""
        if (present := self._present(check, number)) > 0.5:
            measured = self._values[key_of(check), (number,)]
            return measured._replace(certainty=measured.certainty * present)
        nothing = _NO_OBJECTS if check.kind == "count" else Measurement(None, "", absent=True)
        return nothing._replace(certainty=1 - present, page=number)

    def _present(self, check: Check, number: int) -> float:
        return self.chance(Check(check.requires), (number,)) if check.requires else 1.0

    def _with_date_settled(self, measured: Measurement) -> Measurement:
        """By the other dates on its page, or else by the bills of its style."""
        if (written := measured.date) is None or not written.readings[1:]:
            return measured
        currency, own = self._styles[measured.page or 0, written.mark]
        usual: Order = "month" if currency in _MONTH_FIRST and written.mark != "." else "day"
        others = self._votes[currency, written.mark]
        is_outlier = usual == "month" and others == Counter(["day"])  # one bill may be in another country's dollars
        day, is_guess = settled(written, own or (Counter() if is_outlier else others), usual)
        measured = measured._replace(value=day.isoformat(), shown=day.isoformat())
        if not is_guess:
            return measured
        either = " or ".join(one.isoformat() for one in written.readings)
        return measured._replace(certainty=min(measured.certainty, 0.49), note=f"the date is ambiguous: {either}")


def is_read(check: Check) -> bool:
    """Whether a document has one value as a whole, and not one for each page."""
    return check.kind in ("number", "date", "text", "list") or (check.kind == "choice" and check.with_text)


def needs_pixels(check: Check) -> bool:
    """Whether every picture will be put to the model, with nothing beside it."""
    return check.kind in ("yes_no", "count", "choice", "caption") and not check.words and not check.with_text


def key_of(check: Check) -> Hashable:
    return check.question, check.kind, check.options, check.words, check.nonzero, check.with_text


def _guarded(read: Callable[[Sequence[Unit]], list[Measurement]], units: Sequence[Unit]) -> list[Measurement]:
    """A file whose text makes a reader fail costs only its own value. A failing model or server still ends the run."""
    try:
        return read(units)
    except Exception as error:
        modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
        if isinstance(error, ImageError | OSError | ImportError) or any(".engines." in name for name in modules):
            raise
        if units[1:]:
            return [measured for unit in units for measured in _guarded(read, [unit])]
        return [unread(f"reading it failed ({type(error).__name__}: {error})")]


def _apart(numbers: Iterable[int]) -> list[Unit]:
    return [(number,) for number in numbers]


def _caption(reply: str) -> Measurement:
    """A small model runs on after its first sentence."""
    text = re.split(r"(?<=[a-z]{3}[.!?])\s", reply.strip())[0]
    return Measurement(text, text, is_estimate=True) if text else unread("the model wrote nothing")


def _computed(amount: float | None) -> Measurement:
    if amount is None:
        return unread("its pixels could not be read")
    return Measurement(amount, f"{amount:.3f}", quantity=Quantity(Decimal(f"{amount:.6f}")))


def _sigmoid(logit: float) -> float:
    if math.isnan(logit):
        raise ValueError("the model's logits are not numbers; in float16, try bfloat16 or float32")
    return 1 / (1 + math.exp(-logit)) if logit > -700 else 0.0
