"""Train an adapter with which a model follows the plan-and-focus format, from unlabelled pictures or rewards."""

import argparse
import datetime
import os
from pathlib import Path

from ..extras import require
from ..inputs.files.listing import list_images
from ..inputs.files.names import require_present
from ..models.adapters import taught_config
from ..storage.cache import ImageCache, user_cache
from ..teaching.config import LEAST_PICTURES, TeachingConfig
from .common.arguments import (
    add_cache_argument,
    add_model_arguments,
    finish_import,
    load,
    progress,
    require_model_arguments,
)
from .common.outputs import require_writable_folder

_MEMORY = 2**31  # questions come back to every picture, so its prefill is worth keeping
_OPTIONS = {
    "steps": "sets of pictures to ask about and train on, each with a few questions",
    "gate_strength": "λ, in training and in the adapter's config",
    "rank": "of the LoRA",
    "learning_rate": "at its peak",
    "seed": "of the questions and of training",
    "reward_steps": "of GRPO afterwards, on --questions or else on the teacher's. With --steps 0 it is all",
    "replies": "sampled to the question of each reward step",
    "reward_learning_rate": "at its peak",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="*", metavar="FOLDER", help="photographs of varied things")
    parser.add_argument("--output", required=True, metavar="ADAPTER", help="a folder that does not exist yet")
    parser.add_argument("--questions", metavar="FILE", help="your own questions to add, as for `hf-pulse eval`")
    parser.add_argument("--adapter", metavar="FOLDER", help="go on from this one, for --steps or --reward-steps")
    for name, meaning in _OPTIONS.items():
        default = getattr(TeachingConfig, name)
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=type(default), help=f"{meaning} (default: {default})")
    add_model_arguments(parser)
    add_cache_argument(parser)


def _config(arguments: argparse.Namespace) -> TeachingConfig:
    given = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    if arguments.adapter is None:
        return TeachingConfig(**given)
    if not any(map(given.get, ("steps", "reward_steps"))) or "rank" in given:
        raise ValueError("--adapter needs --steps or --reward-steps, and takes no --rank")
    strength = taught_config(arguments.adapter).get("gate_strength", TeachingConfig.gate_strength)
    return TeachingConfig(**{"steps": 0, "gate_strength": strength} | given)


def run(arguments: argparse.Namespace) -> None:
    config = _config(arguments)
    if os.path.lexists(output := Path(arguments.output).expanduser().absolute()):
        raise ValueError(f"{arguments.output} exists, and an adapter is never overwritten: name another --output")
    require_writable_folder(str(output.parent))
    require_model_arguments(arguments)
    if arguments.dtype == "int8":
        raise ValueError("a model in int8 cannot be trained")
    require_present(arguments.images)
    images, needs_teacher = list_images(arguments.images), config.steps or not arguments.questions
    if images and not needs_teacher:
        raise ValueError("the pictures would not be used, since the rewards come from --questions: leave one out")
    if needs_teacher and len(images) < LEAST_PICTURES:
        raise ValueError(f"teaching needs at least {LEAST_PICTURES} pictures, but there are {len(images)}")

    finish_import()
    require("peft", "teach")
    require("inflect", "teach")
    if config.reward_steps:
        require("trl", "rewards")
    from accelerate import PartialState

    from ..evaluation.question_file import read_questions
    from ..models.backend import Backend
    from ..teaching.course import teach
    from ..teaching.training import Labelled

    samples = read_questions(arguments.questions) if arguments.questions else []
    own = [Labelled(sample.question(), sample.accepts, sample.gold) for sample in samples]
    # The processes wait for one another after measuring, and the default wait is ten minutes.
    processes = PartialState(cpu=arguments.device == "cpu", timeout=datetime.timedelta(hours=16))
    if processes.num_processes > 1 and processes.device.type != "cpu":
        arguments.device = str(processes.device)
    start, arguments.adapter = arguments.adapter, None  # or it would be merged into the weights
    backend = Backend(*load(arguments), ImageCache(_MEMORY) if arguments.no_cache else user_cache(_MEMORY))
    lessons = teach(backend, images, output, config, own, processes.is_main_process, start)
    if processes.is_main_process:
        rewards = f", and took {config.reward_steps:,} reward steps" * bool(config.reward_steps)
        done = f"Taught {sum(map(len, lessons)):,} questions{rewards}" if lessons else "The reward steps are done"
        progress(f"{done}. Use it with: hf-pulse ask --adapter {arguments.output}")
