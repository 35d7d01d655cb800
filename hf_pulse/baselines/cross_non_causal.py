"""`cross_non_causal`: `cot`, with all visual tokens attending to each other both ways during prefill."""

from ..generation.attention.hook import ForwardPass
from ..generation.jobs.job import Job
from ..inputs.answers.result import Result
from .free import free_reply
from .instructions import step_by_step
from .prefill import OwnPrefill


class _BothWays(OwnPrefill):
    def steer(self, forward: ForwardPass) -> None:
        forward.steering().mutual = self.backend.is_visual(forward.tokens)


def cross_non_causal(job: Job) -> list[Result]:
    chats, inputs = job.prepare(step_by_step)
    with job.backend.gating(), _BothWays(job.backend, inputs["input_ids"]):
        return free_reply(job, chats, inputs, job.budgets.reasoning, streamer=job.streamer)
