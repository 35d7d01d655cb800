"""A harness's generation settings: applied, or refused by name."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..settings import refuse_unknown

_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "typical_p")
_PENALTIES = ("repetition_penalty", "presence_penalty", "frequency_penalty", "no_repeat_ngram_size", "seed")
_LIMITS = ("max_new_tokens", "max_gen_toks")
_KNOWN = (*_SAMPLING, *_PENALTIES, *_LIMITS, "do_sample", "num_beams")


class Generation(NamedTuple):
    """`limit` is the task's own, which is often meant for a bare letter, and so is only a floor."""

    options: dict[str, Any]
    limit: int


def generation_for(task: Mapping[str, Any], typed: Mapping[str, Any]) -> Generation:
    """Joins a task's settings and the user's. Its stop strings are dropped, as they would cut reasoning short."""
    refuse_unknown(typed, _KNOWN, "generation option")
    given = {name: value for name, value in {**task, **typed}.items() if value is not None}
    if ignored := sorted(set(given) - {*_KNOWN, "until"}):
        logging.getLogger(__name__).warning("these options of the task are not applied: %s", ", ".join(ignored))
    for name, value in given.items():
        if name in _KNOWN and not isinstance(value, int | float):
            raise ValueError(f"the generation option {name} must be a number or true or false, got {value!r}")
    if given.get("num_beams", 1) != 1:
        raise ValueError("num_beams: beam search is not supported; pass --gen_kwargs num_beams=1")
    options = {name: given[name] for name in _PENALTIES if given.get(name)}
    if (budget := typed.get("max_new_tokens", typed.get("max_gen_toks"))) is not None:
        options["max_new_tokens"] = budget
    if _samples(given, typed):
        # A temperature of 0 is the task's way to say greedy. Once that is overruled, the model's own applies.
        sampling = {name: given[name] for name in _SAMPLING if name in given and (given[name] or name != "temperature")}
        options |= {"do_sample": True, **sampling}
    elif not {"temperature", "do_sample"} & set(typed) and (idle := set(typed) & set(_SAMPLING)):
        raise ValueError(f"{min(idle)} has no effect on greedy decoding: set a temperature too")
    return Generation(options, max(int(given.get(name, 0)) for name in _LIMITS))


def _samples(given: Mapping[str, Any], typed: Mapping[str, Any]) -> bool:
    """What the user typed comes first."""
    if "temperature" in typed:
        return typed["temperature"] > 0 and bool(typed.get("do_sample", True))
    if "do_sample" in typed:
        return bool(typed["do_sample"])
    return bool(given.get("do_sample", True)) and given.get("temperature", given.get("do_sample", 0)) > 0
