"""A LoRA, trained by transformers' `Trainer`, which also gives checkpoints, resuming and several GPUs."""

import functools
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import PartialState
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PrinterCallback, Trainer, TrainingArguments, set_seed

from ..generation.jobs.job import Job
from ..generation.jobs.request import Entry
from ..inputs.questions.question import Question
from ..methods.options import configure
from ..models.backend import Backend
from ..models.vision.feature_cache import scoped_cache
from ..settings import read_json
from .config import TeachingConfig
from .packing import Pass, can_pack, packed
from .spelling import Spelt

_CHECKPOINT_EVERY, _LOG_EVERY = 20, 10  # steps


class Labelled(NamedTuple):
    """A question, and what marks an answer to it. `gold` tells a run from one with other labels."""

    question: Question
    is_right: Callable[[str], bool]
    gold: str | None = None


class Example(NamedTuple):
    """`instruction` follows the question in the prompt."""

    question: Question
    instruction: str
    reply: Spelt


Lesson = Sequence[Example]  # about the same images; one step of training


def job_for(backend: Backend, questions: Sequence[Question]) -> Job:
    entries = [Entry(question, question) for question in questions]
    return Job(backend=backend, method=configure("pulse"), entries=entries, label="pulse")


def pass_for(backend: Backend, lesson: Lesson, strength: float) -> Pass:
    """The prompts are made as `ask` makes them, with the images' features from the cache."""
    first, chats = lesson[0], [example.question.chat(example.instruction) for example in lesson]
    inputs = job_for(backend, [first.question]).prepare(lambda _: first.instruction)[1]
    return packed(backend, inputs, chats, [example.reply for example in lesson], strength)


def with_new_adapter(backend: Backend, config: TeachingConfig) -> PeftModel:
    scoped_cache(backend)  # the features are filed under the weights as they are now; the adapter does not touch them
    set_seed(config.seed)
    alpha = config.rank * (4 if config.pulse.taught else 2)  # `taught_with` knows a taught adapter by the 4
    lora = LoraConfig(r=config.rank, lora_alpha=alpha, target_modules=_adapted_layers(backend))
    return get_peft_model(backend.model, lora)


def train(
    backend: Backend,
    adapted: PeftModel,
    lessons: Sequence[Lesson],
    config: TeachingConfig,
    folder: Path,
    progress: bool,
) -> None:
    """Trains the adapter on the lessons. It resumes from, and saves, checkpoints in `folder`."""
    groups = [[lesson] if can_pack(backend) else [[example] for example in lesson] for lesson in lessons]
    is_bfloat16 = backend.model.dtype == torch.bfloat16

    class Pupil(Trainer):
        def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> torch.Tensor:
            passes = [pass_for(backend, lesson, config.gate_strength) for lesson in groups[inputs["lesson"]]]
            # The adapter's weights stay in float32. Computing with them in bfloat16 saves a third of the time.
            with torch.autocast(backend.device.type, torch.bfloat16) if is_bfloat16 else nullcontext():
                logits = torch.cat([one.logits(model) for one in passes])
            targets = torch.cat([one.targets for one in passes])
            return torch.nn.functional.cross_entropy(logits, targets.to(logits.device))

    decay = {"num_decay_steps": len(groups) // PartialState().num_processes // 2, "decay_type": "linear"}
    schedule = {"lr_scheduler_type": "warmup_stable_decay", "lr_scheduler_kwargs": decay}
    arguments = arguments_for(backend, config, len(groups), folder, progress, OnOneDevice, **schedule)
    trainer = Pupil(adapted, arguments, lambda batch: {"lesson": batch[0]}, train_dataset=range(len(groups)))
    trainer.remove_callback(PrinterCallback)
    with backend.gating():
        trainer.train(resume_from_checkpoint=last_checkpoint(folder))


def last_checkpoint(folder: Path) -> str | None:
    """A kill or a power cut can leave the latest one with files missing or empty. Its state is written last."""
    for checkpoint in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        with suppress(OSError, ValueError):
            if read_json(checkpoint / "trainer_state.json") and all(one.stat().st_size for one in checkpoint.iterdir()):
                return str(checkpoint)
    return None


def _adapted_layers(backend: Backend) -> str:
    """Matches the linear layers of the upper two thirds of the decoder. The backward pass stops below them."""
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


class OnOneDevice(TrainingArguments):
    """Trains on the one device that this process has. `Trainer` would take cuda:0, and split a lesson over all GPUs."""

    @property
    def n_gpu(self) -> int:
        return min(super().n_gpu, 1)

    @property
    def device(self) -> torch.device:
        super().device  # noqa: B018  # this sets the state up
        return self.distributed_state.device


def arguments_for(
    backend: Backend,
    config: TeachingConfig,
    steps: int,
    folder: Path,
    progress: bool,
    kind: type[OnOneDevice] = OnOneDevice,
    **changes: object,
) -> TrainingArguments:
    usual = functools.partial(
        kind,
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
        save_total_limit=2,
        logging_steps=_LOG_EVERY,  # alike in all processes, since they gather the loss to log it
        disable_tqdm=not progress,
        report_to="none",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_find_unused_parameters=True,  # a mixture of experts leaves some out
        ddp_broadcast_buffers=False,  # that happens in every pass, and the processes' lessons differ in their passes
    )
    arguments = usual(**changes)
    arguments.distributed_state.device = backend.device
    if backend.device.type == "cuda":
        torch.cuda.set_device(backend.device)
    return arguments
