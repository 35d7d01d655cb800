"""The methods `plan_focus`, `pulse` and `pulse_grounded`."""

from contextlib import nullcontext
from dataclasses import replace

from ..job import Job
from ..models import gated_attention
from ..result import Result
from .grammar import Asked
from .prompt import instruction
from .strategy import PulseFocus

_BUDGET = 1024
_TAGS_PER_IMAGE = 64


def pulse(job: Job) -> list[Result]:
    config = job.config
    chats, inputs = job.prepare(lambda question: instruction(config, list(question.images), bool(question.choices)))
    most_images = max(len(question.images) for question in job.questions)
    for_sweep = config.sweep * (most_images + 1) * (2 * (config.focus_budget or 192) + _TAGS_PER_IMAGE)
    with gated_attention(job.model) if config.steers else nullcontext():
        strategy = PulseFocus(job.model, job.processor, inputs, config, streamer=job.streamer)
        in_words = [question.in_words() for question in job.questions]
        strategy._session.rows = [Asked(list(asked.images), asked.choices, asked.text) for asked in in_words]
        budget = job.budget(inputs, max(_BUDGET, for_sweep))
        return job.generate(chats, inputs, strategy.results, custom_generate=strategy, max_new_tokens=budget)


def plan_focus(job: Job) -> list[Result]:
    return pulse(replace(job, configs=[job.config.replace(gate_strength=0.0)]))
