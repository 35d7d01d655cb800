"""Searching and indexing 100,000 files against 10,000, with a tiny model, each in a new process.

PYTHONPATH=tests python benchmarks/folders/scaling.py WORK

This model's index entries are small, so those that are searched are random ones of SmolVLM's size.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from hf_pulse.engines.words import INDEX, Words

import hf_pulse
import tiny
from hf_pulse.engines.local.reuse import recall_of
from hf_pulse.engines.pictures import FILES, digest
from hf_pulse.models.backend import Backend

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


def search(vlm, work):
    """Nothing matches, so the search goes as far as it ever does without a match."""
    with tempfile.TemporaryDirectory() as folder:
        cache = hf_pulse.ImageCache(folder=shutil.copytree(work / "cache", folder, dirs_exist_ok=True))
        started, question = time.process_time(), "Which images show a cat?"
        result = hf_pulse.ask(*vlm, work / "images", question, cache=cache, config={"threshold": 99.0})
        return {**cost(started), "checked": result.checked, "bytes an image": cache.store.nbytes / len(result.sources)}


def index(vlm, work):
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        indexed = hf_pulse.index_images(*vlm, work / "images", hf_pulse.ImageCache(folder=folder))
        return {**cost(started), "added": indexed.added}


def cost(started):
    """`ru_maxrss` would include the parent's peak."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return {"CPU seconds": time.process_time() - started, "peak MB": peak / 1e3}


if __name__ == "__main__":
    work, *job = sys.argv[1:]
    if job:
        print(json.dumps({"search": search, "index": index}[job[0]](tiny.build("internvl"), Path(work))))
    else:
        for count in COUNTS:
            prepare(tiny.build("internvl"), Path(work, str(count)), count)
        for job in ("search", "search", "search", "index"):
            commands = ([sys.executable, __file__, Path(work, str(count)), job] for count in COUNTS)
            small, large = (json.loads(subprocess.check_output(command)) for command in commands)
            print(small, large, sep="\n")
            times, more = large["CPU seconds"] / small["CPU seconds"], large["peak MB"] - small["peak MB"]
            print(f"{job}, 100,000 / 10,000: {times:.1f} times the time, {more:.0f} MB more memory", flush=True)
