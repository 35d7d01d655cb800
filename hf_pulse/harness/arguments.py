"""From either harness's `--model_args` to a runner."""

from collections.abc import Mapping
from typing import Any

from ..backend.backend import Backend
from ..backend.loading import IMAGE_SETTINGS, load_model
from ..evaluation.runner import Runner
from ..methods.options import configure, option_names
from ..methods.table import METHODS
from ..settings import read_json, read_value, refuse_unknown

_LOADING = ("device", "dtype", "device_map", "revision", "attn_implementation")
_OTHERS = ("pretrained", "method", "config", "journal", "trace", "batch_size", "max_batch_size", "max_new_tokens")


def config_fields() -> set[str]:
    return {name for method in METHODS for name in option_names(method)}


def make_runner(arguments: Mapping[str, Any], rank: int = 0) -> Runner:
    """Checks every argument before the model is loaded."""
    refuse_unknown(arguments, [*_OTHERS, *_LOADING, *IMAGE_SETTINGS, *sorted(config_fields())], "model argument")
    given = {name: read_value(value) if isinstance(value, str) else value for name, value in arguments.items()}
    if not given.get("pretrained"):
        raise ValueError("model_args needs pretrained=<a model's name or folder>")
    method, saved = given.get("method") or "pulse", read_json(str(given["config"])) if given.get("config") else {}
    configured = configure(method, saved | {name: value for name, value in given.items() if name in config_fields()})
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
    return Runner(Backend(model, processor), configured, journal, batch_size, bool(given.get("trace")), rank, options)
