"""The tasks that need no download."""

import random
from typing import Any

from hf_pulse.evaluation.question_file import read_questions
from hf_pulse.evaluation.sample import Sample
from hf_pulse.inputs.files.photographs import photographs

from .sources import setting

_QUESTIONS, _SIZE = 40, 4


def local(config: dict[str, Any]) -> list[Sample]:
    return read_questions(setting("HF_PULSE_QUESTIONS", "your JSON Lines or CSV file of questions"))


def needles(config: dict[str, Any]) -> list[Sample]:
    """Questions alternate between two kinds. The needle's position, and yes and no, are balanced."""
    paths, chance, samples = photographs(), random.Random(0), []
    for index in range(_QUESTIONS):
        absent, *shown = chance.sample(sorted(paths), _SIZE + 1)
        images, position = [paths[subject] for subject in shown], index // 2 % _SIZE
        if index % 2:
            present = index // (2 * _SIZE) % 2 == position % 2
            text, choices = f"Is there an image with {shown[position] if present else absent}?", ["Yes", "No"]
            gold, group = "A" if present else "B", "exists"
        else:
            text, choices = f"Which image shows {shown[position]}?", [f"Image {number + 1}" for number in range(_SIZE)]
            gold, group = "ABCD"[position], "which"
        samples.append(
            Sample("pulse_needles", str(index), text, images.copy, gold, choices, group, content=" ".join(shown))
        )
    return samples
