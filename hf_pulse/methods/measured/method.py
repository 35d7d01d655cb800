"""Measured focus for `ask`, which streams the images rather than putting them all in one prompt."""

from collections.abc import Sequence

from ...backend.cache import ImageCache
from ...backend.prompts import MAX_IMAGES, ContextError, Inputs
from ...questions.chat import Chat
from ...questions.images import ImageError
from ..baselines.free import in_sentences
from ..baselines.stock import direct
from ..focus.loop import decode
from ..job import Entry, Job
from ..result import Result
from .measuring import Outcome, by_relevance, measure, shared_gate
from .session import MeasuredSession
from .streaming import Stream

_MOST_TOKENS = 2**17


def measured(job: Job) -> list[Result]:
    cached = job.with_cache(job.backend.cache or ImageCache())
    results, brief = {}, {}
    for index, entry in enumerate(job.entries):
        stream = Stream(cached.backend, entry.question, shared_gate(job.config), progress=job.progress)
        outcome = measure(cached.backend, entry.question.asked(), stream, job.config, job.plan)
        entry = entry.then(notes=list(stream.skipped.values()), skipped=sorted(stream.skipped))
        if outcome.is_computed:
            results[index] = _transcribed(cached, entry, outcome)
        elif outcome.finding is None and not outcome.planned.prose and len(job.entries) > 1:
            brief[index] = entry.then(notes=outcome.notes)  # these can share a batch
        else:
            results[index] = _by_the_model(job, entry, outcome, stream)
    if brief:
        results |= zip(brief, direct(job.of(*brief.values())), strict=True)
    return [results[index] for index in range(len(job.entries))]


def _by_the_model(job: Job, entry: Entry, outcome: Outcome, stream: Stream) -> Result:
    """A stock reply, with the images that fit in view, or else all that can be read."""
    question, reply = entry.question, in_sentences if outcome.planned.prose else direct
    if outcome.finding is not None:
        question = question.with_files_numbered().narrowed(outcome.finding.images or ())
    try:
        return reply(job.of(entry.then(question, outcome.notes, **outcome.found)))[0]
    except ImageError:
        readable = question.narrowed(stream.readable(list(question.images)))
        notes = [*stream.skipped.values(), *outcome.notes]
        return reply(job.of(entry.then(readable, notes, skipped=sorted(stream.skipped), **outcome.found)))[0]
    except ContextError as error:
        if outcome.finding is None and len(question.images) > 1:
            raise ContextError(f"no plan fits ({outcome.planned.reason}), and {error}") from error
        raise


def _transcribed(job: Job, entry: Entry, outcome: Outcome) -> Result:
    """Every token is decided, so the model runs only for a trace, and only then does the prompt need images."""
    measured = by_relevance(outcome, list(entry.question.images))
    wanted = [] if job.trace is None else measured[: min(job.config.max_cycles or MAX_IMAGES, MAX_IMAGES)]
    job, chats, inputs = _fitted(job, entry, wanted)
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
    return _fitted(job, entry, shown[: len(shown) * 2 // 3])
