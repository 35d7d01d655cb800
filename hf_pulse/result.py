"""What every method returns."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .answers import extract_answer
from .blocks import Block, parse_blocks
from .decoding.vocabulary import THINK_END, Vocabulary
from .questions.plan import Plan
from .tracing.trace import MergeSteps, Trace


@dataclass
class Result:
    """
    text: everything generated.
    answer: the answer, or None when there is none; with choices, the letter.
    blocks: the plan, focus, summary and answer blocks in `text`.
    token_ids: the generated tokens, without padding.
    notes: whatever you should know about this reply, such as a budget that ran out or an unreadable file.
    trace: attention by step and image, when it was asked for.
    captions, merge: S-ATM's captions, and its record of each step.
    scores, shortlist: a scan's score for each image, and the numbers of those it kept.
    images: the numbers, from 1, that the answer points at; [] if none fit; None if it is not about which.
    sources: each image's path or URL, or None for one in memory.
    evidence: for each image, the value of each check that was put to it, by the check's question.
    confidence: from 0 to 1, or None where the measurements give none.
    plan: the `Plan` that was run, or None if the reply is the model's own.
    """

    text: str
    answer: str | None
    blocks: list[Block] = field(default_factory=list)
    token_ids: list[int] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list)
    trace: Trace | None = field(default=None, repr=False)
    captions: list[str] | None = None
    merge: MergeSteps | None = field(default=None, repr=False)
    scores: list[float] | None = field(default=None, repr=False)
    shortlist: list[int] | None = None
    images: list[int] | None = None
    sources: list[str | None] = field(default_factory=list, repr=False)
    evidence: list[dict[str, float | str | None]] | None = field(default=None, repr=False)
    confidence: float | None = None
    plan: Plan | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `json.dumps` takes. The trace is left out, and so are scores that are not finite."""
        data = dataclasses.asdict(dataclasses.replace(self, trace=None))
        del data["trace"]
        if self.scores is not None:
            data["scores"] = [score if abs(score) < float("inf") else None for score in self.scores]
        return data


def read_reply(
    vocabulary: Vocabulary, tokens: Sequence[int], choices: Sequence[str] | None, notes: Sequence[str] = ()
) -> Result:
    text = "".join(vocabulary.texts(tokens))
    answer = extract_answer(text, choices)
    unread = ["no answer could be read from the reply"] if answer is None else []
    return Result(text, answer, parse_blocks(text), list(tokens), [*notes, *unread])


def read_prose(vocabulary: Vocabulary, tokens: Sequence[int], ended: bool) -> Result:
    """A reply whose whole text is the answer."""
    text = "".join(vocabulary.texts(tokens))
    answer = text.rpartition(THINK_END)[2].strip() or None
    notes = [] if answer else ["no answer could be read from the reply"]
    return Result(text, answer, [], list(tokens), notes if ended else [*notes, "the reply was cut short"])


def generated_rows(output: Any, prompt_length: int) -> list[list[int]]:
    """The new tokens in each row of what `generate` returned."""
    return getattr(output, "sequences", output)[:, prompt_length:].tolist()


def until_end(tokens: list[int], end_tokens: Sequence[int], padding: int | None) -> list[int]:
    """One row's tokens up to and including its first end token, or else without its padding."""
    end = next((step + 1 for step, token in enumerate(tokens) if token in end_tokens), None)
    if end is None:
        end = next((step for step in range(len(tokens), 0, -1) if tokens[step - 1] != padding), 1)
    return tokens[:end]
