"""Measured focus for `ask`, which streams the images rather than putting them all in one prompt."""

from collections.abc import Sequence

from ...baselines.free import in_sentences
from ...baselines.stock import direct
from ...generation.jobs.job import Entry, Job
from ...inputs.answers.result import Result
from ...inputs.files.images import ImageError, read_ahead
from ...inputs.questions.chat import MAX_IMAGES, Chat
from ...inputs.questions.clips import clips_of
from ...inputs.questions.question import Question
from ...measuring.engines.indexing import index_for
from ...measuring.engines.local.engine import LocalEngine
from ...measuring.engines.local.json_replies import reader_for
from ...measuring.query.outcome import MeasuredAnswer, by_relevance
from ...measuring.query.pipeline import measure
from ...measuring.sources.texts import Texts
from ...models.prompting.prompts import ContextError, Inputs
from ...storage.cache import PassingCache
from ..focus import decode
from .engines import engine_for
from .session import MeasuredSession, shared_gate
from .tasks import task_for
from .transcript import room_in

_MOST_TOKENS = 2**17


def measured(job: Job) -> list[Result]:
    cached = job.with_cache(job.backend.cache or PassingCache())
    results, brief = {}, {}
    for group in job.sharing_images():
        question = job.questions[group[0]]
        engine = engine_for(cached.backend, question.images, question.system, shared_gate(job.config))
        outcomes = _outcomes(cached.of(*(job.entries[index] for index in group)), engine)
        for index, outcome in zip(group, outcomes, strict=True):
            entry = job.entries[index]
            if outcome.is_computed:
                results[index] = _transcribed(cached, entry.then(**engine.pictures.found), outcome)
            elif outcome.finding is None and not outcome.planned.prose and len(job.entries) > 1 and not job.in_turn:
                brief[index] = entry.then(notes=outcome.notes)  # these can share a batch
            else:
                try:
                    results[index] = _by_the_model(job, entry, outcome, engine)
                except ContextError as error:  # one of a user's several questions must not cost the others' answers
                    if not job.in_turn or len(job.entries) == 1:
                        raise
                    results[index] = _transcribed(cached, entry, outcome.refused(str(error)))
    if brief:
        results |= zip(brief, direct(job.of(*brief.values())), strict=True)
    return [results[index] for index in range(len(job.entries))]


def _outcomes(job: Job, engine: LocalEngine) -> list[MeasuredAnswer]:
    pages, reader = (
        Texts(engine.sources, job.backend.cache, engine.pictures),
        reader_for(job.backend, job.config.planner),
    )
    tasks = [task_for(question.asked(), reader, job.plan, pages) for question in job.questions]
    for entry, task in zip(job.entries, tasks, strict=True):
        if task.planned.plan is not None:
            inputs = _fitted(job, entry, [])[2]  # what would be refused after the work is refused before it
            room_in(job.backend.vocabulary, job.budget(inputs, _MOST_TOKENS), False)
    index = index_for(engine.sources, job.backend.cache, engine.pictures, str(job.backend.device), job.progress)
    return measure(tasks, engine.cached(), pages, job.config, None if job.exhaustive else index, job.progress)


def _by_the_model(job: Job, entry: Entry, outcome: MeasuredAnswer, engine: LocalEngine) -> Result:
    """A stock reply, with the images that fit in view, or else all that can be read."""
    question, reply = entry.question, in_sentences if outcome.planned.prose else direct
    if outcome.finding is not None:
        question = question.with_files_numbered().narrowed(outcome.finding.images or ())

    def answered(question: Question) -> Result:
        return reply(job.of(entry.then(**engine.pictures.found).then(question, outcome.notes, **outcome.found)))[0]

    try:
        return answered(question)
    except ImageError:
        return answered(question.narrowed(engine.readable(list(question.images))))
    except ContextError as error:
        if outcome.finding is None and len(question.images) > 1:
            hint = "; a lower fps gives fewer frames" if clips_of(list(question.images), question.sources) else ""
            raise ContextError(f"no plan fits ({outcome.planned.reason}), and {error}{hint}") from error
        raise


def _transcribed(job: Job, entry: Entry, outcome: MeasuredAnswer) -> Result:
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
