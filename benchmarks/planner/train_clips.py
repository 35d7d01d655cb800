"""Tunes a copy of the question reader for clips: python benchmarks/planner/train_clips.py [QUESTIONS]

It starts from the weights that train.py wrote, so run it again after that.
"""

import random
import sys

import torch
from safetensors.torch import save_file

from drawing import clip_examples_of, examples_of
from hf_pulse.planning.reader import CLIP_WEIGHTS, LANGUAGES, Network, plain, trained
from train import drawn, fit, known_words

ABOUT_CLIPS = 0.6  # the rest keeps it able to read questions about the photographs in the same folder
TIME_WORDS = {"time", "times", "occasions", "veces"}


def widened(base):
    """`base` with more intents and kinds. They follow the old ones, and precede the languages and the flags."""
    network, weights = Network(base.dictionary, base.meanings, of_clips=True), base.state_dict()
    for head, old, new in (("of_question", base.intents, network.intents), ("of_word", base.kinds, network.kinds)):
        for name in (f"{head}.weight", f"{head}.bias"):
            added = network.state_dict()[name][len(old) : len(new)]
            weights[name] = torch.cat([weights[name][: len(old)], added, weights[name][len(old) :]])
    network.load_state_dict(weights)
    return network


def train(questions):
    torch.manual_seed(0)
    chance, (base, known) = random.Random(0), trained(False)
    of_clips, of_images = ({name: load(name) for name in LANGUAGES} for load in (clip_examples_of, examples_of))

    def draw():
        if chance.random() < ABOUT_CLIPS:
            return drawn(of_clips, chance)
        words, intent, language = drawn(of_images, chance)
        means_another = intent in ("list", "brief") and any(plain(word.text) in TIME_WORDS for word in words)
        return draw() if means_another else (words, intent, language)

    weights = fit(widened(base), draw, questions, 4e-3)
    save_file(weights, CLIP_WEIGHTS, {"seen": " ".join(sorted(known_words(of_clips, chance) - known))})


if __name__ == "__main__":
    train(int(sys.argv[1]) if sys.argv[1:] else 300_000)
