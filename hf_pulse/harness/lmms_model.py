"""The lmms-eval models `pulse_hf`, `pulse_internvl` and `pulse_qwen3_vl`."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.utils import broadcast_object_list
from lmms_eval.api.instance import GenerationResult, TokenCounts
from lmms_eval.api.model import lmms
from lmms_eval.utils import simple_parse_args_string
from PIL import ImageFile

from ..evaluation.runner import Runner, now
from ..models.loading import pick_device
from ..models.published import INTERNVL, QWEN3_VL, Published
from .arguments import ModelArguments
from .generation import Generation, generation_for
from .lmms_samples import sample_of
from .lmms_task import PulseTask
from .requests import Request, for_its_scorer, run_requests


class PulseHF(lmms):
    """Runs any model that `AutoModelForImageTextToText` loads, with any method. It loads after the tasks have."""

    is_simple = False
    default_model: str | None = None
    published: Published | None = None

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
        self._arguments = ModelArguments({"pretrained": self.default_model, **arguments}, self.published)
        self.device = pick_device(self._arguments.given.get("device"))
        # Agreed on here, since lmms-eval does not call `generate_until` on a rank whose replies are all in its cache.
        self._started: str | None = broadcast_object_list([now()])[0] if self._world_size > 1 else None

    @cached_property
    def _runner(self) -> Runner:
        return self._arguments.runner()

    def generate_until(self, requests: list[Any]) -> list[Any]:
        tasks = [request.args[1].__self__ for request in requests]
        generations = {task: _generation(task) for task in dict.fromkeys(tasks)}
        system = self._system_instruction(tasks)
        # The journal cannot wait for a rank that may have nothing to run.
        may_be_alone = self._world_size > 1 and any(_flag(task, "use_cache") for task in generations)
        partial = [task.config.task for task in generations if may_be_alone or self._is_partial(task, requests)]
        processes = 1 if may_be_alone else self._world_size
        runner = replace(self._runner, rank=self._rank, processes=processes, started=self._started, partial=partial)
        runner = replace(runner, protocol=replace(runner.protocol, system_prompt=system)) if system else runner
        for task in generations:
            if variant := (task.config.lmms_eval_specific_kwargs or {}).get(self._arguments.published.wrapper):
                task.lmms_eval_specific_kwargs = variant
        work = list(_work(requests, tasks, generations, self._arguments.sampling))
        # lmms-eval tells Pillow to fill in a truncated image. Our tasks count that sample as failed instead.
        lenient = ImageFile.LOAD_TRUNCATED_IMAGES
        ImageFile.LOAD_TRUNCATED_IMAGES = lenient and not any(isinstance(task, PulseTask) for task in tasks)
        try:
            records = run_requests(runner, work)
        finally:
            ImageFile.LOAD_TRUNCATED_IMAGES = lenient
        replies = []
        for request, task, record in zip(requests, tasks, records, strict=True):
            if isinstance(task, PulseTask):
                task.records.setdefault(request.doc_id, record)
            text = record.text if isinstance(task, PulseTask) else for_its_scorer(record, runner)
            replies.append(GenerationResult(text, TokenCounts(output_tokens=record.tokens)))
        return replies

    def _is_partial(self, task: Any, requests: Sequence[Any]) -> bool:
        """Says whether `--limit`, `--offset` or the cache left out some of this rank's share."""
        asked = {request.doc_id for request in requests if request.args[1].__self__ is task}
        return len(asked) < len(range(self._rank, len(task.eval_docs), self._world_size))

    def _system_instruction(self, tasks: Sequence[Any]) -> str:
        instruction = next((_flag(task, "system_instruction") for task in tasks), "")
        if instruction and self._arguments.given.get("system_prompt"):
            raise ValueError("both --system_instruction and the model argument system_prompt are given; keep one")
        return instruction

    def clean(self) -> None:
        self.__dict__.pop("_runner", None)
        super().clean()

    def loglikelihood(self, requests: list[Any]) -> Any:
        raise NotImplementedError("these methods change generation, so they run generate_until tasks only")

    generate_until_multi_round = loglikelihood


class PulseInternVL(PulseHF):
    default_model, published = "OpenGVLab/InternVL3_5-8B-HF", INTERNVL


class PulseQwen3VL(PulseHF):
    default_model, published = "Qwen/Qwen3-VL-4B-Instruct", QWEN3_VL


def _flag(task: Any, name: str) -> str:
    """lmms-eval hands its command line to the tasks, and not to the model."""
    return getattr(getattr(task, "args", None), name, None) or ""


def _generation(task: Any) -> Generation:
    if task.config.num_fewshot and (isinstance(task, PulseTask) or task.config.doc_to_visual):
        raise ValueError(f"{task.config.task}: few-shot examples with images are not supported; pass --num_fewshot 0")
    settings, typed = task.config.generation_kwargs, simple_parse_args_string(_flag(task, "gen_kwargs"))
    if isinstance(task, PulseTask):  # its own are known, so what differs was set by the user, by whatever route
        typed |= {name: value for name, value in settings.items() if value != task.own_generation.get(name)}
    return generation_for(settings, typed)


def _work(
    requests: Sequence[Any], tasks: Sequence[Any], generations: dict[Any, Generation], sampling: dict[str, Any]
) -> Iterator[Request]:
    seen: Counter[str] = Counter()
    for request, task in zip(requests, tasks, strict=True):
        *_, doc_id, name, split = request.args
        sample = task.samples[doc_id] if isinstance(task, PulseTask) else sample_of(task, name, split, doc_id, sampling)
        # `--repeats` asks again for the same sample; so does the padding that evens out the ranks.
        if not request.metadata.get("__padding_only__"):
            seen[key := sample.key] += 1
            sample = sample if seen[key] == 1 else replace(sample, content=f"{sample.content} {seen[key]}")
        yield Request(sample, generations[task], is_published=bool(task.config.dataset_path))
