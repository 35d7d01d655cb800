"""`direct` and `cot`: stock generation."""

from ...questions.question import Question
from ..job import Job
from ..result import Result
from .free import LONG_BUDGET, free_reply

SHORT_BUDGET = 64


def briefly(question: Question) -> str:
    return "Answer with the letter." if question.choices else "Give a very brief answer."


def step_by_step(question: Question) -> str:
    return f"Think step by step, then give {'the letter' if question.choices else 'the answer'} in <answer></answer>."


def direct(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(briefly), SHORT_BUDGET, streamer=job.streamer)


def cot(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(step_by_step), LONG_BUDGET, streamer=job.streamer)
