"""Parsing the command line, and turning any failure into one line."""

import argparse
import importlib
import io
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

from PIL import Image

from ..storage.versioning import __version__
from . import evaluate
from .common.arguments import progress


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")

    def _parse_optional(self, word: str) -> Any:
        # With -0 as an option, argparse would take the number in `--choice -5` for one too.
        return None if re.fullmatch(r"-(?!0$)\d*\.?\d+", word) else super()._parse_optional(word)


def _commands() -> dict[str, ModuleType]:
    """Each module here that has a `run`. It imports torch only inside `run`, after refusing what it can."""
    names = [found.name for found in pkgutil.iter_modules([os.path.dirname(__file__)])]
    modules = {name: importlib.import_module(f".{name}", __package__) for name in names}
    return {getattr(module, "NAME", name): module for name, module in modules.items() if hasattr(module, "run")}


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="hf-pulse", description="Multi-image reasoning for vision-language models.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _commands().items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    path = commands.add_parser("tasks-path", help="Print the folder to give lmms-eval as --include_path.")
    path.set_defaults(run=lambda _: print(evaluate.tasks_path()))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # A name that the terminal's encoding lacks is escaped. Bytes that are no text go out as they came.
        if isinstance(stream, io.TextIOWrapper) and not stream.encoding.lower().startswith("utf"):
            stream.reconfigure(errors="backslashreplace")
    parser = build_parser()
    arguments, arguments_left = parser.parse_known_args(argv)
    if arguments_left and arguments.command != "eval":
        parser.error(f"unrecognized arguments: {' '.join(arguments_left)}")
    arguments.passed_on = arguments_left
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: progress(f"warning: {message}")
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # such an image is refused by name
            arguments.run(arguments)
    except Exception as error:
        if os.environ.get("HF_PULSE_DEBUG"):
            raise
        expected = isinstance(error, ValueError | OSError | ImportError)
        progress(f"hf-pulse: {'' if expected else type(error).__name__ + ': '}{' '.join(str(error).split())}")
        return 1
    return 0
