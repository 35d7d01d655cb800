"""Loading a model and its processor by name, for the command line and the harnesses."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor, PretrainedConfig, PreTrainedModel, ProcessorMixin

from ..settings import refuse_unknown
from . import DEFAULT_MODEL as DEFAULT_MODEL
from .adapters import Adapter, merged
from .devices.cpu import has_bfloat16, has_int8
from .devices.linear import Int8Linear, quantise, speed_up
from .families import refuse_remote_internvl

IMAGE_SETTINGS = ("min_pixels", "max_pixels", "min_patches", "max_patches", "longest_edge", "do_image_splitting")
_DTYPES = ("float32", "bfloat16", "float16", "int8")


def pick_device(requested: str | None = None) -> torch.device:
    if requested:
        return torch.device(requested)
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def pick_dtype(device: torch.device, requested: str | None = None) -> torch.dtype:
    """For "int8", that of all but the large linear layers."""
    if requested == "int8":
        if device.type != "cpu" or not has_int8():
            raise ValueError("the dtype int8 needs the device cpu, and a CPU with AVX-512 VNNI")
        return torch.float32
    if requested not in (None, "auto"):
        refuse_unknown([str(requested)], _DTYPES, "dtype")
        return getattr(torch, str(requested))
    if device.type == "cpu":
        return torch.bfloat16 if has_bfloat16() else torch.float32
    if device.type != "cuda":
        return torch.float16
    with torch.cuda.device(device) if device.index else nullcontext():
        # A T4 or a V100 only emulates bf16, several times slower than its fp16.
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def load_model(
    name: str, device: str | None = None, dtype: str | None = None, adapter: Adapter = None, **keywords: Any
) -> tuple[PreTrainedModel, ProcessorMixin]:
    """(model, processor). Other keywords, such as `device_map`, go to `from_pretrained`."""
    revision = {"revision": keywords["revision"]} if "revision" in keywords else {}
    config = PretrainedConfig.get_config_dict(name, **revision)[0]
    refuse_remote_internvl(config.get("model_type"), name)
    if config.get("_commit_hash"):  # by commit, a cached file needs no request to the hub
        revision = {"revision": config["_commit_hash"]}
    place = pick_device(device)
    processor = AutoProcessor.from_pretrained(name, **revision)
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=pick_dtype(place, dtype), **keywords | revision)
    model = model if adapter is None else merged(model, adapter)
    return (model if keywords.get("device_map") else placed(model, place, dtype)), processor


def placed(model: Any, device: torch.device, dtype: str | None) -> Any:
    """On a CPU, with the linear layers that are fastest there."""
    if device.type == "cpu":
        (quantise if dtype == "int8" else speed_up)(model)
    return model.to(device)


def load_for_command(
    name: str, device: str | None = None, dtype: str | None = None, adapter: Adapter = None
) -> tuple[PreTrainedModel, ProcessorMixin]:
    model, processor = load_model(name, device, dtype, adapter)
    leave_whole_on_cpu(model, processor)
    return model, processor


def leave_whole_on_cpu(model: PreTrainedModel, processor: ProcessorMixin) -> None:
    """There, SmolVLM's 17 tiles an image would take a minute."""
    if model.device.type == "cpu" and hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = False


def set_images(processor: ProcessorMixin, settings: Mapping[str, Any]) -> None:
    for setting, value in settings.items():
        _set(processor.image_processor, setting, value)


def describe_placement(model: PreTrainedModel, processor: ProcessorMixin) -> str:
    is_int8 = any(isinstance(layer, Int8Linear) for layer in model.modules())
    placement = f"on {model.device} in {'int8' if is_int8 else str(model.dtype).removeprefix('torch.')}"
    if getattr(processor.image_processor, "do_image_splitting", None) is False:
        return f"{placement}, with images not split into tiles"
    return placement


def _set(image_processor: Any, setting: str, value: Any) -> None:
    size = {key: edge for key, edge in dict(image_processor.size).items() if edge is not None}
    counts_pixels = hasattr(image_processor, "merge_size")  # Qwen-VL's "edges" are areas
    edge = {"min_pixels": "shortest_edge", "max_pixels": "longest_edge"}.get(setting) if counts_pixels else setting
    if edge not in size and not hasattr(image_processor, setting):
        raise ValueError(f"{type(image_processor).__name__} has no setting {setting!r}")
    if not isinstance(value, bool if setting.startswith("do_") else int):
        raise ValueError(
            f"{setting} must be {'true or false' if setting.startswith('do_') else 'an integer'}, got {value!r}"
        )
    if edge in size:
        image_processor.size = type(image_processor.size)(**{**size, edge: value})
    if hasattr(image_processor, setting):
        setattr(image_processor, setting, value)
