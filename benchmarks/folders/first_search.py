"""CPU seconds for indexing and for a first search, beside the bare encoder and checking every photograph.

python benchmarks/folders/first_search.py DATA
"""

import sys
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoImageProcessor, SiglipModel

import hf_pulse
from albums import labelled
from hf_pulse.models.vision.encoder import DEFAULT_ENCODER

QUESTION, SAMPLE = "Which photo shows a giraffe?", 8


def seconds(run, *arguments, **keywords):
    started = time.process_time()
    result = run(*arguments, **keywords)
    return time.process_time() - started, result


@torch.no_grad()
def bare(files):
    """Stock transformers in float32, decoding included."""
    model, pixels = (kind.from_pretrained(DEFAULT_ENCODER) for kind in (SiglipModel, AutoImageProcessor))
    return seconds(lambda: model.vision_model(**pixels(list(map(hf_pulse.load_image, files)), return_tensors="pt")))[0]


if __name__ == "__main__":
    files = list(labelled(Path(sys.argv[1])))
    with tempfile.TemporaryDirectory() as folder:
        pulse = hf_pulse.load(device="cpu", cache=hf_pulse.ImageCache(folder=Path(folder, "first")))
        pulse.ask(files[-2:], QUESTION, cache=None)  # what a process does only once is left out of `check`
        check = seconds(pulse.ask, files[:SAMPLE], QUESTION, cache=hf_pulse.ImageCache())[0] / SAMPLE
        first, result = seconds(pulse.ask, files, QUESTION)
        again = seconds(pulse.ask, files, QUESTION)[0]
        pulse.cache = hf_pulse.ImageCache(folder=Path(folder, "second"))
        index = seconds(pulse.index, files[: 4 * SAMPLE])[0] / (4 * SAMPLE)
    encoder = bare(files[:SAMPLE]) / SAMPLE
    print(f"A photograph: {check:.2f} s to check, {index:.3f} s to index, {encoder:.3f} s in the bare encoder")
    print(f"A first search of {len(files)}: {first:.1f} s, {result.checked} checked, {result.answer}")
    print(f"The same again: {again:.2f} s. Checking all, over the first search: {check * len(files) / first:.1f}")
    print(
        f"Minutes for a thousand: {(first + (1000 - len(files)) * index) / 60:.1f}, or {check / 0.06:.0f} to check all"
    )
