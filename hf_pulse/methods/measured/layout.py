"""A measured answer as text: the plan, a focus block for each image's measurements, the summary and the answer."""

import re
import sys
from collections.abc import Sequence

from ...measuring.running.answer import MeasuredAnswer, by_relevance

Part = tuple[str, tuple[int, ...] | None]  # a text, and the images that are in focus after it, if that changes them
TAGS = ("<plan>", "END</plan>\nSummary:", "\n<answer>", "</answer>")  # that every reply has
CLOSING: tuple[Part, ...] = (("</focus>", ()), ("\n<plan>", None))


class Layout:
    """`numbers` are the images that may be named, and `room` the tokens that there are beside the `TAGS`.

    What does not fit is left out: first focus blocks, then the plan, then the summary. `notes` says so.
    Here all text is free. A subclass knows what it costs with a tokenizer.
    """

    def __init__(
        self, outcome: MeasuredAnswer, numbers: Sequence[int], most_blocks: int | None, room: int = sys.maxsize
    ) -> None:
        assert outcome.finding is not None
        self.room, self.notes = room, list[str]()
        self.answer = self.fitted_answer(outcome.finding.answer)
        self._summary = self._if_it_fits(f" {outcome.finding.summary}", "summary")
        plan = self._if_it_fits(f"{outcome.planned.plan or 'None.'} ", "plan")
        self.opening: list[Part] = [(TAGS[0], None), (plan, None)]
        for number, text in sorted(self._blocks(outcome, by_relevance(outcome, numbers)[:most_blocks]).items()):
            self.opening += [(focus_on([number]), (number,)), (text, None), *CLOSING]

    def ending(self, answer: str) -> list[Part]:
        return [(text, None) for text in (TAGS[1], self._summary, TAGS[2], answer, TAGS[3])]

    @property
    def parts(self) -> list[str]:
        return [text for text, _ in (*self.opening, *self.ending(self.answer))]

    @property
    def text(self) -> str:
        return "".join(self.parts)

    def cost(self, text: str) -> int:
        return 0

    def quoted(self, text: str) -> str:
        """Text from a page or a question must not act as a tag."""
        return re.sub(r"<(?=/?(?:plan|focus|answer|think))", "<\u200b", text)

    def fitted_answer(self, answer: str) -> str:
        return self.quoted(answer)

    def block_cost(self, images: Sequence[int], text: str) -> int:
        return self.cost(focus_on(images) + text) + self.cost("".join(tag for tag, _ in CLOSING))

    def _if_it_fits(self, text: str, name: str) -> str:
        if (cost := self.cost(text := self.quoted(text))) > self.room:
            self.notes.append(f"the text leaves out the {name}, for want of tokens")
            return ""
        self.room -= cost
        return text

    def _blocks(self, outcome: MeasuredAnswer, numbers: Sequence[int]) -> dict[int, str]:
        blocks = {}
        for number in numbers:
            taken = outcome.taken[number].items()
            text = self.quoted("\n".join(f"{question} {measured.shown}" for question, measured in taken))
            if (cost := self.block_cost((number,), text)) > self.room:
                break
            blocks[number], self.room = text, self.room - cost
        if len(blocks) < (measured := sum(map(bool, outcome.taken.values()))):
            self.notes.append(
                f"{measured} images were measured, and the text shows {len(blocks)}; all are in the evidence"
            )
        return blocks


def focus_on(images: Sequence[int]) -> str:
    names = ",".join(f"I{number}" for number in images)
    return f"Next focus: {names}</plan>\n<focus:{names}>"
