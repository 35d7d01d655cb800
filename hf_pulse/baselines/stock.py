"""`direct` and `cot`: stock generation."""

from ..generation.jobs.job import Job
from ..inputs.answers.result import Result
from .free import free_reply
from .instructions import briefly, step_by_step


def direct(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(briefly, as_written=True), job.budgets.brief, streamer=job.streamer)


def cot(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(step_by_step), job.budgets.reasoning, streamer=job.streamer)
