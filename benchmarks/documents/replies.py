"""Replies, written to a file as they come, so that a rerun resumes."""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import hf_pulse

SAID = ("answer", "confidence", "images", "notes", "pages_read", "tokens_used")


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "report", "all"], default="report")
    parser.add_argument("--method", default="pulse_measured")
    parser.add_argument("--replies", type=Path, required=True, help="a JSON Lines file")
    parser.add_argument("--model")
    parser.add_argument("--server")
    parser.add_argument("--dtype")
    parser.add_argument("--at-once", type=int, default=1, help="questions, for a server")
    return parser


def of_split(items, split):
    """The first, third and so on are for development."""
    return items if split == "all" else items[split == "report" :: 2]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def replies(arguments, asked):
    """For each (file, question). A refusal counts as no answer."""
    known = {(row["file"], row["question"]): row for row in rows_of(arguments.replies)}
    if new := [(path, question) for path, question in asked if (path.name, question) not in known]:
        concurrency = arguments.server and 4 * arguments.at_once
        pulse = hf_pulse.load(arguments.model, server=arguments.server, concurrency=concurrency, dtype=arguments.dtype)
        with ThreadPoolExecutor(arguments.at_once) as pool, arguments.replies.open("a") as file:
            for done in as_completed([pool.submit(_reply, pulse, *one, arguments.method) for one in new]):
                row = done.result()
                known[row["file"], row["question"]] = row
                print(json.dumps(row), file=file, flush=True)
    return [known[path.name, question] for path, question in asked]


def _reply(pulse, path, question, method):
    start = time.perf_counter()
    try:
        result = pulse.ask(str(path), question, method)
        said = {name: getattr(result, name) for name in SAID} | {"plan": result.plan and result.plan.operator}
    except ValueError as refusal:
        said = dict.fromkeys(SAID) | {"notes": [str(refusal)], "plan": "refused"}
    return {"file": path.name, "question": question, **said, "seconds": time.perf_counter() - start}
