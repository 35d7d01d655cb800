"""`direct` and `cot`: stock generation."""

from collections.abc import Callable, Sequence
from typing import Any

from ..chat import Chat
from ..decoding.vocabulary import vocabulary_of
from ..decoding.wrap_up import FreeReply, WrapUp
from ..job import Job
from ..models import end_tokens
from ..question import Question
from ..result import Result, generated_rows, read_prose, read_reply, until_end

SHORT_BUDGET, LONG_BUDGET = 64, 1024


def briefly(question: Question) -> str:
    return "Answer with the letter." if question.choices else "Give a very brief answer."


def step_by_step(question: Question) -> str:
    return f"Think step by step, then give {'the letter' if question.choices else 'the answer'} in <answer></answer>."


def direct(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(briefly), SHORT_BUDGET, streamer=job.streamer)


def cot(job: Job) -> list[Result]:
    return free_reply(job, *job.prepare(step_by_step), LONG_BUDGET, streamer=job.streamer)


def in_sentences(job: Job) -> list[Result]:
    """The question with no instruction, and the reply as the model leaves it."""
    chats, inputs = job.prepare(lambda _: "")
    tokenizer = job.processor.tokenizer
    ends = end_tokens(job.model, tokenizer)

    def read(output: Any) -> list[Result]:
        rows = generated_rows(output, inputs["input_ids"].shape[1])
        replies = (until_end(row, ends, tokenizer.pad_token_id) for row in rows)
        return [read_prose(vocabulary_of(tokenizer), reply, reply[-1] in ends) for reply in replies]

    return job.generate(chats, inputs, read, max_new_tokens=job.budget(inputs, LONG_BUDGET), streamer=job.streamer)


def free_reply(
    job: Job,
    chats: Sequence[Chat],
    inputs: Any,
    default_budget: int,
    amend: Callable[[list[Result]], None] = lambda results: None,
    **keywords: Any,
) -> list[Result]:
    """Generate without a format. `amend` may add to the results before any trace is attached."""
    tokenizer, prompt = job.processor.tokenizer, inputs["input_ids"]
    vocabulary = vocabulary_of(tokenizer)
    ends = end_tokens(job.model, tokenizer)
    thinking = [vocabulary.opens_thinking(row) for row in prompt[:, -16:].tolist()]
    budget = job.budget(inputs, LONG_BUDGET if any(thinking) else default_budget)
    scripts = [
        FreeReply(vocabulary, ends, question.options, question.letters, budget, thinks)
        for question, thinks in zip(job.questions, thinking, strict=True)
    ]

    def read(output: Any) -> list[Result]:
        rows = [until_end(row, ends, tokenizer.pad_token_id) for row in generated_rows(output, prompt.shape[1])]
        results = [
            read_reply(vocabulary, row, question.options, script.notes)
            for row, question, script in zip(rows, job.questions, scripts, strict=True)
        ]
        amend(results)
        return results

    return job.generate(chats, inputs, read, [WrapUp(scripts, prompt.shape[1])], max_new_tokens=budget, **keywords)
