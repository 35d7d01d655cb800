"""A finished reply, as a method reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...inputs.answers.extraction import extract_answer
from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.choices import by_position
from ...models.prompting.vocabulary import THINK_END, Vocabulary

UNREAD = "no answer could be read from the reply"


@dataclass(frozen=True)
class Reply:
    """`found` holds further fields of the `Result`. Its `evidence` is by image number."""

    tokens: list[int]
    text: str
    answer: str | None
    notes: Sequence[str] = ()
    found: Mapping[str, Any] = field(default_factory=dict)

    def after(self, notes: Sequence[str] = (), **found: Any) -> "Reply":
        """Returns the reply with the notes and findings from before it was written."""
        return replace(self, notes=[*notes, *self.notes], found={**found, **self.found})


def read_reply(vocabulary: Vocabulary, tokens: Sequence[int], asked: TextQuestion, notes: Sequence[str] = ()) -> Reply:
    text = "".join(vocabulary.texts(tokens))
    answer = extract_answer(text, by_position(asked.choices), asked.several)
    return Reply(list(tokens), text, answer, [*notes, UNREAD] if answer is None else notes)


def read_prose(vocabulary: Vocabulary, tokens: Sequence[int], ended: bool) -> Reply:
    """Reads a reply whose whole text is the answer."""
    text = "".join(vocabulary.texts(tokens))
    answer = text.rpartition(THINK_END)[2].strip() or None
    notes = [] if answer else [UNREAD]
    return Reply(
        list(tokens), text, answer, notes if ended else [*notes, "the reply was cut short"], {"truncated": not ended}
    )
