"""The base of every config: frozen, validated, and stored as versioned JSON."""

import ast
import dataclasses
import difflib
import json
import math
import os
import typing
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from .storage.versioning import Versions

VERSIONS = Versions()
_WORDS = {"none": "None", "null": "None", "true": "True", "false": "False"}
S = TypeVar("S", bound="Settings")


def refuse_unknown(names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(known) or 'nothing'}"
            raise ValueError(f"unknown {what} {name!r}; {hint}")


def read_json(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        data = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(data, dict):
        raise ValueError(f"{path} must hold one JSON object")
    return data


def read_value(text: str) -> Any:
    """Returns an option as it is typed: none, true, false, a number, a list, quoted text, or else the text itself."""
    try:
        return ast.literal_eval(_WORDS.get(text.strip().lower(), text))
    except (ValueError, SyntaxError, TypeError):
        return text


def _has_type(value: Any, hint: Any) -> bool:
    if typing.get_origin(hint) is tuple:
        return isinstance(value, tuple) and all(_has_type(item, typing.get_args(hint)[0]) for item in value)
    if typing.get_origin(hint) is dict:
        return isinstance(value, dict)
    if options := typing.get_args(hint):
        return any(_has_type(value, option) for option in options)
    if hint is float:
        return type(value) is not bool and isinstance(value, int | float) and math.isfinite(value)
    return type(value) is hint


@dataclasses.dataclass(frozen=True)
class Settings:
    """Checks each field against its annotation. Subclasses add ranges in `validate`."""

    def __post_init__(self) -> None:
        for name, hint in typing.get_type_hints(type(self)).items():
            if isinstance(value := getattr(self, name), list):
                object.__setattr__(self, name, tuple(value))
            if not _has_type(getattr(self, name), hint):
                raise ValueError(f"{name} must be {hint.__name__ if type(hint) is type else hint}, got {value!r}")
        self.validate()

    def validate(self) -> None:
        """Raise ValueError if a field is out of range."""

    def _require_range(self, *names: str, low: float, high: float = math.inf) -> None:
        for name in names:
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                wanted = f"at least {low}" if high == math.inf else f"between {low} and {high}"
                raise ValueError(f"{name} must be {wanted}, got {value!r}")

    def replace(self: S, **changes: Any) -> S:
        """Returns a copy with some fields changed."""
        refuse_unknown(changes, [field.name for field in dataclasses.fields(self)], f"{type(self).__name__} field")
        return dataclasses.replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": VERSIONS.current, "type": type(self).__name__, **dataclasses.asdict(self)}

    @classmethod
    def from_dict(cls: type[S], data: Mapping[str, Any]) -> S:
        fields = VERSIONS.migrated({"format_version": 1, **data}, "the config")
        if (kind := fields.pop("type", cls.__name__)) != cls.__name__:
            raise ValueError(f"the config is a {kind}, not a {cls.__name__}")
        return cls().replace(**fields)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2) + "\n"

    @classmethod
    def from_json(cls: type[S], text: str) -> S:
        return cls.from_dict(json.loads(text))

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls: type[S], path: str | os.PathLike[str]) -> S:
        return cls.from_dict(read_json(path))
