"""`--model_args`, and the requests of other people's tasks, as both harnesses give them."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ..choices import listed_choices
from ..evaluation.journal import Record
from ..evaluation.runner import Runner
from ..evaluation.sample import Sample, fingerprint
from ..loading import IMAGE_SETTINGS, load_model
from ..methods import METHODS, field_names, resolve_configs
from ..question import MARK
from ..settings import read_json, refuse_unknown

_LOADING = ("device", "dtype", "device_map", "revision", "attn_implementation")
_SAMPLING = ("temperature", "top_p", "top_k")
_OTHERS = ("pretrained", "method", "config", "journal", "trace", "batch_size", "max_batch_size", "max_new_tokens")
CONFIG_FIELDS = {name for method in METHODS.values() for name in field_names(method.config)}


def make_runner(arguments: Mapping[str, Any], rank: int = 0) -> Runner:
    """Checks every argument before the model is loaded."""
    refuse_unknown(arguments, [*_OTHERS, *_LOADING, *IMAGE_SETTINGS, *sorted(CONFIG_FIELDS)], "model argument")
    given = {name: _value(value) for name, value in arguments.items()}
    if not given.get("pretrained"):
        raise ValueError("model_args needs pretrained=<a model's name or folder>")
    method, saved = given.get("method") or "pulse", read_json(given["config"]) if given.get("config") else {}
    configs = resolve_configs(method, saved | {name: value for name, value in given.items() if name in CONFIG_FIELDS})
    counts = {name: given[name] for name in ("batch_size", "max_new_tokens") if given.get(name) is not None}
    for name, count in counts.items():
        if not str(count).isdecimal() or int(count) < 1:
            raise ValueError(f"{name} must be a whole number from 1 up, got {count!r}")
    batch_size = int(counts.pop("batch_size", 1))
    model, processor = load_model(
        str(given["pretrained"]),
        image_settings={name: given[name] for name in IMAGE_SETTINGS if name in given},
        **{name: given[name] for name in _LOADING if given.get(name) is not None},
    )
    journal, options = (
        str(given.get("journal") or "pulse_journal"),
        {name: int(count) for name, count in counts.items()},
    )
    return Runner(
        model, processor, method, configs, journal, batch_size, bool(given.get("trace")), rank, options=options
    )


def _value(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith('{"'):  # a device map
        return json.loads(value)
    return None if value.lower() in ("none", "null") else re.sub(r"""^(["'])(.*)\1$""", r"\2", value)


def generation_options(task_options: Mapping[str, Any], keep_limit: bool) -> dict[str, Any]:
    """A task's sampling settings. Its stop strings, and a limit meant for a bare letter, would cut reasoning short."""
    options = {
        name: task_options[name]
        for name in ("repetition_penalty", *("max_new_tokens",) * keep_limit)
        if task_options.get(name)
    }
    if (
        task_options.get("do_sample", True)
        and float(task_options.get("temperature", task_options.get("do_sample", 0)) or 0) > 0
    ):
        options |= {
            "do_sample": True,
            **{name: task_options[name] for name in _SAMPLING if task_options.get(name) is not None},
        }
    return options


def foreign_sample(benchmark: str, doc_id: Any, prompt: str, images: Any, gold: Any, **fields: Any) -> Sample:
    """A request whose prompt is already written out. Options that it lists are enforced as choices."""
    choices = [choice.replace(MARK, "") for choice in listed_choices(prompt)]
    gold = str(gold) if isinstance(gold, str | int | float) else None
    return Sample(
        benchmark,
        str(doc_id),
        prompt.strip() or "Answer the question in the image.",
        images,
        gold,
        choices,
        listed=True,
        **fields,
    )


def run_requests(runner: Runner, requests: Sequence[tuple[Sample, dict[str, Any]]]) -> list[Record]:
    """Runs samples that have the same generation options together. Returns records in the order given."""
    together = defaultdict(list)
    for index, (_, options) in enumerate(requests):
        together[fingerprint(options)].append(index)
    records: dict[int, Record] = {}
    for indices in together.values():
        records.update(
            zip(indices, runner.run([requests[index][0] for index in indices], requests[indices[0]][1]), strict=True)
        )
    return [records[index] for index in range(len(requests))]


def bare_answer(record: Record, sample: Sample) -> str:
    """What another task's scorer can read. It gets nothing to guess a letter from when there was no answer."""
    return record.answer if record.answer is not None else "" if sample.choices else record.text
