"""Checks on whole pictures against checks on SmolVLM's tiles: which are right, and their CPU seconds.

python benchmarks/speed/tiles.py COCO WORK --photographs 25

Tiles are slow, so only the first photographs of the folder are used, of which three in five are for reporting.
Each question runs its own plan, so only the checks differ. An interrupted run resumes from the folder WORK.
"""

import argparse
import statistics
import time
from pathlib import Path

import hf_pulse
from hf_pulse.evaluation.runner import Protocol, Runner
from hf_pulse.evaluation.statistics import paired
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.methods.options import configure
from hf_pulse.models import DEFAULT_MODEL
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import load_for_command
from lmms_tasks.kinds.coco import Photographs
from lmms_tasks.kinds.samples import questions


def single_checks(backend, photographs):
    """Returns whether each check is right, by the size of its object, and the seconds of each first check."""
    engine = LocalEngine(backend, {key: photographs.paths[key] for key in photographs.chosen}).cached()
    names = sorted({name for key in photographs.chosen for name in photographs.showing(key)})
    right, seconds = {"large": [], "small": [], "absent": []}, []
    for turn, key in enumerate(photographs.chosen):
        present, large = list(photographs.sizes[key]), photographs.showing(key)
        absent = [name for name in names[turn:] + names[:turn] if name not in present][: len(present)]
        for name in present + absent:
            question = f"Does this image show {'an' if name[0] in 'aeiou' else 'a'} {name}?"
            started = time.process_time()
            is_first = name == present[0] and not engine.checked(question, [key])
            (logit,) = engine.check(question, [key])
            seconds += [time.process_time() - started] * is_first
            size = "large" if name in large else "small" if name in present else "absent"
            right[size].append((logit > 0) == (name in present))
        backend.cache.flush()
    return right, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--photographs", type=int, default=25)
    parser.add_argument("--each", type=int, default=2, help="questions of each kind")
    arguments = parser.parse_args()
    (folder := arguments.work / "photographs").mkdir(parents=True, exist_ok=True)
    for file in [*arguments.folder.rglob("*.json"), *sorted(arguments.folder.rglob("*.jpg"))[: arguments.photographs]]:
        if not (folder / file.name).exists():
            (folder / file.name).symlink_to(file.resolve())
    samples, photographs = questions(folder, each=arguments.each), Photographs(folder, "report")
    print(f"{len(photographs.chosen)} photographs, {len({sample.group for sample in samples})} kinds of question")
    (model, processor), right = load_for_command(DEFAULT_MODEL), {}
    for way in ("whole", "tiles"):
        processor.image_processor.do_image_splitting = way == "tiles"
        backend = Backend(model, processor, hf_pulse.ImageCache(2**30, arguments.work / "cache"))
        verdicts, seconds = single_checks(backend, photographs)
        for size, own in verdicts.items():
            print(f"{way}, checks of {size} objects: {sum(own)} of {len(own)} right", flush=True)
        if seconds:
            print(f"{way}: a first check takes {statistics.median(seconds):.2f} s, of {len(seconds)}", flush=True)
        runner = Runner(backend, configure("pulse_measured"), arguments.work / way, protocol=Protocol(given_plans=True))
        right[way] = [record.correct for record in runner.run(samples)]
        print(f"{way}, questions: {sum(right[way])} of {len(samples)} right", flush=True)
    print(f"tiles over whole pictures, in points: {paired(right['whole'], right['tiles'])}")
