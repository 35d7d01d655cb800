"""Checks on whole pictures against checks on SmolVLM's tiles: which are right, and their CPU seconds.

python benchmarks/speed/tiles.py COCO --photographs 20

Tiles are slow, so only the first photographs of the folder are used, of which three in five are for reporting.
Each question runs its own plan, so only the checks differ. Receipts are read from their text, and are left out.
"""

import argparse
import tempfile
import time
from pathlib import Path

import hf_pulse
from hf_pulse.evaluation.runner import Protocol, Runner, now
from hf_pulse.evaluation.statistics import paired
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from lmms_tasks.kinds.coco import Photographs
from lmms_tasks.kinds.drawing import KINDS
from lmms_tasks.kinds.samples import questions

OF_RECEIPTS = ("largest", "smallest", "sum", "lookup", "threshold")


def single_checks(backend, photographs):
    """Whether each check is right, by the size of its object. Each object that some photograph has is asked about."""
    engine = LocalEngine(backend, {key: photographs.paths[key] for key in photographs.chosen})
    names = sorted({name for key in photographs.chosen for name in photographs.showing(key)})
    right = {"large": [], "small": [], "absent": []}
    for key in photographs.chosen:
        for name in dict.fromkeys([*names, *photographs.sizes[key]]):
            size = (
                "large" if name in photographs.showing(key) else "small" if name in photographs.sizes[key] else "absent"
            )
            (logit,) = engine.check(f"Does this image show {'an' if name[0] in 'aeiou' else 'a'} {name}?", [key])
            right[size].append((logit > 0) == (size != "absent"))
    return right


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photographs", type=int, default=20)
    parser.add_argument("--each", type=int, default=3, help="questions of each kind")
    arguments = parser.parse_args()
    (model, processor), right = load_for_command(DEFAULT_MODEL), {}
    with tempfile.TemporaryDirectory() as folder:
        files = [*arguments.folder.rglob("*.json"), *sorted(arguments.folder.rglob("*.jpg"))[: arguments.photographs]]
        for file in files:
            Path(folder, file.name).symlink_to(file.resolve())
        samples = questions(folder, each=arguments.each, chosen=[kind for kind in KINDS if kind not in OF_RECEIPTS])
        photographs = Photographs(folder, "report")
        print(f"{len(photographs.chosen)} photographs, {len({sample.group for sample in samples})} kinds of question")
        for way in ("whole", "tiles"):
            processor.image_processor.do_image_splitting = way == "tiles"
            backend, started = Backend(model, processor, hf_pulse.ImageCache(2**32)), time.process_time()
            for size, verdicts in single_checks(backend, photographs).items():
                print(f"{way}, checks of {size} objects: {sum(verdicts)} of {len(verdicts)} right", flush=True)
            print(f"{way}: {time.process_time() - started:.0f} s for those", flush=True)
            options = {"protocol": Protocol(given_plans=True), "started": now()}
            records = Runner(backend, configure("pulse_measured"), f"{folder}/journal", **options).run(samples)
            right[way] = [record.correct for record in records]
            print(f"{way}, questions: {sum(right[way])} of {len(samples)} right", flush=True)
    print(f"tiles over whole pictures, in points: {paired(right['whole'], right['tiles'])}")
