"""One model on one server: its replies, a bounded number at a time."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ....inputs.questions.chat import Chat, images_in
from ....storage.cache import ImageCache
from ....storage.scoped import ScopedCache, facts
from ....storage.versioning import __version__
from .completions import Completion
from .connection import Connection, ServerError
from .dialect import QUESTION, SHORT_BUDGET, Dialect, Fields, about_red_square, probe, schema_field
from .fingerprint import Sample, fingerprint, places_of
from .messages import messages_of, with_smaller_pictures

CONCURRENCY, THINKING_BUDGET = 16, 4096
REPLIES = facts("measurements")
OPEN_QUESTION = "Begin an unusual story about this picture."  # its many close calls show a small change of weights
_MOST_NAMED, _MOST_CONCURRENCY, _LEAST_HALVED = 10, 512, 256
_ALIKE = 8  # the first characters by which two replies are compared, since their budgets differ
_TOO_LONG = re.compile(r"(?i)context|too (?:long|large|many tokens)|length|max_model_len|exceed")
_OUT_OF_BUDGET = re.compile(r"(?i)max_\w*tokens.*(?:reached|higher)")
_T = TypeVar("_T")
_V = TypeVar("_V")


class Server:
    """Raises `ServerError` if the server is down, lacks the model, or cannot show it pictures.

    cache: keeps what the server accepts, and the replies by which its weights are recognised.
    """

    def __init__(self, url: str, model: str, cache: ImageCache, concurrency: int = CONCURRENCY) -> None:
        if type(concurrency) is not int or not 1 <= concurrency <= _MOST_CONCURRENCY:
            raise ValueError(f"concurrency must be a whole number from 1 to {_MOST_CONCURRENCY}, got {concurrency!r}")
        self._connection = Connection(url, "the server", "HF_PULSE_SERVER_KEY")
        if not urlsplit(self._connection.url).path:
            self._connection.url += "/v1"
        self.url, self.model, self.concurrency, self._cache = self._connection.url, model, concurrency, cache
        self._pool = ThreadPoolExecutor(concurrency)
        self._answered: dict[bool, Chat] = {}  # the latest chat with a good reply, with pictures and without
        self.refresh()

    @property
    def gives_probabilities(self) -> bool:
        return self._dialect.gives_probabilities

    @property
    def description(self) -> dict[str, str]:
        return {"model": self.model, "server": self.url, "weights": self._weights}

    def refresh(self) -> None:
        """Call it before each request of the user's: the server may have been restarted with other weights."""
        self._listed = self._connection.models()
        entry = self._listed.get(self.model, {})
        sizes = entry.get("max_model_len"), entry.get("context_length"), (entry.get("meta") or {}).get("n_ctx")
        self.context_length: int | None = next((size for size in sizes if type(size) is int and size > 0), None)
        self._room = min(THINKING_BUDGET, (self.context_length or 2 * THINKING_BUDGET) // 2)
        memory = ScopedCache(self._cache, repr((self.url, self.model, entry.get("root"), entry.get("meta"))))
        if known := memory.get(REPLIES, __version__):  # a server that replies as it did need not be probed again
            self._dialect, self._weights = Dialect(*known[0]), known[1]
            with suppress(ServerError):
                if fingerprint(self._sample, memory) == self._weights:
                    return
        self._require_model()
        self._dialect = probe(self._send, self._blind, self._room)
        self._weights = fingerprint(self._sample, memory)
        memory.put(REPLIES, __version__, (self._dialect, self._weights))
        self._cache.flush()

    def recall(self, cache: ImageCache) -> ScopedCache:
        return ScopedCache(cache, repr(self.description))

    def each(self, work: Callable[[_T], _V], items: Iterable[_T]) -> Iterator[_V]:
        """Every request is made in these threads, which is what bounds them. A failure cancels those that wait."""
        return self._pool.map(work, items)

    def complete(
        self,
        chat: Chat,
        budget: int,
        schema: Mapping[str, Any] | None = None,
        logprobs: bool = False,
        sampling: Mapping[str, Any] | None = None,
    ) -> Completion:
        """Call it within `each`. It is greedy unless `sampling` says otherwise. Thinking has its own budget.

        An error `is_about_request` only if the server still answers what it answered before.
        """
        dialect = self._dialect
        fields = dialect.always | dict(sampling or {}) | (dialect.logprobs if logprobs else {})
        is_bound = bool(schema and dialect.takes_schema)
        try:
            reply = self._after_thinking(chat, fields | (schema_field(schema or {}) if is_bound else {}), budget)
        except ServerError as error:
            if error.is_about_request and is_bound:  # it may take only simpler schemas
                return self.complete(chat, budget, None, logprobs, sampling)
            if error.is_about_request:
                self._require_answering(chat, fields)
            raise
        if reply.is_noise:
            self.require_sense(reply)
        else:
            self._answered[bool(images_in(chat))] = chat
        return reply

    def require_sense(self, unusable: Completion) -> None:
        """Raises if the server now answers a fixed question with noise, or with this same reply."""
        now = self._after_thinking(about_red_square(QUESTION), self._dialect.always, SHORT_BUDGET)
        is_broken = now.is_noise or now.text[:_ALIKE] == unusable.text[:_ALIKE]
        if is_broken and now.text[:_ALIKE] != self._usual_reply[:_ALIKE]:
            raise self._connection.error(f"gives no usable reply to any request now; the latest is {now.text!r:.80}")

    def reply(
        self,
        cache: ImageCache,
        chat: Chat,
        budget: int,
        schema: Mapping[str, Any] | None = None,
        sampling: Mapping[str, Any] | None = None,
    ) -> Completion:
        """Completes a chat without probabilities, and caches the reply unless it is sampled or is noise."""
        recall, name = self.recall(cache), (chat, budget, schema, sampling or {})
        if (kept := recall.get(REPLIES, name)) is not None:
            return Completion(*kept)
        reply = self.complete(chat, budget, schema, sampling=sampling)._replace(tokens=(), opening=())
        if not reply.is_noise and not (sampling or {}).get("temperature"):
            recall.put(REPLIES, name, reply)
        return reply

    def _sample(self) -> Sample:
        fields = self._dialect.always | self._dialect.logprobs
        # Thinking is an open question by itself, and a sampled story is never the same.
        questions = [QUESTION] if self._dialect.thinks or "temperature" not in fields else [QUESTION, OPEN_QUESTION]
        replies = [self._after_thinking(about_red_square(one), fields, SHORT_BUDGET) for one in questions]
        self._usual_reply = replies[0].text
        return list(map(places_of, replies))

    def _require_answering(self, failed: Chat, fields: Fields) -> None:
        """Repeats an earlier chat like the one that failed. If that is refused too, the fault is the server's."""
        earlier = self._answered.get(bool(images_in(failed))) or about_red_square(QUESTION)
        try:
            self._after_thinking(earlier, fields, SHORT_BUDGET)
        except ServerError as error:
            raise self._connection.error(f"refuses every request now: it {error.problem}") from None

    def _after_thinking(self, chat: Chat, fields: Fields, budget: int) -> Completion:
        """A model may think only about harder questions than the probe's. From then on it is given room at once."""
        name = self._dialect.budget
        if not self._dialect.thinks:
            try:
                if (reply := self._send(chat, fields | {name: budget})).text or reply.ended:
                    return reply
            except ServerError as error:
                if not _OUT_OF_BUDGET.search(error.problem):
                    raise
        reply = self._send(chat, fields | {name: budget + self._room})
        if reply.text and reply.ended:
            self._dialect = self._dialect._replace(thinks=True)
        # Where the template opens the thinking, only its end marks it.
        return reply if reply.ended or reply.thought else reply._replace(text="", tokens=())

    def _send(self, chat: Chat, fields: Fields) -> Completion:
        """A request that the server finds too long goes again, with half the pixels and half of any large budget."""
        try:
            return self._connection.complete({"model": self.model, "messages": messages_of(chat), **fields})
        except ServerError as error:
            if not (error.is_about_request and (error.status == 413 or _TOO_LONG.search(error.problem))):
                raise
            budgets = {name: fields[name] for name in fields if name.startswith("max_")}
            halved = {name: budget // 2 for name, budget in budgets.items() if budget > _LEAST_HALVED}
            if (smaller := with_smaller_pictures(chat)) == chat and not halved:
                raise
            reply = self._send(smaller, fields | halved)
            if smaller != chat:
                warnings.warn("pictures were made smaller, to fit the server's context", stacklevel=1)
            return reply

    def _require_model(self) -> None:
        """Some servers take names that they do not list, and some answer to any name at all."""
        if self.model in self._listed:
            return
        refusal = self._refusal(self.model)
        if self._listed and (refusal or not self._refusal("no such model")):
            names = ", ".join(list(self._listed)[:_MOST_NAMED])
            said = f" ({refusal.problem})" if refusal and refusal.status != 404 else ""
            raise self._connection.error(f"has no model {self.model!r}; it lists: {names}{said}")
        if refusal:
            raise self._connection.error(f"has no model {self.model!r}, or no chat API: it {refusal.problem}")

    def _refusal(self, model: str) -> ServerError | None:
        """Returns why the server does not answer to a name. A complaint about the budget counts as an answer."""
        greeting = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": SHORT_BUDGET}
        try:
            self._connection.complete(greeting)
        except ServerError as error:
            if error.status not in (400, 404, 422):
                raise
            return None if "max_tokens" in error.problem else error
        return None

    def _blind(self, sign: str) -> ServerError:
        return self._connection.error(f"cannot show pictures to {self.model!r}, which must be a vision model: {sign}")
