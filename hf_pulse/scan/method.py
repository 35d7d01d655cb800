"""The method `scan`, and `rank_images`."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from ..chat import MAX_IMAGES
from ..image_cache import CachedModel, ImageCache, default_cache
from ..images import ImageSource
from ..job import Job
from ..methods.measured.evidence import Evidence
from ..methods.measured.planner import plan_for, subject_check, subjects
from ..methods.measured.reader import read
from ..methods.measured.streaming import Stream
from ..models import ContextError, require_softmax_layers, unwrap
from ..question import Question
from ..questions.plan import Check, Plan
from ..result import Result
from .config import ScanConfig


class _Scanned(NamedTuple):
    question: Question
    scores: list[float] | None
    notes: list[str]


@torch.no_grad()
def rank_images(
    model: Any,
    processor: Any,
    images: ImageSource | Iterable[ImageSource],
    question: str,
    config: ScanConfig | None = None,
    *,
    cache: ImageCache | None = None,
    progress: bool = False,
) -> list[float]:
    """One score for each image, in order: higher is more relevant, and above 0 the model says that it matches.

    `images` may hold folders, and any number of images. An unreadable one gives a warning and minus infinity.
    """
    model, config, asked = unwrap(model), config or ScanConfig(), Question.create(images, question)
    require_softmax_layers(model)
    reader = CachedModel(model, processor, cache or default_cache(model))
    return list(_scores(reader, asked, _filter(asked, config)[0], config, progress)[0].values())


@torch.no_grad()
def scan(job: Job) -> list[Result]:
    require_softmax_layers(job.model)
    job = replace(job, cache=job.cache or default_cache(job.model))
    assert job.cache is not None
    reader = CachedModel(job.model, job.processor, job.cache)
    scanned = [_scan(job, reader, question) for question in job.questions]
    answering = replace(job, questions=[entry.question for entry in scanned], configs=job.configs[1:])
    results = job.delegate(job.config.answer_with, answering)
    for result, entry, asked in zip(results, scanned, job.questions, strict=True):
        if result.evidence is not None:
            kept = dict(zip(entry.question.images, result.evidence, strict=True))
            result.evidence = [kept.get(number, {}) for number in asked.images]
        result.scores, result.shortlist = entry.scores, list(entry.question.images)
        result.notes[:0] = entry.notes
    return results


def _filter(question: Question, config: ScanConfig) -> tuple[Plan, bool]:
    """The yes-or-no checks that score an image, and whether the images that fail them may be dropped."""
    if config.probe:
        return Plan("list", (Check(config.probe),)), True
    asked = question.asked().with_choices_apart()
    plan = plan_for(asked).plan
    if plan and (checks := tuple(check for check in plan.conditions if check.kind == "yes_no")):
        # A shortlist would drop the very images that a place, a totality or a negation is about.
        needs_all = plan.operator == "all" or 0 < len(plan.among) < len(asked.numbers)
        return Plan("list", checks, plan.either), not needs_all and not any(check.negated for check in checks)
    checks = tuple(map(subject_check, subjects(read(asked.question))))
    return Plan("list", checks or (Check(f"Does this image show {asked.question.rstrip('?.')}?"),)), False


def _scores(
    reader: CachedModel, question: Question, plan: Plan, config: ScanConfig, progress: bool
) -> tuple[dict[int, float], list[str]]:
    """Scores by image number, and a message for each unreadable image, which scores minus infinity."""
    gate = config.gate_strength if config.shared_prefill else None
    stream, evidence = Stream(reader, question.images, gate, config.chunk_size, progress), Evidence(0.0, 1)
    scores = dict.fromkeys(question.images, -math.inf)
    for look in stream(list(question.images)):
        for check in plan.checks:
            evidence.measure(look, check, list(look.images))
        for number in look.images:
            logits = (evidence.logits[number, one.question] * (-1 if one.negated else 1) for one in plan.checks)
            scores[number] = max(logits) if plan.either else min(logits)
    return scores, list(stream.skipped.values())


def _scan(job: Job, reader: CachedModel, question: Question) -> _Scanned:
    config: ScanConfig = job.config
    in_choices = [number for numbers in question.choice_images().values() for number in numbers]
    # When the choices are images, any other image is part of the question, and a probe of one image cannot see it.
    if len(question.images) < 2 or 0 < len(in_choices) < len(question.images):
        return _Scanned(
            question, None, ["every image was kept: there is nothing to choose between, or one is a reference"]
        )
    (plan, may_drop), notes = _filter(question, config), []
    if not may_drop:
        if _fits(job, question):
            return _Scanned(question, None, ["every image was kept: the question seems to need them together"])
        notes.append("the question seems to need all images together, but they do not fit; the answer may be wrong")
    probe = " ".join(check.question for check in plan.checks)
    scores, problems = _scores(reader, question, plan, config, job.progress)
    ranked = sorted((number for number in scores if scores[number] > -math.inf), key=lambda number: -scores[number])
    matches = [number for number in ranked if scores[number] > config.threshold]
    kept = matches[: config.shortlist] or ranked[:1]
    context = "" if config.probe else _findings(_subject(plan), len(ranked), len(matches), kept)
    while not _fits(job, narrowed := question.narrowed(kept, context)) and len(kept) > 1:
        kept = kept[: len(kept) // 2]
    notes.append(f"{len(matches)} of {len(scores)} images matched {probe!r}, and {len(kept)} stayed in view")
    return _Scanned(narrowed, list(scores.values()), problems + notes)


def _subject(plan: Plan) -> str:
    """What the checks look for, as in "a cat and a dog"; nothing if one of them is of another form."""
    things = [check.question.removeprefix("Does this image show ") for check in plan.checks]
    if any(check.negated or thing == check.question for thing, check in zip(things, plan.checks, strict=True)):
        return ""
    return (" or " if plan.either else " and ").join(thing.removesuffix("?") for thing in things)


def _findings(subject: str, scored: int, matched: int, kept: list[int]) -> str:
    """Tells the answering step what it cannot see for itself: how many images there were, and how many matched."""
    if not subject:
        return ""
    if not matched:
        return f"No image shows {subject}. The closest is Image {kept[0]}."
    names = ", ".join(f"Image {number}" for number in sorted(kept)) + " and others" * (matched > len(kept))
    return f"Of the {scored} images, {matched} show {subject}: {names}."


def _fits(job: Job, question: Question) -> bool:
    """Whether the prompt leaves the answering method some room. A few images are taken on trust."""
    if len(question.images) <= 2 or len(question.images) > MAX_IMAGES:
        return len(question.images) <= 2
    try:
        replace(job, questions=[question], cache=None).prepare(lambda _: "and " * 128)
    except ContextError:
        return False
    return True
