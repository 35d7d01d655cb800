"""Loading a model and its processor by name, for the command line and the harnesses."""

from contextlib import nullcontext
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor, PretrainedConfig, PreTrainedModel, ProcessorMixin

from ..settings import refuse_unknown
from . import DEFAULT_MODEL as DEFAULT_MODEL
from .adapters import TAUGHT_MODELS, Adapter, Taught, merged, taught_config, taught_images
from .devices.cpu import has_bfloat16, has_int8
from .devices.linear import Int8Linear, quantise, speed_up
from .families import refuse_remote_internvl
from .prompting.image_settings import image_settings, set_images

_DTYPES = ("float32", "bfloat16", "float16", "int8")


def pick_device(requested: str | None = None) -> torch.device:
    if requested:
        return torch.device(requested)
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def pick_dtype(device: torch.device, requested: str | None = None) -> torch.dtype:
    """With "int8", the result is the dtype of everything but the large linear layers."""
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
    """A taught adapter brings its image settings. Other keywords, such as `device_map`, go to `from_pretrained`."""
    revision = {"revision": keywords["revision"]} if "revision" in keywords else {}
    config = PretrainedConfig.get_config_dict(name, **revision)[0]
    refuse_remote_internvl(config.get("model_type"), name)
    if config.get("_commit_hash"):  # by commit, a cached file needs no request to the hub
        revision = {"revision": config["_commit_hash"]}
    place = pick_device(device)
    processor = AutoProcessor.from_pretrained(name, **revision)
    model = AutoModelForImageTextToText.from_pretrained(name, dtype=pick_dtype(place, dtype), **keywords | revision)
    model.generation_config.use_cache = True  # training often leaves it off
    model = model if adapter is None else merged(model, adapter)
    if fields := taught_config(adapter):
        known = image_settings(processor)
        set_images(processor, {name: value for name, value in taught_images(adapter).items() if name in known})
        TAUGHT_MODELS[model] = Taught(fields, image_settings(processor))
    return (model if keywords.get("device_map") else placed(model, place, dtype)), processor


def placed(model: PreTrainedModel, device: torch.device, dtype: str | None) -> PreTrainedModel:
    """Moves a model to a device. On a CPU it gets the linear layers that are fastest there."""
    if device.type == "cpu":
        (quantise if dtype == "int8" else speed_up)(model)
    return model.to(device)


def load_for_command(
    name: str, device: str | None = None, dtype: str | None = None, adapter: Adapter = None
) -> tuple[PreTrainedModel, ProcessorMixin]:
    model, processor = load_model(name, device, dtype, adapter)
    leave_whole(model, processor)
    return model, processor


def leave_whole(model: PreTrainedModel, processor: ProcessorMixin) -> None:
    """Switches tiles off on every device, so that all give the same answers. A taught model keeps its own setting."""
    if model not in TAUGHT_MODELS and hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = False


def describe_placement(model: PreTrainedModel, processor: ProcessorMixin) -> str:
    is_int8 = any(isinstance(layer, Int8Linear) for layer in model.modules())
    placement = f"on {model.device} in {'int8' if is_int8 else str(model.dtype).removeprefix('torch.')}"
    if getattr(processor.image_processor, "do_image_splitting", None) is False:
        return f"{placement}, with images not split into tiles"
    return placement
