"""Attention by image position. Every question is asked in each rotation of a shuffled order, so content cancels out.

python benchmarks/accuracy/position_bias.py COCO_FOLDER docs/position_bias.png
"""

import random
import sys

import hf_pulse
from hf_pulse.analysis import plot_position_bias, position_bias
from hf_pulse.backend.loading import DEFAULT_MODEL, load_for_command
from questions import PHRASINGS, SEED, Photographs, build

if __name__ == "__main__":
    folder, figure = sys.argv[1:]
    model, processor = load_for_command(DEFAULT_MODEL)
    cache, traces = hf_pulse.ImageCache(), []
    for kind in PHRASINGS:
        for question in build(Photographs(folder, "report"), kind, 5, 1, SEED):
            images = random.Random(question["id"]).sample(question["images"], 5)
            for turn in range(5):
                order = images[turn:] + images[:turn]
                result = hf_pulse.ask(
                    model, processor, order, question["question"], "cot", trace=True, cache=cache, max_new_tokens=32
                )
                result.trace.group = kind
                traces.append(result.trace)
    print(position_bias(traces), "steps:", sum(len(trace.tokens) for trace in traces))
    plot_position_bias(traces).savefig(figure, dpi=90)
