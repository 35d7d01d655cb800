"""The method `scan`, and `rank_images`."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from ..chat import MAX_IMAGES
from ..image_cache import CachedModel, ImageCache, default_cache
from ..images import ImageSource
from ..job import Job
from ..models import ContextError, require_softmax_layers, unwrap
from ..question import Question
from ..result import Result
from .config import ScanConfig
from .scoring import score_images
from .subject import Subject, find_subject

_NAMES_AN_IMAGE = re.compile(r"\W*(?:image|picture|photo|I)[ #-]*(\d+)\W*", re.IGNORECASE)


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
    return list(
        score_images(reader, asked.images, _probe(config, _subject(reader, asked, config)), config, progress)[
            0
        ].values()
    )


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
        result.scores, result.shortlist = entry.scores, list(entry.question.images)
        result.notes[:0] = entry.notes
        if result.trace is not None:
            result.trace.question = asked.in_words().wording
    return results


def _subject(reader: CachedModel, question: Question, config: ScanConfig) -> Subject:
    return Subject("", needs_all_images=False) if config.probe else find_subject(reader, question.text)


def _probe(config: ScanConfig, subject: Subject) -> str:
    return config.probe or f"Does this image show {subject.text}?"


def _scan(job: Job, reader: CachedModel, question: Question) -> _Scanned:
    config: ScanConfig = job.config
    in_choices = [number for numbers in question.choice_images().values() for number in numbers]
    # When the choices are images, any other image is part of the question, and a probe of one image cannot see it.
    if len(question.images) < 2 or 0 < len(in_choices) < len(question.images):
        return _Scanned(
            question, None, ["every image was kept: there is nothing to choose between, or one is a reference"]
        )
    subject, notes = _subject(reader, question, config), []
    if subject.needs_all_images:
        if _fits(job, question):
            return _Scanned(question, None, ["every image was kept: the question seems to need them together"])
        notes.append("the question seems to need all images together, but they do not fit; the answer may be wrong")
    probe = _probe(config, subject)
    scores, problems = score_images(reader, question.images, probe, config, job.progress)
    ranked = sorted((number for number in scores if scores[number] > -math.inf), key=lambda number: -scores[number])
    matches = [number for number in ranked if scores[number] > config.threshold]
    kept = matches[: config.shortlist] or ranked[:1]
    context = _findings(subject.text, len(ranked), len(matches), kept)
    while not _fits(job, narrowed := question.keeping(kept, _open_letters(question, kept), context)) and len(kept) > 1:
        kept = kept[: len(kept) // 2]
    notes.append(f"{len(matches)} of {len(scores)} images matched {probe!r}, and {len(kept)} stayed in view")
    return _Scanned(narrowed, list(scores.values()), problems + notes)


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


def _open_letters(question: Question, kept: list[int]) -> list[str]:
    """A choice that is, or only names, an image off the shortlist is closed, as long as another stays open."""
    inside = question.choice_images()
    about = {
        letter: [int(named[1])] if (named := _NAMES_AN_IMAGE.fullmatch(text)) else inside[letter]
        for letter, text in question.choices.items()
    }
    return [letter for letter, numbers in about.items() if not numbers or set(numbers) & set(kept)] or list(about)
