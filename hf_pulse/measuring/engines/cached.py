"""An engine that answers from the cache where it can, and asks another engine only for the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...storage.scoped import ScopedCache, facts
from ...storage.versioning import __version__
from ..sources.pictures import Pictures
from .protocol import Engine, JsonReply, Progress, Request, Subject, Written

_MEASUREMENTS = facts("measurements")


@dataclass
class Cached:
    """Wraps `engine`. `frame` is whatever else a value depends on, such as the text around a question."""

    engine: Engine
    pictures: Pictures
    cache: ScopedCache
    frame: object = None

    @property
    def gives_probabilities(self) -> bool:
        return self.engine.gives_probabilities

    @property
    def is_on_cpu(self) -> bool:
        return self.engine.is_on_cpu

    @property
    def read_at_once(self) -> int:
        return self.engine.read_at_once

    @property
    def context_length(self) -> int:
        return self.engine.context_length

    def chunks(self, numbers: Sequence[int], questions: Sequence[str], done: Progress) -> Iterator[list[int]]:
        return self.engine.chunks(numbers, questions, done)

    def check(self, question: str, subjects: Sequence[Subject]) -> list[float]:
        return self._remembered(("yes", question), subjects, lambda new: self.engine.check(question, new))

    def checked(self, question: str, numbers: Sequence[int]) -> set[int]:
        """Returns the pictures for which `check` would cost nothing. No file is opened to find out."""
        self.pictures.unknown(numbers)
        known = [number for number in numbers if number in self.pictures.digests]
        values = self.cache.get_all(_MEASUREMENTS, self._names(("yes", question), known))
        return {number for number, value in zip(known, values, strict=True) if value is not None}

    def count(self, question: str, subjects: Sequence[Subject]) -> list[dict[int, float]]:
        def pairs(new: Sequence[Subject]) -> list[Any]:
            return [list(odds.items()) for odds in self.engine.count(question, new)]

        return list(map(dict, self._remembered(("count", question), subjects, pairs)))

    def read(self, question: str, subjects: Sequence[Subject], budget: int) -> list[Written]:
        replies = self._remembered(
            ("read", question, budget), subjects, lambda new: self.engine.read(question, new, budget)
        )
        return [Written(*reply) for reply in replies]

    def compare(self, reference: int, numbers: Sequence[int]) -> list[float]:
        what = ("like", self.pictures.content(reference))
        return self._remembered(what, numbers, lambda new: self.engine.compare(reference, new))

    def write_json(self, requests: Sequence[Request]) -> list[JsonReply]:
        """Every engine caches these itself."""
        return self.engine.write_json(requests)

    def _remembered(self, what: object, subjects: Sequence[Subject], compute: Callable[[Any], list[Any]]) -> list[Any]:
        # Subjects with one name, as a still scene's frames, are asked once.
        names = self._names(what, subjects)
        values = self.cache.get_all(_MEASUREMENTS, names)
        new = {name[-1]: subject for name, subject, kept in zip(names, subjects, values, strict=True) if kept is None}
        computed = dict(zip(new, compute(list(new.values())) if new else (), strict=True))
        for content, value in computed.items():
            self.cache.put(_MEASUREMENTS, (*names[0][:-1], content), value)
        return [computed.get(name[-1], kept) for name, kept in zip(names, values, strict=True)]

    def _names(self, what: object, subjects: Sequence[Subject]) -> list[tuple[object, ...]]:
        """A release may word a check differently."""
        return [(__version__, self.frame, what, self.pictures.content(subject)) for subject in subjects]
