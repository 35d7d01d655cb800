"""`pulse_measured` against `direct` on comparisons of two photographs, and on single figures, which no plan fits.

python benchmarks/accuracy/unplanned.py COCO [--figures]   (set HF_PULSE_DATA for a local copy of MathVision)
"""

import random
import sys

from PIL import ImageEnhance, ImageFilter

import hf_pulse
from hf_pulse.evaluation.runner import Runner
from hf_pulse.evaluation.sample import Sample
from hf_pulse.evaluation.statistics import paired
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from lmms_tasks.benchmarks import mathvision
from lmms_tasks.kinds.coco import Photographs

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
        for texts, spoil in COMPARISONS.items():
            pair = [spoil(image), image] if turn % 2 else [image, spoil(image)]
            yield Sample("comparisons", str(key), texts[turn % 3], pair.copy, "AB"[turn % 2], ["Image 1", "Image 2"])


def compare(samples, backend):
    runs = [
        Runner(backend, configure(method), "runs/unplanned").run(samples) for method in ("direct", "pulse_measured")
    ]
    direct, measured = ([record.correct for record in records] for records in runs)
    same = sum(first.text == second.text for first, second in zip(*runs, strict=True))
    counts = f"direct {sum(direct)}, pulse_measured {sum(measured)} of {len(samples)}"
    print(f"{samples[0].benchmark}: {counts}, {paired(direct, measured)}; the same text {same} times", flush=True)


if __name__ == "__main__":
    backend = Backend(*load_for_command(DEFAULT_MODEL), hf_pulse.ImageCache())
    compare(list(comparisons(sys.argv[1])), backend)
    if "--figures" in sys.argv:
        figures = mathvision({"dataset_path": "MathLLMs/MathVision", "test_split": "testmini"})
        prose = sum(plan_for(sample.question().asked()).prose for sample in figures)
        print(f"Of {len(figures)} MathVision questions, {len(figures) - prose} get the prompt of direct", flush=True)
        compare(random.Random(0).sample(figures, 30), backend)
