"""A local model as the `Host` of measured focus."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch

from ...baselines.stock import direct, in_sentences
from ...generation.decoding.replies import Reply
from ...generation.focus.session import ungated_notes
from ...generation.jobs.focusing import decode
from ...generation.jobs.job import Job
from ...generation.jobs.request import Entry
from ...inputs.answers.result import Result, build_result
from ...inputs.files.images import read_ahead
from ...inputs.files.names import ImageError, ImageSource
from ...inputs.questions.chat import MAX_IMAGES, Chat
from ...measuring.running.answer import MeasuredAnswer, by_relevance
from ...models import ContextError
from ...models.prompting.prompts import Inputs
from ...storage.cache import PassingCache
from .engines import engine_for
from .session import MeasuredSession, shared_gate
from .transcript import SpeltLayout, room_in
from .workspace import Workspace

_MOST_TOKENS = 2**17


class LocalHost:
    def __init__(self, job: Job) -> None:
        self._job, self._cached = job, job.with_cache(job.backend.cache or PassingCache())
        # A budget that is too small is refused before the work, and not after it.
        self._room = room_in(job.backend.vocabulary, job.budget({"input_ids": torch.empty(1, 0)}, _MOST_TOKENS), False)

    def workspace(self, images: Mapping[int, ImageSource], system: str = "") -> Workspace:
        backend, config = self._cached.backend, self._job.config
        engine = engine_for(backend, images, system, shared_gate(config))
        model = backend.model if isinstance(backend.cache, PassingCache) else None
        return Workspace(engine.cached(), engine, backend.cache, config, str(backend.device), model)

    def each(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterable[Any]:
        return map(function, items)

    def reply(self, entries: Sequence[Entry], in_prose: bool) -> list[Result]:
        return (in_sentences if in_prose else direct)(self._job.of(*entries))

    def written(self, entry: Entry, outcome: MeasuredAnswer) -> Result:
        job, measured = self._cached, by_relevance(outcome, list(entry.question.images))
        if job.trace is not None:
            return _replayed(job, entry, outcome, measured)
        layout = SpeltLayout(job.backend.vocabulary, outcome, measured, job.config.max_cycles, self._room)
        notes = [*ungated_notes(job.backend), *layout.notes]
        reply = Reply(layout.tokens, layout.text, outcome.answer, notes).after(outcome.notes, **outcome.found)
        if job.streamer is not None:
            job.streamer.put(torch.empty(1, 0, dtype=torch.long))  # a streamer takes what comes first for the prompt
            job.streamer.put(torch.tensor(reply.tokens))
            job.streamer.end()
        return build_result(reply.after(entry.notes, **entry.found), entry.original.asked())


def _replayed(job: Job, entry: Entry, outcome: MeasuredAnswer, measured: Sequence[int]) -> Result:
    """For a trace, the reply is fed through the model, with each focus block under the gate."""
    job, chats, inputs = _fitted(job, entry, measured[: min(job.config.max_cycles or MAX_IMAGES, MAX_IMAGES)])
    row = outcome.asked._replace(numbers=sorted(job.questions[0].images or measured))
    session = MeasuredSession(job.backend, inputs, job.config, job.backend.image_map(inputs), [row], outcomes=[outcome])
    return decode(job, chats, inputs, session, _MOST_TOKENS)[0]


def _fitted(job: Job, entry: Entry, shown: Sequence[int]) -> tuple[Job, list[Chat], Inputs]:
    """The prompt, with as many of `shown` as leave half of the context to the reply."""
    job = job.of(entry.then(entry.question.keeping(shown, entry.question.choices, "")))
    try:
        chats, inputs = job.prepare(lambda _: "")
        if len(shown) < 2 or 2 * inputs["input_ids"].shape[1] < job.backend.context_length:
            return job, chats, inputs
    except ContextError:
        if not shown:
            raise
    except ImageError:  # a file that went away after it was measured costs only its place in the trace
        read = zip(shown, read_ahead(entry.question.images[number] for number in shown), strict=True)
        if len(kept := [number for number, image in read if not isinstance(image, ImageError)]) == len(shown):
            raise
        return _fitted(job, entry, kept)
    return _fitted(job, entry, shown[: len(shown) * 2 // 3])
