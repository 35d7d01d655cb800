"""A search of 500 indexed crops and mirrors, against checking each from cached features. Indexing resumes in WORK.

python benchmarks/folders/searching.py COCO WORK [--sample 100]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from queries import queries

import hf_pulse
from albums import crops
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command


def timed(loaded, work, images, operator, check, exhaustive=False):
    """From a copy of the cache, so that no measurement is known, and with nothing in memory."""
    with tempfile.TemporaryDirectory() as folder:
        cache = hf_pulse.ImageCache(folder=shutil.copytree(work / "crops-cache", folder, dirs_exist_ok=True))
        started, plan = time.process_time(), hf_pulse.Plan(operator, [check])
        result = hf_pulse.ask(*loaded, images, check.question, plan=plan, cache=cache, exhaustive=exhaustive)
        return time.process_time() - started, result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sample", type=int, default=500, help="time the checking of only so many, and scale it up")
    arguments = parser.parse_args()
    loaded, work = load_for_command(DEFAULT_MODEL), arguments.work
    folder, cache = crops(arguments.coco, work / "crops"), hf_pulse.ImageCache(0, work / "crops-cache")
    total = hf_pulse.index_images(*loaded, folder, cache, progress=True).total
    print("bytes an image:", {kind: size // total for kind, (_, size) in cache.store.usage().items()}, end=" ")
    print("and in the file,", cache.store.nbytes // total)
    asked = list(queries(arguments.coco, work / "written", "report"))
    objects, phrases = ([one.check for one in asked if one.kind == kind] for kind in ("objects", "phrases"))
    # A longer check costs more, so each kind is compared with its own.
    for kind, checks in (("objects", objects[::2]), ("phrases", phrases[::5])):
        sample = sorted(folder.iterdir())[: arguments.sample]
        each = timed(loaded, work, sample, "list", checks[0], exhaustive=True)[0] * total / len(sample)
        print(f"{kind}: checking each takes {each:.0f} CPU seconds", flush=True)
        for operator in ("best", "list"):
            ratios = []
            for check in checks:
                seconds, result = timed(loaded, work, folder, operator, check)
                ratios.append(each / seconds)
                print(f"  {check.question} {seconds:.1f} s, {result.checked} checked, {len(result.images)} named")
            print(f"{kind}, {operator}: median {median(ratios):.1f} times, {min(ratios):.1f} to {max(ratios):.1f}")
