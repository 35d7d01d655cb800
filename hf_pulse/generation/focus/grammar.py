"""The plan-and-focus format as a state machine. No torch here."""

import sys
from collections.abc import Sequence

from ...inputs.answers.extraction import gist
from ...inputs.questions.asked import TextQuestion
from ...models.prompting.vocabulary import CLOSE_THINKING, THINK_END, Vocabulary
from ..decoding.script import TAGS, Script, Section, Steps
from .config import PulseFocusConfig

NEXT = "Next focus:"
_ENDS = (" END", "\nEND", ">END", ".END")
_THINKING = Section((THINK_END,), ())
_PLAN = Section((NEXT, *_ENDS), (*TAGS, "</"))
_FOCUS = Section(("</",), (*TAGS, NEXT))
_SENTENCE = Section(_FOCUS.triggers, (*_FOCUS.forbidden, ". ", "\n"))
_PHRASE = Section((), (*TAGS, "</", ". ", "\n"))
_SUMMARY = Section(("<answer",), tuple(tag for tag in TAGS if tag != "<answer"))
_CLOSE_PLAN, _CLOSE_FOCUS = "</plan>\n", "</focus>"
_UNLIMITED = sys.maxsize


class Grammar(Script):
    """Leads one reply through the format.

    budget: the most tokens in all. thinking: whether the prompt ends inside `<think>`.
    only: write nothing but this image's focus block, from the token that completes its opening tag.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        end_tokens: Sequence[int],
        config: PulseFocusConfig,
        asked: TextQuestion,
        budget: int | None = None,
        thinking: bool = False,
        only: int | None = None,
    ) -> None:
        super().__init__(vocabulary, end_tokens)
        self._config, self._asked = config, asked
        self._numbers = tuple(asked.numbers)
        self._observations: list[list[int]] = []
        self._budget = _UNLIMITED if budget is None else budget
        self._measure(thinking)
        self._run(self._reply(thinking) if only is None else self._focus_block((only,), len(self._numbers) - 1))

    def _measure(self, thinking: bool) -> None:
        """Works out the most tokens that each way of wrapping up can take."""
        self._answering = max(self._answer_cost(opening, self._asked) for opening in ("\n<answer>", ">"))
        # The longest spelling of each tag counts, since the model may have begun it.
        plan_end = self._cost(f" END{_CLOSE_PLAN}", f"END{_CLOSE_PLAN}", _CLOSE_PLAN)
        self._last_plan = self._cost("<plan>") + plan_end + self._cost("Summary:") + self._answering
        self._closing = self._cost(f"{_CLOSE_FOCUS}\n", "focus>\n")
        self._cycle = self._cycle_cost()
        least = self._last_plan + (self._cost(CLOSE_THINKING) if thinking else 0)
        if self._budget < least:
            raise ValueError(f"max_new_tokens={self._budget} is too few: the shortest well-formed reply takes {least}")
        self._hold_back((self._budget - least) // 8)

    def _cycle_cost(self) -> int:
        """Counts the tokens of the tags from a plan's last word to its focus block's end, with the longest names."""
        longest = list(self._numbers[-1:])
        if not self._config.sweep:  # a plan may name two images
            longest += longest
        naming = self._cost(f" {NEXT}") + self._cost(f" {_names(longest)}{_CLOSE_PLAN}")
        # Two spare tokens, because numbers of the same length need not be spelt in the same number of tokens.
        return naming + self._cost(self._opening(longest)) + self._closing + 2

    def _hold_back(self, share: int) -> None:
        """Reserves tokens, so that long blocks cannot leave the conclusion without words."""
        self._for_answer = 0 if self._asked.choices else min(share, _limit(self._config.answer_budget), 32)
        self._for_conclusion = self._for_answer + min(share, _limit(self._config.summary_budget), 64)

    def _room(self, reserved: int) -> int:
        return self._budget - self.used - reserved

    def _reply(self, thinking: bool) -> Steps[None]:
        if thinking:
            room = self._room(self._cost(CLOSE_THINKING) + self._last_plan) // 2
            closed = yield from self._limited(_THINKING, min(room, _limit(self._config.think_budget)))
            yield from self._write("\n\n" if closed else CLOSE_THINKING)
        cycles = 0
        while images := (yield from self._plan(cycles)):
            cycles += 1
            yield from self._focus_block(images, len(self._numbers) - cycles if self._config.sweep else 0)
        summary_step = self.used
        yield from self._write_parts(("Summary:", None), before=_SUMMARY if self._has_summary else None)
        if self._config.recall and (yield from self._recall(summary_step)):
            return
        room = self._room(self._answering + self._for_answer)
        opened = yield from self._limited(_SUMMARY, room, self._config.summary_budget)
        room = self._room(self._answering - 1)
        yield from self._answer(">" if opened else "\n<answer>", self._asked, room, self._config.answer_budget)

    @property
    def _has_summary(self) -> bool:
        return not self._config.recall and self._config.summary_budget != 0

    def _recall(self, summary_step: int) -> Steps[bool]:
        """A small model concludes from its notes only when they stand together, right before the question.

        It also picks an option's words far better than its letter. Returns whether the answer was written.
        """
        notes = [
            "".join(self.vocabulary.texts(tokens)).rpartition("</")[0].partition(">")[2]
            for tokens in self._observations
        ]
        question = "".join(f"\nQuestion: {asked}\nAnswer: {gist(reply)}" for asked, reply in self._asked.earlier)
        question += f"\nQuestion: {self._asked.question}" if self._asked.question else ""
        recalled = self._quote("".join(f"\n{note.strip()}" for note in notes) + question + "\nShort answer:")
        options = [
            f" {self._quote(text.strip().removesuffix('.') or letter)}.\n<answer>{letter}</answer>"
            for letter, text in self._asked.choices.items()
            if not self._asked.several
        ]
        try:
            room = self._room(self._cost(recalled) + (self._cost(*options) if options else self._answering + 2))
        except ValueError:  # text that this tokenizer cannot spell
            room = -1
        if room < 0:
            self.notes.append("the observations were not recalled, for want of tokens")
            return False
        self.since = summary_step  # with the tags in view, it goes on writing tags
        yield from self._write(recalled)
        if options:
            yield from self._choose(options)
            return True
        start = self.used
        yield from self._limited(_PHRASE, room // 2 + 1, self._config.answer_budget, required=True)
        phrase = "".join(self.vocabulary.texts(self.tokens[start:])).strip()
        copied = f"\n<answer>{phrase.removesuffix('.') or phrase}</answer>"
        if phrase and not self._asked.several and self._room(self._cost(copied)) >= 0:
            yield from self._write(copied)
        else:
            yield from self._answer("\n<answer>", self._asked, self._room(self._answering - 1))
        return True

    def _plan(self, cycles: int) -> Steps[tuple[int, ...]]:
        """Returns the images to focus on next, or none after END."""
        room = self._room(self._cost("<plan>") + self._cycle + 1 + self._last_plan + self._for_conclusion)
        if room < 0 or self._is_complete(cycles):
            if cycles < len(self._numbers) and (self._config.sweep or room < 0):
                limit = "max_new_tokens" if room < 0 else "max_cycles"
                self.notes.append(f"{limit} ended the reasoning after {cycles} focus blocks")
            self.truncated |= room < 0 and not self._is_complete(cycles)
            yield from self._write_parts(("<plan>", None), (f"END{_CLOSE_PLAN}", None))
            return ()
        if self._config.sweep:
            yield from self._write_parts(("<plan>", None), (f"{NEXT} I{self._numbers[cycles]}{_CLOSE_PLAN}", None))
            return (self._numbers[cycles],)
        yield from self._write_parts(("<plan>", None), before=_PLAN)
        # Half of what is left, so that a rambling plan leaves its focus block some words.
        written = yield from self._limited(_PLAN, room // 2, self._config.plan_budget)
        if not written:  # the plan broke off; it may end the cycles only once an image has been looked at
            options = [f" {NEXT}", " END"] if cycles else [f" {NEXT}"]
            written = options[(yield from self._choose(options))]
        if written.endswith("END"):
            yield from self._write(_CLOSE_PLAN)
            return ()
        return (yield from self._name_images())

    def _is_complete(self, cycles: int) -> bool:
        """Tells whether the format itself allows no further focus block."""
        swept = self._config.sweep and cycles == len(self._numbers)
        return swept or not self._numbers or cycles >= _limit(self._config.max_cycles)

    def _name_images(self) -> Steps[tuple[int, ...]]:
        count = len(self._numbers)
        endings = [_CLOSE_PLAN, ",I"] if count > 1 else [_CLOSE_PLAN]
        index = yield from self._choose([f" I{number}{ending}" for ending in endings for number in self._numbers])
        first = self._numbers[index % count]
        if index < count:
            return (first,)
        others = [number for number in self._numbers if number != first]
        return first, others[(yield from self._choose([f"{number}{_CLOSE_PLAN}" for number in others]))]

    def _opening(self, images: Sequence[int]) -> str:
        return f"<focus:{_names(images)}>" + self._config.lead_in.replace("{image}", " and ".join(map(str, images)))

    def _focus_block(self, images: tuple[int, ...], still_to_visit: int) -> Steps[None]:
        (tag, lead_in), start = self._opening(images).split(">", 1), self.used
        section = _SENTENCE if self._config.one_sentence else _FOCUS
        # The pass that chooses the tag's last token is not blind, so it must not begin a blind block's text.
        joins = not self._config.blind and not lead_in
        yield from self._write_parts((f"{tag}>", images), (lead_in, None), before=section if joins else None)
        later = still_to_visit * (self._cycle + self._cost("<plan>"))
        room = self._room(self._closing + self._last_plan + self._for_conclusion + later) // (still_to_visit + 1)
        written = yield from self._limited(section, max(room, 1), self._config.focus_budget)
        yield from self._write_parts((_CLOSE_FOCUS.removeprefix(written), ()), ("\n", None))
        self._observations.append(self.tokens[start:])


def _names(images: Sequence[int]) -> str:
    return ",".join(f"I{number}" for number in images)


def _limit(budget: int | None) -> int:
    return _UNLIMITED if budget is None else budget
