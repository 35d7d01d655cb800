"""What several commands share."""

import argparse
import sys
from typing import Any, TextIO

from transformers import PreTrainedModel, ProcessorMixin, TextStreamer
from transformers.utils import logging

from ..backend.loading import DEFAULT_MODEL, describe_placement, load_for_command
from ..settings import read_json, read_value


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a name on the hub or a folder (default: %(default)s)")
    parser.add_argument("--device", help="default: cuda, else mps, else cpu")
    parser.add_argument("--dtype", help="default: float32 on a CPU, half precision elsewhere")


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="a saved config, such as `hf-pulse tune` writes")
    parser.add_argument("--set", action="append", default=[], metavar="FIELD=VALUE", help="change a config field")
    parser.add_argument("--max-new-tokens", type=int)


def config_from(arguments: argparse.Namespace) -> dict[str, Any]:
    changes = (assignment(text) for text in arguments.set)
    return (read_json(arguments.config) if arguments.config else {}) | {
        name: read_value(text) for name, text in changes
    }


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"expected FIELD=VALUE, got {text!r}")
    return name.strip(), value


def load(arguments: argparse.Namespace) -> tuple[PreTrainedModel, ProcessorMixin]:
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    progress(f"Loading {arguments.model} ...")
    model, processor = load_for_command(arguments.model, arguments.device, arguments.dtype)
    progress(f"Running {describe_placement(model, processor)}.")
    return model, processor


class Streamer(TextStreamer):
    """Writes the reply to `file` as it is generated."""

    def __init__(self, processor: ProcessorMixin, file: TextIO) -> None:
        super().__init__(processor.tokenizer, skip_prompt=True, skip_special_tokens=True)
        self._file = file

    def on_finalized_text(self, text: str, stream_end: bool = False) -> None:
        print(text, end="\n" * stream_end, file=self._file, flush=True)
