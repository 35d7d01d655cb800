"""Giving each option to the method that it is for."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from ..generation.jobs.configured import Configured
from ..models.adapters import Adapter, taught_config
from ..settings import Settings, read_json, refuse_unknown
from .scan.config import ScanConfig
from .table import DEFAULT_METHOD, METHODS

ConfigSource = Settings | Mapping[str, Any] | str | os.PathLike[str] | None


def configure(method: str, source: ConfigSource = None) -> Configured:
    """From a config object, a saved one, or changed fields.

    A bare name is the method's own if it has one, and else that of the method it wraps. `METHOD.name` says which.
    """
    refuse_unknown([method], METHODS, "method")
    run, default = METHODS[method]
    changes = {name.removeprefix(f"{method}."): value for name, value in _as_dict(source).items()}
    if (kind := changes.get("type", type(default).__name__)) != type(default).__name__:
        fitting = [name for name, entry in METHODS.items() if type(entry.config).__name__ == kind]
        raise ValueError(f"a {kind} does not fit the method {method!r}; it is for: {', '.join(fitting) or 'none'}")
    own = {name: changes.pop(name) for name in default.to_dict() if name in changes}
    if getattr(default, "measures", False) and "type" in own and not own.get("measures"):
        default = type(default)()  # a saved config measures only if it says so
    config = type(default).from_dict(default.to_dict() | own)
    if not isinstance(config, ScanConfig):
        refuse_unknown(changes, option_names(method), f"option for {method}:")
        return Configured(method, run, config)
    refuse_unknown([config.answer_with], METHODS, "answer_with method")
    refuse_unknown(changes, [*option_names(method), *option_names(config.answer_with)], f"option for {method}:")
    passed_on = config.answer_options | {name.rpartition(".")[2]: value for name, value in changes.items()}
    return Configured(method, run, config.replace(answer_options=passed_on), configure(config.answer_with, passed_on))


def with_adapter(method: str | None, source: ConfigSource, adapter: Adapter) -> tuple[str, ConfigSource]:
    """The method, by default the one that an adapter was taught for, and its options on top of the adapter's own."""
    taught = taught_config(adapter)
    method = method or ("pulse" if taught else DEFAULT_METHOD)
    return method, taught | _as_dict(source) if taught and method in ("pulse", "plan_focus") else source


def with_defaults(method: str, source: ConfigSource, **fields: Any) -> ConfigSource:
    """Sets fields of a config that measures, where it has not set them itself. Other methods have no use for them."""
    configured = configure(method, source)
    config = (configured.inner or configured).config
    if not getattr(config, "measures", False):
        return source
    unset = {name: one for name, one in fields.items() if getattr(config, name) == getattr(type(config), name) != one}
    return _as_dict(source) | unset if unset else source


def _as_dict(source: ConfigSource) -> dict[str, Any]:
    if isinstance(source, str | os.PathLike):
        return read_json(source)
    return source.to_dict() if isinstance(source, Settings) else dict(source or {})


def reconfigure(method: Configured, changes: Mapping[str, Any]) -> Configured:
    return configure(method.name, method.config.to_dict() | dict(changes))


def option_names(method: str) -> list[str]:
    """Bare, and then with the method's name."""
    names = [field.name for field in dataclasses.fields(METHODS[method].config)]
    return names + [f"{method}.{name}" for name in names]
