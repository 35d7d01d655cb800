"""Seeded sets of pictures, each with a few questions of different kinds and the teacher's replies."""

import functools
import itertools
import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from ..inputs.files.names import ImageSource
from ..inputs.questions.choices import LETTERS
from ..inputs.questions.question import Question
from ..measuring.planning.rules.wording import shows
from ..measuring.plans.checks import Check
from ..measuring.plans.plan import Plan
from ..models.backend import Backend
from .teacher import Reply, Step, Teacher
from .things import NAMING, Survey, one, several

# Each kind's share of the questions.
KINDS = {
    **{"which": 3, "lacks": 3, "total": 3, "most": 3, "every": 3},
    **{"both": 2, "caption": 2, "reference": 2, "place": 2, "common": 2},
    **{"list": 1, "count": 1},
}
QUESTIONS_A_SET = 4
_SIZES = (2, 3, 3, 3, 4, 4, 4, 5)
_PICTURES = ("image", "image", "picture", "photo", "photograph", "shot", "pic")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_NOTHING = ("None of them", "None of the above", "None", "None of these", "No image", "None of the options given")
_WITH_CHOICES, _MOST_BARREN_SETS = 0.85, 50


class Worked(NamedTuple):
    kind: str
    question: Question
    reply: Reply


@functools.cache
def phrasings() -> dict[str, list[str]]:
    text = (files(__package__) / "phrasings.txt").read_text(encoding="utf-8")
    parts = re.split(r"(?m)^\[(\w+)\]$", text)[1:]
    return {kind: lines.strip().splitlines() for kind, lines in zip(parts[::2], parts[1::2], strict=True)}


def draw_sets(backend: Backend, images: Mapping[int, ImageSource], seen: Survey, seed: int) -> Iterator[list[Worked]]:
    """It ends only if the pictures yield no more questions that the teacher is sure of."""
    chance, holders, asked, barren = random.Random(seed), seen.holders(), Counter[str](), 0
    while holders and barren < _MOST_BARREN_SETS:
        wanted = sorted(KINDS, key=lambda kind: (asked[kind] + chance.random()) / KINDS[kind])
        numbers = _pictures_for(wanted[0], seen, holders, chance)
        drawing = _Drawing(backend, [images[number] for number in numbers], numbers, seen, chance)
        worked = list(itertools.islice(filter(None, map(drawing.draw, wanted)), QUESTIONS_A_SET))
        asked.update(one.kind for one in worked)
        barren = 0 if worked else barren + 1
        yield from [worked] if worked else []


def _pictures_for(kind: str, seen: Survey, holders: Mapping[str, Sequence[int]], chance: random.Random) -> list[int]:
    """Picks a few pictures, of which as many share one thing as that kind of question needs."""
    size = min(chance.choice(_SIZES), len(seen.things))
    sharing = {"lacks": size - 1, "common": size, "every": size - chance.randrange(2)}.get(kind, 2)
    sharing = min(sharing, max(map(len, holders.values())))
    themes = [thing for thing in holders if len(holders[thing]) >= sharing]
    (theme,) = chance.choices(themes, [len(holders[thing]) ** 0.5 for thing in themes])
    alike = chance.sample(holders[theme], sharing)
    others = [number for number in seen.things if number not in holders[theme]]
    numbers = alike + chance.sample(others, min(size - sharing, len(others)))
    if kind == "reference":  # a picture is most like itself, which any folder allows
        numbers[1:2] = [chance.choice(alike)]
        return [numbers[0], *chance.sample(numbers[1:], len(numbers) - 1)]
    return chance.sample(numbers, len(numbers))


class _Drawing:
    """Each kind is a method. The survey only suggests what to ask: every reply is what the teacher then measures."""

    def __init__(
        self, backend: Backend, images: list[ImageSource], numbers: list[int], seen: Survey, chance: random.Random
    ) -> None:
        self._images, self._chance, self._size = dict(enumerate(images, 1)), chance, len(numbers)
        self._teacher = Teacher(backend, self._images, seen.threshold)
        self._things = [seen.things[number] for number in numbers]
        self._captions = [seen.captions[one] for one in numbers if one in seen.captions and numbers.count(one) == 1]
        self._held = Counter(thing for things in self._things for thing in things)
        self._absent = [thing for things in seen.things.values() for thing in things if thing not in self._held]

    def draw(self, kind: str) -> Worked | None:
        self._kind = kind
        try:
            worked = getattr(self, f"_{kind}")()
        except _Unsuited:
            return None
        return worked if worked.reply.is_sure else None

    def _pick(self, candidates: Sequence[str]) -> str:
        if not candidates:
            raise _Unsuited
        return self._chance.choice(candidates)

    def _held_by(self, *counts: int) -> str:
        """Picks a thing that is in that many pictures, trying the counts in order."""
        by_count = ([thing for thing, held in self._held.items() if held == count] for count in counts)
        return self._pick(next(filter(None, by_count), []))

    def _asked(self, plan: Plan, choices: Sequence[str], thing: str = "", **words: object) -> Worked:
        chance, picture = self._chance, self._chance.choice(_PICTURES)
        wording = chance.choice(phrasings()[self._kind])
        wording = re.sub(r"\[(.*?)\]", lambda options: chance.choice(options[1].split("|")), wording)
        named = {"noun": thing, "x": one(thing), "xs": several(thing)} if thing else {}
        text = wording.format(image=picture, images=f"{picture}s", **named, **words)
        text = text.lower().rstrip("?.") if chance.random() < 0.1 and "caption" not in words else text
        is_open = plan.operator != "common" and chance.random() > _WITH_CHOICES
        question = Question(text, self._images, {} if is_open else dict(zip(LETTERS, choices, strict=False)))
        if (reply := self._teacher.reply(question, plan)) is None:
            raise _Unsuited
        return Worked(self._kind, question, reply)

    def _pointing(self, plan: Plan, thing: str = "", may_be_none: bool = False, **words: object) -> Worked:
        choices = [f"Image {number}" for number in plan.among or self._images]
        offers_none = may_be_none or self._chance.random() < 0.25
        worked = self._asked(plan, choices + [self._chance.choice(_NOTHING)] * offers_none, thing, **words)
        if not may_be_none and worked.reply.steps[-1].so_far.endswith("none"):
            raise _Unsuited
        return worked

    def _with_numbers(self, plan: Plan, thing: str) -> Worked:
        if (unlettered := self._teacher.reply(Question("?", self._images, {}), plan)) is None:
            raise _Unsuited
        amount = int(unlettered.answer) if unlettered.answer.isdecimal() else 0
        first = max(0, amount - self._chance.randrange(4))
        return self._asked(plan, [str(first + step) for step in range(4)], thing)

    def _among_things(self, right: str, wrong: Sequence[str], plan: Plan, **words: object) -> Worked:
        things = list(dict.fromkeys([right, *wrong[:2], *(self._pick(self._absent) for _ in range(4))]))[:4]
        worked = self._asked(plan, [one(thing) for thing in self._chance.sample(things, len(things))], "", **words)
        if worked.reply.steps[-1].so_far != f"Left: {worked.reply.answer}":
            raise _Unsuited
        return worked

    def _which(self) -> Worked:
        is_absent = self._chance.random() < 0.15
        thing = self._pick(self._absent) if is_absent else self._held_by(1)
        return self._pointing(Plan("best", (shows(one(thing)),)), thing, is_absent)

    def _lacks(self) -> Worked:
        thing = self._held_by(self._size - 1)
        return self._pointing(Plan("best", (Check(shows(one(thing)).question, negated=True),)), thing)

    def _both(self) -> Worked:
        pairs = Counter(pair for things in self._things for pair in itertools.permutations(things, 2))
        # Where another picture has one of the two, checking only that one does not do.
        lone = [pair for pair, count in pairs.items() if count == 1]
        telling = [pair for pair in lone if self._held[pair[0]] + self._held[pair[1]] > 2]
        first, second = self._pick(list(map("|".join, telling or lone))).split("|")
        return self._pointing(Plan("best", (shows(one(first)), shows(one(second)))), first, y=one(second))

    def _counted(self) -> tuple[str, Check]:
        thing = self._held_by(*self._chance.choice([(2, 3, 1), (3, 2, 1)]))
        things = several(thing)
        return thing, Check(f"How many {things} are in this image?", "count", requires=shows(one(thing)).question)

    def _total(self) -> Worked:
        thing, counted = self._counted()
        return self._with_numbers(Plan("sum", value=counted), thing)

    def _most(self) -> Worked:
        thing, counted = self._counted()
        return self._pointing(Plan("largest", value=counted), thing)

    def _every(self) -> Worked:
        # One picture fewer is far more often possible, and would make No the safe answer.
        thing = self._held_by(self._size, *[self._size - 1] * (self._chance.random() < 0.4))
        choices = ["Yes", "No"][:: -1 if self._chance.random() < 0.2 else 1]
        return self._asked(Plan("all", (shows(one(thing)),)), choices, thing)

    def _caption(self) -> Worked:
        caption = self._pick(self._captions)
        return self._pointing(Plan("best", (shows(f'"{caption}"'),)), caption=caption)

    def _reference(self) -> Worked:
        """The first picture's main thing is named, and then sought in the others."""
        thing = self._pick([thing for thing in self._things[0][:1] if self._held[thing] == 2 < self._size])
        worked = self._pointing(Plan("best", (shows(one(thing)),), among=tuple(self._images)[1:]))
        naming = Step(1, f"{NAMING} {one(thing)}", worked.reply.opening)
        return worked._replace(reply=worked.reply._replace(opening="Reference", steps=[naming, *worked.reply.steps]))

    def _place(self) -> Worked:
        at = self._chance.randrange(self._size)
        elsewhere = [thing for thing in self._held if thing not in self._things[at]]
        wrong, plan = self._chance.sample(elsewhere, len(elsewhere)), Plan("common", among=(at + 1,))
        return self._among_things(self._pick(self._things[at]), wrong, plan, k=at + 1, ordinal=_ORDINALS[at])

    def _common(self) -> Worked:
        partly = [thing for thing, count in self._held.most_common() if count < self._size]
        return self._among_things(self._held_by(self._size), partly[:1], Plan("common"))

    def _list(self) -> Worked:
        thing = self._held_by(*self._chance.sample([1, 2, 3], 3))
        return self._asked(Plan("list", (shows(one(thing)),)), [], thing)

    def _count(self) -> Worked:
        thing = self._held_by(*self._chance.sample([1, 2, 3], 3))
        return self._with_numbers(Plan("count", (shows(one(thing)),)), thing)


class _Unsuited(Exception):
    """These pictures cannot make a question of that kind."""
