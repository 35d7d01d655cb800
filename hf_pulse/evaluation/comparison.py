"""The tables that say whether a method helped."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from ..settings import refuse_unknown
from .identity import completed, run_identity
from .journal import Record
from .statistics import paired

Run = dict[str, Record]  # by sample id


def macro_accuracy(outcomes: Iterable[tuple[str, bool]]) -> float:
    """In percent: the mean over groups of each group's accuracy."""
    groups = defaultdict(list)
    for group, correct in outcomes:
        groups[group].append(correct)
    return 100 * fmean(map(fmean, groups.values()))


def compare(records: Iterable[Record], baseline: str | None = None) -> list[dict[str, Any]]:
    """For each model and benchmark, every run against the baseline, on the samples that all of them hold."""
    tables: dict[tuple[str, str], dict[str, Run]] = defaultdict(lambda: defaultdict(dict))
    identity = functools.cache(lambda text: run_identity(json.loads(text)))
    for record in records:
        run = tables[record.run["model"], record.benchmark][identity(json.dumps(record.run))]
        earlier = run.get(record.id)
        # A question's latest wording counts, and a failure does not undo a success on it.
        if record.gold is not None and not (record.error and earlier and earlier.key == record.key):
            run[record.id] = record
    scored = {name: runs for name, by_id in tables.items() if (runs := [run for run in by_id.values() if run])}
    if not scored:
        raise ValueError("no scored journal records were found")
    return [_table(*name, runs, baseline) for name, runs in scored.items()]


def _table(model: str, benchmark: str, runs: list[Run], baseline: str | None) -> dict[str, Any]:
    named = dict(zip(_names([next(iter(run.values())).run for run in runs]), runs, strict=True))
    baseline = baseline or next((name for name in ("cot", "direct") if name in named), next(iter(named)))
    refuse_unknown([baseline], named, f"baseline for {benchmark}:")
    shared = set.intersection(*({(record.id, record.key) for record in run.values()} for run in runs))
    keys = sorted(name for name, _ in shared)
    if not keys:
        raise ValueError(f"the runs on {benchmark} ({', '.join(named)}) have no sample in common")
    named = {baseline: named[baseline]} | named

    def rows(chosen: Sequence[str]) -> list[dict[str, Any]]:
        return [
            _row(name, [run[key] for key in chosen], [named[baseline][key] for key in chosen])
            for name, run in named.items()
        ]

    groups = sorted({runs[0][key].group for key in keys})
    return {
        "model": model,
        "benchmark": benchmark,
        "baseline": baseline,
        "left_out": len(set().union(*runs)) - len(keys),
        "overall": rows(keys),
        "groups": {
            group: rows([key for key in keys if runs[0][key].group == group]) for group in groups if len(groups) > 1
        },
    }


def _names(runs: Sequence[dict[str, Any]]) -> list[str]:
    """The method, with whatever tells its runs apart."""
    flat = [{**run, **run["generation"], **_options(run)} for run in runs]
    names = []
    for run in flat:
        peers = [other for other in flat if other["method"] == run["method"]]
        differing = [
            name
            for name in run
            if name not in ("configs", "generation") and any(run[name] != peer.get(name) for peer in peers)
        ]
        names.append(
            run["method"] + (f"({', '.join(f'{name}={run[name]}' for name in differing)})" if differing else "")
        )
    return names


def _options(run: dict[str, Any]) -> dict[str, Any]:
    """An option of a wrapped method takes that method's name where the outer one has an option so called."""
    own, *wrapped = completed(run)["configs"] or [{}]
    inner = {
        name: value for config in wrapped for name, value in config.items() if name not in ("type", "format_version")
    }
    return own | {f"{own['answer_with']}.{name}" if name in own else name: value for name, value in inner.items()}


def _row(name: str, records: Sequence[Record], baseline: Sequence[Record]) -> dict[str, Any]:
    return {
        "method": name,
        "samples": len(records),
        "accuracy": 100 * fmean(record.correct for record in records),
        "macro": macro_accuracy((record.group, record.correct) for record in records),
        **paired([record.correct for record in baseline], [record.correct for record in records])._asdict(),
        "unanswered": 100 * fmean(record.answer is None for record in records),
        "failed": sum(record.error is not None for record in records),
        "tokens": fmean(record.tokens for record in records),
        "seconds": fmean(record.seconds for record in records),
    }


def to_markdown(tables: Sequence[dict[str, Any]]) -> str:
    parts = []
    for table in tables:
        baseline, overall = table["baseline"], table["overall"]
        parts.append(f"## {table['benchmark']}, {table['model']}")
        if table["left_out"]:
            parts.append(f"{table['left_out']} samples are left out, because not every run has them.")
        head = [
            "method",
            "n",
            "accuracy",
            "macro",
            f"gain on {baseline} [95% CI]",
            "McNemar p",
            "unanswered %",
            "failed",
            "tokens",
            "seconds",
        ]
        cells = [
            [row["method"], row["samples"], f"{row['accuracy']:.2f}", f"{row['macro']:.2f}"]
            + (["", ""] if row["method"] == baseline else [_gain(row), f"{row['p']:.3g}"])
            + [f"{row['unanswered']:.1f}", row["failed"], f"{row['tokens']:.1f}", f"{row['seconds']:.2f}"]
            for row in overall
        ]
        parts.append(markdown_table(head, cells))
        if table["groups"]:
            cells = [
                [group, first["samples"], f"{first['accuracy']:.2f}"]
                + [f"{row['accuracy']:.2f} ({_gain(row)}, p={row['p']:.2g})" for row in rest]
                for group, (first, *rest) in table["groups"].items()
            ]
            parts.append(markdown_table(["subtask", "n", *(row["method"] for row in overall)], cells))
    return "\n\n".join(parts)


def _gain(row: dict[str, Any]) -> str:
    return "{gain:+.1f} [{low:+.1f}, {high:+.1f}]".format(**row)


def markdown_table(head: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [
        [" ".join(str(cell).replace("|", "\\|").split()) for cell in row] for row in (head, ["---"] * len(head), *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
