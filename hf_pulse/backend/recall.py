"""Reusing what a backend's cache holds."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from PIL import Image

from .backend import Backend
from .cache import digest, weights_state
from .features import ImageFeatures, encode_image, with_features
from .prompts import Inputs

_states: "weakref.WeakKeyDictionary[Backend, Hashable]" = weakref.WeakKeyDictionary()


def remember(backend: Backend, key: Hashable, compute: Callable[[], Any], size: Callable[[Any], int]) -> Any:
    """The state of the weights is noted once for a backend, so make a new one after they change."""
    if backend.cache is None:
        return compute()
    if backend not in _states:
        _states[backend] = weights_state(backend.model), repr(backend.processor.image_processor)
    return backend.cache.store.remember((_states[backend], key), compute, size)


def with_cached_images(backend: Backend, inputs: Inputs, rows: Sequence[Sequence[Image.Image]]) -> Inputs:
    """`inputs`, made from the images in `rows`, with features in place of pixels where that is possible."""
    if backend.cache is None or not backend.keeps_features or not any(rows):
        return inputs
    features = [
        remember(backend, (digest(image), tokens), partial(encode_image, backend, image, tokens), _size)
        for images, owners in zip(rows, backend.image_map(inputs), strict=True)
        for image, tokens in zip(images, owners.bincount()[1:].tolist(), strict=True)
    ]
    return with_features(backend, inputs, features)


def _size(features: ImageFeatures) -> int:
    return sum(level.nbytes for level in features)
