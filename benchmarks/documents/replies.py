"""Replies, written to a file as they come, so that a rerun resumes. It runs on release 0.2 too, for comparison."""

import argparse
import json
import time
from functools import cache
from importlib import import_module
from pathlib import Path

import hf_pulse


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "report", "all"], default="report")
    parser.add_argument("--method", default="pulse_measured")
    parser.add_argument("--replies", type=Path, required=True, help="a JSON Lines file")
    parser.add_argument("--no-score", action="store_true", help="release 0.2 has no scorer for these")
    return parser


def of_split(items, split):
    """The first, third and so on are for development."""
    return items if split == "all" else items[split == "report" :: 2]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@cache
def loaded():
    loading = import_module(f"hf_pulse.{'models' if hasattr(hf_pulse, 'load') else 'backend'}.loading")
    return *loading.load_for_command(loading.DEFAULT_MODEL), hf_pulse.ImageCache(2**32)


def replies(arguments, asked):
    """For each (file, question). A refusal counts as no answer."""
    known = {(row["file"], row["question"]): row for row in rows_of(arguments.replies)}
    for path, question in asked:
        if (path.name, question) not in known:
            row = known[path.name, question] = _reply(path, question, arguments.method)
            with arguments.replies.open("a") as file:
                print(json.dumps(row), file=file)
    return [known[path.name, question] for path, question in asked]


def _reply(path, question, method):
    model, processor, kept = loaded()
    start = time.perf_counter()
    try:
        result = hf_pulse.ask(model, processor, str(path), question, method, cache=kept)
        said = {name: getattr(result, name) for name in ("answer", "confidence", "images", "notes")}
        said["plan"] = result.plan and result.plan.operator
    except ValueError as refusal:
        said = {"answer": None, "confidence": None, "images": None, "notes": [str(refusal)], "plan": "refused"}
    return {"file": path.name, "question": question, **said, "seconds": time.perf_counter() - start}
