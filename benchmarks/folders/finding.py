"""What a search finds, against checking every photograph. A rerun reuses the cache in WORK.

python benchmarks/folders/finding.py DATA WORK
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import hf_pulse
from albums import check_for, labelled, objects
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.indexing import index_for
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.plans.plan import Planned
from hf_pulse.measuring.running.answer import Task
from hf_pulse.measuring.running.pipeline import measure
from hf_pulse.measuring.sources.texts import Texts
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command


@dataclass
class Hidden:
    """An engine whose cache the search cannot see, or else it would use every check that is in it."""

    engine: object

    def __getattr__(self, name):
        return getattr(self.engine, name)


def searched(sources, engine, index, operator, names):
    plans = [hf_pulse.Plan(operator, [check_for(name)]) for name in names]
    tasks = [Task(TextQuestion(list(sources)), Planned(plan)) for plan in plans]
    return measure(tasks, engine, Texts(sources, None), hf_pulse.PulseFocusConfig.measured(), index, progress=not index)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=("dev", "report"), default="report")
    arguments = parser.parse_args()
    photographs, cache = labelled(arguments.data), hf_pulse.ImageCache(folder=arguments.work / "cache")
    sources, names = dict(enumerate(photographs, 1)), objects(photographs, arguments.split)
    engine = Hidden(LocalEngine(Backend(*load_for_command(DEFAULT_MODEL, dtype="float32"), cache), sources).cached())
    for operator in ("list", "best", "any"):
        for way, index in (("exhaustive", None), ("search", index_for(sources, cache))):
            totals = Counter()
            for name, outcome in zip(names, searched(sources, engine, index, operator, names), strict=True):
                found = outcome.finding.images or []
                right = sum(name in photographs[sources[number]] for number in found)
                totals.update(answered=bool(found), named=len(found), right=right, checked=len(outcome.chances))
            cache.flush()
            print(f"{len(names)} objects, {len(sources)} photographs, {operator}, {way}: {dict(totals)}", flush=True)
