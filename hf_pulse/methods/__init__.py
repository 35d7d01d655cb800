"""The method table, which Python, the command line and both evaluation harnesses read."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..baselines.cross_non_causal import cross_non_causal
from ..baselines.delimiter_scaling import DelimiterScalingConfig, delimiter_scaling
from ..baselines.stock import cot, direct
from ..focus.config import PulseFocusConfig
from ..focus.method import pulse
from ..job import Job
from ..result import Result
from ..satm.config import SATMConfig
from ..satm.method import satm
from ..scan.config import ScanConfig
from ..scan.method import scan
from ..settings import Settings, read_json, refuse_unknown
from .measured.method import measured

ConfigSource = Settings | Mapping[str, Any] | str | os.PathLike[str] | None


class Method(NamedTuple):
    run: Callable[[Job], list[Result]]
    config: Settings = Settings()


def pulse_focus(job: Job) -> list[Result]:
    return measured(job) if job.config.measures else pulse(job)


def pulse_measured(job: Job) -> list[Result]:
    results = pulse_focus(job)
    for result in () if job.config.measures else results:
        result.notes.append("the config is not a measured one, so it ran as the method pulse")
    return results


def plan_focus(job: Job) -> list[Result]:
    return pulse_focus(dataclasses.replace(job, configs=[job.config.replace(gate_strength=0.0)]))


DEFAULT_METHOD = "pulse_measured"
METHODS = {
    "pulse_measured": Method(pulse_measured, PulseFocusConfig.measured()),
    "direct": Method(direct),
    "cot": Method(cot),
    "cross_non_causal": Method(cross_non_causal),
    "delimiter_scaling": Method(delimiter_scaling, DelimiterScalingConfig()),
    "plan_focus": Method(plan_focus, PulseFocusConfig(gate_strength=0.0)),
    "pulse": Method(pulse_focus, PulseFocusConfig()),
    "pulse_grounded": Method(pulse_focus, PulseFocusConfig.grounded()),
    "scan": Method(scan, ScanConfig()),
    "satm": Method(satm, SATMConfig()),
}


def run_method(name: str, job: Job) -> list[Result]:
    return METHODS[name].run(job)


def field_names(config: Settings) -> list[str]:
    return [field.name for field in dataclasses.fields(config)]


def resolve_configs(method: str, source: ConfigSource = None) -> list[Settings]:
    """A method's config from an object, a saved file or changed fields; then that of its answering method, if any."""
    refuse_unknown([method], METHODS, "method")
    default = METHODS[method].config
    if isinstance(source, str | os.PathLike):
        source = read_json(source)
    changes = source.to_dict() if isinstance(source, Settings) else dict(source or {})
    if (kind := changes.get("type", type(default).__name__)) != type(default).__name__:
        fitting = [name for name, entry in METHODS.items() if type(entry.config).__name__ == kind]
        raise ValueError(f"a {kind} does not fit the method {method!r}; it is for: {', '.join(fitting) or 'none'}")
    own = {name: changes.pop(name) for name in ("format_version", "type", *field_names(default)) if name in changes}
    if getattr(default, "measures", False) and "type" in own and not own.get("measures"):
        default = type(default)()  # a saved config measures only if it says so
    config = type(default).from_dict(default.to_dict() | own)
    following = getattr(config, "answer_with", None)
    refuse_unknown([following] if following else [], METHODS, "answer_with method")
    known = field_names(default) + (field_names(METHODS[following].config) if following else [])
    refuse_unknown(changes, known, f"option for {method}:")
    return [config, *(resolve_configs(following, changes) if following else [])]
