"""The methods `plan_focus`, `pulse` and `pulse_grounded`."""

from contextlib import nullcontext
from dataclasses import replace

from ..job import Job
from ..models import gated_attention
from ..result import Result
from .prompt import instruction
from .session import Row
from .strategy import PulseFocus

_BUDGET = 1024
_TAGS_PER_IMAGE = 64


def pulse(job: Job) -> list[Result]:
    config = job.config
    chats, inputs = job.prepare(lambda question: instruction(config, list(question.images), bool(question.choices)))
    most_images = max(len(question.images) for question in job.questions)
    for_sweep = config.sweep * (most_images + 1) * ((config.focus_budget or 192) + _TAGS_PER_IMAGE)
    with gated_attention(job.model) if config.steers else nullcontext():
        strategy = PulseFocus(job.model, job.processor, inputs, config, streamer=job.streamer)
        strategy._session.rows = [Row(tuple(ask.images), tuple(ask.options), ask.letters) for ask in job.questions]
        budget = job.budget(inputs, max(_BUDGET, for_sweep))
        return job.generate(chats, inputs, strategy.results, custom_generate=strategy, max_new_tokens=budget)


def plan_focus(job: Job) -> list[Result]:
    return pulse(replace(job, configs=[job.config.replace(gate_strength=0.0)]))
