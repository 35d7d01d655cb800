"""What makes two samples, or two runs, the same. A field left at its default plays no part, so fields can be added."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from ..methods.table import METHODS
from ..models.description import fingerprint
from ..settings import Settings


def changed_fields(record: Any) -> dict[str, Any]:
    """Of a dataclass."""
    values = {one: getattr(record, one.name) for one in dataclasses.fields(record)}
    return {one.name: value for one, value in values.items() if value != _default(one)}


def _default(one: dataclasses.Field[Any]) -> Any:
    return one.default if one.default_factory is dataclasses.MISSING else one.default_factory()


def run_identity(run: Mapping[str, Any]) -> str:
    return fingerprint({**run, "configs": list(map(_without_defaults, run["configs"]))})


def completed(run: Mapping[str, Any]) -> dict[str, Any]:
    """A run's settings, with today's default for any field that its configs did not have yet."""
    return {**run, "configs": [_defaults(config) | config for config in run["configs"]]}


def recorded(config: Settings) -> dict[str, Any]:
    """A wrapped method's options are left to its own config."""
    return {name: value for name, value in config.to_dict().items() if name != "answer_options"}


def _without_defaults(config: Mapping[str, Any]) -> dict[str, Any]:
    defaults = _defaults(config).items()
    return {name: value for name, value in config.items() if (name, value) not in defaults}


def _defaults(config: Mapping[str, Any]) -> dict[str, Any]:
    kinds = {type(method.config).__name__: type(method.config) for method in METHODS.values()}
    if config.get("type") not in kinds:
        return {}
    return json.loads(json.dumps(recorded(kinds[config["type"]]())))
