"""`cross_non_causal`: `cot`, with all visual tokens attending to each other both ways during prefill."""

from ..attention.hook import ForwardPass
from ..job import Job
from ..models import gated_attention
from ..result import Result
from .prefill import OwnPrefill
from .stock import LONG_BUDGET, free_reply, step_by_step


class _BothWays(OwnPrefill):
    def steer(self, forward: ForwardPass) -> None:
        forward.steering().mutual = forward.tokens == self.model.config.image_token_id


def cross_non_causal(job: Job) -> list[Result]:
    chats, inputs = job.prepare(step_by_step)
    with gated_attention(job.model), _BothWays(job.model, inputs["input_ids"]):
        return free_reply(job, chats, inputs, LONG_BUDGET, streamer=job.streamer)
