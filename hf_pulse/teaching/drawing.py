"""Seeded sets of pictures, each with a few questions of different kinds and the teacher's replies."""

import functools
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..inputs.files.names import ImageSource
from ..inputs.questions.choices import LETTERS
from ..inputs.questions.question import Question
from ..measuring.engines.protocol import Engine
from . import replies
from .replies import Reply, Sights, Step, Tally, extreme, steps_of, struck_out
from .teacher import LEAST_YES, LOWEST, Teacher, negated, together
from .things import CAPTIONING, Survey, one, several
from .wordings import phrase, worded

# Each kind's share of the questions. Statements are about two images.
_CLAIMS = {"in_both": replies.ALL, "in_neither": replies.NEITHER, "in_some": replies.SOME, "in_one": replies.ONE}
STATEMENTS = {**dict.fromkeys(_CLAIMS, 1), "side": 1, "sides": 2}
KINDS = {
    **{"which": 6, "lacks": 4, "total": 3, "most": 3, "place": 3, "list": 3},
    **{"every": 2, "both": 3, "caption": 3, "reference": 2, "common": 2, "count": 2, "count_without": 2},
    **{"some_without": 2, "every_without": 1, "shown": 1},
    **STATEMENTS,
}
LEAST_QUESTIONS, _BLOCKS_A_SET, _DRILLS_A_SET, _TRIES = 2, 12, 5, 3
_SIZES = (2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 7, 8, 8, 8)
_SEARCHES, _COMMON_LETTERS = ("which", "both", "caption"), LETTERS[:5]
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_LABELS = (*["Image {k}"] * 12, "Picture {k}", "Photo {k}", "the {ordinal} image")
_NOTHING = ("None of them", "None of the above", "None", "None of these", "No image", "None of the options given")
_MOST_BARREN_SETS = 50
_Look = Callable[[Sequence[int]], Sights]


class Worked(NamedTuple):
    kind: str
    question: Question
    reply: Reply


class _Sought(NamedTuple):
    """One thing, perhaps with the `link` "not", or two things with the link "and" or "or"."""

    things: Sequence[str]
    link: str = ""

    def worded(self, form: Callable[[str], str]) -> str:
        return f" {self.link} ".join(map(form, self.things))


def draw_sets(engine: Engine, images: Mapping[int, ImageSource], seen: Survey, seed: int) -> Iterator[list[Worked]]:
    """It ends only if the pictures yield no more questions with one clear answer."""
    chance, holders, asked, barren = random.Random(seed), seen.holders(), Counter[str](), 0
    while holders and barren < _MOST_BARREN_SETS:
        wanted = sorted(KINDS, key=lambda kind: (asked[kind] + 3 * chance.random()) / KINDS[kind])
        numbers = _pictures_for(wanted[0], seen, holders, chance)
        # Pairs and large sets are rare, so they are first used for what only they can teach.
        favoured = STATEMENTS if wanted[0] in STATEMENTS else _SEARCHES if len(numbers) > len(_COMMON_LETTERS) else ()
        wanted.sort(key=lambda kind: kind not in favoured)
        given = (Teacher(engine, numbers, seen.threshold), [images[one] for one in numbers], numbers, seen, chance)
        count = max(LEAST_QUESTIONS, _BLOCKS_A_SET // len(numbers))
        worked = list(itertools.islice(filter(None, map(_Drawing(*given).draw, wanted)), count))
        asked.update(one.kind for one in worked)
        barren = 0 if worked else barren + 1
        if worked:
            kinds = chance.choices(list(KINDS), [share**0.5 for share in KINDS.values()], k=4 * _DRILLS_A_SET)
            kinds = chance.sample(list(STATEMENTS), 5) + kinds
            yield [*worked, *itertools.islice(filter(None, map(_Drill(*given).draw, kinds)), _DRILLS_A_SET)]


def _pictures_for(kind: str, seen: Survey, holders: Mapping[str, Sequence[int]], chance: random.Random) -> list[int]:
    """Picks a few pictures, of which as many share one thing as that kind of question needs."""
    size = 2 if kind in STATEMENTS else min(chance.choice(_SIZES), len(seen.things))
    usual = chance.randint(1, 2) if kind in STATEMENTS else chance.randint(2, max(2, size - 1))
    nearly_all = dict.fromkeys(["every", "some_without"], size - chance.randrange(2))
    sharing = {"lacks": size - 1, "common": size, **nearly_all}.get(kind, usual)
    sharing = min(sharing, max(map(len, holders.values())))
    themes = [thing for thing in holders if len(holders[thing]) >= sharing]
    (theme,) = chance.choices(themes, [len(holders[thing]) ** 0.5 for thing in themes])
    others = [number for number in seen.things if number not in holders[theme]]
    numbers = chance.sample(holders[theme], sharing) + chance.sample(others, min(size - sharing, len(others)))
    chance.shuffle(numbers)
    if kind == "reference":  # a picture is most like itself, which any folder allows
        numbers[0] = chance.choice(numbers[1:] or numbers)
    return numbers


def _named(thing: str) -> str:
    """A caption stands in quotes, and needs no article."""
    return thing if thing.startswith('"') else one(thing)


class _Drawing:
    """Each kind is a method. The survey only suggests what to ask: every reply is what the teacher then measures.

    The images are visited from the last to the first, because counting down to one is easier to learn than stopping at
    the right number.
    """

    _WITH_CHOICES = 0.75

    def __init__(
        self, teacher: Teacher, images: list[ImageSource], numbers: list[int], seen: Survey, chance: random.Random
    ) -> None:
        self._teacher, self._images, self._seen, self._chance = teacher, dict(enumerate(images, 1)), seen, chance
        self._numbers, self._size, self._order = numbers, len(numbers), list(self._images)[::-1]
        self._things = [seen.things[number] for number in numbers]
        self._held = Counter(thing for things in self._things for thing in things)
        self._absent = [thing for thing in seen.holders() if thing not in self._held]

    def draw(self, kind: str) -> Worked | None:
        self._kind = kind
        if kind in STATEMENTS and self._size != 2:
            return None
        for _ in range(_TRIES):
            with suppress(_Unsuited):
                return self._claim() if kind in _CLAIMS else getattr(self, f"_{kind}")()
        return None

    def _pick(self, candidates: Sequence[str]) -> str:
        if not candidates:
            raise _Unsuited
        return self._chance.choice(candidates)

    def _held_by(self, *counts: int) -> str:
        """Picks a thing that is in that many pictures, trying the counts in order."""
        by_count = ([one for one, held in self._held.items() if held == n] if n else self._absent for n in counts)
        return self._pick(next(filter(None, by_count), []))

    def _pair(self) -> tuple[str, str]:
        """Picks two things that one picture has. Another should have one, so that checking only that does not do."""
        pairs = Counter(pair for things in self._things for pair in itertools.permutations(things, 2))
        lone = [pair for pair, count in pairs.items() if count == 1]
        telling = [pair for pair in lone if self._held[pair[0]] + self._held[pair[1]] > 2]
        first, second = self._pick(list(map("|".join, telling or lone))).split("|")
        return first, second

    def _sought(self, counts: Sequence[int], both: float = 0, either: float = 0) -> _Sought:
        """Picks a thing that is in that many pictures or, with the chances `both` and `either`, two things."""
        (link,) = self._chance.choices(["and", "or", ""], [both, either, 1 - both - either])
        if link == "and" and self._chance.random() < 0.6:
            return _Sought(self._pair(), link)
        things = [self._held_by(*counts), *[self._held_by(self._chance.choice([0, 1, 1, 2]), 1)] * bool(link)]
        if len(set(things)) < len(things):
            raise _Unsuited
        return _Sought(self._chance.sample(things, len(things)), link)

    def _a_few(self) -> list[int]:
        return [*self._chance.sample([1, 2, 3], 3), 0][:: -1 if self._chance.random() < 0.1 else 1]

    def _a_caption(self) -> str:
        captions = self._seen.captions
        return self._pick([captions[one] for one in self._numbers if one in captions])

    def _offers_choices(self) -> bool:
        return self._chance.random() < self._WITH_CHOICES

    def _worked(
        self, reply: Reply, choices: Mapping[str, str], sought: _Sought | None = None, /, **words: object
    ) -> Worked:
        """`choices` has each choice's text under the answer that it stands for."""
        named = {}
        if sought:
            stress = {"and": "both ", "or": "either "}.get(sought.link, "") * (self._chance.random() < 0.25)
            named = {"noun": sought.worded(str), "x": stress + sought.worded(one), "xs": sought.worded(several)}
        text = worded(self._kind, self._kind in STATEMENTS, self._chance, **named, **words)
        if choices and reply.answer:
            if reply.answer not in choices:
                raise _Unsuited
            reply = reply._replace(summary=choices[reply.answer], answer=LETTERS[list(choices).index(reply.answer)])
            # Few questions have many choices, so a late letter would hardly ever be taught.
            if len(choices) > len(_COMMON_LETTERS) and reply.answer in _COMMON_LETTERS and self._chance.random() < 0.5:
                raise _Unsuited
        lettered = dict(zip(LETTERS, choices.values(), strict=False))
        return Worked(self._kind, Question(text, self._images, lettered), reply)

    def _reply(self, goal: str, tally: Tally, look: _Look, order: Sequence[int] = ()) -> Reply:
        sights = look(order or self._order)
        if (result := tally(sights)).is_tied:
            raise _Unsuited
        return Reply(f"{goal}. {tally({}).states}", steps_of(sights, tally), result.answer, result.answer)

    def _finding(self, tally: Tally, sought: _Sought, order: Sequence[int] = ()) -> Reply:
        def look(numbers: Sequence[int]) -> Sights:
            each = [self._teacher.sees(_named(thing), numbers) for thing in sought.things]
            joint = {at: together([sights[at] for sights in each], sought.link == "or") for at in numbers}
            return {at: negated(sight) if sought.link == "not" else sight for at, sight in joint.items()}

        return self._reply(f"Find {'not ' * (sought.link == 'not')}{sought.worded(_named)}", tally, look, order)

    def _counting(self, tally: Tally, thing: str) -> Reply:
        return self._reply(f"Count {several(thing)}", tally, functools.partial(self._teacher.counts, thing))

    def _images_to_choose(self, first: int = 1, none: float = 0.2) -> dict[str, str]:
        if not self._offers_choices():
            return {}
        label, numbers = self._chance.choice(_LABELS), range(first, self._size + 1)
        choices = {f"Image {k}": label.format(k=k, ordinal=_ORDINALS[k - 1]) for k in numbers}
        return choices | ({"none": self._chance.choice(_NOTHING)} if self._chance.random() < none else {})

    def _numbers_to_choose(self, reply: Reply) -> dict[str, str]:
        count = self._chance.choice([3, 4, 4, 4, 4, 5, 6]) * self._offers_choices()
        first = max(0, int(reply.answer or 3) - self._chance.randrange(count or 1))
        return {str(number): str(number) for number in range(first, first + count)}

    def _verdicts_to_choose(self) -> dict[str, str]:
        says_true = self._chance.random() < (0.6 if self._kind in STATEMENTS else 0.1)
        words = ("True", "False") if says_true else ("Yes", "No")
        pairs = list(zip(("yes", "no"), words, strict=True))[:: -1 if self._chance.random() < 0.1 else 1]
        return dict(pairs) if self._offers_choices() else {}

    def _pointing(self, sought: _Sought, none: float = 0.2) -> tuple[Reply, dict[str, str]]:
        """Where "none" is no answer, the likeliest image is taken however unlikely it is."""
        choices = self._images_to_choose(none=none)
        bar = LEAST_YES - 1 if "none" in choices or not choices else LOWEST - 1
        return self._finding(extreme(True, bar), sought), choices

    def _which(self) -> Worked:
        is_absent = self._chance.random() < 0.2
        sought = self._sought([0 if is_absent else 1], either=0.2)
        return self._worked(*self._pointing(sought, 0.7 if is_absent else 0.3), sought)

    def _lacks(self) -> Worked:
        sought = _Sought([self._held_by(self._size - 1)], "not")
        return self._worked(*self._pointing(sought), sought)

    def _both(self) -> Worked:
        first, second = pair = self._pair()
        return self._worked(*self._pointing(_Sought(pair, "and")), _Sought([first]), y=one(second), other=second)

    def _caption(self) -> Worked:
        caption = self._a_caption()
        return self._worked(*self._pointing(_Sought([f'"{caption}"'])), caption=caption)

    def _total(self) -> Worked:
        reply = self._counting(replies.summed, thing := self._held_by(*self._chance.choice([(2, 3, 1), (3, 2, 1)])))
        return self._worked(reply, self._numbers_to_choose(reply), _Sought([thing]))

    def _most(self) -> Worked:
        thing = self._held_by(*self._chance.choice([(2, 3), (3, 2)]))
        return self._worked(self._counting(extreme(True, 0), thing), self._images_to_choose(), _Sought([thing]))

    def _judging(self, tally: Tally, sought: _Sought) -> Worked:
        return self._worked(self._finding(tally, sought), self._verdicts_to_choose(), sought)

    def _every(self) -> Worked:
        # One picture fewer is far more often possible, and would make No the safe answer.
        count = self._size - (self._chance.random() < 0.25)
        return self._judging(replies.ALL, self._sought([count], either=0.15))

    def _every_without(self) -> Worked:
        return self._judging(replies.ALL, _Sought([self._held_by(self._chance.randrange(2))], "not"))

    def _some_without(self) -> Worked:
        count = self._size - (self._chance.random() < 0.25)
        return self._judging(replies.SOME, _Sought([self._held_by(count)], "not"))

    def _claim(self) -> Worked:
        sought = self._sought(self._chance.sample([0, 1, 2], 3), both=0.3 * (self._kind == "in_some"))
        return self._judging(_CLAIMS[self._kind], sought)

    def _list(self) -> Worked:
        sought = self._sought(self._a_few(), both=0.25)
        return self._worked(self._finding(replies.listed, sought), {}, sought)

    def _counting_images(self, sought: _Sought) -> Worked:
        reply = self._finding(replies.counted, sought)
        return self._worked(reply, self._numbers_to_choose(reply), sought)

    def _count(self) -> Worked:
        return self._counting_images(self._sought(self._a_few(), both=0.15, either=0.35))

    def _count_without(self) -> Worked:
        return self._counting_images(_Sought([self._held_by(*self._a_few())], "not"))

    def _shown(self) -> Worked:
        sought = _Sought([self._claimed_of(at := self._chance.randint(1, self._size), 0.5)])
        reply = self._finding(replies.HOLDS, sought, [at])
        return self._worked(reply, self._verdicts_to_choose(), sought, k=at, ordinal=_ORDINALS[at - 1])

    def _on_sides(self, count: int) -> Worked:
        """The images are visited as the statement names them."""
        order = [1, 2][:: -1 if self._chance.random() < (0.5 if count == 1 else 0.25) else 1]
        things = {number: self._claimed_of(number, 0.5 ** (1 / count)) for number in order[:count]}

        def look(numbers: Sequence[int]) -> Sights:
            return {number: self._teacher.sees(one(things[number]), [number])[number] for number in numbers}

        goal = "Find " + ", then ".join(map(one, things.values()))
        reply = self._reply(goal, replies.HOLDS, look, order[:count])
        hands, ordinals = ([names[number - 1] for number in order] for names in (("left", "right"), _ORDINALS))
        side, far_side = hands if self._chance.random() < 0.7 else ordinals
        words = {"side": side, "far_side": far_side, "hand": hands[0], "far_hand": hands[1], "k": order[0]}
        first, *_, second = [*things.values()] * 2
        return self._worked(reply, self._verdicts_to_choose(), _Sought([first]), y=one(second), **words)

    def _claimed_of(self, number: int, truly: float) -> str:
        """Picks one of that image's things with the chance `truly`, and else most often one of the other image's."""
        own = self._things[number - 1]
        others = [thing for thing in self._held if thing not in own] + [self._held_by(0)]
        return self._pick(own if self._chance.random() < truly else others)

    def _side(self) -> Worked:
        return self._on_sides(1)

    def _sides(self) -> Worked:
        return self._on_sides(2)

    def _reference(self) -> Worked:
        """The first picture is described, and that is then sought in the others."""
        if self._size < 3:
            raise _Unsuited
        caption, tally = f'"{self._first_caption()}"', extreme(True, LOWEST - 1)
        reply, start = self._finding(tally, _Sought([caption]), self._order[:-1]), tally({}).states
        steps = [Step(1, f"{CAPTIONING} {caption}", start), *reply.steps]
        return self._worked(reply._replace(opening="Match the first", steps=steps), self._images_to_choose(2, 0))

    def _first_caption(self) -> str:
        if self._numbers[0] not in self._numbers[1:] or self._numbers[0] not in self._seen.captions:
            raise _Unsuited
        return self._seen.captions[self._numbers[0]]

    def _among_things(
        self, goal: str, order: Sequence[int], right: str, wrong: Sequence[str], **words: object
    ) -> Worked:
        count = self._chance.choice([3, 4, 4, 4, 4, 5, 7, 8, 9])
        things = list(dict.fromkeys([right, *wrong, *(self._held_by(0) for _ in range(count))]))[:count]
        offered = list(map(one, self._chance.sample(things, len(things))))
        reply = self._striking_out(goal, offered, order)
        return self._worked(reply, dict(zip(offered, offered, strict=True)), **words)

    def _striking_out(self, goal: str, offered: Sequence[str], order: Sequence[int]) -> Reply:
        steps = struck_out(offered, order, self._teacher.shows)
        return Reply(goal, steps, answer=steps[-1].so_far.removeprefix("Left: "))

    def _place(self) -> Worked:
        at = self._chance.randrange(self._size)
        elsewhere = [thing for thing in self._held if thing not in self._things[at]]
        wrong = self._chance.sample(elsewhere, min(3, len(elsewhere)))
        words = {"k": at + 1, "ordinal": _ORDINALS[at]}
        return self._among_things(replies.IN_ONE, [at + 1], self._claimed_of(at + 1, 1), wrong, **words)

    def _common(self) -> Worked:
        partly = [thing for thing, count in self._held.most_common() if count < self._size]
        return self._among_things(replies.IN_ALL, self._order, self._held_by(self._size), partly[:1])


class _Drill(_Drawing):
    """Draws questions of which only the first plan is taught. That needs no look, so they may be about anything.

    Reading a question is what takes the most examples, and a drill has a fifth of the tokens of a whole reply.
    """

    _WITH_CHOICES = 0.5

    def _held_by(self, *_: int) -> str:
        thing = self._chance.choice([self._pick([*self._held, *self._absent]), phrase("noun", self._chance)])
        return f"{phrase('adjective', self._chance)} {thing}" if self._chance.random() < 0.3 else thing

    def _claimed_of(self, number: int, truly: float) -> str:
        return self._held_by()

    def _pair(self) -> tuple[str, str]:
        return self._held_by(), self._held_by()

    def _a_caption(self) -> str:
        caption = self._pick(list(self._seen.captions.values()))
        return self._chance.choice([caption, caption.lower(), f"{caption} next to {one(self._held_by())}"])

    def _first_caption(self) -> str:
        return ""

    def _reply(self, goal: str, tally: Tally, look: _Look, order: Sequence[int] = ()) -> Reply:
        return self._striking_out(f"{goal}. {tally({}).states}", (), order or self._order)

    def _striking_out(self, goal: str, offered: Sequence[str], order: Sequence[int]) -> Reply:
        return Reply(goal, [Step(order[0], "", "")])


class _Unsuited(Exception):
    """These pictures cannot make a question of that kind."""
