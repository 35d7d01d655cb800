"""`direct` and `cot`: stock generation."""

from ..jobs.job import Job
from ..jobs.result import Result
from ..questions.question import Question
from .free import free_reply


def briefly(question: Question) -> str:
    return f"Answer with {question.wanted}." if question.choices else "Give a very brief answer."


def step_by_step(question: Question) -> str:
    return f"Think step by step, then give {question.wanted} in <answer></answer>."


def direct(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(briefly, as_written=True), job.budgets.brief, streamer=job.streamer)


def cot(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(step_by_step), job.budgets.reasoning, streamer=job.streamer)
