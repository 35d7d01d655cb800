"""What several commands share."""

import argparse
import gc
import importlib
import os
import sys
from typing import TYPE_CHECKING, Any, TextIO

from ...api.pulse import Pulse, require_one_place, require_reading
from ...api.pulse import load as load_pulse
from ...generation.focus.config import DETAILS
from ...measuring.engines.served.server import CONCURRENCY
from ...measuring.plans.columns import KINDS
from ...measuring.reporting.terminal import safely
from ...models import DEFAULT_MODEL
from ...models.adapters import model_for
from ...settings import read_json, read_value, refuse_unknown
from .names import DTYPES

if TYPE_CHECKING:
    from transformers import PreTrainedModel, ProcessorMixin, TextStreamer

    from ...storage.cache import ImageCache


def progress(message: str) -> None:
    print(safely(message), file=sys.stderr, flush=True)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help=f"a name on the hub or a folder (default: {DEFAULT_MODEL})")
    add_placement_arguments(parser)


def add_placement_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="default: cuda, else mps, else cpu")
    parser.add_argument("--dtype", help="default: half precision where the device has it, else float32; or int8")


def add_adapter_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--adapter",
        metavar="FOLDER",
        help="from `hf-pulse teach`; it brings its model, the method pulse and its config",
    )


def add_server_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--server",
        metavar="URL",
        help="an OpenAI-compatible API that serves --model; HF_PULSE_SERVER_KEY holds any key",
    )
    parser.add_argument(
        "--concurrency", type=int, metavar="N", help=f"the most requests to it at once (default: {CONCURRENCY})"
    )


def add_batch_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--batch-size", type=int, metavar="N", help="the most pictures or pages in one pass (default: suits the device)"
    )


def add_cache_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the cache on disk")


def add_column_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-c",
        "--column",
        action="append",
        default=[],
        metavar="[NAME=]QUESTION[:TYPE]",
        help=f"a name or a question; repeat it for each. The types are {', '.join(KINDS)} (default: text), "
        "or choices as in food|travel",
    )


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fps", type=float, default=1.0, help="frames taken from a second of video (default: 1)")
    parser.add_argument(
        "--detail",
        choices=DETAILS,
        default="auto",
        help="read values from a page's text only, or from the picture at low or high detail (default: auto)",
    )
    add_batch_argument(parser)
    parser.add_argument(
        "--capable",
        action=argparse.BooleanOptionalAction,
        help="whether the model plans and reads by itself (default: found out by a few short tasks)",
    )
    parser.add_argument(
        "--page-budget", type=int, metavar="N", help="the most pages that a capable model reads (default: 200)"
    )


def cache_from(arguments: argparse.Namespace) -> "ImageCache":
    from ...storage.cache import ImageCache, user_cache

    return ImageCache() if arguments.no_cache else user_cache()


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="a saved config, such as `hf-pulse tune` writes")
    parser.add_argument("--set", action="append", default=[], metavar="FIELD=VALUE", help="change a config field")
    parser.add_argument("--max-new-tokens", type=int)


def require_paths(*paths: str | None) -> None:
    for path in filter(None, paths):
        if not os.path.exists(os.path.expanduser(path)):
            raise ValueError(f"{path} does not exist")


def require_model_arguments(arguments: argparse.Namespace) -> None:
    refuse_unknown([arguments.dtype or "auto"], DTYPES, "dtype")
    arguments.model = model_for(arguments.model, getattr(arguments, "adapter", None))
    if "server" in arguments:
        require_server_arguments(arguments)
    if arguments.model.startswith(("/", "./", "../")) and not getattr(arguments, "server", None):
        require_paths(arguments.model)


def require_server_arguments(arguments: argparse.Namespace) -> None:
    options = vars(arguments)
    # The batch size of `eval` is its harness's, which counts questions.
    batch_size = arguments.batch_size if "detail" in arguments else None
    server, concurrency, device, dtype, adapter = map(
        options.get, ("server", "concurrency", "device", "dtype", "adapter")
    )
    require_one_place(server, concurrency, device, dtype, adapter, batch_size)


def config_from(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.max_new_tokens is not None and arguments.max_new_tokens < 1:
        raise ValueError(f"--max-new-tokens must be at least 1, got {arguments.max_new_tokens}")
    changes = (assignment(text) for text in arguments.set)
    return (read_json(arguments.config) if arguments.config else {}) | {
        name: read_value(text) for name, text in changes
    }


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"expected FIELD=VALUE, got {text!r}")
    return name.strip(), value


def finish_import() -> None:
    """What `import hf_pulse` does in a program, and the command puts off: torch, and the attention function."""
    # What importing makes lasts to the end, and searching it for garbage, now and at exit, takes seconds.
    gc.disable()
    try:
        importlib.import_module("hf_pulse.generation.attention.function").register()
    finally:
        gc.freeze()
        gc.enable()


def load(arguments: argparse.Namespace) -> "tuple[PreTrainedModel, ProcessorMixin]":
    finish_import()
    from transformers.utils import logging

    from ...models.loading import describe_placement, load_for_command

    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    progress(f"Loading {arguments.model} ...")
    model, processor = load_for_command(
        arguments.model, arguments.device, arguments.dtype, vars(arguments).get("adapter")
    )
    progress(f"Running {describe_placement(model, processor)}.")
    return model, processor


def pulse_from(arguments: argparse.Namespace) -> Pulse:
    options = {name: vars(arguments)[name] for name in ("detail", "batch_size", "capable", "page_budget")}
    require_reading(arguments.detail, arguments.capable, arguments.page_budget)
    cache = cache_from(arguments)
    if arguments.server is None:
        return Pulse(*load(arguments), cache, **options)
    return load_pulse(
        arguments.model, server=arguments.server, concurrency=arguments.concurrency, cache=cache, **options
    )


def streamer_to(file: TextIO, processor: "ProcessorMixin") -> "TextStreamer":
    """Writes a reply to `file` as it is generated."""
    from transformers import TextStreamer

    class Streamer(TextStreamer):
        def on_finalized_text(self, text: str, stream_end: bool = False) -> None:
            print(safely(text), end="\n" if stream_end else "", file=file, flush=True)

    return Streamer(processor.tokenizer, skip_prompt=True, skip_special_tokens=True)
