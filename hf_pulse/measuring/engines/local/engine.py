"""A local model as an engine. It works on a batch of subjects at a time, while threads prepare the next."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

import torch

from ....inputs.files.names import ImageSource
from ....models.backend import Backend
from ....models.devices.batch_size import BatchSize
from ....models.vision.feature_cache import scoped_cache
from ....models.vision.resolution import needed_size
from ...sources.pictures import Pictures
from ..cached import Cached
from ..json_requests import RawReply, json_replies
from ..protocol import Engine, Excerpt, JsonReply, Progress, Request, Subject, Written
from ..threads import one_ahead
from . import answers
from .batches import Batch, GeneratedBatch, PrefilledBatch
from .json_replies import write_json
from .prefills import Prefills
from .prompts import Prompt, PromptMaker

S = TypeVar("S", bound=Subject)
T = TypeVar("T")


class LocalEngine:
    """A picture that cannot be read is left out, with a warning and an entry in `pictures.skipped`."""

    gives_probabilities = True

    def __init__(self, backend: Backend, sources: Mapping[int, ImageSource], system: str = "") -> None:
        self.backend, self.sources, self.system = backend, sources, system
        self.pictures = Pictures(sources, scoped_cache(backend), partial(needed_size, backend))
        self._size = BatchSize.for_decoder(backend.model, backend.batch_size)
        self._prompts = PromptMaker(backend, self.pictures, sources, system, self._size)
        self._prefills = Prefills(backend, self.pictures, self._prompts, self._size)
        self._references: dict[int, torch.Tensor] = {}

    def cached(self) -> Engine:
        frame = ((self._prompts.before, self._prompts.after), self.backend.end_tokens)
        return Cached(self, self.pictures, scoped_cache(self.backend), frame)

    @property
    def is_on_cpu(self) -> bool:
        return self.backend.device.type == "cpu"

    @property
    def read_at_once(self) -> int:
        return self._size.rows

    @property
    def context_length(self) -> int:
        return self.backend.context_length

    def chunks(self, numbers: Sequence[int], questions: Sequence[str], done: Progress) -> Iterator[list[int]]:
        # A question that would not fit after a picture is refused before that is encoded.
        for question in ("", *questions):
            length = len(self.backend.prompts.tokens(question + self._prompts.after))
            self._prefills.room = max(self._prefills.room, length)
        self.backend.require_fit(self._prefills.room)
        return self._chunks(numbers, done)

    def readable(self, numbers: Sequence[int]) -> list[int]:
        present = [number for chunk in LocalEngine._chunks(self, numbers, lambda _: None) for number in chunk]
        self.pictures.require_one(numbers)
        return present

    def check(self, question: str, subjects: Sequence[Subject]) -> list[float]:
        return self._in_batches(subjects, partial(answers.checks, self.backend, question))

    def count(self, question: str, subjects: Sequence[Subject]) -> list[dict[int, float]]:
        return self._in_batches(subjects, partial(answers.counts, self.backend, question))

    def read(self, question: str, subjects: Sequence[Subject], budget: int) -> list[Written]:
        return self._in_batches(subjects, partial(answers.lines, self.backend, question, budget))

    def compare(self, reference: int, numbers: Sequence[int]) -> list[float]:
        """Returns the mean, over the reference's visual tokens, of the best cosine with the other picture's."""
        if reference not in self._references:
            (tokens,) = self._in_batches([reference], lambda batch, _: [batch.visual_tokens(reference)])
            self._references = {reference: tokens}

        def likeness(batch: Batch, part: Sequence[int]) -> list[float]:
            cosines = (self._references[reference] @ batch.visual_tokens(number).T for number in part)
            return torch.stack([one.amax(-1).mean() for one in cosines]).tolist()

        return self._in_batches(numbers, likeness)

    def write_json(self, requests: Sequence[Request]) -> list[JsonReply]:
        def write(new: Sequence[Request]) -> Iterator[RawReply | str]:
            work = partial(write_json, self.backend, self.pictures, self.system)
            for part in self._size.parts(new):
                yield from self._size.map(work, part, self._prefills.held.clear)

        return json_replies(requests, write, scoped_cache(self.backend), self.pictures.digest, self.system)

    def _chunks(self, numbers: Sequence[int], done: Progress) -> Iterator[list[int]]:
        """New files are always prepared ahead. Known ones are only while the cache lacks their answers."""
        pictures, lacks_answers = self.pictures, False
        unknown = dict.fromkeys(pictures.unknown(numbers))
        images = pictures.read(list(unknown))  # one reader, so that a video is decoded straight through

        def prepared(chunk: Sequence[int]) -> tuple[Sequence[int], dict[int, Prompt]]:
            known = self._prompts.of_pictures([one for one in chunk if lacks_answers and one not in unknown])
            return chunk, known | self._prompts.of_images([one for one in chunk if one in unknown], images)

        for chunk, prompts in one_ahead(map(prepared, self._size.parts(numbers))):
            self._prompts.ready |= prompts
            if present := [number for number in chunk if number not in pictures.skipped]:
                yield present
            done(len(chunk))
            lacks_answers = any(number in self._prefills.held and number not in unknown for number in chunk)
            for number in chunk:
                self._prompts.ready.pop(number, None)
                self._prefills.held.pop(number, None)

    @torch.no_grad()
    def _in_batches(self, subjects: Sequence[S], ask: Callable[[Batch, Sequence[S]], list[T]]) -> list[T]:
        """Texts of like length share a batch."""
        ordered = sorted(dict.fromkeys(subjects), key=lambda one: len(one.text) if isinstance(one, Excerpt) else 0)
        values = self._size.map(lambda part: ask(self._batch(part), part), ordered, self._prefills.held.clear)
        by_subject = dict(zip(ordered, values, strict=True))
        return [by_subject[subject] for subject in subjects]

    def _batch(self, subjects: Sequence[Subject]) -> Batch:
        if not self.backend.ungateable:
            return PrefilledBatch(self.backend, self._prefills.of(subjects))
        prompts = self._prompts.of(subjects)
        return GeneratedBatch(self.backend, {one: prompt.opening for one, prompt in prompts.items() if prompt.opening})
