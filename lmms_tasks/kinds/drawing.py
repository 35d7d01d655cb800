"""Seeded questions of each kind, each with its gold answer and the right plan."""

import csv
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from hf_pulse import Check, Plan

from .coco import SMALLEST, Photographs
from .pictures import SHOPS, Crop, Receipt

WITH_CHOICES = "which lacks both total most every caption reference place common".split()
OPEN = "list list_without none largest smallest sum lookup threshold".split()
FURTHER = "either count any needle odd".split()
KINDS = WITH_CHOICES + OPEN + FURTHER
NO_CHOICE = {"en": "None of the choices provided", "de": "Keine der Optionen", "es": "Ninguna de las opciones"}
_IMAGE = {"en": "Image", "de": "Bild", "es": "Imagen"}
_VERDICTS = {"en": ["Yes", "No"], "de": ["Ja", "Nein"], "es": ["Sí", "No"]}
_ORDINALS = "first second third fourth".split()
_TOTAL = Check("What is the total?", "number", requires="Is a total amount written in this image?")


_TRIES = 1000


class Drawn(NamedTuple):
    """gold: a choice's position; or a set of image numbers, a number, or a truth value. words: a phrasing's slots."""

    images: Sequence[Any]
    gold: Any
    plan: Plan
    words: dict[str, Any] | None = None
    choices: Sequence[str] = ()


class Impossible(Exception):
    """The photographs cannot make the question that was drawn."""


def with_article(name: str) -> str:
    return f"{'an' if name[:1] in 'aeiou' else 'a'} {name}"


def shows(name: str, negated: bool = False) -> Check:
    return Check(f"Does this image show {with_article(name)}?", negated=negated)


class Kinds:
    """Each kind is a method, which draws one question. `turn` counts them, so that positions and answers go round.

    In German and Spanish, only the objects in nouns.csv are asked about.
    """

    def __init__(self, photographs: Photographs, split: str, language: str) -> None:
        self.photographs, self.language = photographs, language
        self.receipts = list(map(Receipt, SHOPS[split]))
        table = (files(__package__) / "nouns.csv").read_text(encoding="utf-8")
        self.nouns = {row["name"]: row for row in csv.DictReader(table.splitlines())}
        self.having: dict[str, list[Any]] = defaultdict(list)
        for key in photographs.chosen:
            for name in photographs.showing(key):
                if language == "en" or name in self.nouns:
                    self.having[name].append(key)

    def draw(self, kind: str, turn: int) -> Drawn:
        self.chance = random.Random(f"{kind} {turn}")
        for _ in range(_TRIES):
            try:
                return getattr(self, f"draw_{kind}")(turn)
            except Impossible:
                continue
        raise Impossible

    def _some(self, pool: Iterable[Any], count: int) -> list[Any]:
        if len(pool := sorted(pool)) < count:
            raise Impossible
        return self.chance.sample(pool, count)

    def _plural(self, name: str) -> str:
        if name in self.nouns:
            return self.nouns[name]["plural"]
        return name + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")

    def _name(self) -> str:
        if not self.having:
            raise Impossible
        return self.chance.choice(sorted(self.having))

    def _lacking(self, *names: str) -> set[Any]:
        return set.intersection(*map(self.photographs.without, names))

    def _words(self, name: str, other: str = "") -> dict[str, str]:
        plural = self._plural(name) if self.language == "en" else self.nouns[name][f"{self.language}_plural"]
        words = {"noun": name, "x": self._one(name), "xs": plural}
        return words | ({"y": self._one(other)} if other else {})

    def _one(self, name: str) -> str:
        return with_article(name) if self.language == "en" else self.nouns[name][self.language]

    def _labels(self, first: int = 1) -> list[str]:
        return [f"{_IMAGE[self.language]} {number}" for number in range(first, 5)]

    def _mixed(self, name: str, present: int, size: int) -> tuple[list[Any], set[int]]:
        """Shuffled photographs, and the numbers of those that show the thing."""
        found = self._some(self.having[name], present)
        keys = self.chance.sample(found + self._some(self._lacking(name), size - present), size)
        return keys, {keys.index(key) + 1 for key in found}

    def _counts(self, name: str) -> dict[Any, int]:
        """Of the photographs where every such object is large enough to be counted."""
        sizes = {key: self.photographs.sizes[key][name] for key in self.having[name]}
        return {key: len(areas) for key, areas in sizes.items() if min(areas) >= SMALLEST / 2}

    def _count_check(self, name: str) -> Check:
        plural = self._plural(name)
        return Check(f"How many {plural} are in this image?", "count", requires=f"Does this image show {plural}?")

    def draw_which(self, turn: int) -> Drawn:
        name, at = self._name(), turn % 5
        keys = self._some(self._lacking(name), 4)
        keys[at : at + 1] = self._some(self.having[name], int(at < 4))
        choices = [*self._labels(), NO_CHOICE[self.language]]
        return Drawn(keys, at, Plan("best", (shows(name),)), self._words(name), choices)

    def draw_lacks(self, turn: int) -> Drawn:
        name, at = self._name(), turn % 4
        keys = _placed(self._some(self._lacking(name), 1)[0], at, self._some(self.having[name], 3))
        return Drawn(keys, at, Plan("best", (shows(name, negated=True),)), self._words(name), self._labels())

    def draw_both(self, turn: int) -> Drawn:
        (first, second), at = self._some(self.having, 2), turn % 4
        (needle,) = self._some(set(self.having[first]) & set(self.having[second]), 1)
        halves = self._some(set(self.having[first]) & self._lacking(second), 1)
        others = self._some((self._lacking(first) | self._lacking(second)) - set(halves), 2)
        plan = Plan("best", (shows(first), shows(second)))
        return Drawn(_placed(needle, at, halves + others), at, plan, self._words(first, second), self._labels())

    def draw_total(self, turn: int) -> Drawn:
        counts = self._counts(name := self._name())
        found = self._some(counts, 2)
        keys = self.chance.sample(found + self._some(self._lacking(name), 2), 4)
        total = sum(counts[key] for key in found)
        at = min(turn % 4, total)
        choices = [str(total - at + step) for step in range(4)]
        return Drawn(keys, at, Plan("sum", value=self._count_check(name)), self._words(name), choices)

    def draw_most(self, turn: int) -> Drawn:
        counts, at = self._counts(name := self._name()), turn % 4
        (needle,) = self._some(counts, 1)
        fewer = self._some([key for key in counts if counts[key] < counts[needle]], 2)
        others = self.chance.sample(fewer + self._some(self._lacking(name), 1), 3)
        plan = Plan("largest", value=self._count_check(name))
        return Drawn(_placed(needle, at, others), at, plan, self._words(name), self._labels())

    def draw_every(self, turn: int) -> Drawn:
        missing = (turn + turn // 6) % 2
        keys, _ = self._mixed(name := self._name(), 3 - missing, 3)
        return Drawn(keys, missing, Plan("all", (shows(name),)), self._words(name), _VERDICTS[self.language])

    def draw_caption(self, turn: int) -> Drawn:
        keys, at = self._some(self.photographs.chosen, 4), turn % 4
        if not (caption := self.photographs.captions.get(keys[at])):
            raise Impossible
        return Drawn(
            keys, at, Plan("best", (Check(f'Does this image show "{caption}"?'),)), {"caption": caption}, self._labels()
        )

    def draw_reference(self, turn: int) -> Drawn:
        keys, at = self._some(self.photographs.chosen, 3), turn % 3
        return Drawn(
            [Crop(self.photographs.paths[keys[at]]), *keys], at, Plan("like", reference=1), choices=self._labels(2)
        )

    def draw_place(self, turn: int) -> Drawn:
        names, at = self._some(self.having, 4), turn % 4
        keys = [self._some(set(self.having[name]) & self._lacking(*set(names) - {name}), 1)[0] for name in names]
        offered = self.chance.sample(names, 4)
        plan = Plan("lookup", value=Check("What is in this image?", "text"), among=(at + 1,))
        words = {"k": at + 1, "ordinal": _ORDINALS[at]}
        return Drawn(keys, offered.index(names[at]), plan, words, list(map(self._one, offered)))

    def draw_common(self, turn: int) -> Drawn:
        keys, at = self._some(self.having[name := self._name()], 3), turn % 4
        partly = {other for other in self.having if 0 < len(self._lacking(other) & set(keys)) < 3}
        absent = {other for other in self.having if set(keys) <= self._lacking(other)}
        others = self._some(partly, 1) + self._some(absent, 2)
        return Drawn(keys, at, Plan("common"), choices=list(map(self._one, _placed(name, at, others))))

    def draw_list(self, turn: int) -> Drawn:
        keys, found = self._mixed(name := self._name(), 1 + (turn + turn // 6) % 3, 5)
        return Drawn(keys, found, Plan("list", (shows(name),)), self._words(name))

    def draw_list_without(self, turn: int) -> Drawn:
        keys, found = self._mixed(name := self._name(), 2 + (turn + turn // 6) % 2, 5)
        return Drawn(keys, set(range(1, 6)) - found, Plan("list", (shows(name, negated=True),)), self._words(name))

    def draw_none(self, turn: int) -> Drawn:
        keys, found = self._mixed(name := self._name(), 0, 5)
        return Drawn(keys, found, Plan(("best", "list")[turn % 2], (shows(name),)), self._words(name))

    def draw_either(self, turn: int) -> Drawn:
        names = self._some(self.having, 2)
        found = {self._some(self.having[name], 1)[0] for name in names}
        keys = self.chance.sample(sorted(found) + self._some(self._lacking(*names), 5 - len(found)), 5)
        plan = Plan("list", tuple(map(shows, names)), either=True)
        return Drawn(keys, {keys.index(key) + 1 for key in found}, plan, self._words(*names))

    def draw_count(self, turn: int) -> Drawn:
        keys, found = self._mixed(name := self._name(), turn % 4, 5)
        return Drawn(keys, len(found), Plan("count", (shows(name),)), self._words(name))

    def draw_any(self, turn: int) -> Drawn:
        keys, found = self._mixed(name := self._name(), (turn + turn // 6) % 2, 5)
        return Drawn(keys, bool(found), Plan("any", (shows(name),)), self._words(name))

    def draw_needle(self, turn: int) -> Drawn:
        (first, second), present = self._some(self.having, 2), bool((turn + turn // 6) % 2)
        (needle,) = self._some(
            set(self.having[first]) & (set(self.having[second]) if present else self._lacking(second)), 1
        )
        keys = _placed(needle, turn % 5, self._some(self._lacking(first), 4))
        return Drawn(keys, present, Plan("any", (shows(second),), scope=(shows(first),)), self._words(first, second))

    def draw_odd(self, turn: int) -> Drawn:
        drawn = self.draw_lacks(turn)
        shared = Counter(name for key in drawn.images for name in self.photographs.showing(key))
        if list(shared.values()).count(3) > 1:
            raise Impossible
        return drawn._replace(plan=Plan("odd"))

    def _shopping(self) -> tuple[list[Any], dict[int, Receipt]]:
        """Four receipts and a photograph, and each receipt by its number."""
        receipts = self.chance.sample(self.receipts, 4)
        images = self.chance.sample(receipts + self._some(self.photographs.chosen, 1), 5)
        return images, {images.index(one) + 1: one for one in receipts}

    def draw_largest(self, turn: int, pick: Callable[..., int] = max) -> Drawn:
        images, receipts = self._shopping()
        gold = {pick(receipts, key=lambda number: receipts[number].total)}
        return Drawn(images, gold, Plan("largest" if pick is max else "smallest", value=_TOTAL))

    def draw_smallest(self, turn: int) -> Drawn:
        return self.draw_largest(turn, min)

    def draw_sum(self, turn: int) -> Drawn:
        images, receipts = self._shopping()
        return Drawn(images, round(sum(one.total for one in receipts.values()), 2), Plan("sum", value=_TOTAL))

    def draw_lookup(self, turn: int) -> Drawn:
        images, _ = self._shopping()
        (wanted,) = self.chance.sample([one for one in self.receipts if one in images], 1)
        plan = Plan("lookup", (Check(f'Is the word "{wanted.shop}" written in this image?'),), value=_TOTAL)
        return Drawn(images, wanted.total, plan, {"shop": wanted.shop})

    def draw_threshold(self, turn: int) -> Drawn:
        images, receipts = self._shopping()
        bound = int(sorted(one.total for one in receipts.values())[turn % 3]) + 1
        check = Check(_TOTAL.question, "number", compare=">", bound=bound, requires=_TOTAL.requires)
        gold = {number for number, one in receipts.items() if one.total > bound}
        return Drawn(images, gold, Plan("list", (check,)), {"amount": f"${bound}"})


def _placed(needle: Any, at: int, others: Sequence[Any]) -> list[Any]:
    return [*others[:at], needle, *others[at:]]
