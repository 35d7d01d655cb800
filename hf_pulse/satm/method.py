"""The method `satm`."""

from ..baselines.stock import LONG_BUDGET, free_reply, step_by_step
from ..job import Job
from ..result import Result
from .strategy import SATM


def satm(job: Job) -> list[Result]:
    """The prompt is that of `cot`, so the two differ by the merge alone."""
    chats, inputs = job.prepare(step_by_step)
    strategy = SATM(job.processor, chats, job.config, streamer=job.streamer)
    return free_reply(job, chats, inputs, LONG_BUDGET, strategy._amend, custom_generate=strategy)
