"""The drawn questions, in words, as samples."""

import json
import logging
import os
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from typing import Any

from hf_pulse.evaluation.sample import Sample
from hf_pulse.inputs.files.names import ImageSource
from hf_pulse.inputs.questions.choices import LETTERS
from hf_pulse.inputs.questions.marks import MARK
from hf_pulse.measuring.plans.plan import image_names

from ..sources import setting
from .coco import Photographs
from .drawing import KINDS, Drawn, Impossible, Kinds
from .pictures import Crop, Receipt

EACH = 12


def kinds(config: dict[str, Any]) -> list[Sample]:
    folder = setting("HF_PULSE_COCO", "a folder with photographs and their COCO-format labels")
    return questions(folder, config["metadata"]["language"])


def phrasings(split: str) -> dict[str, dict[str, list[str]]]:
    """By language and kind."""
    return json.loads((files(__package__) / f"{split}.json").read_bytes())


def questions(
    folder: str | os.PathLike[str],
    language: str = "en",
    each: int = EACH,
    split: str = "report",
    chosen: Sequence[str] = KINDS,
    worded: str = "",
) -> list[Sample]:
    """The kinds take turns, so that the first questions cover them all and do not depend on `each`.

    worded: the set of phrasings, if not the split's own.
    """
    drawing, wordings = Kinds(Photographs(folder, split), split, language), phrasings(worded or split)[language]
    samples, left_out = [], set()
    for turn in range(each):
        for kind in (kind for kind in chosen if kind not in left_out):
            try:
                drawn = drawing.draw(kind, turn)
            except Impossible:
                left_out.add(kind)
                continue
            # A question with no answer is worded as "which" or as "list".
            texts, index = (
                (wordings[("which", "list")[turn % 2]], turn // 2) if kind == "none" else (wordings[kind], turn)
            )
            samples.append(_sample(drawing, kind, turn, texts[index % len(texts)].format(**drawn.words or {}), drawn))
    if left_out:
        logging.getLogger(__name__).warning(
            "%s cannot make all questions of the kinds: %s", folder, ", ".join(sorted(left_out))
        )
    return samples


def _sample(drawing: Kinds, kind: str, turn: int, text: str, drawn: Drawn) -> Sample:
    benchmark = "pulse_kinds" if drawing.language == "en" else f"pulse_kinds_{drawing.language}"
    choices = [MARK if kind == "reference" and MARK in text else choice for choice in drawn.choices]
    images = partial(_images, drawing.photographs, drawn.images)
    return Sample(benchmark, f"{kind}/{turn}", text, images, _gold(drawn), choices, kind, plan=drawn.plan)


def _images(photographs: Photographs, keys: Sequence[Any]) -> list[ImageSource]:
    return [key.draw() if isinstance(key, Receipt | Crop) else photographs.paths[key] for key in keys]


def _gold(drawn: Drawn) -> str:
    if drawn.choices:
        return LETTERS[drawn.gold]
    if isinstance(drawn.gold, bool):
        return "yes" if drawn.gold else "no"
    if isinstance(drawn.gold, set):
        return f"{{{image_names(sorted(drawn.gold))}}}" if drawn.gold else "none"
    return str(drawn.gold)
