"""Searching a method's options on one part of a labelled sample, and reporting on the other."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from ..generation.jobs.configured import Configured
from ..methods.options import reconfigure
from ..settings import Settings
from .records import Record
from .runner import Runner, now, recorded_configs
from .sample import Sample
from .statistics import paired

# By config class: the values tried for each field.
CANDIDATES: dict[str, dict[str, Sequence[Any]]] = {
    "PulseFocusConfig": {
        "gate_strength": (1.0, 2.0, 4.0, 8.0),
        "lead_in": ("", "Image {image} shows"),
        "sweep": (False, True),
        "blind": (False, True),
        "recall": (False, True),
    },
    "ScanConfig": {
        "threshold": (-2.0, 0.0, 2.0),
        "shortlist": (1, 3, 8),
        "shared_prefill": (False, True),
        "gate_strength": (2.0, 4.0, 8.0),
    },
    "SATMConfig": {"max_weight": (0.25, 0.5, 1.0), "momentum": (0.5, 0.9)},
    "DelimiterScalingConfig": {"scale": (2.0, 4.0, 8.0), "layers": (2, 4)},
}
_MEASURED: dict[str, Sequence[Any]] = {"threshold": (-2.0, -1.0, 0.0, 1.0, 2.0), "shared_prefill": (False, True)}


def candidates_for(config: Settings) -> Mapping[str, Sequence[Any]]:
    if (kind := type(config).__name__) not in CANDIDATES:
        raise ValueError(f"there are no values to try for a {kind}: give some with --try")
    return _MEASURED if getattr(config, "measures", False) else CANDIDATES[kind]


def split(samples: Sequence[Sample], held_out: float, seed: int) -> tuple[list[Sample], list[Sample]]:
    count = round(len(samples) * held_out)
    if not 0 < count < len(samples):
        raise ValueError(f"holding out {held_out} of {len(samples)} questions leaves one part empty")
    shuffled = random.Random(seed).sample(list(samples), len(samples))
    return shuffled[count:], shuffled[:count]


def tune(
    runner: Runner, search: Sequence[Sample], held_out: Sequence[Sample], candidates: Mapping[str, Sequence[Any]]
) -> tuple[Configured, dict[str, Any]]:
    """Changes one field at a time, and keeps a change if it scores higher. Held-out samples play no part in that."""
    runner = replace(runner, started=now())

    def outcomes(method: Configured, samples: Sequence[Sample]) -> list[Record]:
        records = replace(runner, method=method).run(samples)
        if all(record.error for record in records):
            raise ValueError(f"every question failed; the first: {records[0].error}")
        return records

    start = best = runner.method
    trials = [_trial("none", outcomes(start, search))]
    for name, values in candidates.items():
        current = best
        for value in values:
            tried = reconfigure(current, {name: value})
            if recorded_configs(tried) == recorded_configs(current):
                continue
            trial = _trial(f"{name}={value!r}", outcomes(tried, search))
            if trial["accuracy"] > max(earlier["accuracy"] for earlier in trials):
                best = tried
            trials.append(trial)
    before, after = ([record.correct for record in outcomes(method, held_out)] for method in (start, best))
    result = {
        "samples": len(held_out),
        "start": 100 * fmean(before),
        "tuned": 100 * fmean(after),
        **paired(before, after)._asdict(),
    }
    return best, {"searched_on": len(search), "trials": trials, "held_out": result, "config": best.config.to_dict()}


def _trial(change: str, records: Sequence[Record]) -> dict[str, Any]:
    return {
        "change": change,
        "accuracy": 100 * fmean(record.correct for record in records),
        "truncated": 100 * fmean(record.truncated for record in records),
    }
