"""Whole runs, put together from journals. A journal also holds samples that are no part of any."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .records import Manifest, Record, journal_files, read_lines

Tasks = dict[str, dict[str, str]]  # for each task, the inputs of each sample's key


@dataclass(frozen=True)
class Run:
    """One set of settings on one benchmark. Its records' traces are paths that can be opened.

    planned: how many samples it set out to do, as far as its processes wrote that down.
    """

    settings: Mapping[str, Any]
    benchmark: str
    records: Sequence[Record]
    planned: int = 0
    is_aborted: bool = False

    @property
    def method(self) -> str:
        return self.settings["method"]


def read_runs(paths: Iterable[str | os.PathLike[str]]) -> list[Run]:
    """Each set of settings has its latest finished run on a benchmark, and its latest of all if that was aborted."""
    manifests: dict[str, list[Manifest]] = defaultdict(list)
    records: dict[str, list[Record]] = defaultdict(list)
    ranks: dict[str, set[int]] = defaultdict(set)
    for path in journal_files(paths):
        for line in read_lines(path):
            name = json.dumps(line.run, sort_keys=True)
            if isinstance(line, Manifest):
                manifests[name].append(line)
                records.setdefault(name, [])
                ranks[line.started].add(line.rank)
            else:
                records[name].append(replace(line, trace=line.trace and str(path.parent / line.trace)))
    runs: list[Run] = []
    for name, found in records.items():
        runs += _by_manifests(manifests[name], found, ranks) if manifests[name] else _without_manifests(found)
    return runs


def _by_manifests(
    manifests: Sequence[Manifest], records: Sequence[Record], ranks: Mapping[str, set[int]]
) -> Iterator[Run]:
    # A failure does not undo a success.
    latest = {(one.key, one.inputs): one for one in sorted(records, key=lambda record: record.error is None)}

    def run(benchmark: str, tasks: Tasks, has_all_ranks: bool = True) -> Run:
        wanted = dict.fromkeys(sample for samples in tasks.values() for sample in samples.items())
        done = [latest[sample] for sample in wanted if sample in latest]
        return Run(manifests[0].run, benchmark, done, len(wanted), len(done) < len(wanted) or not has_all_ranks)

    ids = {record.key: record.id for record in records}
    partial = {(manifest.started, task) for manifest in manifests for task in manifest.partial}
    for benchmark, commands in _commands(manifests).items():
        finished: Tasks = {}
        for (started, processes), tasks in sorted(commands.items()):
            last = run(benchmark, tasks, len(ranks[started]) >= processes)
            for task, samples in () if last.is_aborted else tasks.items():  # tasks may be run by separate commands
                earlier = finished.get(task, {}) if (started, task) in partial else {}
                redone = {ids[key] for key in samples}  # an edited question has a new key
                finished[task] = {key: one for key, one in earlier.items() if ids[key] not in redone} | samples
        if finished:
            yield run(benchmark, finished)
        if last.is_aborted:
            yield last


def _commands(manifests: Iterable[Manifest]) -> dict[str, dict[tuple[str, int], Tasks]]:
    """Gathers, by benchmark, what all the processes of each command set out to do."""
    found: dict[str, dict[tuple[str, int], Tasks]] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for manifest in manifests:
        for benchmark, tasks in manifest.samples.items():
            for task, samples in tasks.items():
                found[benchmark][manifest.started, manifest.processes][task] |= samples
    return found


def _without_manifests(records: Sequence[Record]) -> Iterator[Run]:
    """A version 1 journal does not say what was asked for, so each question counts in its latest wording."""
    by_benchmark: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in records:
        earlier = by_benchmark[record.benchmark].get(record.id)
        if not (record.error and earlier and earlier.key == record.key):
            by_benchmark[record.benchmark][record.id] = record
    for benchmark, by_id in by_benchmark.items():
        yield Run(records[0].run, benchmark, list(by_id.values()), len(by_id))


def by_table(runs: Iterable[Run]) -> dict[tuple[str, str], list[Run]]:
    """The runs of one model on one benchmark make a table."""
    tables = defaultdict(list)
    for run in runs:
        tables[run.settings["model"], run.benchmark].append(run)
    return tables
