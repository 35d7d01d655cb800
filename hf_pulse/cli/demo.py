"""Ask about five real photographs with stock generation and with measured focus, and write a report."""

import argparse
import sys
from typing import Any

from ..inputs.files.photographs import photographs
from ..inputs.questions.choices import LETTERS
from ..methods.table import DEFAULT_METHOD
from ..models import DEFAULT_MODEL
from ..models.adapters import PULSE_CONFIG, model_for, taught_config
from .common.arguments import (
    add_cache_argument,
    add_model_arguments,
    cache_from,
    finish_import,
    load,
    progress,
    require_model_arguments,
    streamer_to,
)
from .common.outputs import require_writable, write_report

_METHODS = {"direct": "stock generation", DEFAULT_METHOD: "the model checks each image, and code combines the results"}
_TAUGHT = "a taught model plans, looks and concludes by itself, with no choices given"
# Each question, and the subject of the photograph that answers it.
_QUESTIONS = {"Which image shows a cat?": "a cat", "Which image shows a giraffe?": "a giraffe"}
_NONE = "None of them"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", default="demo.html", metavar="FILE", help="the report (default: %(default)s)")
    parser.add_argument("--adapter", metavar="FOLDER", help="also run PulseFocus with this one, from `hf-pulse teach`")
    add_model_arguments(parser)
    add_cache_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    require_writable(report=arguments.html)
    arguments.model = arguments.model or DEFAULT_MODEL
    require_model_arguments(arguments)
    pupil, taught = model_for(None, arguments.adapter), taught_config(arguments.adapter)
    if arguments.adapter and not taught:
        raise ValueError(f"{arguments.adapter} has no {PULSE_CONFIG}, so it was not taught the format")
    shown = dict(list(photographs().items())[:5])

    finish_import()
    from ..api.ask import ask
    from ..generation.tracing.page import page

    stock = load(argparse.Namespace(**vars(arguments) | {"adapter": None}))
    ways: list[tuple[str, str, Any, Any]] = [(method, meaning, stock, {}) for method, meaning in _METHODS.items()]
    if taught:
        ways.append(("pulse", _TAUGHT, load(argparse.Namespace(**vars(arguments) | {"model": pupil})), taught))
    names = {subject: f"Image {number}" for number, subject in enumerate(shown, 1)}
    print(*(f"{name}: {subject}" for subject, name in names.items()), sep="\n")
    choices, cache, traces, verdicts = [*names.values(), _NONE], cache_from(arguments), [], []
    meanings = dict(zip(LETTERS, choices, strict=False)) | {name: name for name in choices} | {"none": _NONE}
    for question, subject in _QUESTIONS.items():
        verdicts.append(f"\n{question} The right answer: {(truth := names.get(subject, _NONE))}")
        for method, meaning, (model, processor), config in ways:
            print(f"\n== {question} ({method}: {meaning})", flush=True)
            options: dict[str, Any] = {"config": config, "cache": cache, "streamer": streamer_to(sys.stdout, processor)}
            offered = None if config else choices  # teaching seldom draws as many as six
            result = ask(model, processor, list(shown.values()), question, method, offered, True, **options)
            print(*(f"({note})\n" for note in result.notes), sep="", end="")
            pick = meanings.get(str(result.answer), "no answer")
            verdicts.append(f"  {method:<15} {pick:<13} {'right' if pick == truth else 'wrong'}")
            traces += [result.trace] if result.trace else []
    print(*verdicts, sep="\n")
    write_report(page(traces), arguments.html)
    progress(f"\nOpen {arguments.html} to see the measurements and the attention.")
