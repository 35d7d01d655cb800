"""A LoRA, trained by transformers' `Trainer`, which also gives checkpoints, resuming and several GPUs."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

from ..generation.jobs.job import Entry, Job
from ..inputs.questions.question import Question
from ..methods.options import configure
from ..models.backend import Backend
from ..models.feature_cache import scoped_cache
from .config import TeachingConfig
from .packing import Pass, can_pack, packed
from .spelling import Spelt

_CHECKPOINT_EVERY, _LOG_EVERY = 20, 10  # steps


class Example(NamedTuple):
    """`instruction` follows the question in the prompt."""

    question: Question
    instruction: str
    reply: Spelt


Lesson = Sequence[Example]  # about the same images; one step of training


def pass_for(backend: Backend, lesson: Lesson, strength: float) -> Pass:
    """The prompts are made as `ask` makes them, with the images' features from the cache."""
    first, chats = lesson[0], [example.question.chat(example.instruction) for example in lesson]
    job = Job(backend, configure("pulse"), [Entry(first.question, first.question)], "pulse")
    inputs = job.prepare(lambda _: first.instruction)[1]
    return packed(backend, inputs, chats, [example.reply for example in lesson], strength)


def train(backend: Backend, lessons: Sequence[Lesson], config: TeachingConfig, folder: Path, progress: bool) -> Any:
    """The model, wrapped with its trained adapter. Checkpoints go to `folder`, and any there is resumed from."""
    groups = [[lesson] if can_pack(backend) else [[example] for example in lesson] for lesson in lessons]

    class Pupil(Trainer):
        def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> torch.Tensor:
            passes = [pass_for(backend, lesson, config.gate_strength) for lesson in groups[inputs["lesson"]]]
            logits, targets = torch.cat([one.logits(model) for one in passes]), [one.targets for one in passes]
            return torch.nn.functional.cross_entropy(logits, torch.cat(targets).to(logits.device))

    scoped_cache(backend)  # the features are filed under the weights as they are now; the adapter does not touch them
    set_seed(config.seed)
    lora = LoraConfig(r=config.rank, lora_alpha=4 * config.rank, target_modules=_adapted_layers(backend))
    adapted, arguments = get_peft_model(backend.model, lora), _arguments(backend, config, len(groups), folder, progress)
    trainer = Pupil(adapted, arguments, lambda batch: {"lesson": batch[0]}, train_dataset=range(len(groups)))
    trainer.remove_callback(PrinterCallback)
    with backend.gating():
        trainer.train(resume_from_checkpoint=_last_checkpoint(folder))
    return adapted.eval()


def _last_checkpoint(folder: Path) -> str | None:
    """The state is written last, so a checkpoint without one was cut short."""
    whole = (state.parent for state in folder.glob("checkpoint-*/trainer_state.json"))
    return max(map(str, whole), key=lambda path: int(path.rpartition("-")[2]), default=None)


def _adapted_layers(backend: Backend) -> str:
    """A pattern for the linear layers of the upper two thirds of the decoder. The backward pass stops below them."""
    layers = backend.decoder_layers
    path = next(name for name, module in backend.model.named_modules() if module is layers)
    upper = range(len(layers) // 3, len(layers))
    linear = {
        name
        for index in upper
        for name, module in layers[index].named_modules()
        if isinstance(module, torch.nn.Linear) and "proj" in name
    }
    # Older releases of transformers nest the decoder under another name.
    return rf".*{path.split('.')[-2]}\.layers\.({'|'.join(map(str, upper))})\.({'|'.join(sorted(linear))})"


def _arguments(backend: Backend, config: TeachingConfig, steps: int, folder: Path, progress: bool) -> TrainingArguments:
    arguments = TrainingArguments(
        output_dir=str(folder),
        use_cpu=backend.device.type == "cpu",
        fp16=backend.model.dtype == torch.float16 and backend.device.type == "cuda",
        per_device_train_batch_size=1,
        num_train_epochs=1,
        learning_rate=config.learning_rate,
        adam_beta2=0.95,
        warmup_steps=max(1, steps // 40),
        seed=config.seed,
        save_steps=_CHECKPOINT_EVERY,
        save_total_limit=1,
        logging_steps=_LOG_EVERY if progress else sys.maxsize,
        disable_tqdm=not progress,
        report_to="none",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=True,  # a mixture of experts leaves some out
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # noqa: SLF001  # DataParallel would split a lesson; use a launcher
    return arguments
