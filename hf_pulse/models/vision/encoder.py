"""A small image-text encoder. It puts pictures and phrases in one space, where a picture is near its description."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import (
    AutoImageProcessor,
    AutoTokenizer,
    BaseImageProcessor,
    PretrainedConfig,
    PreTrainedTokenizerBase,
    SiglipModel,
)
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import logging

from ..devices.cpu import has_bfloat16, has_int8
from ..loading import pick_device, pick_dtype, placed
from ..weights import weights_digest

DEFAULT_ENCODER = "google/siglip2-base-patch16-224"


def encoder_name() -> str | None:
    """Returns the name of the index's encoder, or None if the user wants no index."""
    name = os.environ.get("HF_PULSE_ENCODER") or DEFAULT_ENCODER
    return None if name.lower() == "none" else name


class Encoder:
    """Every vector has length 1. Device and dtype hardly move one, so `identity` is that of the weights alone."""

    def __init__(self, name: str, device: str | None = None, dtype: str | None = None) -> None:
        try:  # so that a search waits for the network only the first time
            model, self._pixels, self._tokenizer = _parts(name, local_files_only=True)
        except (OSError, ValueError):
            model, self._pixels, self._tokenizer = _parts(name)
        self.identity, self.side = weights_digest(model.vision_model), model.config.vision_config.image_size
        self._device = place = pick_device(device)
        if dtype in (None, "auto") and place.type == "cpu" and has_int8() and not has_bfloat16():
            dtype = "int8"  # it only orders the checks
        self.batch_size = 4 if place.type == "cpu" else 64
        self._dtype = pick_dtype(place, dtype)
        self._vision = placed(model.vision_model.to(self._dtype), place, dtype)
        self._text = model.text_model  # on the CPU, where only the rows of its large vocabulary in use are read
        self._length = model.config.text_config.max_position_embeddings

    def pixels(self, image: Image.Image) -> torch.Tensor:
        """Returns what `pictures` takes. Any thread can make it."""
        return self._pixels([image], return_tensors="pt")["pixel_values"].to(self._dtype)

    @torch.no_grad()
    def pictures(self, pixels: Sequence[torch.Tensor]) -> list[np.ndarray]:
        return list(_of_length_one(self._vision(torch.cat(list(pixels)).to(self._device))).astype(np.float16))

    @torch.no_grad()
    def phrases(self, texts: Sequence[str]) -> np.ndarray:
        """Encodes the texts in lower case and padded in full, as the encoder was trained."""
        lowered = [text.lower() for text in texts]
        ids = self._tokenizer(lowered, padding="max_length", truncation=True, max_length=self._length)["input_ids"]
        return _of_length_one(self._text(torch.tensor(ids)))


@functools.lru_cache(1)
def load_encoder(name: str, device: str | None, dtype: str | None) -> Encoder:
    try:
        return Encoder(name, device, dtype)
    except Exception as error:  # the hub, its HTTP library and safetensors each have errors of their own
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(f"the index's encoder {name} could not be loaded: {cause}") from error


def _parts(name: str, **keywords: Any) -> tuple[SiglipModel, BaseImageProcessor, PreTrainedTokenizerBase]:
    if not (config := PretrainedConfig.get_config_dict(name, **keywords)[0]):
        raise OSError("it has no config")
    if config.get("model_type") != "siglip":
        raise ValueError("it is not a SigLIP model of fixed resolution")
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # transformers warns of SigLIP's default token ids, which nothing uses
    try:
        # The weights come last, so that a download which was cut off is never taken for a whole one.
        tokenizer, pixels = (kind.from_pretrained(name, **keywords) for kind in (AutoTokenizer, AutoImageProcessor))
        return SiglipModel.from_pretrained(name, **keywords).float(), pixels, tokenizer
    finally:
        logging.set_verbosity(verbosity)


def _of_length_one(output: BaseModelOutputWithPooling) -> np.ndarray:
    return torch.nn.functional.normalize(output.pooler_output.float()).cpu().numpy()
