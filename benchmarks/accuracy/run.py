"""Every method on questions about five photographs. A rerun resumes from the journal.

python benchmarks/accuracy/run.py COCO --methods direct cot scan
"""

import argparse

from hf_pulse.backend.backend import Backend
from hf_pulse.backend.cache import ImageCache
from hf_pulse.backend.loading import DEFAULT_MODEL, load_for_command
from hf_pulse.evaluation.comparison import compare, to_markdown
from hf_pulse.evaluation.runner import Runner
from hf_pulse.evaluation.sample import Sample
from hf_pulse.methods.options import configure
from questions import PHRASINGS, SEED, Photographs, build


def samples(folder, each):
    photographs = Photographs(folder, "report")
    for kind in PHRASINGS:
        for one in build(photographs, kind, 5, each, SEED):
            images = one["images"].copy
            yield Sample("photographs", one["id"], one["question"], images, one["gold"], one["choices"] or (), kind)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--methods", nargs="+", required=True)
    parser.add_argument("--each", type=int, default=10, help="questions of each kind")
    parser.add_argument("--journal", default="runs/photographs")
    arguments = parser.parse_args()
    backend, records = Backend(*load_for_command(DEFAULT_MODEL), ImageCache()), []
    for method in arguments.methods:
        # A sweep needs its whole budget; the others would ramble.
        options = {} if method in ("direct", "scan", "pulse_grounded", "pulse_measured") else {"max_new_tokens": 160}
        runner = Runner(backend, configure(method), arguments.journal, options=options)
        records += runner.run(list(samples(arguments.folder, arguments.each)))
    print(to_markdown(compare(records, "direct")))
