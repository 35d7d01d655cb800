"""The method `scan`."""

import math
from dataclasses import replace

import torch

from ...generation.jobs.job import Job
from ...generation.jobs.request import Entry
from ...inputs.answers.result import Result
from ...inputs.questions.chat import MAX_IMAGES
from ...measuring.engines.local.engine import LocalEngine
from ...measuring.plans.plan import Plan, image_names
from ...models import ContextError
from ...storage.cache import default_cache
from .config import ScanConfig
from .ranking import filter_for, score_images, scoring_engine


@torch.no_grad()
def scan(job: Job) -> list[Result]:
    inner = job.method.inner
    assert inner is not None
    job = job.with_cache(job.backend.cache or default_cache(job.model))
    entries: dict[int, Entry] = {}
    for group in job.sharing_images():
        engine = scoring_engine(job.backend, job.questions[group[0]], job.config)
        filters = {index: _filter(job, job.entries[index], engine) for index in group}
        plans = {index: plan for index, (_, plan) in filters.items() if plan is not None}
        entries |= {index: entry for index, (entry, _) in filters.items()}
        for index, scores in zip(plans, score_images(engine, list(plans.values()), job.progress), strict=True):
            entries[index] = _shortlisted(job, entries[index].then(**engine.pictures.found), plans[index], scores)
    return replace(job, method=inner, entries=[entries[index] for index in sorted(entries)]).run()


def _filter(job: Job, entry: Entry, engine: LocalEngine) -> tuple[Entry, Plan | None]:
    """The checks to score the images by, or None if all stay in view."""
    question = entry.question
    plan, may_drop = filter_for(question, job.config)
    in_choices = [number for numbers in question.choice_images().values() for number in numbers]
    # When the choices are images, any other image is part of the question, and a probe of one image cannot see it.
    if len(question.images) < 2 or 0 < len(in_choices) < len(question.images):
        return _kept_whole(entry, engine, "there is nothing to choose between, or one is a reference"), None
    if may_drop:
        return entry, plan
    reason = "the question seems to need them together"
    if len(question.images) <= MAX_IMAGES and _fits(job, whole := _kept_whole(entry, engine, reason)):
        return whole, None
    note = "the question seems to need all images together, but they do not fit; the answer may be wrong"
    return entry.then(notes=[note]), plan


def _shortlisted(job: Job, entry: Entry, plan: Plan, scores: dict[int, float]) -> Entry:
    config: ScanConfig = job.config
    ranked = sorted((number for number in scores if scores[number] > -math.inf), key=lambda number: -scores[number])
    matches = [number for number in ranked if scores[number] > config.threshold]
    kept = matches[: config.shortlist] or ranked[:1]
    context = "" if config.probe else _findings(_subject(plan), len(ranked), len(matches), kept)
    while not _fits(job, narrowed := entry.then(entry.question.narrowed(kept, context))) and len(kept) > 1:
        kept = kept[: len(kept) // 2]
    probe = " ".join(check.question for check in plan.conditions)
    note = f"{len(matches)} of {len(scores)} images matched {probe!r}, and {len(kept)} stayed in view"
    return narrowed.then(None, [note], scores=list(scores.values()), shortlist=sorted(kept), checked=len(ranked))


def _kept_whole(entry: Entry, engine: LocalEngine, reason: str) -> Entry:
    readable = engine.readable(list(entry.question.images))
    question = entry.question.narrowed(readable) if engine.pictures.skipped else entry.question
    return entry.then(question, **engine.pictures.found).then(
        notes=[f"every image was kept: {reason}"], shortlist=readable
    )


def _subject(plan: Plan) -> str:
    """What the checks look for, as in "a cat and a dog"; nothing if one of them is of another form."""
    things = [check.question.removeprefix("Does this image show ") for check in plan.conditions]
    if any(check.negated or thing == check.question for thing, check in zip(things, plan.conditions, strict=True)):
        return ""
    return (" or " if plan.either else " and ").join(thing.removesuffix("?") for thing in things)


def _findings(subject: str, scored: int, matched: int, kept: list[int]) -> str:
    """Tells the answering step what it cannot see for itself: how many images there were, and how many matched."""
    if not subject:
        return ""
    if not matched:
        return f"No image shows {subject}. The closest is Image {kept[0]}."
    names = image_names(sorted(kept)) + (" and others" if matched > len(kept) else "")
    return f"Of the {scored} images, {matched} show {subject}: {names}."


def _fits(job: Job, entry: Entry) -> bool:
    """Whether the prompt leaves the answering method some room. A few images are taken on trust."""
    if len(entry.question.images) <= 2:
        return True
    try:
        job.of(entry).with_cache(None).prepare(lambda _: "and " * 128)
    except ContextError:
        return False
    return True
