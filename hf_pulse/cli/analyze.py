"""Make a report, figures and measures from saved traces, or from an evaluation run that recorded them."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from ..analysis.figures import plot_merge, plot_position_bias, plot_pulses
from ..evaluation.records import journal_files, read_records
from ..evaluation.run_names import by_name
from ..evaluation.runs import by_table, read_runs
from ..evaluation.tables import markdown_table
from ..generation.tracing.page import page
from ..generation.tracing.trace import FORMAT, Trace
from ..storage.versioning import has_format
from .common.arguments import progress, require_paths
from .common.outputs import FIGURE_MAKER, replacing, require_writable, require_writable_folder, write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a trace, a journal, or a folder with either")
    parser.add_argument("--output", default="analysis", metavar="FOLDER", help="default: %(default)s")
    parser.add_argument("--shown", type=int, default=20, help="how many traces of a run the report shows")


def run(arguments: argparse.Namespace) -> None:
    require_paths(*arguments.paths)
    require_writable_folder(folder := Path(arguments.output))
    paths = list(map(Path, arguments.paths))
    journals = journal_files(path for path in paths if path.is_dir() or path.suffix == ".jsonl")
    rows, truncated = _of_runs(journals)
    for trace in map(Trace.load, _loose_traces(paths, journals)):
        rows[trace.method or "generate"].append(trace)
    if not rows:
        raise ValueError("no traces were found; record them with --trace")
    head = ["method", "traces", "focused share", "diffuseness", "pulses a reply", "mismatches a reply", "truncated %"]
    print(markdown_table(head, [[name, *_measures(traces), truncated.get(name, "")] for name, traces in rows.items()]))
    figures = {"pulses.png": partial(plot_pulses, *(traces[0] for traces in rows.values()))}
    for name, traces in rows.items():
        stem = "".join(character if character.isalnum() else "_" for character in name)[-200:]
        if any(trace.numbers for trace in traces):
            figures[f"position_{stem}.png"] = partial(plot_position_bias, traces)
        if traces[0].merge is not None:
            figures[f"merge_{stem}.png"] = partial(plot_merge, traces[0])
    folder.mkdir(parents=True, exist_ok=True)
    require_writable(report=folder / "report.html")
    for name in figures:
        require_writable(figure=folder / name)
    shown = [trace for traces in rows.values() for trace in traces[: arguments.shown]]
    write_report(page(shown), folder / "report.html")
    for name, plot in figures.items():
        with replacing("figure", folder / name) as draft:
            plot().savefig(draft, format="png", dpi=120, metadata={"Software": FIGURE_MAKER})
    progress(f"Wrote report.html and the figures to {folder}.")


def _of_runs(journals: Sequence[Path]) -> tuple[dict[str, list[Trace]], dict[str, str]]:
    """Returns each run's traces, with the same questions first in each, and its share of truncated replies."""
    rows: dict[str, list[Trace]] = defaultdict(list)
    tables, truncated = by_table(read_runs(journals)), {}
    for (model, benchmark), runs in tables.items():
        for name, one in by_name(runs).items():
            name += f" on {benchmark}, {model}" if len(tables) > 1 else ""
            if files := [record.trace for record in sorted(one.records, key=lambda record: record.key) if record.trace]:
                rows[name] = [replace(Trace.load(file), method=name) for file in files]
                truncated[name] = f"{100 * fmean(record.truncated for record in one.records):.1f}"
    return rows, truncated


def _loose_traces(paths: Sequence[Path], journals: Sequence[Path]) -> list[Path]:
    """Finds the traces that no journal names."""
    named = {
        (path.parent / record.trace).parent for path in journals for record in read_records([path]) if record.trace
    }
    under = (file for path in paths if path.is_dir() for file in path.rglob("*.json") if file.parent not in named)
    given = (path for path in paths if not path.is_dir() and path.suffix != ".jsonl")
    return sorted({*(file for file in under if has_format(file, FORMAT)), *given}, key=lambda file: file.name)


def _measures(traces: list[Trace]) -> list[object]:
    shares = [block.share for trace in traces for block in trace.focus_shares()]
    means = [
        fmean(measure(trace) for trace in traces)
        for measure in (
            lambda trace: trace.diffuseness().mean(),
            lambda trace: len(trace.pulses()),
            lambda trace: len(trace.mismatches()),
        )
    ]
    return [len(traces), f"{fmean(shares):.2f}" if shares else "", *(f"{mean:.2f}" for mean in means)]
