"""Measured focus for `ask`, which streams the images rather than putting them all in one prompt."""

from collections.abc import Sequence

import torch

from ...baselines.free import in_sentences
from ...baselines.stock import direct
from ...engines.streaming import Stream
from ...jobs.job import Entry, Job
from ...jobs.result import Result
from ...measuring.pipeline import Measuring, Outcome, by_relevance, shared_gate
from ...measuring.search import Search
from ...prompting.prompts import MAX_IMAGES, ContextError, Inputs
from ...questions.chat import Chat
from ...questions.clips import clips_of
from ...questions.question import Question
from ...sources.images import ImageError, read_ahead
from ...storage.cache import PassingCache
from ..focus.loop import decode
from .session import MeasuredSession
from .transcript import room_in

_MOST_TOKENS = 2**17


def measured(job: Job) -> list[Result]:
    cached = job.with_cache(job.backend.cache or PassingCache())
    results, brief = {}, {}
    for group in job.sharing_images():
        question = job.questions[group[0]]
        stream = Stream(cached.backend, question, shared_gate(job.config), progress=job.progress)
        outcomes = _outcomes(cached.of(*(job.entries[index] for index in group)), stream)
        for index, outcome in zip(group, outcomes, strict=True):
            entry = job.entries[index]
            if outcome.is_computed:
                results[index] = _transcribed(cached, entry.then(**stream.skipped), outcome)
            elif outcome.finding is None and not outcome.planned.prose and len(job.entries) > 1 and not job.in_turn:
                brief[index] = entry.then(notes=outcome.notes)  # these can share a batch
            else:
                results[index] = _by_the_model(job, entry, outcome, stream)
    if brief:
        results |= zip(brief, direct(job.of(*brief.values())), strict=True)
    return [results[index] for index in range(len(job.entries))]


@torch.no_grad()
def _outcomes(job: Job, stream: Stream) -> list[Outcome]:
    """The questions share one pass over the images, so each has one prefill however few the cache holds."""
    measurings = [Measuring(job.backend, one.asked(), stream, job.config, job.plan) for one in job.questions]
    for entry, measuring in zip(job.entries, measurings, strict=True):
        if (plan := measuring.planned.plan) is not None:
            inputs = _fitted(job, entry, [])[2]  # what would be refused after the work is refused before it
            room_in(job.backend.vocabulary, job.budget(inputs, _MOST_TOKENS), False)
            stream.expect(filter(None, (*plan.conditions, plan.value)))
    runs = {measuring: measuring.run for measuring in measurings if measuring.run is not None}
    for measuring, run in runs.items():
        run.start(measuring.asked.numbers)
    searches = {measuring: Search(measuring, stream, job.exhaustive) for measuring in runs}
    always = {number for search in searches.values() for number in search.always}
    for look in stream([number for number in stream.question.images if number in always]):
        for measuring, run in runs.items():
            run.take(look, searches[measuring].always)
    return [searches[one].outcome() if one in searches else one.outcome() for one in measurings]


def _by_the_model(job: Job, entry: Entry, outcome: Outcome, stream: Stream) -> Result:
    """A stock reply, with the images that fit in view, or else all that can be read."""
    question, reply = entry.question, in_sentences if outcome.planned.prose else direct
    if outcome.finding is not None:
        question = question.with_files_numbered().narrowed(outcome.finding.images or ())

    def answered(question: Question) -> Result:
        return reply(job.of(entry.then(**stream.skipped).then(question, outcome.notes, **outcome.found)))[0]

    try:
        return answered(question)
    except ImageError:
        return answered(question.narrowed(stream.readable(list(question.images))))
    except ContextError as error:
        if outcome.finding is None and len(question.images) > 1:
            hint = "; a lower fps gives fewer frames" if clips_of(list(question.images), question.sources) else ""
            raise ContextError(f"no plan fits ({outcome.planned.reason}), and {error}{hint}") from error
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
    except ImageError:  # a file that went away after it was measured costs only its place in the trace
        read = zip(shown, read_ahead(entry.question.images[number] for number in shown), strict=True)
        if len(kept := [number for number, image in read if not isinstance(image, ImageError)]) == len(shown):
            raise
        return _fitted(job, entry, kept)
    return _fitted(job, entry, shown[: len(shown) * 2 // 3])
