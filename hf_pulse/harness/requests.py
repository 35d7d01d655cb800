"""The requests that both harnesses give."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..evaluation.records import Record
from ..evaluation.runner import Runner, now
from ..evaluation.sample import Sample
from ..inputs.questions.choices import letters_for, listed_choices, read_letters
from ..inputs.questions.marks import MARK, NUMBERED
from ..models.description import fingerprint
from .generation import Generation

REASONING_BUDGET = 16_384


class Request(NamedTuple):
    """`is_published` marks a benchmark with published scores, whose reasoning models had room to finish."""

    sample: Sample
    generation: Generation
    is_published: bool = True


def foreign_sample(benchmark: str, doc_id: Any, prompt: str, images: Any, gold: Any, **fields: Any) -> Sample:
    """Makes a sample of a prompt that is already written out. Options that it lists are enforced as choices."""
    choices = [choice.replace(MARK, "") for choice in listed_choices(prompt)]
    gold = ", ".join(map(str, gold)) if isinstance(gold, list) and choices else gold
    gold = str(gold) if isinstance(gold, str | int | float) else None
    several = gold not in choices and len(read_letters(gold or "", letters_for(choices)) or "") > 1
    text = prompt.strip() or "Answer the question in the image."
    return Sample(benchmark, str(doc_id), text, images, gold, choices, listed=True, several=several, **fields)


def renumbered(prompt: str, count: int) -> str:
    """A task gives only the images that its numbered marks name, or else one picture that holds all their figures."""
    named = sorted({int(number) for number in NUMBERED.findall(prompt)})
    if len(named) == count:
        return NUMBERED.sub(lambda mark: f"<image {named.index(int(mark[1])) + 1}>", prompt)
    return prompt if set(named) <= set(range(1, count + 1)) else re.sub(NUMBERED, r"figure \1", prompt)


def run_requests(runner: Runner, requests: Sequence[Request]) -> list[Record]:
    """Runs samples that have the same settings together. Returns records in the order given."""
    together, runner = defaultdict(list), replace(runner, started=runner.started or now())
    for index, request in enumerate(requests):
        together[fingerprint(request[1:])].append(index)
    records: dict[int, Record] = {}
    for indices in together.values():
        samples = [requests[index].sample for index in indices]
        records.update(zip(indices, _runner_for(requests[indices[0]], runner).run(samples), strict=True))
    return [records[index] for index in range(len(requests))]


def _runner_for(request: Request, runner: Runner) -> Runner:
    (options, limit), protocol = request.generation, runner.protocol
    options = {**options, **runner.options}
    if limit and not protocol.wraps_up:
        options.setdefault("max_new_tokens", limit)
    if "max_new_tokens" not in options:
        reasoning = max(limit, REASONING_BUDGET if request.is_published else protocol.reasoning_budget)
        protocol = replace(protocol, brief_budget=max(limit, protocol.brief_budget), reasoning_budget=reasoning)
    return replace(runner, options=options, protocol=protocol)


def for_its_scorer(record: Record, runner: Runner) -> str:
    """Returns what another task's scorer can read. With no answer, it gets nothing to guess a letter from."""
    if not runner.protocol.wraps_up:
        return record.text
    return record.answer if record.answer is not None else "" if record.choices else record.text
