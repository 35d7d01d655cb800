"""A first question with an empty cache on disk, against the model's bare passes; and its memory, on Linux.

python benchmarks/folders/first_pass.py COCO WORK
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import torch

import hf_pulse
from albums import large, originals
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command

COUNT = 20


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def asked(loaded, images):
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        result = hf_pulse.ask(*loaded, images, "Which images show a cat?", cache=hf_pulse.ImageCache(folder=folder))
        return (time.process_time() - started) / result.checked


@torch.no_grad()
def bare(model, processor, paths):
    """One forward pass an image, of inputs that are ready."""
    parts = [{"type": "image"}, {"type": "text", "text": "Does this image show a cat? Answer yes or no."}]
    text = processor.apply_chat_template([{"role": "user", "content": parts}], add_generation_prompt=True)
    ready = [processor(text=[text], images=[[hf_pulse.load_image(path)]], return_tensors="pt") for path in paths]
    started = time.process_time()
    for inputs in ready:
        model(**inputs.to(model.device), logits_to_keep=1, use_cache=False).logits.cpu()
    return (time.process_time() - started) / len(paths)


if __name__ == "__main__":
    coco, work = map(Path, sys.argv[1:])
    folders = {"12-megapixel JPEGs": large(coco, work / "large", COUNT), "COCO's JPEGs": originals(coco)[:COUNT]}
    loaded = load_for_command(DEFAULT_MODEL)
    before = bare(*loaded, originals(coco)[:6])
    for name, images in folders.items():
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        resident, ours = megabytes("VmRSS"), asked(loaded, images)
        added, after = megabytes("VmHWM") - resident, bare(*loaded, originals(coco)[:6])
        print(
            f"{COUNT} {name}: {ours:.2f} CPU seconds each, bare {before:.2f} before and {after:.2f} after:",
            f"{2 * ours / (before + after):.3f} times; {added:.0f} MB more memory",
            flush=True,
        )
        before = after
