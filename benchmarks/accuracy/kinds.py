"""Seeded questions of each kind that measured focus plans for, each with its gold answer and the right plan."""

import csv
import json
import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from hf_pulse import Check, Plan
from questions import SMALLEST, Photographs, with_article
from receipts import draw_receipts

PHRASINGS = Path(__file__).with_name("phrasings")
WITH_CHOICES = "which lacks both total most every caption reference place common".split()
OPEN = "list list_without none largest smallest sum lookup threshold".split()
FURTHER = "either count any needle odd".split()
KINDS = WITH_CHOICES + OPEN + FURTHER
NO_CHOICE = {"en": "None of the choices provided", "de": "Keine der Optionen", "es": "Ninguna de las opciones"}
_IMAGE = {"en": "Image", "de": "Bild", "es": "Imagen"}
_VERDICTS = {"en": ["Yes", "No"], "de": ["Ja", "Nein"], "es": ["Sí", "No"]}
_ORDINALS = "first second third fourth".split()
_TOTAL = Check("What is the total?", "number", requires="Is a total amount written in this image?")


class Drawn(NamedTuple):
    """gold: a choice's position; or a set of image numbers, a number, or a truth value. words: a phrasing's slots."""

    images: list
    gold: object
    plan: Plan
    words: dict | None = None
    choices: list | None = None


class Impossible(Exception):
    """The photographs cannot make the question that was drawn."""


def shows(name, **fields):
    return Check(f"Does this image show {with_article(name)}?", **fields)


class Kinds:
    """Each kind is a method, which draws one question. `turn` counts them, so that positions and answers go round."""

    def __init__(self, folder, split, language, scratch):
        self.photographs, self.language, self.scratch = Photographs(folder, split), language, Path(scratch)
        self.phrasings = json.loads((PHRASINGS / f"{split}.json").read_bytes())[language]
        self.receipts = draw_receipts(scratch, split)
        with (PHRASINGS / "nouns.csv").open(encoding="utf-8") as file:
            self.nouns = {row["name"]: row for row in csv.DictReader(file)}
        self.having = defaultdict(list)
        for key in self.photographs.chosen:
            for name in set(self.photographs.showing(key)) & set(self.nouns):
                self.having[name].append(key)
        captions = json.loads(next(Path(folder).rglob("captions_*.json")).read_bytes())["annotations"]
        self.captions = {label["image_id"]: label["caption"].strip().rstrip(".") for label in captions}

    def questions(self, kind, count):
        for turn in range(count):
            self.chance = random.Random(f"{kind} {turn}")
            drawn = self._draw(kind, turn)
            phrasings = self.phrasings[("which", "list")[turn % 2] if kind == "none" else kind]
            text = phrasings[(turn // 2 if kind == "none" else turn) % len(phrasings)].format(**drawn.words or {})
            marked = kind == "reference" and "<image>" in text
            yield {
                "id": f"{self.language}-{kind}-{turn}",
                "kind": kind,
                "question": text,
                "images": [self.photographs.paths.get(key, key) for key in drawn.images],
                "choices": ["<image>"] * len(drawn.choices) if marked else drawn.choices,
                "gold": sorted(drawn.gold) if isinstance(drawn.gold, set) else drawn.gold,
                "plan": drawn.plan,
            }

    def _draw(self, kind, turn):
        for _ in range(1000):
            try:
                return getattr(self, kind)(turn)
            except Impossible:
                continue
        raise ValueError(f"these photographs make no {kind!r} question")

    def _some(self, pool, count):
        if len(pool := sorted(pool)) < count:
            raise Impossible
        return self.chance.sample(pool, count)

    def _name(self):
        return self.chance.choice(sorted(self.having))

    def _lacking(self, *names):
        return set.intersection(*(set(self.photographs.without(name)) for name in names))

    def _words(self, name, other=None):
        row, english = self.nouns[name], self.language == "en"
        words = {"noun": name, "x": self._one(name), "xs": row["plural" if english else f"{self.language}_plural"]}
        return words | ({"y": self._one(other)} if other else {})

    def _one(self, name):
        return with_article(name) if self.language == "en" else self.nouns[name][self.language]

    def _labels(self, first=1):
        return [f"{_IMAGE[self.language]} {number}" for number in range(first, 5)]

    def _mixed(self, name, present, size):
        """Shuffled photographs, and the numbers of those that show the thing."""
        found = self._some(self.having[name], present)
        keys = self.chance.sample(found + self._some(self._lacking(name), size - present), size)
        return keys, {keys.index(key) + 1 for key in found}

    def _counts(self, name):
        """Of the photographs where every such object is large enough to be counted."""
        sizes = {key: self.photographs.sizes[key][name] for key in self.having[name]}
        return {key: len(areas) for key, areas in sizes.items() if min(areas) >= SMALLEST / 2}

    def _count_check(self, name):
        plural = self.nouns[name]["plural"]
        return Check(f"How many {plural} are in this image?", "count", requires=f"Does this image show {plural}?")

    def which(self, turn):
        name, at = self._name(), turn % 5
        keys = self._some(self._lacking(name), 4)
        keys[at : at + 1] = self._some(self.having[name], int(at < 4))
        choices = [*self._labels(), NO_CHOICE[self.language]]
        return Drawn(keys, at, Plan("best", [shows(name)]), self._words(name), choices)

    def lacks(self, turn):
        name, at = self._name(), turn % 4
        keys = _placed(self._some(self._lacking(name), 1)[0], at, self._some(self.having[name], 3))
        return Drawn(keys, at, Plan("best", [shows(name, negated=True)]), self._words(name), self._labels())

    def both(self, turn):
        (first, second), at = self._some(self.having, 2), turn % 4
        (needle,) = self._some(set(self.having[first]) & set(self.having[second]), 1)
        halves = self._some(set(self.having[first]) & self._lacking(second), 1)
        others = self._some((self._lacking(first) | self._lacking(second)) - set(halves), 2)
        plan = Plan("best", [shows(first), shows(second)])
        return Drawn(_placed(needle, at, halves + others), at, plan, self._words(first, second), self._labels())

    def total(self, turn):
        counts = self._counts(name := self._name())
        found = self._some(counts, 2)
        keys = self.chance.sample(found + self._some(self._lacking(name), 2), 4)
        total = sum(counts[key] for key in found)
        at = min(turn % 4, total)
        choices = [str(total - at + step) for step in range(4)]
        return Drawn(keys, at, Plan("sum", value=self._count_check(name)), self._words(name), choices)

    def most(self, turn):
        counts, at = self._counts(name := self._name()), turn % 4
        (needle,) = self._some(counts, 1)
        fewer = self._some([key for key in counts if counts[key] < counts[needle]], 2)
        others = self.chance.sample(fewer + self._some(self._lacking(name), 1), 3)
        plan = Plan("largest", value=self._count_check(name))
        return Drawn(_placed(needle, at, others), at, plan, self._words(name), self._labels())

    def every(self, turn):
        missing = (turn + turn // 6) % 2
        keys, _ = self._mixed(name := self._name(), 3 - missing, 3)
        return Drawn(keys, missing, Plan("all", [shows(name)]), self._words(name), _VERDICTS[self.language])

    def caption(self, turn):
        keys, at = self._some(self.photographs.chosen, 4), turn % 4
        plan = Plan("best", [f'Does this image show "{self.captions[keys[at]]}"?'])
        return Drawn(keys, at, plan, {"caption": self.captions[keys[at]]}, self._labels())

    def reference(self, turn):
        keys, at = self._some(self.photographs.chosen, 3), turn % 3
        with Image.open(self.photographs.paths[keys[at]]) as image:
            crop = ImageOps.mirror(ImageOps.crop(image.convert("RGB"), min(image.size) // 5))
        crop.save(path := str(self.scratch / f"crop_{keys[at]}.png"))
        return Drawn([path, *keys], at, Plan("like", reference=1), choices=self._labels(2))

    def place(self, turn):
        names, at = self._some(self.having, 4), turn % 4
        keys = [self._some(set(self.having[name]) & self._lacking(*set(names) - {name}), 1)[0] for name in names]
        offered = self.chance.sample(names, 4)
        plan = Plan("lookup", value="What is in this image?", among=[at + 1])
        words = {"k": at + 1, "ordinal": _ORDINALS[at]}
        return Drawn(keys, offered.index(names[at]), plan, words, list(map(self._one, offered)))

    def common(self, turn):
        keys, at = self._some(self.having[name := self._name()], 3), turn % 4
        partly = {other for other in self.having if 0 < len(self._lacking(other) & set(keys)) < 3}
        absent = {other for other in self.having if set(keys) <= self._lacking(other)}
        others = self._some(partly, 1) + self._some(absent, 2)
        return Drawn(keys, at, Plan("common"), choices=list(map(self._one, _placed(name, at, others))))

    def list(self, turn):
        keys, found = self._mixed(name := self._name(), 1 + (turn + turn // 6) % 3, 5)
        return Drawn(keys, found, Plan("list", [shows(name)]), self._words(name))

    def list_without(self, turn):
        keys, found = self._mixed(name := self._name(), 2 + (turn + turn // 6) % 2, 5)
        return Drawn(keys, set(range(1, 6)) - found, Plan("list", [shows(name, negated=True)]), self._words(name))

    def none(self, turn):
        keys, found = self._mixed(name := self._name(), 0, 5)
        return Drawn(keys, found, Plan(("best", "list")[turn % 2], [shows(name)]), self._words(name))

    def either(self, turn):
        names = self._some(self.having, 2)
        found = {self._some(self.having[name], 1)[0] for name in names}
        keys = self.chance.sample(sorted(found) + self._some(self._lacking(*names), 5 - len(found)), 5)
        plan = Plan("list", [shows(name) for name in names], either=True)
        return Drawn(keys, {keys.index(key) + 1 for key in found}, plan, self._words(*names))

    def count(self, turn):
        keys, found = self._mixed(name := self._name(), turn % 4, 5)
        return Drawn(keys, float(len(found)), Plan("count", [shows(name)]), self._words(name))

    def any(self, turn):
        keys, found = self._mixed(name := self._name(), (turn + turn // 6) % 2, 5)
        return Drawn(keys, bool(found), Plan("any", [shows(name)]), self._words(name))

    def needle(self, turn):
        (first, second), present = self._some(self.having, 2), bool((turn + turn // 6) % 2)
        (needle,) = self._some(
            set(self.having[first]) & (set(self.having[second]) if present else self._lacking(second)), 1
        )
        keys = _placed(needle, turn % 5, self._some(self._lacking(first), 4))
        return Drawn(keys, present, Plan("any", [shows(second)], scope=[shows(first)]), self._words(first, second))

    def odd(self, turn):
        drawn = self.lacks(turn)
        shared = Counter(name for key in drawn.images for name in self.photographs.showing(key))
        if list(shared.values()).count(3) > 1:
            raise Impossible
        return drawn._replace(plan=Plan("odd"))

    def _shopping(self):
        """Four receipts and a photograph, and each receipt by its number."""
        receipts = self._some(self.receipts, 4)
        images = self.chance.sample([one.path for one in receipts] + self._some(self.photographs.chosen, 1), 5)
        return images, {images.index(one.path) + 1: one for one in receipts}

    def largest(self, turn, pick=max):
        images, receipts = self._shopping()
        gold = {pick(receipts, key=lambda number: receipts[number].total)}
        return Drawn(images, gold, Plan("largest" if pick is max else "smallest", value=_TOTAL))

    def smallest(self, turn):
        return self.largest(turn, min)

    def sum(self, turn):
        images, receipts = self._shopping()
        return Drawn(images, round(sum(one.total for one in receipts.values()), 2), Plan("sum", value=_TOTAL))

    def lookup(self, turn):
        images, receipts = self._shopping()
        (wanted,) = self._some(receipts.values(), 1)
        plan = Plan("lookup", [f'Is the word "{wanted.shop}" written in this image?'], value=_TOTAL)
        return Drawn(images, wanted.total, plan, {"shop": wanted.shop})

    def threshold(self, turn):
        images, receipts = self._shopping()
        bound = int(sorted(one.total for one in receipts.values())[turn % 3]) + 1
        check = Check(_TOTAL.question, "number", compare=">", bound=bound, requires=_TOTAL.requires)
        gold = {number for number, one in receipts.items() if one.total > bound}
        return Drawn(images, gold, Plan("list", [check]), {"amount": f"${bound}"})


def _placed(needle, at, others):
    return [*others[:at], needle, *others[at:]]
