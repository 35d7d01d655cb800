"""A first check of a photograph through a server on this machine, beside the local engine and stock transformers.

make llama-server SERVED=HuggingFaceTB/SmolVLM-500M-Instruct
python benchmarks/speed/served.py PHOTOS --server http://127.0.0.1:8000/v1

Times are on the clock, with every core. Start the server afresh, so that it has seen none of the photographs.
"""

import argparse
import statistics
import time
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForImageTextToText

import hf_pulse
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.engines.served.engine import ServedEngine
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from measuring import interleave, ratio, stock_checks

QUESTION = "Does this image show a person?"


def seconds_for_next(check, files):
    file, started = next(files), time.perf_counter()
    check(file)
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--server", required=True)
    parser.add_argument("--count", type=int, default=10, help="photographs")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    local = load_for_command(DEFAULT_MODEL, "cpu", "float32")
    served = hf_pulse.load(Path(DEFAULT_MODEL).name, server=arguments.server, cache=hf_pulse.ImageCache())
    stock = AutoModelForImageTextToText.from_pretrained(DEFAULT_MODEL).float()
    checks = {
        "stock": lambda file: stock_checks(stock, local[1], QUESTION, [file]),
        "local": lambda file: LocalEngine(Backend(*local), {1: file}).check(QUESTION, [1]),
        "server": lambda file: ServedEngine(served.model, {1: file}, served.cache).check(QUESTION, [1]),
    }
    files = sorted(map(str, arguments.photos.iterdir()))
    runs = {name: partial(seconds_for_next, check, iter(files)) for name, check in checks.items()}
    for name, its in (times := interleave(runs, arguments.count)).items():
        print(f"{name}: {statistics.median(its):.2f} s, {ratio(its, times['stock'])} of stock")
