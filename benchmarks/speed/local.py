"""The local model in each precision on a CPU: its CPU seconds beside stock transformers, and what changes.

python benchmarks/speed/local.py DATA WORK --dtypes int8 bfloat16

The float32 checks come from the cache in WORK, which `folders/finding.py` fills too.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForImageTextToText

import hf_pulse
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.engines.protocol import Excerpt
from hf_pulse.measuring.sources.texts import Texts
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from measuring import stock_checks

sys.path.insert(0, str(Path(__file__).parents[1] / "folders"))
from albums import check_for, labelled, objects

READ = ("What is the total? Give a very brief answer.", "What is the date? Give a very brief answer.")


def seconds(run):
    started = time.process_time()
    result = run()
    return time.process_time() - started, result


@torch.no_grad()
def checked(loaded, files, questions, cache=None):
    """The logits, [questions, files], and the seconds that a photograph has taken after each question."""
    engine = LocalEngine(Backend(*loaded, cache), dict(enumerate(files, 1))).cached()
    logits, times, last = [[] for _ in questions], np.zeros(len(questions)), time.process_time()
    for chunk in engine.chunks(range(1, len(files) + 1), questions, lambda _: None):
        for at, question in enumerate(questions):
            logits[at] += engine.check(question, chunk)
            times[at] += -last + (last := time.process_time())
    return np.array(logits), times.cumsum() / len(files)


def read(loaded, texts):
    """The seconds for a receipt, and the replies."""
    engine = LocalEngine(Backend(*loaded), {})
    spent, replies = seconds(lambda: [engine.read(question, [text], 16)[0].text for text in texts for question in READ])
    return spent / len(texts), np.array(replies)


@torch.no_grad()
def stock(processor, files, question):
    """The seconds and the operations of one plain forward pass for a photograph."""
    model = AutoModelForImageTextToText.from_pretrained(DEFAULT_MODEL, dtype=torch.float32)
    run = partial(stock_checks, model, processor, question)
    spent = seconds(lambda: run(files))[0] / len(files)
    model.set_attn_implementation("eager")  # the counter does not see into the CPU's fused attention
    with FlopCounterMode(display=False) as counter:
        run(files[:1])
    return spent, counter.get_total_flops()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--dtypes", nargs="+", default=["int8"])
    parser.add_argument("--photographs", type=int, default=30)
    parser.add_argument("--receipts", type=int, default=8)
    parser.add_argument("--timed", type=int, default=5, help="the photographs that float32 is timed on")
    arguments = parser.parse_args()
    photographs, cache = labelled(arguments.data), hf_pulse.ImageCache(folder=arguments.work / "cache")
    files = list(photographs)[:: len(photographs) // arguments.photographs][: arguments.photographs]
    questions = [check_for(name).question for name in objects(photographs, "report")]
    scans = dict(enumerate(sorted((arguments.data / "receipts" / "images").iterdir())[: arguments.receipts]))
    texts = [Excerpt("\n".join(line.text for line in Texts(scans, cache).lines(number))) for number in scans]
    exact = load_for_command(DEFAULT_MODEL, "cpu", "float32")
    logits = checked(exact, files, questions, cache)[0]
    cache.flush()
    if timed := files[: arguments.timed]:
        square, times = torch.randn(2048, 2048), checked(exact, timed, questions[:3])[1]
        rate = 2 * 2048**3 / min(seconds(lambda: square @ square)[0] for _ in range(5))
        plain, operations = stock(exact[1], timed, questions[0])
        print(f"stock: {plain:.2f} s; float32: {times[0]:.2f} s, and three checks {times[2] / times[0]:.2f} times that")
        print(f"float32 runs at {operations / times[0] / rate:.0%} of the matmul rate, {rate / 1e9:.0f} GFLOP/s")
    if texts:
        spent, replies = read(exact, texts)
        print(f"float32: {spent:.2f} s for two values of a receipt", flush=True)
    for dtype in arguments.dtypes:
        loaded = load_for_command(DEFAULT_MODEL, "cpu", dtype)
        found, times = checked(loaded, files, questions)
        print(f"{dtype}: {times[0]:.2f} s, and three checks {times[2] / times[0]:.2f} times that")
        print(f"  unchanged: {((found > 0) == (logits > 0)).sum()} of {logits.size} checks", end=", ")
        print(f"{(found[logits > 0] > 0).sum()} of {(logits > 0).sum()} that say yes", end="; ")
        print(f"a logit moves by {abs(found - logits).mean():.2f}, and at most {abs(found - logits).max():.2f}")
        if texts:
            spent, written = read(loaded, texts)
            print(f"  {spent:.2f} s for a receipt; {(written == replies).sum()} of {replies.size} replies unchanged")
