"""Plans as data. A saved plan names its files, so it means the same ones after others are added."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ...inputs.files.names import split_source
from ...storage.versioning import Versions
from .checks import from_fields
from .plan import Plan

VERSIONS = Versions(lambda plan: plan)  # version 2 only added fields
Sources = Mapping[int, str | None]  # by image number


def as_plan(given: Plan | Mapping[str, Any]) -> Plan:
    """A plan, or one as a plan file or `Result.to_dict` holds it."""
    if isinstance(given, Mapping):
        given = VERSIONS.migrated({"format_version": 1, **given}, "the plan")
    return given if isinstance(given, Plan) else from_fields(Plan, given)


def plan_file(plan: Plan, sources: Sources) -> dict[str, Any]:
    """What `--plan-only` prints."""
    named = replace(plan, among=_names(plan.among, sources), without=_names(plan.without, sources))
    reference = {"reference": sources.get(plan.reference) or plan.reference} if type(plan.reference) is int else {}
    return {"format_version": VERSIONS.current, **plan_as_dict(named), **reference}


def plan_as_dict(part: Any) -> Any:
    """A plan as plain data, without the fields that have their defaults.

    >>> plan_as_dict(Plan("list", ["Is it red?"]))
    {'operator': 'list', 'checks': [{'question': 'Is it red?'}]}
    """
    if is_dataclass(part):
        given = (one.name for one in fields(part) if getattr(part, one.name) != one.default)
        return {name: plan_as_dict(getattr(part, name)) for name in given}
    return list(map(plan_as_dict, part)) if isinstance(part, tuple) else part


def images_of(plan: Plan, sources: Sources) -> tuple[list[int], int | None]:
    """The numbers of the images that a plan checks, and that of its reference."""
    reference = None if plan.reference is None else _numbers([plan.reference], sources)[0]
    left_out = {reference, *_numbers(plan.without, sources, may_be_gone=True)}
    if not (numbers := [one for one in _numbers(plan.among, sources) or sources if one not in left_out]):
        raise ValueError("the plan has no image to check")
    return numbers, reference


def _names(given: Collection[int | str], sources: Sources) -> tuple[int | str, ...]:
    """A file's path stands for all of its pages."""
    chosen = dict.fromkeys(_numbers(given, sources))
    partly = {split_source(source or "")[0] for number, source in sources.items() if number not in chosen}
    paths = {number: split_source(sources[number] or "")[0] for number in chosen}
    return tuple(dict.fromkeys((sources[one] if path in partly else path) or one for one, path in paths.items()))


def _numbers(given: Iterable[int | str], sources: Sources, may_be_gone: bool = False) -> list[int]:
    """A name is a path as it was listed. If the folder has moved, the file's own name is enough where it is unique."""
    known: dict[str, list[int]] = {}
    for number, source in sources.items() if any(isinstance(one, str) for one in given) else ():
        for name in {source or "", split_source(source or "")[0]}:
            known.setdefault(name, []).append(number)
    numbers = []
    for one in given:
        if not isinstance(one, str):
            if one not in sources:
                raise ValueError(f"the plan names image {one!r}, but the images are numbered 1 to {len(sources)}")
            numbers.append(one)
            continue
        names = [one] if one in known else [name for name in known if os.path.basename(name) == os.path.basename(one)]
        if names[1:] or not (names or may_be_gone):
            cause = f"could be {names[0]} or {names[1]}" if names else "is not among the files"
            raise ValueError(f"the plan names {one}, which {cause}")
        numbers += known[names[0]] if names else []
    return list(dict.fromkeys(numbers))
