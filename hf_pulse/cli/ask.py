"""Answer one question about some images."""

import argparse
import json
import sys
from pathlib import Path

from ..asking import ask
from ..chat import require_image_count
from ..images import load_image
from ..methods import METHODS, resolve_configs
from ..question import Question
from .common import Streamer, add_config_arguments, add_model_arguments, config_from, load, progress, require_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="a file, a folder or a URL")
    parser.add_argument("-q", "--question", required=True, help="<image> marks where the next image goes")
    parser.add_argument("--method", choices=METHODS, default="pulse_grounded", help="default: %(default)s")
    parser.add_argument("--choice", action="append", metavar="TEXT", help="an option; repeat it for each")
    parser.add_argument("--json", action="store_true", help="print one JSON object, and stream to standard error")
    parser.add_argument("--html", metavar="FILE", help="write a report of where the model looked")
    parser.add_argument("--trace", metavar="FILE", help="save the trace, for `hf-pulse analyze`")
    add_model_arguments(parser)
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    # Whatever can be refused is refused before the model loads.
    resolve_configs(arguments.method, config := config_from(arguments))
    require_writable(arguments.html, arguments.trace)
    images = list(Question.create(arguments.images, arguments.question, arguments.choice).images.values())
    if arguments.method != "scan":
        require_image_count(len(images))
        for image in images:
            load_image(image)
    model, processor = load(arguments)
    progress(f"Reading {len(images)} image{'s' * (len(images) != 1)} ({arguments.method}) ...")
    result = ask(
        model,
        processor,
        images,
        arguments.question,
        arguments.method,
        arguments.choice,
        trace=bool(arguments.html or arguments.trace),
        config=config,
        streamer=Streamer(processor, sys.stderr if arguments.json else sys.stdout),
        progress=True,
        max_new_tokens=arguments.max_new_tokens,
    )
    for note in result.notes:
        progress(f"note: {note}")
    for number in result.shortlist or ():
        progress(f"Image {number}: {images[number - 1]}")
    print(json.dumps(result.to_dict()) if arguments.json else f"Answer: {result.answer or '(none)'}")
    if result.trace is not None and arguments.trace:
        result.trace.save(arguments.trace)
    if result.trace is not None and arguments.html:
        Path(arguments.html).write_text(result.trace.to_html(), encoding="utf-8")
