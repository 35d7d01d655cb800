"""One model on one server: its replies, a bounded number at a time."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ....inputs.questions.chat import Chat, text_part, user_chat
from ....storage.cache import ImageCache
from ....storage.scoped import ScopedCache, facts
from ....storage.versioning import __version__
from .completions import Completion
from .connection import Connection, ServerError
from .dialect import THINKING_BUDGET, Dialect, Fields, probe, schema_field
from .messages import messages_of

CONCURRENCY = 16
REPLIES = facts("measurements")
_PASSED = (__version__, "passed, with probabilities or without")
_MOST_NAMED, _MOST_CONCURRENCY, _PLAN_BUDGET = 10, 512, 1024
_T = TypeVar("_T")
_V = TypeVar("_V")


class Server:
    """Raises `ServerError` if the server is down, lacks the model, or cannot show it pictures.

    cache: remembers that the model passed, so that a run whose replies are all cached asks it nothing.
    """

    def __init__(self, url: str, model: str, cache: ImageCache, concurrency: int = CONCURRENCY) -> None:
        if type(concurrency) is not int or not 1 <= concurrency <= _MOST_CONCURRENCY:
            raise ValueError(f"concurrency must be a whole number from 1 to {_MOST_CONCURRENCY}, got {concurrency!r}")
        self._connection = Connection(url, "the server", "HF_PULSE_SERVER_KEY")
        if not urlsplit(self._connection.url).path:
            self._connection.url += "/v1"
        self.url, self.model, self.concurrency = self._connection.url, model, concurrency
        self._pool, self._lock = ThreadPoolExecutor(concurrency), threading.Lock()
        self._dialect: Dialect | ServerError | None = None
        self._listed = self._models()
        # A name may stand for other weights after a restart. vLLM and llama.cpp say which.
        weights = [self._listed.get(model, {}).get(name) for name in ("root", "meta")]
        self.description = {"model": model, "server": self.url, "weights": sha256(repr(weights).encode()).hexdigest()}
        self._memory = self.recall(cache)
        known = self._memory.get(REPLIES, _PASSED)
        self.gives_probabilities: bool = self._probed().gives_probabilities if known is None else known

    def recall(self, cache: ImageCache) -> ScopedCache:
        return ScopedCache(cache, repr(self.description))

    def each(self, work: Callable[[_T], _V], items: Iterable[_T]) -> list[_V]:
        """Every request is made in these threads, which is what bounds them. A failure cancels those that wait."""
        return list(self._pool.map(work, items))

    def complete(
        self,
        chat: Chat,
        budget: int,
        schema: Fields | None = None,
        logprobs: bool = False,
        sampling: Mapping[str, Any] | None = None,
    ) -> Completion:
        """Call it within `each`. It is greedy unless `sampling` says otherwise. Thinking has its own budget."""
        dialect = self._probed()
        fields = dialect.always | dialect.greedy | dict(sampling or {}) | (dialect.logprobs if logprobs else {})
        fields |= schema_field(schema) if schema and dialect.takes_schema else {}
        if not dialect.thinks:
            reply = self._send(chat, fields | {dialect.budget: budget})
            if reply.text or reply.ended:  # otherwise the model thought after all
                return reply
        reply = self._send(chat, fields | {dialect.budget: budget + THINKING_BUDGET})
        # Where the template opens the thinking, only its end marks it.
        return reply if reply.ended or reply.thought else reply._replace(text="", tokens=())

    def write(self, prompt: str, schema: Fields) -> str:
        """A reply in JSON where the server honours the schema. The caller validates it."""

        def written(chat: Chat) -> str:
            try:
                return self.complete(chat, _PLAN_BUDGET, schema).text
            except ServerError as error:
                if not error.is_about_request:
                    raise
                return self.complete(chat, _PLAN_BUDGET).text  # it takes only simpler schemas

        chats = [user_chat(text_part(prompt))]
        return self._memory.remember(REPLIES, (chats, schema), lambda: self.each(written, chats))[0]

    def _probed(self) -> Dialect:
        """Threads that waited for a probe share its failure, and a later call tries again."""
        before = self._dialect
        with self._lock:
            if self._dialect is before and not isinstance(before, Dialect):
                try:
                    self._require_model()
                    self._dialect = probe(self._send, self._blind)
                    self.gives_probabilities = self._dialect.gives_probabilities
                    self._memory.put(REPLIES, _PASSED, self.gives_probabilities)
                except ServerError as error:
                    self._dialect = error
            if isinstance(self._dialect, ServerError):
                raise self._dialect
            assert self._dialect is not None
            return self._dialect

    def _send(self, chat: Chat, fields: Fields) -> Completion:
        return self._connection.complete({"model": self.model, "messages": messages_of(chat), **fields})

    def _models(self) -> dict[str, Any]:
        """By name. Some servers give no list."""
        try:
            models = self._connection.models()["data"]
            return {name: one for one in models for name in (one["id"], *(one.get("aliases") or ()))}
        except ServerError as error:
            if error.status in (None, 401) or 300 <= (error.status or 0) < 400:
                raise
        except (LookupError, TypeError, AttributeError):
            pass
        return {}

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
        for budget in ("max_tokens", "max_completion_tokens"):
            try:
                self._connection.complete({"model": model, "messages": [{"role": "user", "content": "Hi"}], budget: 16})
                return None
            except ServerError as error:
                if not error.is_about_request and error.status != 404:
                    raise
                refusal = error
        return refusal

    def _blind(self, sign: str) -> ServerError:
        return self._connection.error(f"cannot show pictures to {self.model!r}, which must be a vision model: {sign}")
