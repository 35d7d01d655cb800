"""Wall-clock times of the local engine, each in a process of its own and with an empty cache on disk.

python benchmarks/speed/batching.py DATA --against CHECKOUT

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
    """The seconds for a file. The first file only loads whatever is loaded once."""
    run(files[:1])
    started = time.perf_counter()
    run(files[1:])
    return (time.perf_counter() - started) / len(files[1:])


def first_check(data):
    pulse = hf_pulse.load(device="cpu", dtype="bfloat16")
    return timed(lambda files: pulse.ask(files, "?", plan=CAT), sorted((data / "photos/images").iterdir())[:9])


def stock_check(data):
    from hf_pulse.models import DEFAULT_MODEL
    from measuring import stock_checks

    model = tf.AutoModelForImageTextToText.from_pretrained(DEFAULT_MODEL, dtype=torch.float32)
    processor = tf.AutoProcessor.from_pretrained(DEFAULT_MODEL, do_image_splitting=False)
    files = sorted((data / "photos/images").iterdir())[:3]
    return timed(lambda files: stock_checks(model, processor, CAT["checks"][0], files), files)


def table(data):
    pulse, columns = hf_pulse.load(device="cpu"), ["shop", "date:date", "total:number"]
    return timed(lambda files: pulse.table(files, columns), sorted((data / "receipts/images").iterdir())[:11])


def sleeping(data):
    """The share of the time in which the model is asleep. It is a tiny one behind Qwen3-VL's image processor."""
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
    files = sorted((data / "photos/images").iterdir())
    rank = partial(hf_pulse.rank_images, model, processor, question="a cat", cache=cache, batch_size=16)
    return SLEEP / timed(rank, files)


def measured(job, checkout, cores):
    with tempfile.TemporaryDirectory() as cache:
        settings = {"PYTHONPATH": f"{checkout}:{ROOT / 'tests'}", "HF_PULSE_CACHE": cache}
        settings |= {"OMP_NUM_THREADS": str(cores), "MKL_NUM_THREADS": str(cores), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        command = ["taskset", "-c", allowed, sys.executable, __file__, arguments.data, "--job", job.__name__]
        return float(subprocess.check_output(command, env=os.environ | settings))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--against", type=Path, default=ROOT)
    parser.add_argument("--job", help="run only this function, here, and print its result")
    arguments = parser.parse_args()
    if arguments.job:
        sys.exit(print(globals()[arguments.job](arguments.data)))
    print(f"A model that sleeps has {measured(sleeping, ROOT, 2):.0%} of the time, on two cores", flush=True)
    ours, theirs = (measured(first_check, checkout, 1) for checkout in (ROOT, arguments.against))
    print(f"A first check in bfloat16 on one core: {ours:.2f} s, {theirs / ours:.2f} times as fast as the other's")
    stock = measured(stock_check, ROOT, 1)
    print(f"  and {stock / ours:.2f} times as fast as stock transformers in float32, at {stock:.2f} s", flush=True)
    ours, theirs = (measured(table, checkout, 2) for checkout in (ROOT, arguments.against))
    print(f"A table on two cores: {ours:.2f} s a receipt, {theirs / ours:.2f} times as fast as the other's")
