"""A score for each image."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from transformers import PreTrainedModel, ProcessorMixin

from ...inputs.files.names import ImageSource
from ...inputs.questions.question import Question
from ...measuring.engines.local.engine import LocalEngine
from ...measuring.planning.planner import plan_for, subjects_of
from ...measuring.plans.checks import Check
from ...measuring.plans.plan import Plan
from ...measuring.running.pipeline import progress_bar
from ...models.backend import Backend
from ...storage.cache import ImageCache, default_cache
from ..measured.engines import engine_for
from .config import ScanConfig


@torch.no_grad()
def rank_images(
    model: PreTrainedModel,
    processor: ProcessorMixin,
    images: ImageSource | Iterable[ImageSource],
    question: str,
    config: ScanConfig | Mapping[str, Any] | None = None,
    *,
    cache: ImageCache | None = None,
    progress: bool = False,
    batch_size: int | None = None,
) -> list[float]:
    """One score for each image, in order: higher is more relevant, and above 0 the model says that it matches.

    `images` may hold folders, and any number of images. An unreadable one gives a warning and minus infinity.
    """
    if not isinstance(config, ScanConfig):
        config = ScanConfig.from_dict(config or {})
    backend, asked = Backend(model, processor, batch_size=batch_size), Question.create(images, question)
    for note in asked.notes:
        warnings.warn(note, stacklevel=2)
    cache = cache or default_cache(backend.model)
    try:
        engine = scoring_engine(backend.with_cache(cache), asked, config)
        return list(score_images(engine, [filter_for(asked, config)[0]], progress)[0].values())
    finally:
        cache.flush()


def filter_for(question: Question, config: ScanConfig) -> tuple[Plan, bool]:
    """The yes-or-no checks that score an image, and whether the images that fail them may be dropped."""
    if config.probe:
        return Plan("list", (Check(config.probe),)), True
    asked = question.asked().with_choices_apart()
    plan = plan_for(asked).plan
    if plan and (checks := tuple(check for check in plan.conditions if check.kind == "yes_no")):
        # A shortlist would drop the very images that a place, a totality or a negation is about.
        needs_all = plan.operator == "all" or 0 < len(plan.among) < len(asked.numbers)
        return Plan("list", checks, plan.either), not needs_all and not any(check.negated for check in checks)
    checks = subjects_of(asked)
    return Plan("list", checks or (Check(f"Does this image show {asked.question.rstrip('?.')}?"),)), False


def scoring_engine(backend: Backend, question: Question, config: ScanConfig) -> LocalEngine:
    gate = config.gate_strength if config.shared_prefill else None
    return engine_for(backend, question.images, question.system, gate, config.chunk_size)


def score_images(local: LocalEngine, plans: Sequence[Plan], progress: bool) -> list[dict[int, float]]:
    """For each plan, scores by image number, from one pass. An image that is skipped scores minus infinity."""
    numbers, engine = list(local.sources) if plans else [], local.cached()
    scored = [dict.fromkeys(numbers, -math.inf) for _ in plans]
    questions = list(dict.fromkeys(check.question for plan in plans for check in plan.conditions))
    with progress_bar(len(numbers), progress) as bar:
        for chunk in engine.chunks(numbers, questions, bar.update):
            logits = {question: engine.check(question, chunk) for question in questions}
            for plan, scores in zip(plans, scored, strict=True):
                signed = [
                    [-one if check.negated else one for one in logits[check.question]] for check in plan.conditions
                ]
                scores |= zip(chunk, map(max if plan.either else min, zip(*signed, strict=True)), strict=True)
    local.pictures.require_one(numbers)
    return scored
