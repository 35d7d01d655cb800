"""Runs the PulseFocus paper's comparison on its models and benchmarks, and writes the tables beside its figures.

    make paper-tables
    make paper-tables ARGS="--only internvl --data copies" LAUNCH="torch.distributed.run --nproc_per_node 8"

Run the same command again to resume. Options that are not listed here go to `hf-pulse eval`.
"""

import argparse
import gc
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hf_pulse.cli.main import main as hf_pulse
from hf_pulse.evaluation.comparison import compare
from hf_pulse.evaluation.runs import Run, read_runs
from hf_pulse.evaluation.tables import markdown_table, to_markdown


class Comparison(NamedTuple):
    """One model on one benchmark. `reported` holds the paper's accuracies, by variant."""

    family: str
    checkpoint: str
    benchmark: str
    reported: dict[str, float]


BASELINE = "baseline"
# Each variant's method and model arguments.
VARIANTS = {
    BASELINE: ("cot", ""),
    "cross non-causal": ("cross_non_causal", ""),
    "budget": ("plan_focus", ""),
    "gating": ("pulse", "plan_budget=none,focus_budget=none,max_cycles=none"),
    "gating and budget": ("pulse", ""),
}
COMPARISONS = [
    Comparison("internvl", "OpenGVLab/InternVL3_5-8B-HF", "muirbench", {BASELINE: 56.81, "gating": 57.88}),
    Comparison("internvl", "OpenGVLab/InternVL3_5-8B-HF", "blink", {BASELINE: 50.45, "budget": 54.18}),
    Comparison("qwen3_vl", "Qwen/Qwen3-VL-4B-Instruct", "muirbench", {BASELINE: 55.56, "budget": 56.38}),
    Comparison("qwen3_vl", "Qwen/Qwen3-VL-2B-Instruct", "blink", {BASELINE: 55.55, "budget": 56.40}),
]
# The samples of each task that are timed first. BLINK has 14 tasks.
FIRST_SAMPLES = {"muirbench": 32, "blink": 2}
PREFACE = """# The PulseFocus paper's comparison

The columns marked "paper" are from arXiv 2603.04676v1, and were not measured here. Third parties report that its author
withdrew it because its results need revision. It gives no prompt, so the prompts here are hf-pulse's own. The baseline
here is free chain of thought. Accuracy is in percent, over all samples."""


class Cell(NamedTuple):
    """One variant in one comparison, with a folder of its own."""

    comparison: Comparison
    variant: str
    folder: Path

    def __str__(self) -> str:
        return f"{self.variant} on {self.comparison.benchmark}, {self.comparison.checkpoint}"

    def latest(self) -> Run | None:
        journal = self.folder / "journal"
        runs = read_runs([journal]) if journal.is_dir() else []
        return runs[-1] if runs and runs[-1].records else None

    def size(self) -> int | None:
        """Returns how many samples the benchmark has, which lmms-eval writes down when a run ends."""
        if not (files := list(self.folder.rglob("*results.json"))):
            return None
        results = json.loads(max(files, key=os.path.getmtime).read_bytes())
        return sum(task["original"] for task in results["n-samples"].values())


def evaluate(cell: Cell, model_args: str, passed_on: Sequence[str]) -> None:
    (family, checkpoint, benchmark, _), (method, own) = cell.comparison, VARIANTS[cell.variant]
    words = ["eval", "--model", f"pulse_{family}", "--methods", method, "--tasks", f"pulse_{benchmark}"]
    words += ["--model-args", ",".join(filter(None, (f"pretrained={checkpoint}", own, model_args)))]
    gc.collect()  # so that the last model has left the GPU
    if hf_pulse([*words, "--output", str(cell.folder), *passed_on]):
        sys.exit(f"Stopped at {cell}. What is done is kept: run the same command again to resume.")


def seconds_left(cell: Cell) -> float:
    run = cell.latest()
    timed = [record.seconds for record in run.records if not record.error] if run else []
    return fmean(timed) * max(0, (cell.size() or 0) - len(timed)) if timed else 0.0


def summary(cells: Sequence[Cell], runs: dict[str, Run]) -> str:
    """Returns one comparison's figures beside the paper's, followed by its full tables."""
    comparison, rows = cells[0].comparison, []
    named = [replace(run, settings={**run.settings, "method": name}, is_aborted=False) for name, run in runs.items()]
    tables = compare(named, BASELINE) if BASELINE in runs else []
    measured = {row["method"]: row for table in tables for row in table["overall"]}
    for cell in cells:
        row, reported, ours = measured.get(cell.variant), comparison.reported.get(cell.variant), ["not run", "", ""]
        if row is not None:
            count = f"{row['samples']:,}" + ("" if row["samples"] == cell.size() else ", unfinished")
            count += f", {row['failed']:,} failed" * bool(row["failed"])
            has_gain = cell.variant != BASELINE and row["paired"]
            ours = [count, f"{row['accuracy']:.2f}", f"{row['gain']:+.2f}" if has_gain else ""]
        gain = f"{reported - comparison.reported[BASELINE]:+.2f}" if reported and cell.variant != BASELINE else ""
        rows.append([cell.variant, *ours, f"{reported:.2f}" if reported else "", gain])
    table = markdown_table(["variant", "samples", "accuracy", "gain", "paper", "paper's gain"], rows)
    details = [to_markdown(tables).replace("## ", "### ", 1)] if tables else []
    return "\n\n".join([f"## {comparison.checkpoint} on {comparison.benchmark}", table, *details])


def report(groups: Sequence[Sequence[Cell]], wanted: Sequence[Cell], path: Path) -> None:
    """Writes all the tables as they now stand, and says how long the rest of the `wanted` runs will take."""
    if os.environ.get("RANK", "0") != "0":
        return
    parts = [summary(cells, {cell.variant: run for cell in cells if (run := cell.latest())}) for cells in groups]
    path.write_text("\n\n".join([PREFACE, *parts]) + "\n", encoding="utf-8")
    hours = sum(map(seconds_left, wanted)) / int(os.environ.get("WORLD_SIZE", 1)) / 3600
    print(f"Wrote {path}. At the pace so far, the samples that are left take {hours:.1f} hours.", flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    names = sorted({name for one in COMPARISONS for name in (one.family, one.benchmark)})
    parser.add_argument("--output", type=Path, default=Path("runs/paper"), help="default: %(default)s")
    parser.add_argument("--only", nargs="+", choices=names, default=[], help="a family, a benchmark, or one of each")
    parser.add_argument("--estimate", action="store_true", help="stop after the first samples and the estimate")
    parser.add_argument("--model-args", default="", metavar="NAME=VALUE,...", help="for every run")
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="local checkpoints, each named as its repository")
    arguments, passed_on = parser.parse_known_args(argv)

    groups = []
    for one in COMPARISONS:
        folder = arguments.output / f"{one.family}-{one.benchmark}"
        placed = one._replace(checkpoint=str(arguments.models / one.checkpoint)) if arguments.models else one
        groups.append([Cell(placed, name, folder / name.replace(" ", "_")) for name in VARIANTS])
    only, tables = set(arguments.only), arguments.output / "tables.md"
    cells = [cell for group in groups for cell in group if only <= {cell.comparison.family, cell.comparison.benchmark}]
    if not cells:
        parser.error("--only takes one family, one benchmark, or one of each")
    # A few samples of everything come first, so that a fault shows early. The full runs find them in their journals.
    for cell in [cell for cell in cells if cell.size() is None]:
        evaluate(cell, arguments.model_args, [*passed_on, "--limit", str(FIRST_SAMPLES[cell.comparison.benchmark])])
    report(groups, cells, tables)
    for cell in () if arguments.estimate else cells:
        evaluate(cell, arguments.model_args, passed_on)
        report(groups, cells, tables)


if __name__ == "__main__":
    main()
