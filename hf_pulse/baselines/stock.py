"""`direct` and `cot`, and the replies without a format that other methods build on."""

from collections.abc import Sequence
from typing import Any

from ..generation.decoding.replies import Reply, read_prose, read_reply
from ..generation.decoding.wrap_up import FreeReply, WrapUp
from ..generation.jobs.job import Generated, Job
from ..inputs.answers.result import Result
from ..inputs.questions.chat import Chat
from ..models.passes.loop import generated_rows, until_end
from ..models.prompting.prompts import Inputs
from .instructions import briefly, step_by_step


def direct(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(briefly, as_written=True), job.budgets.brief, streamer=job.streamer)


def cot(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(step_by_step), job.budgets.reasoning, streamer=job.streamer)


def free_reply(job: Job, chats: Sequence[Chat], inputs: Inputs, default_budget: int, **keywords: Any) -> list[Result]:
    """The model is prompted for an answer only if it gives none. Other keywords go to `generate`."""
    return job.results(chats, *generate_freely(job, inputs, default_budget, **keywords))


def generate_freely(job: Job, inputs: Inputs, default_budget: int, **keywords: Any) -> tuple[Generated, list[Reply]]:
    vocabulary, prompt, ends = job.backend.vocabulary, inputs["input_ids"], job.backend.end_tokens
    thinking = [vocabulary.opens_thinking(row) for row in prompt[:, -16:].tolist()]
    will_think = any(thinking) or any("<think>" in question.system for question in job.questions)
    budget = job.budget(inputs, job.budgets.reasoning if will_think else default_budget)
    questions = [question.asked() for question in job.questions]
    scripts = [
        FreeReply(vocabulary, ends, asked, budget, thinks) for asked, thinks in zip(questions, thinking, strict=True)
    ]
    processors = [WrapUp(scripts, prompt.shape[1])] if job.wraps_up else []
    generated = job.generate(inputs, processors, max_new_tokens=budget, **keywords)
    return generated, [
        read_reply(vocabulary, row, asked, script.notes).after(truncated=script.truncated or row[-1] not in ends)
        for row, asked, script in zip(_rows(job, inputs, generated), questions, scripts, strict=True)
    ]


def in_sentences(job: Job) -> list[Result]:
    """Asks the question with no instruction, and takes the reply as the model leaves it."""
    chats, inputs = job.prepare(lambda _: "")
    budget = job.budget(inputs, job.budgets.reasoning)
    generated = job.generate(inputs, (), max_new_tokens=budget, streamer=job.streamer)
    vocabulary, ends = job.backend.vocabulary, job.backend.end_tokens
    replies = [read_prose(vocabulary, row, row[-1] in ends) for row in _rows(job, inputs, generated)]
    return job.results(chats, generated, replies)


def _rows(job: Job, inputs: Inputs, generated: Generated) -> list[list[int]]:
    rows = generated_rows(generated.output, inputs["input_ids"].shape[1])
    return [until_end(row, job.backend.end_tokens, job.backend.padding) for row in rows]
