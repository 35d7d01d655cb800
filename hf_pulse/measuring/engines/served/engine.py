"""A served model as an engine. It words each question as the local engine does."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from PIL import Image

from ....inputs.files.names import ImageError, ImageSource, describe
from ....inputs.questions.chat import Chat, Part, image_part, text_part, user_chat
from ....storage.cache import ImageCache
from ....storage.versioning import __version__
from ...sources.lines import cropped
from ...sources.pictures import Pictures
from ..json_requests import RawReply, json_replies
from ..protocol import Excerpt, JsonReply, Progress, Request, Subject, Written
from ..threads import one_ahead
from .completions import Completion, answer_schema, count_in, verdict_in, written_in
from .connection import ServerError
from .messages import CLOSE, GLANCE, data_url
from .server import REPLIES, Server

_WORD, _SENTENCE, _JSON = 8, 96, 24  # tokens
_MOST_WORDS = 4  # in a value that is taken without a look at the server
_USUAL_CONTEXT = 32_768  # tokens, where the server does not say
# A schema can push a small model off its answer. Where it is less sure than this, it is asked again without.
_SURE_IN_JSON = 0.8
_ALIKE = "How alike are these two images, from 0 for unrelated to 9 for the same scene?"


class _Form(NamedTuple):
    """Each of the `attempts` is a budget and a schema, tried in turn. `blank` stands for a skipped picture."""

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
    with a warning and an entry in `pictures.skipped`. `written_tokens` counts what the server has written for it.
    """

    def __init__(self, server: Server, sources: Mapping[int, ImageSource], cache: ImageCache, system: str = "") -> None:
        self.server, self.sources, self.system = server, sources, system
        self._all_had_odds, self._written = True, list[int]()
        # Enough to keep the server busy, and few enough that it still holds a picture when its next check comes.
        self.chunk_size = self.read_at_once = 2 * server.concurrency
        self.is_on_cpu = False
        self._recall = server.recall(cache)
        self.pictures = Pictures(sources, self._recall, lambda: GLANCE)
        self._urls: dict[int, str] = {}
        self._loading = threading.Semaphore(4)  # a scan in full detail takes tens of megabytes

    @property
    def gives_probabilities(self) -> bool:
        return self.server.gives_probabilities and self._all_had_odds

    @property
    def context_length(self) -> int:
        return self.server.context_length or _USUAL_CONTEXT

    @property
    def written_tokens(self) -> int:
        return sum(self._written)

    def chunks(self, numbers: Sequence[int], questions: Sequence[str], done: Progress) -> Iterator[list[int]]:
        """The next chunk is decoded while the server works on this one."""
        parts = [numbers[start : start + self.chunk_size] for start in range(0, len(numbers), self.chunk_size)]
        for part, urls in one_ahead((part, self._encoded(self.pictures.unknown(part))) for part in parts):
            self._urls = urls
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

    def write_json(self, requests: Sequence[Request]) -> list[JsonReply]:
        write = partial(self.server.each, self._raw_reply)
        return json_replies(requests, write, self._recall, self.pictures.digest, self.system)

    def _raw_reply(self, request: Request) -> RawReply | str:
        shown = [Excerpt(number=one, is_close=False) if isinstance(one, int) else one for one in request.parts]
        try:
            chat = self._chat(shown, self.system if request.with_system else "")
            reply = self._completed(chat, request.budget, request.schema)
        except (ImageError, ServerError) as error:
            if isinstance(error, ServerError) and not error.is_about_request:
                raise
            return str(error)
        chances = [(token.text, token.chance) for token in reply.tokens]
        return RawReply(reply.text, (reply.prompt_tokens or 0) + reply.written_tokens, chances)

    def _completed(self, chat: Chat, budget: int, schema: Mapping[str, Any] | None) -> Completion:
        reply = self.server.complete(chat, budget, schema, logprobs=True)
        self._written.append(reply.written_tokens)
        return reply

    def _values(self, text: str, form: _Form, subjects: Sequence[Subject], before: Sequence[int] = ()) -> list[Any]:
        """The pictures in `before` come ahead of each subject. Subjects that look the same are asked about once."""
        pictures, skipped = self.pictures, self.pictures.skipped
        shown = [one.number if isinstance(one, Excerpt) else one for one in subjects]
        self._urls |= self._encoded(pictures.unknown([*before, *filter(None, shown)]))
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
        """Returns the value and whether probabilities back it, or else why there is none."""
        try:
            chat = self._chat([*shown, text], self.system)
            for budget, schema in form.attempts:
                reply = self._completed(chat, budget, schema)
                value = reply.value() if schema else reply.first_line()
                if reply.is_noise and not schema:
                    break  # a schema would force an answer even out of a broken model
                if reply.is_noise or value is None or (value.text and value.is_noise):
                    continue
                is_forced = schema and reply.is_json and (budget, schema) != form.attempts[-1]
                if is_forced and written_in(value)[0].certainty < _SURE_IN_JSON:
                    continue
                found = form.read(value)
                # Any sentence passes for a value, even the one that a failing server gives to every request.
                if (found is None and not schema) or (form.read is written_in and value.text.count(" ") >= _MOST_WORDS):
                    self.server.require_sense(value if schema else reply)
                if found is not None:
                    return found
        except ImageError as error:
            return str(error)
        except ServerError as error:
            if not error.is_about_request or not _number(shown[-1]):
                raise
            return str(error)
        return f"the model was asked for {form.wanted}, and said {reply.text[:80]!r}"

    def _chat(self, shown: Sequence[str | Subject | Image.Image], system: str) -> Chat:
        """Texts that follow each other become one, since a server may join them in its own way."""
        parts: list[Part] = []
        for part in (part for one in shown for part in self._parts(one)):
            is_joined = parts and parts[-1]["type"] == part["type"] == "text"
            parts.append(text_part(parts.pop()["text"] + part["text"]) if is_joined else part)
        return user_chat(*parts, system=system)

    def _parts(self, subject: str | Subject | Image.Image) -> list[Part]:
        if isinstance(subject, str | Image.Image):
            return [text_part(subject) if isinstance(subject, str) else image_part(data_url(subject))]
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
    """Returns the picture that is left out if there is no answer about a subject."""
    return subject.number or subject.page if isinstance(subject, Excerpt) else subject
