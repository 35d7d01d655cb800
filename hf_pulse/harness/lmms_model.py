"""The lmms-eval models `pulse_hf`, `pulse_internvl` and `pulse_qwen3_vl`."""

import datetime
from collections import Counter
from dataclasses import replace
from typing import Any

from accelerate import Accelerator, InitProcessGroupKwargs
from lmms_eval.api.instance import GenerationResult, TokenCounts
from lmms_eval.api.model import lmms
from PIL import ImageFile

from ..evaluation.sample import Sample
from ..questions.chat import NO_VIDEO
from ..questions.question import MARK
from .arguments import make_runner
from .lmms_task import PulseTask
from .requests import bare_answer, foreign_sample, generation_options, run_requests


class PulseHF(lmms):
    """Any model that `AutoModelForImageTextToText` loads, with any method."""

    is_simple = False
    default_model: str | None = None

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        # Ranks finish far apart when replies are long, and the default wait is ten minutes.
        self.accelerator = Accelerator(kwargs_handlers=[InitProcessGroupKwargs(timeout=datetime.timedelta(hours=16))])
        self._rank, self._world_size = self.accelerator.process_index, self.accelerator.num_processes
        if self._world_size > 1:
            if str(arguments.get("device_map")).lower() != "none":
                raise ValueError("device_map spreads one model over devices, so it needs a single process")
            arguments["device"] = (
                self.accelerator.device.type if self.accelerator.device.type == "cpu" else str(self.accelerator.device)
            )
        self._runner = make_runner({"pretrained": self.default_model, **arguments}, self._rank)
        self.device = self._runner.backend.device

    def generate_until(self, requests: list[Any]) -> list[Any]:
        tasks = [request.args[1].__self__ for request in requests]
        seen: Counter[str] = Counter()
        work = []
        for request, task in zip(requests, tasks, strict=True):
            _, _, options, doc_id, name, split = request.args
            own = isinstance(task, PulseTask)
            sample = task.samples[doc_id] if own else _foreign(task, name, split, doc_id)
            # `--repeats` asks again for the same sample; so does the padding that evens out the ranks.
            if not request.metadata.get("__padding_only__"):
                seen[key := sample.key] += 1
                sample = sample if seen[key] == 1 else replace(sample, content=f"{sample.content} {seen[key]}")
            typed_limit = "max_new_tokens" in (getattr(getattr(task, "args", None), "gen_kwargs", None) or "")
            work.append((sample, generation_options(options, keep_limit=own or typed_limit)))
        # lmms-eval tells Pillow to fill in a truncated image. Our tasks count that sample as failed instead.
        lenient = ImageFile.LOAD_TRUNCATED_IMAGES
        ImageFile.LOAD_TRUNCATED_IMAGES = lenient and not any(isinstance(task, PulseTask) for task in tasks)
        try:
            records = run_requests(self._runner, work)
        finally:
            ImageFile.LOAD_TRUNCATED_IMAGES = lenient
        replies = []
        for request, task, (sample, _), record in zip(requests, tasks, work, records, strict=True):
            if isinstance(task, PulseTask):
                task.records.setdefault(request.doc_id, record)
            text = record.text if isinstance(task, PulseTask) else bare_answer(record, sample)
            replies.append(GenerationResult(text, TokenCounts(output_tokens=record.tokens)))
        return replies

    def clean(self) -> None:
        del self._runner
        super().clean()

    def loglikelihood(self, requests: list[Any]) -> Any:
        raise NotImplementedError("these methods change generation, so they run generate_until tasks only")

    generate_until_multi_round = loglikelihood


class PulseInternVL(PulseHF):
    default_model = "OpenGVLab/InternVL3_5-8B-HF"


class PulseQwen3VL(PulseHF):
    default_model = "Qwen/Qwen3-VL-4B-Instruct"


def _foreign(task: Any, name: str, split: str, doc_id: int) -> Sample:
    doc = task.dataset_no_image[split][doc_id]

    def images() -> list[Any]:
        return _flatten(task.doc_to_messages(task.dataset[split][doc_id]))[2]

    try:
        system, prompt, _ = _flatten(task.doc_to_messages(task.dataset[split][doc_id]))
    except Exception:  # `images` raises it again when the sample runs, where it is recorded and counted
        system = prompt = ""
    group = str(doc.get("sub_task") or doc.get("task") or "")
    benchmark = name.partition("_")[0] if "sub_task" in doc else name  # BLINK's subtasks are one benchmark
    return foreign_sample(
        benchmark, f"{name}/{doc_id}", prompt, images, task.doc_to_target(doc), group=group, system=system
    )


def _flatten(messages: list[dict[str, Any]]) -> tuple[str, str, list[Any]]:
    """(system message, prompt with a mark for each image, images)."""
    system = " ".join(part["text"] for turn in messages if turn["role"] == "system" for part in turn["content"])
    turns = [turn for turn in messages if turn["role"] != "system"]
    if len(turns) != 1:
        raise ValueError("tasks with several turns are not supported")
    parts = turns[0]["content"]
    if kinds := {part["type"] for part in parts} - {"text", "image"}:
        raise ValueError(NO_VIDEO if "video" in kinds else f"{kinds.pop()} is not supported")
    images = [part["url"] for part in parts if part["type"] == "image"]
    text = "".join(part.get("text", "") for part in parts)
    if text.count(MARK) != len(images):  # the text does not place the images itself
        text = "".join(part["text"].replace(MARK, "") if part["type"] == "text" else MARK for part in parts)
    return system, text, images
