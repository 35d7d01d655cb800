"""Does a focus block describe its own image? python benchmarks/observations.py

A block is right if it holds a keyword of the photograph in focus, and none of another's.
"""

import random
import re

import hf_pulse
from hf_pulse.inputs.files.photographs import photographs
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command

KEYWORDS = {
    "an astronaut": r"astronaut|woman|space ?suit",
    "a cup of coffee": r"coffee|cup|espresso|saucer",
    "a motorcycle": r"motorcycle|motorbike|bike",
    "a cat": r"cat|kitten",
    "a rocket on a launch pad": r"rocket|launch",
}
QUESTIONS = ["Which image shows {}?", "Is there an image with {}?"]
WAYS = {
    "pulse_grounded": ("pulse_grounded", {}),
    "pulse_grounded, one block after another": ("pulse_grounded", {"side_by_side": False}),
    "pulse": ("pulse", {}),
    "plan_focus": ("plan_focus", {}),
}


def subjects_in(text):
    return {subject for subject, words in KEYWORDS.items() if re.search(rf"\b(?:{words})s?\b", text, re.IGNORECASE)}


def main():
    model, processor = load_for_command(DEFAULT_MODEL)
    paths, cache = photographs(), hf_pulse.ImageCache()
    for label, (method, fields) in WAYS.items():
        verdicts = []
        for index in range(7):
            order = random.Random(index).sample(list(KEYWORDS), 5)
            question = QUESTIONS[index % 2].format(list(KEYWORDS)[index % 5])
            images = [paths[subject] for subject in order]
            result = hf_pulse.ask(
                model, processor, images, question, method, config=fields, cache=cache, max_new_tokens=500
            )
            for block in (block for block in result.blocks if block.kind == "focus"):
                verdicts.append(subjects_in(block.text) == {order[image - 1] for image in block.images})
                print(" ", "right" if verdicts[-1] else "wrong", repr(block.text), flush=True)
        print(f"{label}: {sum(verdicts)} of {len(verdicts)}", flush=True)


if __name__ == "__main__":
    main()
