"""`hf-pulse-lm-eval`: lm-eval's own command, with the model `pulse_hf` registered."""

import os
import sys
from typing import Any

import torch

from ..extras import require
from ..questions.question import MARK
from .arguments import make_runner
from .requests import bare_answer, foreign_sample, generation_options, run_requests


def register() -> None:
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
            self._runner = make_runner(arguments)

        def generate_until(self, requests: list[Any], disable_tqdm: bool = False) -> list[str]:
            work = [(_sample(request), generation_options(request.args[1], keep_limit=False)) for request in requests]
            return [
                bare_answer(record, sample)
                for record, (sample, _) in zip(run_requests(self._runner, work), work, strict=True)
            ]

        def apply_chat_template(self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True) -> str:
            """Every method applies the model's template itself."""
            return "\n\n".join(turn["content"] for turn in chat_history)

        def loglikelihood(self, requests: list[Any]) -> Any:
            raise NotImplementedError("these methods change generation, so they run generate_until tasks only")

        loglikelihood_rolling = loglikelihood


def _sample(request: Any) -> Any:
    prompt, visual = request.args[0], request.args[2]["visual"] if len(request.args) > 2 else []
    images = visual if isinstance(visual, list) else [visual]
    prompt = prompt.replace(MARK, "", max(0, prompt.count(MARK) - len(images)))  # some tasks mention an image twice
    return foreign_sample(request.task_name, request.doc_id, prompt, lambda: images, request.doc.get("answer"))


def main() -> None:
    try:
        register()
    except ModuleNotFoundError as error:
        sys.exit(f"hf-pulse-lm-eval: {error}")
    require("lm_eval.__main__", "lm-eval").cli_evaluate()
