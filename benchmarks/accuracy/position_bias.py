"""Attention by image position. Every question is asked in each rotation of its images, so content cancels out.

python benchmarks/accuracy/position_bias.py COCO docs/position_bias.png
"""

import sys
from dataclasses import replace
from pathlib import Path

import hf_pulse
from hf_pulse.analysis import plot_position_bias, position_bias
from hf_pulse.evaluation.runner import Runner
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from lmms_tasks.kinds.samples import questions

JOURNAL = "runs/position"


def rotations(sample):
    images = sample.images()
    for turn in range(len(images)):
        yield replace(sample, id=f"{sample.id}/{turn}", images=(images[turn:] + images[:turn]).copy, gold=None)


if __name__ == "__main__":
    folder, figure = sys.argv[1:]
    samples = [
        one
        for sample in questions(folder, each=1, chosen=["list", "any", "needle", "count"])
        for one in rotations(sample)
    ]
    backend = Backend(*load_for_command(DEFAULT_MODEL), hf_pulse.ImageCache())
    records = Runner(backend, configure("cot"), JOURNAL, trace=True, options={"max_new_tokens": 32}).run(samples)
    traces = [hf_pulse.Trace.load(Path(JOURNAL, record.trace)) for record in records]
    print(position_bias(traces), "steps:", sum(len(trace.tokens) for trace in traces))
    plot_position_bias(traces).savefig(figure, dpi=90)
