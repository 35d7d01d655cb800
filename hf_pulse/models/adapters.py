"""Adapters in PEFT's format, such as `hf-pulse teach` writes. Only loading one needs torch."""

import os
import warnings
from pathlib import Path
from typing import Any

from ..extras import require
from ..settings import read_json
from . import DEFAULT_MODEL

PULSE_CONFIG, _PEFT_CONFIG = "pulse_config.json", "adapter_config.json"
Adapter = str | os.PathLike[str] | None


def model_for(name: str | None, adapter: Adapter) -> str:
    """The model that is named, or else the one that the adapter was trained on, or else the default."""
    if adapter is None:
        return name or DEFAULT_MODEL
    if not (Path(adapter) / _PEFT_CONFIG).is_file():
        raise ValueError(f"{adapter} is not an adapter's folder: it has no {_PEFT_CONFIG}")
    if not (name := name or read_json(Path(adapter) / _PEFT_CONFIG).get("base_model_name_or_path")):
        raise ValueError(f"the adapter {adapter} does not say which model it is for, so name the model too")
    return name


def taught_config(adapter: Adapter) -> dict[str, Any]:
    """The `PulseFocusConfig` that is saved with it, or nothing."""
    return read_json(path) if adapter is not None and (path := Path(adapter) / PULSE_CONFIG).is_file() else {}


def merged(model: Any, adapter: str | os.PathLike[str]) -> Any:
    """With the adapter added into its weights, so that it runs as fast as before."""
    peft, base = require("peft", "teach"), model_for(None, adapter)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Found missing adapter keys")
            return peft.PeftModel.from_pretrained(model, os.fspath(adapter)).merge_and_unload()
    except (RuntimeError, ValueError, UserWarning) as error:
        raise ValueError(f"the adapter {adapter} was made for {base}, and does not fit {model.name_or_path}") from error
