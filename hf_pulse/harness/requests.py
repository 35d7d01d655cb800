"""The requests of other people's tasks, as both harnesses give them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ..evaluation.identity import fingerprint
from ..evaluation.journal import Record
from ..evaluation.runner import Runner
from ..evaluation.sample import Sample
from ..questions.choices import listed_choices
from ..questions.question import MARK

_SAMPLING = ("temperature", "top_p", "top_k")


def generation_options(task_options: Mapping[str, Any], keep_limit: bool) -> dict[str, Any]:
    """A task's sampling settings. Its stop strings, and a limit meant for a bare letter, would cut reasoning short."""
    kept = ["repetition_penalty", "max_new_tokens"] if keep_limit else ["repetition_penalty"]
    options = {name: task_options[name] for name in kept if task_options.get(name)}
    temperature = task_options.get("temperature", task_options.get("do_sample"))
    if task_options.get("do_sample", True) and float(temperature or 0) > 0:
        options["do_sample"] = True
        options |= {name: task_options[name] for name in _SAMPLING if task_options.get(name) is not None}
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
