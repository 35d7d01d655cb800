"""The figures that say whether a method helped."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from ..settings import refuse_unknown
from .records import Record
from .run_names import besides_the_method, by_name
from .runs import Run, by_table
from .statistics import Paired, paired


def macro_accuracy(outcomes: Iterable[tuple[str, bool]]) -> float:
    """Returns the mean over groups of each group's accuracy, in percent."""
    groups = defaultdict(list)
    for group, correct in outcomes:
        groups[group].append(correct)
    return 100 * fmean(map(fmean, groups.values()))


def compare(runs: Iterable[Run], baseline: str | None = None) -> list[dict[str, Any]]:
    """Makes a table for each model and benchmark. A run's gain is on the samples that it shares with the baseline."""
    tables = [_table(*name, peers, baseline) for name, peers in by_table(runs).items() if any(map(_scored, peers))]
    if not tables:
        raise ValueError("no scored journal records were found")
    return tables


def _scored(run: Run) -> list[Record]:
    return [record for record in run.records if record.gold is not None]


def _table(model: str, benchmark: str, runs: Sequence[Run], wanted: str | None) -> dict[str, Any]:
    named = by_name(runs)
    scored = {name: records for name, run in named.items() if (records := _scored(run))}
    baseline = _baseline({name: named[name] for name in scored}, wanted, benchmark)
    scored = {baseline: scored[baseline]} | scored

    def rows(group: str | None) -> list[dict[str, Any]]:
        kept = {name: [one for one in records if group in (None, one.group)] for name, records in scored.items()}
        return [_row(name, named[name], records, kept[baseline]) for name, records in kept.items() if records]

    overall, groups = rows(None), sorted({record.group for records in scored.values() for record in records})
    whole = [{record.key for record in records} for name, records in scored.items() if not named[name].is_aborted]
    return {
        "model": model,
        "benchmark": benchmark,
        "baseline": baseline,
        "left_out": len(set.union(*whole) - set.intersection(*whole)) if whole else 0,
        "overall": overall,
        "groups": {group: rows(group) for group in groups if len(groups) > 1},
        "notes": [f"{name} has no scored sample." for name in named if name not in scored] + _cautions(overall, named),
    }


def _baseline(named: Mapping[str, Run], wanted: str | None, benchmark: str) -> str:
    """A method's name stands for its oldest finished run."""
    if wanted in named:
        return str(wanted)
    if wanted is not None:
        refuse_unknown([wanted], {*named, *(run.method for run in named.values())}, f"baseline for {benchmark}:")
    fitting = [(name, run) for name, run in named.items() if wanted in (None, run.method)]
    return min(fitting, key=lambda one: (one[1].is_aborted, one[1].method != "cot", one[1].method != "direct"))[0]


def _cautions(rows: Sequence[dict[str, Any]], named: Mapping[str, Run]) -> list[str]:
    (first, *others), notes = rows, []
    for row in others:
        name, baseline = row["method"], first["method"]
        if not row["paired"] == row["samples"] == first["samples"]:
            notes.append(
                f"{name} ran other samples than {baseline}; its gain is on the {row['paired']} that they share."
            )
        if named[name].method != named[baseline].method and (words := besides_the_method(named[name], named[baseline])):
            notes.append(f"{name} differs from {baseline} in more than its method: {words}.")
    return notes


def _row(name: str, run: Run, records: Sequence[Record], baseline: Sequence[Record]) -> dict[str, Any]:
    before = {record.key: record for record in baseline}
    pairs = [(before[one.key].correct, one.correct) for one in records if _same_sample(one, before.get(one.key))]
    return {
        "method": name,
        "samples": len(records),
        "accuracy": 100 * fmean(record.correct for record in records),
        "macro": macro_accuracy((record.group, record.correct) for record in records),
        "paired": len(pairs),
        **(paired(*zip(*pairs, strict=True))._asdict() if pairs else dict.fromkeys(Paired._fields)),
        "unanswered": 100 * fmean(record.answer is None for record in records),
        "truncated": 100 * fmean(record.truncated for record in records),
        "failed": sum(record.error is not None for record in records),
        "tokens": fmean(record.tokens for record in records),
        "seconds": fmean(record.seconds for record in records),
        "aborted": run.is_aborted,
    }


def _same_sample(record: Record, other: Record | None) -> bool:
    """The images count where both records know them."""
    return other is not None and len({record.inputs, other.inputs} - {""}) < 2
