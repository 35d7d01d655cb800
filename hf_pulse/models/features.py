"""Encoded images, taken apart and put together so that the vision tower need not see one twice."""

import copy
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from PIL import Image
from transformers import BatchFeature
from transformers.modeling_outputs import BaseModelOutputWithPooling

from ..inputs.questions.chat import image_part, user_chat
from .backend import Backend
from .prompting.prompts import Inputs
from .versions import FEATURES

_PIXEL_INPUTS = ("pixel_values", "image_patches", "pixel_attention_mask", "image_sizes", "batch_num_images")
# One image's embeddings, followed by those that Qwen3-VL adds to its first layers. Each is [tokens, hidden], or
# [tokens, 1, hidden] for a model that takes one tensor for all its images. Empty if they cannot be taken apart.
ImageFeatures = list[torch.Tensor]
_PLAIN_FIELDS = {"last_hidden_state", "pooler_output", "hidden_states", "attentions", "deepstack_features"}
_inseparable: set[type] = set()  # so that only one image is encoded in vain


@torch.no_grad()
def encode_image(backend: Backend, image: Image.Image, tokens: int, inputs: Inputs | None = None) -> ImageFeatures:
    """For a prompt in which the image has so many `tokens`. `inputs` that hold it alone spare the processor a run."""
    if type(backend.model) in _inseparable:
        return []
    if inputs is None:
        inputs = backend.prompts.encode([user_chat(image_part(image))])
    if backend.is_visual(inputs["input_ids"]).sum() != tokens:  # LLaVA-OneVision tiles an image only when it is alone
        inputs = backend.prompts.encode([user_chat(image_part(image), image_part(image))])
    encoder = backend.model.base_model.get_image_features
    given = {name: inputs[name] for name in inspect.signature(encoder).parameters if name in inputs}
    output = encoder(**BatchFeature(given).to(backend.device))
    if not (features := split_features(output, backend.image_map(inputs))):
        _inseparable.add(type(backend.model))
    return features[0] if features else []


def split_features(output: Any, images: torch.Tensor) -> list[ImageFeatures]:
    """The result of `get_image_features` by image, in the order of the image map `images`.

    Nothing, unless it is embeddings alone, one for each visual token.
    """
    counts = [count for row in images for count in row.bincount()[1:].tolist()]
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


def features_in(keywords: Mapping[str, Any], images: torch.Tensor) -> list[ImageFeatures]:
    """Those that `generate` has encoded, if it has."""
    encoded = (keywords.get(FEATURES) or {}).get("image")
    return [] if encoded is None else split_features(encoded, images)


def with_features(backend: Backend, inputs: Inputs, features: Sequence[ImageFeatures]) -> Inputs:
    """`inputs` with encoded images in place of pixels, if they fit its visual tokens."""
    sizes = [size for row in backend.image_map(inputs) for size in row.bincount()[1:].tolist()]
    if not features or not all(features) or [len(image[0]) for image in features] != sizes:
        return inputs
    embeddings, *deeper = ([part.to(backend.device) for part in level] for level in zip(*features, strict=True))
    output = BaseModelOutputWithPooling(pooler_output=torch.cat(embeddings) if embeddings[0].ndim == 3 else embeddings)
    if deeper:
        output["deepstack_features"] = deeper
    return with_encoded(inputs, {FEATURES: {"image": output}})


def holds_features(inputs: Inputs) -> bool:
    return FEATURES in inputs


def with_encoded(inputs: Inputs, keywords: Mapping[str, Any]) -> Inputs:
    """`inputs`, with the encoded images among `keywords`, if there are any, in place of pixels."""
    if keywords.get(FEATURES) is None:
        return inputs
    encoded: Any = copy.copy(inputs)  # with its attributes
    for name in [name for name in inputs if name.startswith(_PIXEL_INPUTS)]:
        del encoded[name]
    encoded[FEATURES] = keywords[FEATURES]
    return encoded
