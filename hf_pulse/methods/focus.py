"""PulseFocus as a method: the model writes its own plan and focus blocks."""

from dataclasses import replace

from ..generation.focus.prompt import instruction
from ..generation.focus.session import Session
from ..generation.focus.taught import config_for
from ..generation.jobs.focusing import decode
from ..generation.jobs.job import Job
from ..inputs.answers.result import Result

_TAGS_PER_IMAGE = 64


def written(job: Job) -> list[Result]:
    job = replace(job, method=replace(job.method, config=config_for(job.backend, job.config)))
    config, backend = job.config, job.backend
    if config.steers:
        backend.require_gateable()
    chats, inputs = job.prepare(lambda question: instruction(config, list(question.images), question.wanted))
    session = Session(backend, inputs, config, backend.image_map(inputs), [one.asked() for one in job.questions])
    return decode(job, chats, inputs, session, max(job.budgets.reasoning, _sweep_budget(job)))


def _sweep_budget(job: Job) -> int:
    """Enough for a reply that visits every image."""
    most_images = max(len(question.images) for question in job.questions)
    if job.config.sweep:
        return (most_images + 1) * (2 * (job.config.focus_budget or 192) + _TAGS_PER_IMAGE)
    return (most_images + 1) * 2 * _TAGS_PER_IMAGE if job.config.taught else 0
