"""The engine protocol, in terms of looks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import torch
from PIL import Image

from ....models.backend import Backend
from ....models.passes.stepper import Stepper
from ..protocol import Excerpt, JsonReply, Request, Subject, Written
from .json_replies import write_json
from .looks import Apart, Look, Prefilled
from .showing import excerpt_shown
from .whole import Whole

_MOST_EXCERPTS = 16  # whose prefills are kept for the next question


class OnLooks(ABC):
    """The subjects of one call are all pictures, or all excerpts."""

    gives_probabilities = True
    read_at_once = 4
    _digest: Callable[[int], str] | None = None

    def __init__(self, backend: Backend, system: str = "") -> None:
        self.backend, self.system = backend, system
        self._excerpts: dict[Excerpt, Prefilled] = {}
        self._reference: dict[int, torch.Tensor] = {}

    @property
    def context_length(self) -> int:
        return self.backend.context_length

    def write_json(self, requests: Sequence[Request]) -> list[JsonReply]:
        return write_json(self.backend, requests, self._load, self.system, self._digest, self.read_at_once)

    @abstractmethod
    def _looks(self, numbers: Sequence[int]) -> list[tuple[Look, list[int]]]:
        """Looks that cover these pictures, each with its share of them, in order."""

    @abstractmethod
    def _load(self, number: int) -> Image.Image: ...

    @torch.no_grad()
    def check(self, question: str, subjects: Sequence[Subject]) -> list[float]:
        return [value for look, share in self._opened(subjects) for value in look.yes_against_no(question, share)]

    @torch.no_grad()
    def count(self, question: str, subjects: Sequence[Subject]) -> list[dict[int, float]]:
        return [value for look, share in self._opened(subjects) for value in look.counts(question, share)]

    @torch.no_grad()
    def read(self, question: str, subjects: Sequence[Subject], budget: int) -> list[Written]:
        return [value for look, share in self._opened(subjects) for value in look.write(question, share, budget)]

    @torch.no_grad()
    def compare(self, reference: int, numbers: Sequence[int]) -> list[float]:
        """The mean, over the reference's visual tokens, of the best cosine with the other picture's."""
        others = [look.visual_tokens(number) for look, share in self._looks(numbers) for number in share]
        if reference not in self._reference:
            self._reference = {reference: self._looks([reference])[0][0].visual_tokens(reference)}
        return [float((self._reference[reference] @ tokens.T).amax(-1).mean()) for tokens in others]

    def _opened(self, subjects: Sequence[Subject]) -> Sequence[tuple[Look, Sequence[Subject]]]:
        excerpts = [subject for subject in subjects if isinstance(subject, Excerpt)]
        if not excerpts:
            return self._looks([subject for subject in subjects if isinstance(subject, int)])
        if self.backend.ungateable:
            shown = {one: excerpt_shown(self.backend, one, self._load, self.system) for one in excerpts}
            return [(Whole(self.backend, shown), excerpts)]
        ready = {one: self._excerpts.get(one) or self._prefilled(one) for one in dict.fromkeys(excerpts)}
        self._excerpts = dict(list(self._excerpts.items())[-max(_MOST_EXCERPTS - len(ready), 1) :]) | ready
        return [(Apart(self.backend, ready), excerpts)]

    def _prefilled(self, excerpt: Excerpt) -> Prefilled:
        inputs = excerpt_shown(self.backend, excerpt, self._load, self.system).before_question(self.backend)
        return Prefilled(Stepper.prefill(self.backend.model, inputs), torch.empty(0))
