"""Make a report, figures and measures from saved traces, or from an evaluation run that recorded them."""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from ..analysis.figures import plot_merge, plot_position_bias, plot_pulses
from ..analysis.report import page
from ..evaluation.comparison import markdown_table
from ..evaluation.journal import journal_files, read_records
from ..tracing.trace import FORMAT, Trace
from .common import progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a trace, a journal, or a folder with either")
    parser.add_argument("--output", default="analysis", metavar="FOLDER", help="default: %(default)s")
    parser.add_argument("--shown", type=int, default=20, help="how many traces of a method the report shows")


def run(arguments: argparse.Namespace) -> None:
    by_method: dict[str, list[Trace]] = defaultdict(list)
    files = {file for path in arguments.paths for file in _trace_files(Path(path))}
    # An evaluation names a trace after its sample, so this order puts the same questions first for every method.
    for trace in map(Trace.load, sorted(files, key=lambda file: file.name)):
        by_method[trace.method or "generate"].append(trace)
    if not by_method:
        raise ValueError("no traces were found; record them with --trace")
    head = ["method", "traces", "focused share", "diffuseness", "pulses a reply", "mismatches a reply"]
    print(markdown_table(head, [_measures(method, traces) for method, traces in by_method.items()]))
    (folder := Path(arguments.output)).mkdir(parents=True, exist_ok=True)
    shown = [trace for traces in by_method.values() for trace in traces[: arguments.shown]]
    (folder / "report.html").write_text(page(shown), encoding="utf-8")
    plot_pulses(*(traces[0] for traces in by_method.values())).savefig(folder / "pulses.png", dpi=120)
    for method, traces in by_method.items():
        name = "".join(character if character.isalnum() else "_" for character in method)
        if any(trace.numbers for trace in traces):
            plot_position_bias(traces).savefig(folder / f"position_{name}.png", dpi=120)
        if traces[0].merge is not None:
            plot_merge(traces[0]).savefig(folder / f"merge_{name}.png", dpi=120)
    progress(f"Wrote report.html and the figures to {folder}.")


def _trace_files(path: Path) -> list[Path]:
    if path.is_dir():
        return [file for file in path.rglob("*.json") if _is_trace(file)]
    if path.suffix == ".jsonl":
        return [path.parent / record.trace for record in read_records(journal_files([path])) if record.trace]
    return [path]


def _is_trace(path: Path) -> bool:
    with path.open("rb") as file:
        return FORMAT.encode() in file.read(256)


def _measures(method: str, traces: list[Trace]) -> list[object]:
    shares = [block.share for trace in traces for block in trace.focus_shares()]
    means = [
        fmean(measure(trace) for trace in traces)
        for measure in (
            lambda trace: trace.diffuseness().mean(),
            lambda trace: len(trace.pulses()),
            lambda trace: len(trace.mismatches()),
        )
    ]
    return [method, len(traces), f"{fmean(shares):.2f}" if shares else "", *(f"{mean:.2f}" for mean in means)]
