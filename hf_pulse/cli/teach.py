"""Train an adapter with which a model follows the plan-and-focus format, from unlabelled pictures."""

import argparse
import datetime
import os
from pathlib import Path

from ..extras import require
from ..inputs.files.listing import list_images
from ..inputs.files.names import require_present
from ..storage.cache import ImageCache, user_cache
from ..teaching.config import LEAST_PICTURES, TeachingConfig
from .common import add_cache_argument, add_model_arguments, finish_import, load, progress, require_model_arguments
from .outputs import require_writable_folder

_MEMORY = 2**31  # questions come back to every picture, so its prefill is worth keeping
_OPTIONS = {
    "steps": "sets of pictures to ask about and train on, each with up to four questions",
    "gate_strength": "λ, in training and in the adapter's config",
    "rank": "of the LoRA",
    "learning_rate": "at its peak",
    "seed": "of the questions and of training",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="FOLDER", help="photographs of varied things")
    parser.add_argument("--output", required=True, metavar="ADAPTER", help="a folder that does not exist yet")
    parser.add_argument("--questions", metavar="FILE", help="your own questions to add, as for `hf-pulse eval`")
    for name, meaning in _OPTIONS.items():
        default = getattr(TeachingConfig, name)
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=type(default), default=default, help=f"{meaning} (default: %(default)s)")
    add_model_arguments(parser)
    add_cache_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    config = TeachingConfig(**{name: getattr(arguments, name) for name in _OPTIONS})
    if os.path.lexists(output := Path(arguments.output).expanduser().absolute()):
        raise ValueError(f"{arguments.output} exists, and an adapter is never overwritten: name another --output")
    require_writable_folder(str(output.parent))
    require_model_arguments(arguments)
    if arguments.dtype == "int8":
        raise ValueError("a model in int8 cannot be trained")
    require_present(arguments.images)
    if len(images := list_images(arguments.images)) < LEAST_PICTURES:
        raise ValueError(f"teaching needs at least {LEAST_PICTURES} pictures, but there are {len(images)}")

    finish_import()
    require("peft", "teach")
    require("inflect", "teach")
    from accelerate import PartialState

    from ..evaluation.question_file import read_questions
    from ..models.backend import Backend
    from ..teaching.course import Labelled, teach

    samples = read_questions(arguments.questions) if arguments.questions else []
    own = [Labelled(sample.question(), sample.accepts) for sample in samples]
    # The processes wait for one another after measuring, and the default wait is ten minutes.
    processes = PartialState(cpu=arguments.device == "cpu", timeout=datetime.timedelta(hours=16))
    if processes.num_processes > 1 and processes.device.type != "cpu":
        arguments.device = str(processes.device)
    backend = Backend(*load(arguments), ImageCache(_MEMORY) if arguments.no_cache else user_cache(_MEMORY))
    lessons = teach(backend, images, output, config, own, progress=processes.is_main_process)
    if processes.is_main_process:
        progress(f"Taught {sum(map(len, lessons)):,} questions. Use it with: hf-pulse ask --adapter {arguments.output}")
