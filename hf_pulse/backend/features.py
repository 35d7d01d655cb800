"""Encoded images, taken apart and put together so that the vision tower need not see one twice."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .versions import FEATURES

_PIXEL_INPUTS = ("pixel_values", "pixel_attention_mask", "image_sizes", "batch_num_images")


class ImageFeatures:
    """One image's embeddings, [tokens, hidden], followed by those that Qwen3-VL adds to its first layers."""

    def __init__(self, levels: Sequence[torch.Tensor], template: Any, stacked: bool) -> None:
        self.levels, self.template, self.stacked = levels, template, stacked

    def __len__(self) -> int:
        return len(self.levels[0])

    def size(self) -> int:
        return sum(level.nbytes for level in self.levels)


def split_features(output: Any, images: torch.Tensor) -> list[ImageFeatures]:
    """The result of `get_image_features` by image, in the order of the image map `images`."""
    counts = [count for row in images for count in row.bincount()[1:].tolist()]
    levels = [output.pooler_output, *(getattr(output, "deepstack_features", None) or ())]
    pieces = [torch.cat([part.reshape(-1, part.shape[-1]) for part in level]).split(counts) for level in levels]
    stacked = isinstance(output.pooler_output, torch.Tensor)
    # Cloned, so that a kept image does not keep its whole batch alive.
    return [
        ImageFeatures([piece.clone() for piece in image], type(output)(), stacked)
        for image in zip(*pieces, strict=True)
    ]


def features_in(keywords: Mapping[str, Any], images: torch.Tensor) -> list[ImageFeatures]:
    """Those that `generate` has encoded, if it has."""
    encoded = (keywords.get(FEATURES) or {}).get("image")
    return [] if encoded is None else split_features(encoded, images)


def with_features(inputs: Any, features: Sequence[ImageFeatures]) -> dict[str, Any]:
    """`inputs` with encoded images in place of pixels."""
    output = copy.copy(features[0].template)
    embeddings, *deeper = (list(level) for level in zip(*(image.levels for image in features), strict=True))
    output.pooler_output = torch.cat(embeddings)[:, None] if features[0].stacked else embeddings
    if deeper:
        output.deepstack_features = deeper
    return with_encoded(inputs, {FEATURES: {"image": output}})


def with_encoded(inputs: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`inputs`, with the encoded images among `keywords`, if there are any, in place of pixels."""
    if keywords.get(FEATURES) is None:
        return dict(inputs)
    return {name: value for name, value in inputs.items() if name not in _PIXEL_INPUTS} | {FEATURES: keywords[FEATURES]}
