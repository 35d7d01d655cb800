"""A served model as an engine. It words each question as the local engine does."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ....inputs.files.images import ImageError, ImageSource, describe
from ....inputs.questions.chat import Part, image_part, text_part, user_chat
from ....storage.cache import ImageCache
from ....storage.versioning import __version__
from ...sources.lines import cropped
from ...sources.pictures import Pictures
from ..protocol import Excerpt, Progress, Subject, Written
from .completions import Completion, answer_schema, count_in, verdict_in, written_in
from .connection import ServerError
from .messages import CLOSE, GLANCE, data_url
from .server import REPLIES, Server

_WORD, _SENTENCE, _JSON = 8, 96, 24  # tokens
# A schema can push a small model off its answer. Where it is less sure than this, it is asked again without.
_SURE_IN_JSON = 0.8
_ALIKE = "How alike are these two images, from 0 for unrelated to 9 for the same scene?"


class _Form(NamedTuple):
    """attempts: the budget and schema of each, until a reply can be read. blank: stands for a skipped picture."""

    read: Callable[[Completion], tuple[Any, bool] | None]
    attempts: Sequence[tuple[int, dict[str, Any] | None]]
    wanted: str
    blank: Any


_YES_NO = [(_WORD, None), (_SENTENCE, answer_schema(type="string", enum=["yes", "no"]))]
_CHECK = _Form(verdict_in, _YES_NO, "yes or no", 0.0)
_COUNT = _Form(count_in, [(_WORD, None), (_SENTENCE, answer_schema(type="integer"))], "a number", [(0, 1.0)])


class ServedEngine:
    """Each value is cached as it arrives, with whether probabilities back it, so a run that is killed resumes.

    A picture that cannot be read, that the server refuses, or about which the model gives no answer is left out,
    with a warning and an entry in `pictures.skipped`.
    """

    def __init__(self, server: Server, sources: Mapping[int, ImageSource], cache: ImageCache, system: str = "") -> None:
        self.server, self.sources, self.system = server, sources, system
        self._all_had_odds = True
        # Enough to keep the server busy, and few enough that it still holds a picture when its next check comes.
        self.chunk_size = self.read_at_once = 2 * server.concurrency
        self._recall = server.recall(cache)
        self.pictures = Pictures(sources, self._recall, lambda: GLANCE)
        self._urls: dict[int, str] = {}
        self._loading = threading.Semaphore(4)  # a scan in full detail takes tens of megabytes

    @property
    def gives_probabilities(self) -> bool:
        return self.server.gives_probabilities and self._all_had_odds

    def chunks(self, numbers: Sequence[int], questions: Sequence[str], done: Progress) -> Iterator[list[int]]:
        """The next chunk is decoded while the server works on this one."""
        parts = [numbers[start : start + self.chunk_size] for start in range(0, len(numbers), self.chunk_size)]
        with ThreadPoolExecutor(1) as ahead:
            coming = [ahead.submit(self._encoded, self.pictures.unknown(part)) for part in parts[:1]]
            for at, part in enumerate(parts, 1):
                self._urls = coming.pop().result()
                coming += [ahead.submit(self._encoded, self.pictures.unknown(later)) for later in parts[at : at + 1]]
                if present := [number for number in part if number not in self.pictures.skipped]:
                    yield present
                done(len(part))

    def readable(self, numbers: Sequence[int]) -> list[int]:
        readable = [number for chunk in self.chunks(numbers, (), lambda _: None) for number in chunk]
        self.pictures.require_one(numbers)
        return readable

    def check(self, question: str, subjects: Sequence[Subject]) -> list[float]:
        return self._values(f"{question} Answer yes or no.", _CHECK, subjects)

    def count(self, question: str, subjects: Sequence[Subject]) -> list[dict[int, float]]:
        return list(map(dict, self._values(f"{question} Answer with a number.", _COUNT, subjects)))

    def read(self, question: str, subjects: Sequence[Subject], budget: int) -> list[Written]:
        attempts = [(budget + _JSON, answer_schema(type="string")), (budget, None)]
        form = _Form(written_in, attempts, "a value", ("", 0.0, True))
        return [Written(*value) for value in self._values(question, form, subjects)]

    def compare(self, reference: int, numbers: Sequence[int]) -> list[float]:
        """A server shows no features, so the model rates each pair."""
        ratings = self._values(f"{_ALIKE} Answer with a number.", _COUNT, numbers, [reference])
        return [sum(rating * share for rating, share in odds) / sum(dict(odds).values()) / 9 for odds in ratings]

    def _values(self, text: str, form: _Form, subjects: Sequence[Subject], before: Sequence[int] = ()) -> list[Any]:
        """before: pictures that are shown ahead of each subject. Subjects that look the same are asked about once."""
        pictures, skipped = self.pictures, self.pictures.skipped
        self._urls |= self._encoded(pictures.unknown([*before, *filter(None, map(_number, subjects))]))
        what = repr((__version__, self.system, text, form.attempts, *map(pictures.digest, before)))
        names = {one: (what, self.pictures.content(one)) for one in subjects if _number(one) not in skipped}
        known = dict(zip(names.values(), self._recall.get_all(REPLIES, list(names.values())), strict=True))
        new = {name: one for one, name in names.items() if known[name] is None}
        wanted = [*before, *(one for one in new.values() if isinstance(one, int))] if new else []
        if len(self._urls) > 2 * self.chunk_size:
            self._urls = {number: self._urls[number] for number in wanted if number in self._urls}
        self._urls |= self._encoded([number for number in wanted if number not in self._urls])

        def measure(name: Any) -> Any:
            value = self._measured([*before, new[name]], text, form)
            if not isinstance(value, str):
                self._recall.put(REPLIES, name, value)
            return value

        known |= zip(new, self.server.each(measure, new), strict=True)
        values = []
        for subject in subjects:
            found = known[names[subject]] if subject in names else "it could not be read"
            if isinstance(found, str) and (number := _number(subject)):
                pictures.skip(number, f"{describe(self.sources[number])}: {found}")
            value, has_odds = (form.blank, True) if isinstance(found, str) else found
            self._all_had_odds &= has_odds
            values.append(value)
        return values

    def _measured(self, shown: Sequence[Subject], text: str, form: _Form) -> tuple[Any, bool] | str:
        """The value and whether probabilities back it, or else why there is none."""
        try:
            *parts, last = *(part for one in shown for part in self._parts(one)), text_part(text)
            if parts and parts[-1]["type"] == "text":  # a server may join two texts in its own way
                last = text_part(parts.pop()["text"] + text)
            for budget, schema in form.attempts:
                reply = self.server.complete(user_chat(*parts, last, system=self.system), budget, schema, True)
                value = reply.value() if schema else reply.first_line()
                is_forced = schema and reply.is_json and (budget, schema) != form.attempts[-1]
                if value is None or (is_forced and written_in(value)[0].certainty < _SURE_IN_JSON):
                    continue
                if (found := form.read(value)) is not None:
                    return found
        except ImageError as error:
            return str(error)
        except ServerError as error:
            if not error.is_about_request or not _number(shown[-1]):
                raise
            return str(error)
        return f"the model was asked for {form.wanted}, and said {reply.text[:80]!r}"

    def _parts(self, subject: Subject) -> list[Part]:
        if isinstance(subject, int):
            if subject not in self._urls:
                raise ImageError(self.pictures.skipped[subject])
            return [image_part(self._urls[subject])]
        words = [text_part(f"{subject.text}\n\n")] if subject.text else []
        if subject.number is None:
            return words
        with self._loading:
            image = cropped(self.pictures.load(subject.number), subject.box)
            return [image_part(data_url(image, CLOSE if subject.is_close else GLANCE)), *words]

    def _encoded(self, numbers: Sequence[int]) -> dict[int, str]:
        urls = {}
        for number, image in zip(numbers, self.pictures.read(numbers), strict=True):
            if image is not None:
                self.pictures.accept(number, image)
                urls[number] = data_url(image)
        return urls


def _number(subject: Subject) -> int | None:
    return subject.number if isinstance(subject, Excerpt) else subject
