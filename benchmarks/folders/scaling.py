"""A search of 100,000 indexed files against 10,000, with a tiny model, each in a new process.

PYTHONPATH=tests python benchmarks/folders/scaling.py WORK

Indexing them all would take half an hour, and this model's entries are small. So they are random, of SmolVLM's size.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import hf_pulse
import tiny
from hf_pulse.backend.backend import Backend
from hf_pulse.backend.pictures import FILES
from hf_pulse.backend.recall import digest, recall_of
from hf_pulse.backend.words import INDEX, Words

COUNTS = (10_000, 100_000)


def prepare(vlm, work, count):
    cache, chance = hf_pulse.ImageCache(0, work / "cache"), np.random.default_rng(0)
    recall, step = recall_of(Backend(*vlm, cache)), np.array([0.2], np.float32)
    for seed in range(count):
        if not (path := work / "images" / str(seed // 1000) / f"{seed}.bmp").exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            (image := tiny.picture(seed)).save(path)
            ids, levels = chance.geometric(1 / 8, 4096).cumsum() - 1, chance.geometric(1 / 8, 4096).clip(max=63)
            recall.put(FILES, digest(image), True)
            recall.put(INDEX, digest(image), Words(ids, levels.astype(np.uint8), step))
    assert hf_pulse.index_images(*vlm, work / "images", cache).total == count


def search(vlm, work, thing):
    """Nothing matches, so the search goes as far as it ever does without a match."""
    started, cache = time.process_time(), hf_pulse.ImageCache(folder=work / "cache")
    question = f"Which images show {thing}?"
    result = hf_pulse.ask(*vlm, work / "images", question, cache=cache, config={"threshold": 99.0})
    return {
        "CPU seconds": time.process_time() - started,
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        "checked": result.checked,
        "bytes an image": cache.store.nbytes / len(result.sources),
    }


if __name__ == "__main__":
    work, *arguments = sys.argv[1:]
    if arguments:
        print(json.dumps(search(tiny.build("internvl"), Path(work), *arguments)))
    else:
        for count in COUNTS:
            prepare(tiny.build("internvl"), Path(work, str(count)), count)
        for thing in ("a cat", "a dog"):
            commands = ([sys.executable, __file__, Path(work, str(count)), thing] for count in COUNTS)
            small, large = (json.loads(subprocess.check_output(command)) for command in commands)
            print(small, large, sep="\n")
            times, more = large["CPU seconds"] / small["CPU seconds"], large["peak MB"] - small["peak MB"]
            print(f"100,000 / 10,000: {times:.1f} times the time, {more:.0f} MB more memory", flush=True)
