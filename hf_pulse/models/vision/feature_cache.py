"""Reusing the images that a model has encoded, and the identity that ties cached entries to that model."""

import math
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace

import safetensors.torch
import torch
from PIL import Image

from ...inputs.files.pixels import digest
from ...inputs.questions.chat import image_part, user_chat
from ...storage.cache import PassingCache
from ...storage.scoped import Kind, ScopedCache
from ..backend import Backend
from ..description import essential, fingerprint
from ..devices.batch_size import BatchSize
from ..prompting.prompts import Inputs, holds_video
from ..rows import joined, padded_together
from ..weights import weights_digest
from .features import ImageFeatures, can_keep_features, encode_images, token_counts, with_features
from .resolution import processor_state

Tensors = dict[str, torch.Tensor]
FeatureName = tuple[str, int]  # the digest of an image's pixels, and its visual tokens


def _dump(tensors: Tensors) -> bytes:
    return safetensors.torch.save({name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()})


def _kind(backend: Backend) -> Kind:
    """A GPU encodes an image about as fast as its features could be written to disk, so there they stay in memory."""
    dump = None if backend.device.type == "cuda" else _dump
    return Kind(
        "features", "features", lambda kept: sum(one.nbytes for one in kept.values()), dump, safetensors.torch.load
    )


_scoped_caches: "weakref.WeakKeyDictionary[Backend, ScopedCache]" = weakref.WeakKeyDictionary()


def scoped_cache(backend: Backend) -> ScopedCache:
    """The weights are read once for a backend, so each request makes a new one."""
    if backend not in _scoped_caches:
        cache = backend.cache or PassingCache(0)
        _scoped_caches[backend] = ScopedCache(
            cache, "" if isinstance(cache, PassingCache) else _identity(backend), backend.device
        )
    return _scoped_caches[backend]


def _identity(backend: Backend) -> str:
    """Returns all that a result depends on, but for the image and the prompt's text."""
    model, device, vocabulary = backend.model, backend.device.type, backend.vocabulary
    is_autocast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    mode = model.training, is_autocast and torch.get_autocast_dtype(device)
    pieces = vocabulary.remember("digest", lambda: fingerprint(vocabulary.pieces))
    config = essential(model.config.to_dict())
    return fingerprint([weights_digest(model), config, *mode, pieces, processor_state(backend)])


def with_cached_images(backend: Backend, inputs: Inputs, rows: Sequence[Sequence[Image.Image]]) -> Inputs:
    """Returns `inputs`, made from the images in `rows`, with features in place of pixels where that is possible."""
    if not can_keep_features(backend) or not any(rows) or holds_video(inputs):
        return inputs
    images = [image for row in rows for image in row]
    names = list(zip(map(digest, images), token_counts(backend.image_map(inputs)), strict=True))

    def alone(name: FeatureName) -> tuple[Inputs, int]:
        if len(rows) == len(images) == 1:
            return inputs, name[1]
        own = backend.prompts.encode([user_chat(part := image_part(images[names.index(name)]))])
        if backend.is_visual(own["input_ids"]).sum() != name[1]:  # LLaVA-OneVision tiles an image only when it is alone
            own = backend.prompts.encode([user_chat(part, part)])
        return own, int(backend.is_visual(own["input_ids"]).sum())

    features = cached_features(backend, names, alone, BatchSize.for_decoder(backend.model, backend.batch_size))
    return with_features(backend, inputs, [features.get(name, ()) for name in names])


def cached_features(
    backend: Backend, names: Sequence[FeatureName], prompt: Callable[[FeatureName], tuple[Inputs, int]], size: BatchSize
) -> dict[FeatureName, ImageFeatures]:
    """Returns each named image's features. Those that the cache lacks are encoded in batches.

    prompt: gives a row of inputs whose first image is the named one, and how many visual tokens the row has.
    """
    cache = scoped_cache(backend)
    found = {
        name: _levels(kept) for name, kept in zip(names, cache.get_all(_kind(backend), names), strict=True) if kept
    }
    for part in size.parts([name for name in dict.fromkeys(names) if name not in found]):
        prompts = {name: prompt(name) for name in part}
        for group in padded_together(
            backend, {name: prompts[name][0] for name in part}, replace(size, padding=math.inf)
        ):
            rows, counts = zip(*map(prompts.__getitem__, group), strict=True)
            if not (encoded := encode_images(backend, joined(backend, rows), counts)):
                return found
            for name, levels in zip(group, encoded, strict=True):
                found[name] = [level[: name[1]] for level in levels]
                cache.put(_kind(backend), name, {str(depth): level for depth, level in enumerate(found[name])})
    return found


def keep_prompt(backend: Backend, text: str, image: str, inputs: Inputs) -> None:
    """Caches the `inputs`, without pixels, of a text with one image, whose digest is given."""
    if all(map(torch.is_tensor, inputs.values())):
        scoped_cache(backend).put(_kind(backend), (image, text), dict(inputs))


def kept_prompt(backend: Backend, text: str, image: str) -> tuple[Inputs, ImageFeatures] | None:
    """Returns what `keep_prompt` was given, and the image's features, so that the image need not be decoded."""
    cache = scoped_cache(backend)
    if not can_keep_features(backend) or (inputs := cache.get(_kind(backend), (image, text))) is None:
        return None
    features = cache.get(_kind(backend), (image, int(backend.is_visual(inputs["input_ids"]).sum())))
    return (inputs, _levels(features)) if features else None


def _levels(tensors: Tensors) -> ImageFeatures:
    return [tensors[str(depth)] for depth in range(len(tensors))]
