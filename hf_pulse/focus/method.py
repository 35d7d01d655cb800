"""PulseFocus with a reply that the model writes: `pulse`, `pulse_grounded` and `plan_focus`."""

from contextlib import nullcontext

from ..job import Job
from ..models import gated_attention
from ..result import Result
from .prompt import instruction
from .session import Session
from .strategy import PulseFocusLoop

_BUDGET = 1024
_TAGS_PER_IMAGE = 64


def pulse(job: Job) -> list[Result]:
    config = job.config
    chats, inputs = job.prepare(lambda question: instruction(config, list(question.images), bool(question.choices)))
    most_images = max(len(question.images) for question in job.questions)
    for_sweep = config.sweep * (most_images + 1) * (2 * (config.focus_budget or 192) + _TAGS_PER_IMAGE)
    with gated_attention(job.model) if config.steers else nullcontext():
        known = [question.asked() for question in job.questions]
        strategy = PulseFocusLoop(Session(job.model, job.processor, inputs, config, known=known), job.streamer)
        budget = job.budget(inputs, max(_BUDGET, for_sweep))
        return job.generate(chats, inputs, strategy.results, custom_generate=strategy, max_new_tokens=budget)
