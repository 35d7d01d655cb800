"""Runs a job through the loop of plan and focus blocks."""

from collections.abc import Sequence
from contextlib import nullcontext

from ...inputs.answers.result import Result
from ...inputs.questions.chat import Chat
from ...models.prompting.prompts import Inputs
from ..focus.loop import PulseFocusLoop
from ..focus.session import Session
from .job import Job


def decode(job: Job, chats: Sequence[Chat], inputs: Inputs, session: Session, default_budget: int) -> list[Result]:
    strategy, budget = PulseFocusLoop(session, job.streamer), job.budget(inputs, default_budget)
    with job.backend.gating() if session.config.steers else nullcontext():
        generated = job.generate(inputs, custom_generate=strategy, max_new_tokens=budget)
    return job.results(chats, generated, session.replies(generated.output))
