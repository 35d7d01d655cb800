"""Reply formats as token-by-token state machines. No torch here.

A format is a generator: it yields the rule for the next token and is sent the token that was chosen.
"""

import itertools
import re
from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...inputs.questions.asked import TextQuestion
from ...models.prompting.vocabulary import Vocabulary

T = TypeVar("T")
TAGS = ("<plan", "<focus", "<answer", "</plan", "</focus", "</answer")


@dataclass(frozen=True, eq=False)
class Rule:
    """Says which tokens may come next.

    only: if not empty, the next token must be one of these.
    banned: tokens that must not come next.
    endings: tokens that, as the model's first choice, mean it is done with this part. See `Script.interrupt`.
    """

    only: tuple[int, ...] = ()
    banned: frozenset[int] = frozenset()
    endings: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Section:
    """Describes free text, which ends when the model writes a trigger and never holds a forbidden string."""

    triggers: tuple[str, ...]
    forbidden: tuple[str, ...] = TAGS


ANYTHING = Rule()
Steps = Generator[Rule, int | None, T]
Part = tuple[str, tuple[int, ...] | None]  # a text, and the images to turn to after it, or None to go on as before
_ANSWER = Section(("</",))
# In place of a marker's start, while required text is still blank. Its last token has to end that.
_STILL_BLANK, _LAST_CHANCE = "\0", "\1"


class Script:
    """`rule` constrains the next token, `used` counts the tokens so far, and `notes` reports interventions.

    `truncated` says that a budget stopped the model before it was done.
    `closed` counts the free texts that the model did not end with their marker.
    `focus` and `since` are the `View` of the pass that consumes the latest token.
    `turning` names the images that the next token turns to, where it may be one of several.
    """

    def __init__(self, vocabulary: Vocabulary, end_tokens: Sequence[int]) -> None:
        self.vocabulary, self.end_tokens = vocabulary, tuple(end_tokens)
        self.tokens: list[int] = []
        self.notes: list[str] = []
        self.done = self.truncated = False
        self.focus: tuple[int, ...] = ()
        self.turning: tuple[int, ...] = ()
        self.since = self.closed = 0
        self._tail = ""

    @property
    def used(self) -> int:
        return len(self.tokens)

    @property
    def forced(self) -> int | None:
        """Returns the next token, if the format has already decided it."""
        return self.rule.only[0] if len(self.rule.only) == 1 else None

    def advance(self, token: int) -> None:
        if self.done:
            return
        if token in self.rule.banned or (self.rule.only and token not in self.rule.only):
            return self._break_off(token)
        self.tokens.append(token)
        pieces = self.vocabulary.pieces
        self._tail = (self._tail + (pieces[token] if token < len(pieces) else ""))[-32:]
        self._resume(token)

    def write_forced(self, most: int) -> list[int]:
        """Takes the tokens that the format has decided, and returns them."""
        start = self.used
        while not self.done and self.used < start + most and (token := self.forced) is not None:
            self.advance(token)
        return self.tokens[start:]

    def confirm(self, token: int) -> None:
        """The latest token was a forced one, taken on trust. `token` is the one that came."""
        if token != self.tokens[-1]:
            self.tokens.pop()
            self._break_off(token)

    def _break_off(self, token: int) -> None:
        if token not in self.vocabulary.special:
            raise ValueError(
                f"token {token} breaks the reply format. Beam search, assisted decoding and logits processors "
                "that run after the format's own are not supported: use greedy decoding or sampling"
            )
        self.stop()  # something else ended this row, and this is its padding

    def interrupt(self) -> None:
        """Moves on without a token, because the model wants to end the current free text."""
        self._resume(None)

    def stop(self) -> None:
        self.done, self.focus, self.turning = True, (), ()
        self.rule = Rule(only=self.end_tokens[:1] or (min(self.vocabulary.special, default=0),))

    def _run(self, steps: Steps[None]) -> None:
        self._steps = steps
        self._resume(None)

    def _resume(self, token: int | None) -> None:
        try:
            self.rule = self._steps.send(token)
        except StopIteration:
            self.stop()

    def _cost(self, *texts: str) -> int:
        return max(len(self.vocabulary.spell(text)) for text in texts)

    def _write(self, text: str) -> Steps[None]:
        for token in self.vocabulary.spell(text):
            yield Rule(only=(token,))

    def _write_parts(self, *parts: Part, before: Section | None = None) -> Steps[None]:
        """Writes texts, spelt as one where that is no longer. Each part's last token turns to its images.

        before: the free text that follows. The model may then join its start to the last token, as in ">The".
        """
        texts = [text for text, _ in parts]
        apart = [token for text in texts for token in self.vocabulary.spell(text)]
        tokens = min(self.vocabulary.spell("".join(texts)), apart, key=len)
        ends = itertools.accumulate(map(len, texts))
        turns = [(end, images) for end, (_, images) in zip(ends, parts, strict=True) if images is not None]
        for step, written in enumerate(itertools.accumulate(map(len, self.vocabulary.texts(tokens)))):
            images = self.focus
            while turns and turns[0][0] <= written:
                images = turns.pop(0)[1]
            if before is not None and step == len(tokens) - 1:
                self.turning = images
                yield self._derived(_joining_rule, tokens[step], before)
                self.turning = ()
            else:
                yield Rule(only=(tokens[step],))
            if images != self.focus:
                self.focus, self.since = images, (self.used - 1 if images else 0)

    def _anything(self) -> Steps[None]:
        while (yield ANYTHING) not in self.end_tokens:
            pass

    def _quote(self, text: str) -> str:
        """Returns text from elsewhere, made unable to act as a tag or a control token."""
        return self.vocabulary.defuse(re.sub(r"<(?=/?(?:plan|focus|answer|think))", "<\u200b", text))

    def _choose(self, options: Sequence[str]) -> Steps[int]:
        """Lets the model write one of `options`, none a prefix of another. Returns its index."""
        live = dict(enumerate(map(self.vocabulary.spell, options)))
        while all(live.values()):
            token = yield Rule(only=tuple(dict.fromkeys(tokens[0] for tokens in live.values())))
            live = {index: tokens[1:] for index, tokens in live.items() if tokens[0] == token}
        return next(index for index, tokens in live.items() if not tokens)

    def _free(self, section: Section, room: int, *, required: bool = False) -> Steps[str]:
        """Allows `room` tokens of free text, not blank if `required`. Returns the trigger that ended it, or ""."""
        markers = section.triggers + section.forbidden
        prefixes = tuple(sorted({marker[:size] for marker in markers for size in range(1, len(marker))}, key=len))[::-1]
        for count in range(room):
            begun = next((prefix for prefix in prefixes if self._tail.endswith(prefix)), "")
            if required:
                begun = _LAST_CHANCE if count == room - 1 else _STILL_BLANK
            if (token := (yield self._derived(_free_rule, section, begun, self.end_tokens))) is None:
                break
            required = required and not self.vocabulary.pieces[token].strip()
            for trigger in section.triggers:
                if self._tail.endswith(trigger):
                    return trigger
        self.closed += bool(section.triggers)
        return ""

    def _limited(self, section: Section, room: int, limit: int | None = None, *, required: bool = False) -> Steps[str]:
        """Allows free text. Running out of `room` is a truncation, and reaching the format's own `limit` is not."""
        start = self.used
        written = yield from self._free(section, room if limit is None else min(room, limit), required=required)
        self.truncated |= not written and self.used - start >= room and (limit is None or room < limit)
        return written

    def _answer_cost(self, opening: str, asked: TextQuestion) -> int:
        """Counts the tokens of `_answer`, with a free answer of one token."""
        if asked.several:
            further = sum(self._cost(f", {letter}") for letter in asked.choices)
            return self._cost(*(opening + letter for letter in asked.choices)) + further + self._cost("</answer>")
        if asked.choices:
            return self._cost(*(f"{opening}{letter}</answer>" for letter in asked.choices))
        return self._cost(opening) + 1 + self._cost("</answer>", "answer>")

    def _answer(self, opening: str, asked: TextQuestion, room: int, limit: int | None = None) -> Steps[None]:
        """Writes `opening`, then letters of the choices or else up to `room` free tokens, then the closing tag."""
        if asked.several:
            yield from self._several(opening, list(asked.choices), "</answer>")
        elif asked.choices:
            yield from self._choose([f"{opening}{letter}</answer>" for letter in asked.choices])
        else:
            yield from self._write_parts((opening, None), before=_ANSWER)
            is_blank = self._tail.rstrip().endswith("<answer>")
            written = yield from self._limited(_ANSWER, max(1, room), limit, required=is_blank)
            yield from self._write("</answer>".removeprefix(written))

    def _several(self, opening: str, letters: Sequence[str], closing: str) -> Steps[list[str]]:
        """Lets the model write one or more of `letters`, each at most once and in any order."""
        left = list(letters)
        picked = [left.pop((yield from self._choose([opening + letter for letter in left])))]
        while (index := (yield from self._choose([*(f", {letter}" for letter in left), closing]))) < len(left):
            picked.append(left.pop(index))
        return picked

    def _derived(self, make: Callable[..., Rule], *arguments: Hashable) -> Rule:
        """Making a rule scans the vocabulary, so each is made once."""
        return self.vocabulary.remember((make, *arguments), lambda: make(self.vocabulary, *arguments))


def _joining_rule(vocabulary: Vocabulary, token: int, section: Section) -> Rule:
    """Allows `token`, or one that goes on from its punctuation into the section's text."""
    piece, stops = vocabulary.pieces[token], ("<", "\ufffd", *section.triggers, *section.forbidden)
    longer = vocabulary.starting_with(piece) if piece.endswith((">", ":")) else ()
    joined = [other for other in longer if not any(stop in vocabulary.pieces[other] for stop in stops)]
    return Rule(only=tuple(dict.fromkeys([token, *joined])))


def _free_rule(vocabulary: Vocabulary, section: Section, begun: str, end_tokens: Sequence[int]) -> Rule:
    """Returns the rule for free text that ends in `begun`, the start of a marker."""
    markers = section.triggers + section.forbidden
    completing: set[int] = set()
    for marker in markers:
        completing.update(vocabulary.containing(marker))
        for size in range(1, len(marker)):
            if begun.endswith(marker[:size]):
                completing.update(vocabulary.starting_with(marker[size:]))
    if begun in (_STILL_BLANK, _LAST_CHANCE):  # a space stays possible at first: many tokenizers put one before a digit
        empty = ("<", "") if begun == _LAST_CHANCE else ("<",)
        blank = {token for token, piece in enumerate(vocabulary.pieces) if piece.strip() in empty}
        return Rule(banned=vocabulary.special.union(end_tokens, completing, blank))

    def ends_on_trigger(token: int) -> bool:
        text = begun + vocabulary.pieces[token]
        return text.endswith(section.triggers) and not any(marker in text[:-1] for marker in markers)

    endings = frozenset(token for token in completing if not ends_on_trigger(token)).union(end_tokens)
    return Rule(banned=vocabulary.special | endings, endings=endings)
