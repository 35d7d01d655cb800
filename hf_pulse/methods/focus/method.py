"""The methods that write plan and focus blocks. The config decides whether the blocks are measurements."""

from dataclasses import replace

from ..job import Job
from ..measured.method import measured
from ..result import Result
from .loop import decode
from .prompt import instruction
from .session import Session

_TAGS_PER_IMAGE = 64


def pulse(job: Job) -> list[Result]:
    config, backend = job.config, job.backend
    if config.measures:
        return measured(job)
    if config.steers:
        backend.require_gateable()
    chats, inputs = job.prepare(lambda question: instruction(config, list(question.images), question.wanted))
    session = Session(backend, inputs, config, backend.image_map(inputs), [one.asked() for one in job.questions])
    return decode(job, chats, inputs, session, max(job.budgets.reasoning, _sweep_budget(job)))


def pulse_measured(job: Job) -> list[Result]:
    notes = [] if job.config.measures else ["the config is not a measured one, so it ran as the method pulse"]
    return pulse(job.of(*(entry.then(notes=notes) for entry in job.entries)))


def plan_focus(job: Job) -> list[Result]:
    return pulse(replace(job, method=replace(job.method, config=job.config.replace(gate_strength=0.0))))


def _sweep_budget(job: Job) -> int:
    if not job.config.sweep:
        return 0
    most_images = max(len(question.images) for question in job.questions)
    return (most_images + 1) * (2 * (job.config.focus_budget or 192) + _TAGS_PER_IMAGE)
