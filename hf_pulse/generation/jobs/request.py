"""Some questions for one method, whether the model runs here or on a server. This needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ...inputs.questions.question import Question
from .configured import Configured

if TYPE_CHECKING:
    from transformers.generation.streamers import BaseStreamer


@dataclass(frozen=True)
class Entry:
    """Holds a question on its way to the model: as it was put, as it now stands, and what methods have found so far."""

    original: Question
    question: Question
    notes: Sequence[str] = ()
    found: Mapping[str, Any] = field(default_factory=dict)

    def then(self, question: Question | None = None, notes: Sequence[str] = (), **found: Any) -> "Entry":
        return Entry(self.original, question or self.question, [*self.notes, *notes], {**self.found, **found})


class Budgets(NamedTuple):
    """Holds the tokens that a reply gets unless the caller gives `max_new_tokens`."""

    brief: int = 64
    reasoning: int = 1024


@dataclass(frozen=True, kw_only=True)
class Request:
    """Holds the questions for one method, and how the caller wants them answered.

    label: the name of the method that the user asked for.
    trace: None, or the layers and heads to record.
    options: keywords for `generate`. plan: the caller's own `Plan`, which only measured focus reads.
    wraps_up: whether a free reply with no answer is prompted for one.
    exhaustive: every image is checked, whatever an index says. in_turn: replies are written singly, not as a batch.
    """

    method: Configured
    entries: Sequence[Entry]
    label: str
    trace: Mapping[str, Any] | None = None
    streamer: "BaseStreamer | None" = None
    progress: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    plan: Any = None
    budgets: Budgets = field(default_factory=Budgets)
    wraps_up: bool = True
    exhaustive: bool = False
    in_turn: bool = False

    @classmethod
    def for_questions(cls, method: Configured, questions: Sequence[Question], **fields: Any) -> Self:
        entries = [Entry(question, question, question.notes) for question in questions]
        request = cls(method=method, entries=entries, label=method.name, **fields)
        if request.plan is not None and not getattr(method.config, "measures", False):
            raise ValueError(f"a plan needs the method pulse_measured and a measured config, not {method.name!r}")
        return request

    @property
    def config(self) -> Any:
        return self.method.config

    @property
    def questions(self) -> list[Question]:
        return [entry.question for entry in self.entries]

    def of(self, *entries: Entry) -> Self:
        return replace(self, entries=entries)

    def sharing_images(self) -> list[list[int]]:
        """Returns the entries' places, in groups that were asked of one listing."""
        groups: dict[tuple[int, str], list[int]] = {}
        for index, question in enumerate(self.questions):
            groups.setdefault((id(question.images), question.system), []).append(index)
        return list(groups.values())
