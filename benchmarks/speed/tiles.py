"""Checks on whole pictures against checks on SmolVLM's tiles: answers to the 23 kinds of question, and CPU seconds.

python benchmarks/speed/tiles.py COCO --each 5

Each question runs its own plan, so only the checks differ. A rerun resumes from the journal.
"""

import argparse
import time

import hf_pulse
from hf_pulse.evaluation.runner import Protocol, Runner, now
from hf_pulse.evaluation.statistics import paired
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from lmms_tasks.kinds.samples import questions

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--each", type=int, default=5, help="questions of each kind")
    parser.add_argument("--journal", default="runs/tiles")
    arguments = parser.parse_args()
    samples, (model, processor) = questions(arguments.folder, each=arguments.each), load_for_command(DEFAULT_MODEL)
    right = {}
    for tiled in (False, True):
        processor.image_processor.do_image_splitting = tiled
        backend, started = Backend(model, processor, hf_pulse.ImageCache(2**32)), time.process_time()
        protocol = Protocol(given_plans=True)
        records = Runner(backend, configure("pulse_measured"), arguments.journal, protocol=protocol, started=now()).run(
            samples
        )
        right[tiled] = [record.correct for record in records]
        spent = time.process_time() - started
        print(
            f"{'tiles' if tiled else 'whole'}: {sum(right[tiled])} of {len(records)} right, in {spent:.0f} s",
            flush=True,
        )
    print(f"tiles over whole pictures, in points: {paired(right[False], right[True])}")
    for sample, whole, tiles in zip(samples, right[False], right[True], strict=True):
        if whole != tiles:
            print(f"  {sample.id}: only {'tiles' if tiles else 'whole'}")
