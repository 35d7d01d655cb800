"""Adapters in PEFT's format, such as `hf-pulse teach` writes. Only loading one needs torch."""

import copy
import json
import os
import re
import warnings
import weakref
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..extras import require
from ..settings import read_json
from . import DEFAULT_MODEL

if TYPE_CHECKING:
    from peft import PeftModel
    from transformers import PreTrainedModel

PULSE_CONFIG, IMAGE_FILE, _PEFT_CONFIG = "pulse_config.json", "image_settings.json", "adapter_config.json"
Adapter = str | os.PathLike[str] | None
_OUR_KEY, _WHOLE_IMAGES = "hf_pulse", {"do_image_splitting": False}
_TAUGHT_LAYERS = re.compile(r"\.\*\w+\\\.layers\\\.\([\d|]+\)\\\.\([\w.|]+\)")  # how `teach` names its target modules


class Taught(NamedTuple):
    """Holds the `PulseFocusConfig` fields and the image settings with which a model was taught the format."""

    config: dict[str, Any]
    images: dict[str, Any]


TAUGHT_MODELS: "weakref.WeakKeyDictionary[PreTrainedModel, Taught]" = weakref.WeakKeyDictionary()


def model_for(name: str | None, adapter: Adapter) -> str:
    """Returns the model that is named, or else the one that the adapter was trained on, or else the default."""
    if adapter is None:
        return name or DEFAULT_MODEL
    if not (Path(adapter) / _PEFT_CONFIG).is_file():
        raise ValueError(f"{adapter} is not an adapter's folder: it has no {_PEFT_CONFIG}")
    if not (name := name or read_json(Path(adapter) / _PEFT_CONFIG).get("base_model_name_or_path")):
        raise ValueError(f"the adapter {adapter} does not say which model it is for, so name the model too")
    return name


def taught_config(adapter: Adapter) -> dict[str, Any]:
    """Returns the `PulseFocusConfig` that is saved with an adapter, or nothing if it was not taught."""
    return read_json(path) if adapter is not None and (path := Path(adapter) / PULSE_CONFIG).is_file() else {}


def taught_images(adapter: Adapter) -> dict[str, Any]:
    """Returns the image settings of a taught adapter. One that saved none was taught on whole images."""
    if adapter is None or not taught_config(adapter):
        return {}
    return read_json(path) if (path := Path(adapter) / IMAGE_FILE).is_file() else dict(_WHOLE_IMAGES)


def taught_with(model: "PreTrainedModel") -> Taught | None:
    """Returns how a model was taught, if it was. An adapter from release 0.3 that PEFT loaded is known by its shape."""
    if model in TAUGHT_MODELS:
        return TAUGHT_MODELS[model]
    for config in getattr(model, "peft_config", {}).values():
        if fields := (getattr(config, "auto_mapping", None) or {}).get(_OUR_KEY):
            return Taught(**fields)
        has_shape = config.peft_type == "LORA" and config.lora_alpha == 4 * config.r
        if has_shape and _TAUGHT_LAYERS.fullmatch(str(config.target_modules)):
            return Taught({"taught": True, "max_cycles": None}, _WHOLE_IMAGES)
    return None


def save_taught(folder: Path, taught: Taught) -> None:
    """PEFT forgets where it loaded an adapter from, so a copy goes into the one free field of its own config."""
    peft_config = read_json(folder / _PEFT_CONFIG)
    peft_config["auto_mapping"] = (peft_config.get("auto_mapping") or {}) | {_OUR_KEY: taught._asdict()}
    for name, fields in {PULSE_CONFIG: taught.config, IMAGE_FILE: taught.images, _PEFT_CONFIG: peft_config}.items():
        (folder / name).write_text(json.dumps(fields, indent=2) + "\n", encoding="utf-8")


def attached(model: "PreTrainedModel", adapter: str | os.PathLike[str], trainable: bool = False) -> "PeftModel":
    """Returns the model with the adapter beside its weights, or says why it does not fit."""
    peft = require("peft", "teach")
    config = peft.PeftConfig.from_pretrained(os.fspath(adapter))
    config.inference_mode = not trainable
    base = config.base_model_name_or_path or model.name_or_path
    misfit = "does not fit" if base == model.name_or_path else f"was made for {base}, and does not fit"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="peft")  # of lost keys, which are dealt with here
        try:
            adapted = peft.PeftModel(model, config)
            renamed = None if config.is_prompt_learning else getattr(model, "_checkpoint_conversion_mapping", None)
            keys = adapted.load_adapter(os.fspath(adapter), "default", is_trainable=trainable, key_mapping=renamed)
            if not config.is_prompt_learning:
                _require_all_placed(keys.missing_keys, keys.unexpected_keys)
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"the adapter {adapter} {misfit} {model.name_or_path}: {error!s:.400}") from error
    return adapted


def merged(model: "PreTrainedModel", adapter: str | os.PathLike[str]) -> "PreTrainedModel":
    """Returns the model with the adapter added into its weights, so that it runs as fast as before."""
    adapted = attached(model, adapter)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="peft")  # of tied weights, which are dealt with here
        try:
            _untie(adapted)
            return adapted.merge_and_unload()
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            kind = adapted.active_peft_config.peft_type.value
            raise ValueError(f"the {kind} adapter {adapter} cannot be merged into the weights: {error}") from error


def _require_all_placed(missing: list[str], unexpected: list[str]) -> None:
    """Refuses an adapter with a weight that is missing or has no layer, where PEFT would go on without it."""
    if missing and unexpected:
        raise ValueError(
            f"its key names are not the model's, as when an older transformers saved it: it has {unexpected[0]}, "
            f"and the model needs {missing[0]}"
        )
    if missing or unexpected:
        raise ValueError(f"it lacks the key {missing[0]}" if missing else f"no layer takes its key {unexpected[0]}")


def _untie(adapted: "PreTrainedModel") -> None:
    """Gives each adapted layer a weight of its own, or merging into a tied head would change the embeddings too."""
    uses = Counter(id(weight) for _, weight in adapted.named_parameters(remove_duplicate=False))
    for layer in (module.base_layer for module in adapted.modules() if hasattr(module, "base_layer")):
        if uses[id(getattr(layer, "weight", None))] > 1:
            layer.weight = copy.deepcopy(layer.weight)
