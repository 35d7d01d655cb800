"""The published benchmarks, each as a function from a task's config to its samples."""

import re
from typing import Any

from hf_pulse.evaluation.sample import Sample
from hf_pulse.evaluation.scoring.verdict import gold_letters
from hf_pulse.inputs.questions.choices import LETTERS, listed_choices
from hf_pulse.inputs.questions.marks import MARK

from .sources import rows


def muirbench(config: dict[str, Any]) -> list[Sample]:
    return [
        Sample("pulse_muirbench", str(row["idx"]), row["question"], images, row["answer"], row["options"], row["task"])
        for row, images in rows(config, ["image_list"])
    ]


def blink(config: dict[str, Any]) -> list[Sample]:
    """`prompt` is used, not `question`: it alone explains the marked points and boxes."""
    samples = []
    for row, images in rows(config, [f"image_{number}" for number in range(1, 5)]):
        listed = bool(listed_choices(row["prompt"])) or "(B)" in row["prompt"]
        gold, group = row["answer"].strip("()"), config["dataset_name"]
        samples.append(Sample("pulse_blink", row["idx"], row["prompt"], images, gold, row["choices"], group, listed))
    return samples


def mathverse(config: dict[str, Any]) -> list[Sample]:
    samples, version = [], config["metadata"]["problem_version"]
    for row, images in rows(config, ["image"]):
        if row["problem_version"] == version:
            is_choice = row["question_type"] == "multi-choice"
            text = row["question"].strip() or "Answer the question in the image" + (
                " with its option's letter." if is_choice else "."
            )
            choices = listed_choices(text) if is_choice else []
            letters = gold_letters(row["answer"], choices) or ""
            name, choices = f"{version}/{row['sample_index']}", choices if letters else []
            samples.append(
                Sample(
                    "pulse_mathverse",
                    name,
                    text,
                    images,
                    row["answer"],
                    choices,
                    version,
                    True,
                    several=len(letters) > 1,
                )
            )
    return samples


def mathvista(config: dict[str, Any]) -> list[Sample]:
    samples = []
    for row, images in rows(config, ["decoded_image"]):
        choices, gold, text = row["choices"] or [], row["answer"], row["question"]
        precision = int(row["precision"]) if row["answer_type"] == "float" and row["precision"] else None
        text += f" (Unit: {row['unit']})" if row["unit"] else ""
        if not choices:
            forms = {
                "integer": "an integer",
                "float": f"a number with {precision} decimal places",
                "list": "a Python list",
            }
            text += f"\nThe answer is {forms.get(row['answer_type'], 'a short text')}."
        gold = LETTERS[choices.index(gold)] if gold in choices else gold
        samples.append(
            Sample(
                "pulse_mathvista",
                str(row["pid"]),
                text,
                images,
                gold,
                choices,
                row["question_type"],
                precision=precision,
            )
        )
    return samples


def mathvision(config: dict[str, Any]) -> list[Sample]:
    """One file holds all of a question's figures, so it goes where the first is mentioned."""
    samples = []
    for row, images in rows(config, ["decoded_image"]):
        text = re.sub(r"<image\d+>", "", re.sub(r"<image\d+>", MARK, row["question"], count=1)).strip()
        choices = [re.sub(r"<image\d+>", "", option) for option in row["options"]]
        samples.append(Sample("pulse_mathvision", str(row["id"]), text, images, row["answer"], choices, row["subject"]))
    return samples
