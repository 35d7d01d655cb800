"""What every method returns."""

import dataclasses
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..questions.asked import TextQuestion
from .blocks import Block, parse_blocks
from .cells import Cell

if TYPE_CHECKING:
    from ...generation.decoding.replies import Reply
    from ...generation.tracing.trace import MergeSteps, Trace
    from ...measuring.plans.plan import Plan


@dataclass
class Result:
    """Holds an answer and what it rests on.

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
    truncated: whether `max_new_tokens` or `think_budget` stopped the model before it was done.
    skipped: the numbers of the images that could not be read.
    checked: how many images were put to the model one by one, which a search by the index keeps few; or None.
    rows: a dict for each row, where the answer is a table: a value for each file, groups, or an order.
    doubtful: the numbers of the images whose values should be checked.
    cells: each value that the answer rests on, with its confidence and its place on the page.
    pages_read, tokens_used: the pages that a capable model read, and the tokens in those requests and their replies.
    tokens_written: how many tokens the reply has, by the server's count if a server wrote it.
    """

    text: str
    answer: str | None
    blocks: list[Block] = field(default_factory=list)
    token_ids: list[int] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list)
    trace: "Trace | None" = field(default=None, repr=False)
    captions: list[str] | None = None
    merge: "MergeSteps | None" = field(default=None, repr=False)
    scores: list[float] | None = field(default=None, repr=False)
    shortlist: list[int] | None = None
    images: list[int] | None = None
    sources: list[str | None] = field(default_factory=list, repr=False)
    evidence: list[dict[str, float | str | None]] | None = field(default=None, repr=False)
    confidence: float | None = None
    plan: "Plan | None" = None
    truncated: bool = False
    skipped: list[int] = field(default_factory=list)
    checked: int | None = None
    rows: list[dict[str, Any]] | None = field(default=None, repr=False)
    doubtful: list[int] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list, repr=False)
    pages_read: int | None = None
    tokens_used: int | None = None
    tokens_written: int = field(default=0, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data that `json.dumps` takes. The trace is left out, and so are scores that are not finite."""
        data = dataclasses.asdict(dataclasses.replace(self, trace=None))
        del data["trace"]
        if self.scores is not None:
            data["scores"] = [score if abs(score) < float("inf") else None for score in self.scores]
        return data


def build_result(reply: "Reply", asked: TextQuestion, trace: "Trace | None" = None) -> Result:
    found: dict[str, Any] = {"tokens_written": len(reply.tokens), **reply.found, "sources": list(asked.sources)}
    if "evidence" in found:
        found["evidence"] = [found["evidence"].get(number, {}) for number in asked.numbers]
    return Result(reply.text, reply.answer, parse_blocks(reply.text), reply.tokens, list(reply.notes), trace, **found)
