"""The reward stage of `teach`: GRPO on an adapter, with a reward of 1 for a right answer."""

import itertools
import json
import random
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from accelerate import PartialState
from datasets import Dataset
from peft import PeftModel
from transformers import PrinterCallback, ProgressCallback
from trl import GRPOConfig

from ..generation.focus.config import PulseFocusConfig
from ..inputs.answers.result import Result
from ..inputs.questions.question import Question
from ..models.backend import Backend
from .config import TeachingConfig
from .grpo import PulseGRPOTrainer
from .training import Labelled, OnOneDevice, arguments_for, last_checkpoint

_LINE = "step {step}: reward {reward:.2f}, {reply_length:.0f} tokens a reply, {forced_closings:.0%} closed by force"


class _Arguments(OnOneDevice, GRPOConfig):
    """Checkpoints pickle their arguments, so the class needs a name."""


class _Progress(ProgressCallback):
    """Writes one short line a step, in place of TRL's thirty figures."""

    def on_log(self, args: Any, state: Any, control: Any, logs: Mapping[str, float], **_: object) -> None:
        if self.training_bar is not None and "reward" in logs:
            self.training_bar.write(_LINE.format_map(state.log_history[-1]), file=sys.stderr)


def reward(
    backend: Backend,
    adapted: PeftModel,
    questions: Sequence[Labelled],
    config: TeachingConfig,
    pulse: PulseFocusConfig,
    folder: Path,
    progress: bool,
) -> str:
    """Trains on one question a step and process, with checkpoints in `folder`. Returns a JSON line a step."""

    class Pupil(PulseGRPOTrainer):
        def question_in(self, row: Mapping[str, Any]) -> Question:
            return questions[row["number"]].question

    def correct(pulse_results: Sequence[Result], number: Sequence[int], **_: object) -> list[float]:
        answers = zip((result.answer for result in pulse_results), number, strict=True)
        return [float(answer is not None and questions[at].is_right(answer)) for answer, at in answers]

    order = itertools.cycle(random.Random(config.seed).sample(range(len(questions)), len(questions)))
    numbers = itertools.islice(order, config.reward_steps * PartialState().num_processes)
    rows = Dataset.from_list([{"prompt": questions[at].question.wording, "number": at} for at in numbers])
    arguments = arguments_for(
        *(backend, config, config.reward_steps, folder, progress, _Arguments),
        learning_rate=config.reward_learning_rate,
        warmup_steps=config.reward_steps // 40,
        per_device_train_batch_size=config.replies,
        num_generations=config.replies,
        max_completion_length=None,
        shuffle_dataset=False,
        disable_dropout=True,
        bf16=False,  # the model computes in its own dtype, as it will when it is used
        logging_steps=1,
        disable_tqdm=True,
    )
    trainer = Pupil(adapted, correct, arguments, rows, processing_class=backend.processor, pulse_config=pulse)
    trainer.remove_callback(PrinterCallback)
    if progress:
        trainer.add_callback(_Progress)
    trainer.train(resume_from_checkpoint=last_checkpoint(folder))
    return "".join(f"{json.dumps(line)}\n" for line in trainer.state.log_history if "reward" in line)
