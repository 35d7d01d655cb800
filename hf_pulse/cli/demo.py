"""Ask about five real photographs with stock generation, PulseFocus and a scan, and write a report."""

import argparse
import sys
from pathlib import Path

from ..asking import ask
from ..image_cache import ImageCache
from ..photographs import photographs
from ..tracing.report import page
from .common import Streamer, add_model_arguments, load, progress, require_writable

_SUBJECT = "a cat"
_METHODS = {
    "direct": "stock generation",
    "pulse_grounded": "plan and focus blocks, with attention gated to one image at a time",
    "scan": "score each image, then answer on the shortlist",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", default="demo.html", metavar="FILE", help="the report (default: %(default)s)")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    require_writable(arguments.html)
    shown = dict(list(photographs().items())[:5])
    model, processor = load(arguments)
    question, choices = f"Which image shows {_SUBJECT}?", [f"Image {number + 1}" for number in range(len(shown))]
    print(
        *(f"{choice}: {subject}" for choice, subject in zip(choices, shown, strict=True)),
        f"\nQuestion: {question}",
        sep="\n",
    )
    cache, results = ImageCache(), {}
    for method, meaning in _METHODS.items():
        print(f"\n== {method}: {meaning}", flush=True)
        streamer = Streamer(processor, sys.stdout)
        results[method] = ask(
            model, processor, list(shown.values()), question, method, choices, True, cache=cache, streamer=streamer
        )
        print(*(f"({note})\n" for note in results[method].notes), sep="", end="")
    truth, picks = choices[list(shown).index(_SUBJECT)], dict(zip("ABCDE", choices, strict=True))
    print(f"\nThe right answer is {truth}.")
    for method, result in results.items():
        pick = picks.get(str(result.answer), "no answer")
        print(f"  {method:<15} {pick}  {'right' if pick == truth else 'wrong'}")
    Path(arguments.html).write_text(
        page([result.trace for result in results.values() if result.trace]), encoding="utf-8"
    )
    progress(f"\nOpen {arguments.html} to see where the model looked.")
