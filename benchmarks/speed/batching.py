"""Wall-clock times of the local engine, each in a process of its own and with an empty cache on disk.

python benchmarks/speed/batching.py DATA sleeping first_check table --against CHECKOUT

DATA holds photos/images and receipts/images. CHECKOUT is another version of the package, such as the last release.
The jobs use only names that it has too. Run this on Linux, on a machine that does nothing else.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
import transformers as tf
from transformers.models.qwen3_vl.modeling_qwen3_vl import BaseModelOutputWithDeepstackFeatures

import hf_pulse

ROOT = Path(__file__).resolve().parents[2]
CAT = {"operator": "count", "checks": ["Does this image show a cat?"]}
SLEEP = 0.06  # seconds a photograph: the 6 TFLOP of Qwen3-VL-8B on 300 tokens, at 100 TFLOP a second


def timed(run, files):
    """Returns the wall and the CPU seconds for a file. The first file only loads whatever is loaded once."""
    run(files[:1])
    wall, cpu = time.perf_counter(), time.process_time()
    run(files[1:])
    return (time.perf_counter() - wall) / len(files[1:]), (time.process_time() - cpu) / len(files[1:])


def first_check(data, count=8):
    pulse = hf_pulse.load(device="cpu", dtype="bfloat16")
    return timed(lambda files: pulse.ask(files, "?", plan=CAT), sorted((data / "photos/images").iterdir())[: count + 1])


def table(data, count=10):
    pulse, columns = hf_pulse.load(device="cpu"), ["shop", "date:date", "total:number"]
    return timed(lambda files: pulse.table(files, columns), sorted((data / "receipts/images").iterdir())[: count + 1])


def sleeping(data, count=125):
    """Times a tiny model that sleeps in place of computing, behind Qwen3-VL's image processor."""
    import tiny

    config, processor = tiny.qwen3_vl(num_hidden_layers=2)
    config.vision_config.patch_size = 16
    size = {"shortest_edge": 256**2, "longest_edge": 4096**2}
    processor.image_processor = type(processor.image_processor)(patch_size=16, merge_size=2, size=size)
    model = tf.AutoModelForImageTextToText.from_config(config).eval()
    cache = hf_pulse.ImageCache(folder=os.environ["HF_PULSE_CACHE"])

    def encode(pixel_values, image_grid_thw):
        time.sleep(SLEEP * len(image_grid_thw))
        features = [torch.zeros(count, 32) for count in (image_grid_thw.prod(-1) // 4).tolist()]
        return BaseModelOutputWithDeepstackFeatures(pooler_output=features, deepstack_features=[features])

    model.model.get_image_features = encode
    for layer in model.model.language_model.layers:
        layer.self_attn.forward = lambda hidden_states, **_: (hidden_states, None)
    files = sorted((data / "photos/images").iterdir())[: count + 1]
    rank = partial(hf_pulse.rank_images, model, processor, question="a cat", cache=cache, batch_size=16)
    return timed(rank, files)


JOBS = {"sleeping": (sleeping, 2), "first_check": (first_check, 1), "table": (table, 2)}  # with their cores


def measured(job, checkout):
    cores = JOBS[job][1]
    with tempfile.TemporaryDirectory() as cache:
        settings = {"PYTHONPATH": f"{checkout}:{ROOT / 'tests'}", "HF_PULSE_CACHE": cache}
        settings |= {"OMP_NUM_THREADS": str(cores), "MKL_NUM_THREADS": str(cores), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        command = ["taskset", "-c", allowed, sys.executable, __file__, arguments.data, job, "--here"]
        command += ["--files", str(arguments.files)] if arguments.files else []
        *seconds, package = subprocess.check_output(command, env=os.environ | settings, text=True).splitlines()[-3:]
    assert Path(package).is_relative_to(checkout.resolve()), f"{package} ran in place of {checkout}"
    return list(map(float, seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--against", type=Path, default=ROOT)
    parser.add_argument("--files", type=int, help="how many to time")
    parser.add_argument("--here", action="store_true", help="run the job in this process, and print its seconds")
    arguments = parser.parse_args()
    for job in arguments.jobs:
        if arguments.here:
            print(*JOBS[job][0](arguments.data, *filter(None, [arguments.files])), hf_pulse.__file__, sep="\n")
            continue
        wall, cpu = measured(job, ROOT)
        print(f"{job}: {wall:.3f} s a file, and {cpu:.3f} s of CPU time", flush=True)
        if job == "sleeping":
            print(f"  the model has {SLEEP / wall:.0%} of the wall time", flush=True)
        else:
            other = measured(job, arguments.against)
            print(
                f"  {other[0] / wall:.2f} times as fast as the other, and {other[1] / cpu:.2f} in CPU time", flush=True
            )
