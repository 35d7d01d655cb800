"""The method `pulse_measured`."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from ...baselines.stock import direct, in_sentences
from ...chat import MAX_IMAGES
from ...focus.strategy import PulseFocusLoop
from ...image_cache import CachedModel, ImageCache
from ...images import ImageError
from ...job import Job
from ...models import ContextError, context_length, gated_attention
from ...question import Question
from ...result import Result
from .measuring import Outcome, by_relevance, measure, shared_gate
from .session import MeasuredSession
from .streaming import Stream

_MOST_TOKENS = 2**17


def measured(job: Job) -> list[Result]:
    reader = CachedModel(job.model, job.processor, job.cache or ImageCache())
    results, brief = {}, {}
    for index, question in enumerate(job.questions):
        stream = Stream(reader, question.images, shared_gate(job.config), progress=job.progress)
        outcome = measure(job.model, job.processor, question.asked(), stream, job.config, job.plan)
        if outcome.is_computed:
            results[index] = _transcribed(replace(job, cache=reader.cache), question, outcome)
        elif outcome.finding is None and not outcome.planned.prose and len(job.questions) > 1:
            brief[index] = outcome  # these can share a batch
            continue
        else:
            results[index] = _by_the_model(job, question, outcome, stream)
        results[index].notes[:0] = stream.skipped.values()
    if brief:
        replies = direct(replace(job, questions=[job.questions[index] for index in brief]))
        results |= {index: brief[index].report_in(reply) for index, reply in zip(brief, replies, strict=True)}
    return [results[index] for index in range(len(job.questions))]


def _by_the_model(job: Job, question: Question, outcome: Outcome, stream: Stream) -> Result:
    """A stock reply, with the images that fit in view, or all that can be read."""
    if outcome.finding is not None:
        question = question.with_files_numbered().narrowed(outcome.finding.images or ())
    reply = in_sentences if outcome.planned.prose else direct
    try:
        try:
            return outcome.report_in(reply(replace(job, questions=[question]))[0])
        except ImageError:
            readable = question.narrowed(stream.readable(list(question.images)))
            return outcome.report_in(reply(replace(job, questions=[readable]))[0])
    except ContextError as error:
        if outcome.finding is None and len(question.images) > 1:
            raise ContextError(f"no plan fits ({outcome.planned.reason}), and {error}") from error
        raise


def _transcribed(job: Job, question: Question, outcome: Outcome) -> Result:
    """Every token is decided, so the model runs only for a trace, and only then does the prompt need images."""
    measured = by_relevance(outcome, list(question.images))
    shown = measured[: min(job.config.max_cycles or MAX_IMAGES, MAX_IMAGES)] if job.trace is not None else []
    job, chats, inputs = _fitted(job, question, shown)
    shown = list(job.questions[0].images)
    with gated_attention(job.model) if job.config.steers else nullcontext():
        known = outcome.asked._replace(numbers=sorted(shown or measured))
        session = MeasuredSession(job.model, job.processor, inputs, job.config, known=[known], outcomes=[outcome])
        strategy = PulseFocusLoop(session, job.streamer)
        budget = job.budget(inputs, _MOST_TOKENS)
        return job.generate(chats, inputs, strategy.results, custom_generate=strategy, max_new_tokens=budget)[0]


def _fitted(job: Job, question: Question, shown: Sequence[int]) -> tuple[Job, Any, Any]:
    """The prompt, with as many of `shown` as leave half of the context to the reply."""
    job = replace(job, questions=[question.keeping(shown, question.choices, "")])
    try:
        chats, inputs = job.prepare(lambda _: "")
        if len(shown) < 2 or 2 * inputs["input_ids"].shape[1] < context_length(job.model):
            return job, chats, inputs
    except ContextError:
        if not shown:
            raise
    return _fitted(job, question, shown[: len(shown) * 2 // 3])
