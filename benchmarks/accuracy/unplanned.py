"""`pulse_measured` against `direct` where no plan should fit: comparisons of two photographs, and single figures.

python benchmarks/accuracy/unplanned.py COCO   (set HF_PULSE_DATA for a local copy of MathVision)
"""

import json
import random
import sys

from PIL import ImageEnhance, ImageFilter

import hf_pulse
from hf_pulse.backend.loading import DEFAULT_MODEL, load_for_command
from hf_pulse.evaluation.scoring import is_correct
from hf_pulse.evaluation.statistics import paired
from hf_pulse.methods.measured.planner import plan_for
from hf_pulse.questions.asked import Asked
from kinds import PHRASINGS
from lmms_tasks.benchmarks import mathvision
from questions import Photographs

# Ways to ask which of two versions of a photograph is the original, and how the other is made.
COMPARISONS = {
    ("Which image is brighter?", "lighter one?", "Which of the two got more light?"): (
        lambda image: ImageEnhance.Brightness(image).enhance(0.3)
    ),
    ("Which photo is sharper?", "which is in better focus", "I can keep only the crisper shot. Which is it?"): (
        lambda image: image.filter(ImageFilter.GaussianBlur(6))
    ),
    ("Which picture is more colourful?", "more saturated one?", "Which version has the stronger colours?"): (
        lambda image: ImageEnhance.Color(image).enhance(0.1)
    ),
}


def comparisons(folder):
    photographs = Photographs(folder, "report")
    for turn, key in enumerate(photographs.chosen[:8]):
        image = hf_pulse.load_image(photographs.paths[key])
        for phrasings, spoil in COMPARISONS.items():
            pair = [spoil(image), image] if turn % 2 else [image, spoil(image)]
            yield pair, phrasings[turn % 3], ["Image 1", "Image 2"], "AB"[turn % 2]


def figures(samples):
    for sample in random.Random(0).sample(samples, 30):
        yield sample.images(), sample.text, sample.choices or None, sample.gold


def compare(name, questions, model, processor):
    cache, right, same = hf_pulse.ImageCache(), {"direct": [], "pulse_measured": []}, 0
    for images, text, choices, gold in questions:
        results = [hf_pulse.ask(model, processor, images, text, method, choices, cache=cache) for method in right]
        same += results[0].token_ids == results[1].token_ids
        for outcomes, result in zip(right.values(), results, strict=True):
            outcomes.append(is_correct(result.answer, gold, choices))
    counts = ", ".join(f"{method} {sum(outcomes)}/{len(outcomes)}" for method, outcomes in right.items())
    print(f"{name}: {counts}, {paired(*right.values())}; the same tokens {same} times", flush=True)


if __name__ == "__main__":
    phrasings = json.loads((PHRASINGS / "report.json").read_bytes())
    texts = [text for kinds in phrasings.values() for text in kinds["unplanned"]]
    stock = sum(plan_for(Asked([1, 2, 3], question=text)).plan is None for text in texts)
    print(f"Of {len(texts)} questions that no plan fits, {stock} are left to the model")
    samples = mathvision({"dataset_path": "MathLLMs/MathVision", "test_split": "testmini"})
    prose = sum(plan_for(sample.question().asked()).prose for sample in samples)
    print(f"Of {len(samples)} MathVision questions, {len(samples) - prose} get the prompt of direct", flush=True)
    loaded = load_for_command(DEFAULT_MODEL)
    compare("comparisons", comparisons(sys.argv[1]), *loaded)
    compare("MathVision", figures(samples), *loaded)
