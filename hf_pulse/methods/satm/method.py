"""The method `satm`."""

from ..baselines.free import generate_freely
from ..baselines.stock import step_by_step
from ..job import Job
from ..result import Result
from .loop import SATMLoop


def satm(job: Job) -> list[Result]:
    """The prompt is that of `cot`, so the two differ by the merge alone."""
    chats, inputs = job.prepare(step_by_step)
    loop = SATMLoop(job.processor, chats, job.config, streamer=job.streamer)
    generated, replies = generate_freely(job, inputs, job.budgets.reasoning, custom_generate=loop)
    return job.results(chats, generated, [loop.with_record(row, reply) for row, reply in enumerate(replies)])
