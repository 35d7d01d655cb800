"""Encoded images, taken apart and put together so that the vision tower need not see one twice."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutputWithPooling

from ..backend import Backend
from ..devices.transfers import moved
from ..prompting.prompts import Inputs
from ..versions import FEATURES, is_pixels

# One image's embeddings, followed by those that Qwen3-VL adds to its first layers. Each is [tokens, hidden], or
# [tokens, 1, hidden] for a model that takes one tensor for all its images.
ImageFeatures = Sequence[torch.Tensor]
_PLAIN_FIELDS = {"last_hidden_state", "pooler_output", "hidden_states", "attentions", "deepstack_features"}
_inseparable: set[type] = set()  # so that only one batch is encoded in vain


def can_keep_features(backend: Backend) -> bool:
    return backend.cache is not None and backend.keeps_features and type(backend.model) not in _inseparable


@torch.no_grad()
def encode_images(backend: Backend, inputs: Inputs, counts: Sequence[int]) -> list[ImageFeatures]:
    """Returns the features of each row, which has so many visual tokens; or nothing, if they cannot be taken apart."""
    encoder = backend.model.base_model.get_image_features
    output = encoder(**{name: inputs[name] for name in inspect.signature(encoder).parameters if name in inputs})
    if not (features := _split(output, counts)):
        _inseparable.add(type(backend.model))
    return features


def _split(output: BaseModelOutputWithPooling, counts: Sequence[int]) -> list[ImageFeatures]:
    """Splits the result of `get_image_features` by image. Returns nothing unless it has a row for each token."""
    if not _PLAIN_FIELDS.issuperset(field.name for field in dataclasses.fields(output)) or output.pooler_output is None:
        return []
    levels = [output.pooler_output, *(getattr(output, "deepstack_features", None) or ())]
    if not all(torch.is_tensor(part) for level in levels for part in level):
        return []
    flat = [torch.cat([part.reshape(-1, part.shape[-1]) for part in level]) for level in levels]
    if any(len(level) != sum(counts) for level in flat):
        return []
    pieces = [level.split(counts) for level in flat]
    if isinstance(output.pooler_output, torch.Tensor):
        pieces[0] = tuple(piece[:, None] for piece in pieces[0])
    # Cloned, so that a kept image does not keep its whole batch alive.
    return [[piece.clone() for piece in image] for image in zip(*pieces, strict=True)]


def token_counts(images: torch.Tensor) -> list[int]:
    """Returns the visual tokens of each image in an image map, row after row."""
    return [count for row in images for count in row.bincount()[1:].tolist()]


def features_in(keywords: Mapping[str, Any], images: torch.Tensor) -> list[ImageFeatures]:
    """Returns the images that `generate` has encoded, if it has."""
    encoded = (keywords.get(FEATURES) or {}).get("image")
    return [] if encoded is None else _split(encoded, token_counts(images))


def with_features(backend: Backend, inputs: Inputs, features: Sequence[ImageFeatures]) -> Inputs:
    """Returns `inputs` with encoded images in place of pixels, if they fit its visual tokens."""
    fits = features and all(features) and [len(one[0]) for one in features] == token_counts(backend.image_map(inputs))
    return replacing_pixels(backend, inputs, features) if fits else inputs


def replacing_pixels(backend: Backend, inputs: Inputs, features: Sequence[ImageFeatures]) -> Inputs:
    embeddings, *deeper = moved(list(zip(*features, strict=True)), backend.device)
    output = BaseModelOutputWithPooling(pooler_output=torch.cat(embeddings) if embeddings[0].ndim == 3 else embeddings)
    if deeper:
        output["deepstack_features"] = deeper
    return with_encoded(inputs, {FEATURES: {"image": output}})


def with_encoded(inputs: Inputs, keywords: Mapping[str, Any]) -> Inputs:
    """Returns `inputs`, with the encoded images among `keywords`, if there are any, in place of pixels."""
    if keywords.get(FEATURES) is None:
        return inputs
    (encoded := without_pixels(inputs))[FEATURES] = keywords[FEATURES]
    return encoded


def without_pixels(inputs: Inputs) -> Any:
    bare: Any = copy.copy(inputs)  # with its attributes
    for name in filter(is_pixels, inputs):
        del bare[name]
    return bare
