"""Encoding an image once for many questions."""

import hashlib
import inspect
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from PIL import Image

from .chat import encode, image_part, user_chat
from .compat import accepts_features
from .decoding.features import ImageFeatures, split_features, with_features
from .families.spans import image_map

_MAX_ENTRIES = 512
_by_model: "weakref.WeakKeyDictionary[Any, ImageCache]" = weakref.WeakKeyDictionary()


class ImageCache:
    """Keeps what a model computed from recently seen images, on its device, up to `max_bytes` and 512 entries.

    Entries are keyed by the pixels, the processor's settings and the state of the weights.
    `ImageCache(0)` keeps nothing.
    """

    def __init__(self, max_bytes: int = 512 * 2**20) -> None:
        if max_bytes < 0:
            raise ValueError(f"max_bytes must be at least 0, got {max_bytes}")
        self._max_bytes, self._bytes = max_bytes, 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def _get(self, key: Hashable) -> Any:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def _put(self, key: Hashable, value: Any, size: int) -> None:
        with self._lock:
            self._bytes += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = (value, size)
            while self._bytes > self._max_bytes or len(self._entries) > _MAX_ENTRIES:
                self._bytes -= self._entries.popitem(last=False)[1][1]


def default_cache(model: Any) -> ImageCache:
    return _by_model.setdefault(model, ImageCache())


def digest(image: Image.Image) -> Hashable:
    return image.size, hashlib.sha256(image.tobytes()).digest()


class CachedModel:
    """A model and its processor, as they are now, in front of a cache."""

    def __init__(self, model: Any, processor: Any, cache: ImageCache) -> None:
        self.model, self.processor, self.cache = model, processor, cache
        weights = tuple(
            (id(weight), weight.data_ptr(), weight.is_inference() or weight._version) for weight in model.parameters()
        )
        adapters = [
            (str(layer.active_adapter), layer.disable_adapters)
            for layer in model.modules()
            if hasattr(layer, "merged_adapters")
        ]
        self._state = hash((weights, tuple(adapters), repr(processor.image_processor)))

    def remember(self, key: Hashable, compute: Callable[[], Any], size: Callable[[Any], int]) -> Any:
        if (value := self.cache._get((self._state, key))) is None:
            value = compute()
            self.cache._put((self._state, key), value, size(value))
        return value

    def encode_images(self, inputs: Any, rows: Sequence[Sequence[Image.Image]]) -> Any:
        """`inputs`, made from the images in `rows`, with features in place of pixels where transformers allows it."""
        if not accepts_features(self.model) or not any(rows):
            return inputs
        layout = image_map(self.model.config, self.processor, inputs)
        return with_features(
            inputs,
            [
                self._features(image, count)
                for images, owners in zip(rows, layout, strict=True)
                for image, count in zip(images, owners.bincount()[1:].tolist(), strict=True)
            ],
        )

    def _features(self, image: Image.Image, tokens: int) -> ImageFeatures:
        def compute() -> ImageFeatures:
            inputs = self._inputs_for([image])
            if (inputs["input_ids"] == self.model.config.image_token_id).sum() != tokens:
                inputs = self._inputs_for([image, image])  # LLaVA-OneVision tiles an image only when it is alone
            encoder = self.model.base_model.get_image_features
            with torch.no_grad():
                output = encoder(
                    **{name: inputs[name] for name in inspect.signature(encoder).parameters if name in inputs}
                )
            return split_features(output, image_map(self.model.config, self.processor, inputs))[0]

        return self.remember(
            (digest(image), tokens), compute, lambda found: sum(level.nbytes for level in found.levels)
        )

    def _inputs_for(self, images: Sequence[Image.Image]) -> Any:
        return encode(self.processor, [user_chat(*map(image_part, images))]).to(self.model.device)
