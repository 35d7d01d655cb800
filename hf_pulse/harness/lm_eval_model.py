"""`hf-pulse-lm-eval`: lm-eval's own command, with the model `pulse_hf` registered."""

import argparse
import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from ..evaluation.runner import Runner
from ..evaluation.sample import Sample
from ..extras import require
from ..inputs.questions.marks import MARK
from .arguments import ModelArguments
from .generation import generation_for
from .requests import Request, for_its_scorer, foreign_sample, renumbered, run_requests

# A request is one string, so these carry a chat's structure through it.
_AFTER_SYSTEM, _AFTER_EXAMPLE = "\x1e", "\x1f"


def register(typed: Mapping[str, Any] | None = None, shots: int | None = None, is_limited: bool = False) -> None:
    """The arguments are the command's `--gen_kwargs`, `--num_fewshot` and `--limit`, which no model is told."""
    require("lm_eval.models", "lm-eval")  # first, or registering one model hides the built-in ones
    from lm_eval.api.model import LM
    from lm_eval.api.registry import register_model

    @register_model("pulse_hf")
    class PulseLM(LM):
        MULTIMODAL = True
        tokenizer_name = "pulse_hf"

        def __init__(self, **arguments: Any) -> None:
            super().__init__()
            if int(os.environ.get("WORLD_SIZE", 1)) > 1:
                raise ValueError("pulse_hf runs in one process under lm-eval; use lmms-eval for data parallelism")
            if arguments.get("device") == "cuda:0" and not torch.cuda.is_available():
                del arguments["device"]  # lm-eval's default, which it passes with or without a GPU
            self._arguments = ModelArguments(arguments)

        @cached_property
        def _runner(self) -> Runner:
            return replace(self._arguments.runner(), partial=[""] if is_limited else [])  # its tasks have no parts

        def generate_until(self, requests: list[Any], disable_tqdm: bool = False) -> list[str]:
            settings = {one.task_name: one.args[1] for one in requests}
            generations = {task: generation_for(given, typed or {}) for task, given in settings.items()}
            work = [Request(sample_of(one, shots), generations[one.task_name]) for one in requests]
            return [for_its_scorer(record, self._runner) for record in run_requests(self._runner, work)]

        def apply_chat_template(self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True) -> str:
            """Every method applies the model's template itself."""
            endings = {"system": _AFTER_SYSTEM, "assistant": _AFTER_EXAMPLE}
            turns = (turn["content"] + endings.get(turn["role"], "\n\n") for turn in chat_history[:-1])
            return "".join(turns) + chat_history[-1]["content"]

        def loglikelihood(self, requests: list[Any]) -> Any:
            raise NotImplementedError("these methods change generation, so they run generate_until tasks only")

        loglikelihood_rolling = loglikelihood


def sample_of(request: Any, shots: int | None) -> Sample:
    system, _, prompt = request.args[0].rpartition(_AFTER_SYSTEM)
    visual = request.args[2].get("visual", []) if len(request.args) > 2 else []
    images = visual if isinstance(visual, list) else [visual]
    spare = max(0, prompt.count(MARK) - len(images))
    if images and (shots or _AFTER_EXAMPLE in prompt or (spare and shots is None)):
        raise ValueError(
            f"{request.task_name}: few-shot examples with images are not supported, because lm-eval passes on only "
            "the question's own images; pass --num_fewshot 0"
        )
    prompt = prompt.replace(_AFTER_EXAMPLE, "\n\n").replace(MARK, "", spare)  # some tasks mention an image twice
    gold = request.doc.get("answer")
    return foreign_sample(
        request.task_name, request.doc_id, renumbered(prompt, len(images)), lambda: images, gold, system=system
    )


def read_flags(words: Sequence[str]) -> tuple[dict[str, Any], int | None, bool]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--gen_kwargs", nargs="+", action="extend", default=[])
    parser.add_argument("--num_fewshot", "-f", type=int)
    parser.add_argument("--limit", "-L", "--samples", "-E", "--use_cache", "-c")  # each leaves out some samples
    flags, typed = parser.parse_known_args(words)[0], dict[str, Any]()
    for text in flags.gen_kwargs:
        typed |= (
            json.loads(text)
            if text.startswith("{")
            else require("lm_eval.utils", "lm-eval").simple_parse_args_string(text)
        )
    return typed, flags.num_fewshot, flags.limit is not None


def main() -> None:
    try:
        register(*read_flags(sys.argv[1:]))
        require("lm_eval.__main__", "lm-eval").cli_evaluate()
    except (ModuleNotFoundError, ValueError) as error:
        if os.environ.get("HF_PULSE_DEBUG"):
            raise
        sys.exit(f"hf-pulse-lm-eval: {error}")
