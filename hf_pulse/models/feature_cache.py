"""Reusing the images that a model has encoded, and the identity that ties cached entries to that model."""

import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any

import safetensors.torch
import torch
from PIL import Image

from ..inputs.files.pixels import digest
from ..storage.cache import PassingCache
from ..storage.scoped import Kind, ScopedCache
from .backend import Backend
from .description import fingerprint
from .features import ImageFeatures, encode_image, with_features
from .prompting.prompts import Inputs, holds_video
from .resolution import image_settings
from .versions import FEATURES
from .weights import weights_digest

Tensors = dict[str, torch.Tensor]


def _dump(tensors: Tensors) -> bytes:
    return safetensors.torch.save({name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()})


TENSORS = Kind(
    "features", "features", lambda tensors: sum(one.nbytes for one in tensors.values()), _dump, safetensors.torch.load
)


_recalls: "weakref.WeakKeyDictionary[Backend, ScopedCache]" = weakref.WeakKeyDictionary()


def scoped_cache(backend: Backend) -> ScopedCache:
    """The weights are read once for a backend, so each request makes a new one."""
    if backend not in _recalls:
        cache = backend.cache or PassingCache(0)
        _recalls[backend] = ScopedCache(
            cache, "" if isinstance(cache, PassingCache) else _identity(backend), backend.device
        )
    return _recalls[backend]


def _identity(backend: Backend) -> str:
    """All that a result depends on, but for the image and the prompt's text."""
    model, device = backend.model, backend.device.type
    memo = backend.vocabulary.memo
    if "digest" not in memo:
        memo["digest"] = fingerprint(backend.vocabulary.pieces)
    return fingerprint(
        [
            weights_digest(model),
            _essential(model.config.to_dict()),
            model.training,
            torch.amp.is_autocast_available(device)
            and torch.is_autocast_enabled(device)
            and torch.get_autocast_dtype(device),
            memo["digest"],
            image_settings(backend),
        ]
    )


def _essential(config: dict[Any, Any]) -> dict[str, Any]:
    """Without where the model came from and what loaded it."""
    return {
        str(name): _essential(value) if isinstance(value, dict) else value
        for name, value in config.items()
        if not str(name).startswith("_") and name != "transformers_version"
    }


def with_cached_images(backend: Backend, inputs: Inputs, rows: Sequence[Sequence[Image.Image]]) -> Inputs:
    """`inputs`, made from the images in `rows`, with features in place of pixels where that is possible."""
    if backend.cache is None or not backend.keeps_features or not any(rows) or holds_video(inputs):
        return inputs
    alone = inputs if list(map(len, rows)) == [1] else None
    features = [
        scoped_cache(backend).remember(
            TENSORS, (digest(image), tokens), partial(_encoded, backend, image, tokens, alone)
        )
        for images, owners in zip(rows, backend.image_map(inputs), strict=True)
        for image, tokens in zip(images, owners.bincount()[1:].tolist(), strict=True)
    ]
    return with_features(backend, inputs, list(map(_levels, features)))


def keep_prompt(backend: Backend, text: str, image: str, inputs: Inputs) -> None:
    """The `inputs` of a text with one image, whose digest is given, if they hold features and no pixels."""
    tokens = {name: value for name, value in inputs.items() if name != FEATURES}
    if FEATURES in inputs and all(map(torch.is_tensor, tokens.values())):
        scoped_cache(backend).put(TENSORS, (image, text), tokens)


def kept_prompt(backend: Backend, text: str, image: str) -> Inputs | None:
    """What `keep_prompt` was given, so that the image need not be decoded."""
    recall = scoped_cache(backend)
    if not backend.keeps_features or (tokens := recall.get(TENSORS, (image, text))) is None:
        return None
    features = recall.get(TENSORS, (image, int((backend.image_map(tokens) > 0).sum())))
    tokens = {name: value.to(backend.device) for name, value in tokens.items()}
    inputs = with_features(backend, tokens, [_levels(features or {})])
    return inputs if FEATURES in inputs else None


def _encoded(backend: Backend, image: Image.Image, tokens: int, alone: Inputs | None) -> Tensors:
    return {str(depth): level for depth, level in enumerate(encode_image(backend, image, tokens, alone))}


def _levels(tensors: Tensors) -> ImageFeatures:
    return [tensors[str(depth)] for depth in range(len(tensors))]
