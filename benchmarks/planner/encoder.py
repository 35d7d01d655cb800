"""What a sentence encoder alone makes of a question's kind: python benchmarks/planner/encoder.py report|unseen

Each English phrasing takes the kind of the nearest development phrasing. That is less than a plan, which also has to
say what to look for.
"""

import sys

import torch
from transformers import AutoModel, AutoTokenizer

from kind_plans import RIGHT, SLOTS, THINGS
from lmms_tasks.kinds.samples import phrasings

NAME = "sentence-transformers/all-MiniLM-L6-v2"


@torch.no_grad()
def embedded(split):
    rows = [(kind, text.format(**SLOTS, **THINGS["en"])) for kind in RIGHT for text in phrasings(split)["en"][kind]]
    inputs = AutoTokenizer.from_pretrained(NAME)([text for _, text in rows], padding=True, return_tensors="pt")
    states = AutoModel.from_pretrained(NAME)(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
    return [kind for kind, _ in rows], torch.nn.functional.normalize(states.sum(1))


if __name__ == "__main__":
    (known, examples), (kinds, questions) = embedded("dev"), embedded(sys.argv[1])
    nearest = (questions @ examples.T).argmax(1).tolist()
    print(f"{sum(known[at] == kind for at, kind in zip(nearest, kinds, strict=True))} of {len(kinds)} kinds are right")
