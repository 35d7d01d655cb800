"""Whether `teach` is exact on a tiny random model of every type that it accepts, and moves its adapter.

PYTHONPATH=tests python benchmarks/teachable.py [TYPE ...]
"""

import sys
import tempfile
from pathlib import Path

import transformers
from safetensors.torch import load_file

import hf_pulse
import tiny
import zoo
from forcing import forced_and_decoded, lesson_for
from hf_pulse.models.backend import Backend
from hf_pulse.teaching.config import TeachingConfig
from hf_pulse.teaching.course import train_into

IMAGES = [tiny.picture(seed) for seed in (3, 7)]


def fault(backend):
    forced, decoded = forced_and_decoded(backend.model, backend.processor, images=IMAGES)
    if (error := float((forced - decoded).abs().max() / decoded.abs().max())) > 1e-3:
        return f"the forced logits are off by {error:.2g}"
    with tempfile.TemporaryDirectory() as folder:
        config, output = TeachingConfig(steps=2), Path(folder, "adapter")
        train_into(output, backend, [lesson_for(backend, config.pulse, IMAGES)] * 2, config, False)
        weights = load_file(output / "adapter_model.safetensors")
    return "" if any(value.any() for name, value in weights.items() if "lora_B" in name) else "nothing was learnt"


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    faults = {}
    for kind in sys.argv[1:] or zoo.TYPES:
        try:
            (backend := Backend(*zoo.build(kind), hf_pulse.ImageCache())).require_teachable()
            backend.prompts.around()
        except ValueError:
            continue
        try:
            faults[kind] = fault(backend)
        except Exception as error:
            faults[kind] = f"{type(error).__name__}: {error}"
        print(kind, faults[kind] or "exact", sep="\t", flush=True)
    print(f"{list(faults.values()).count('')} of {len(faults)} types")
    sys.exit(any(faults.values()))
