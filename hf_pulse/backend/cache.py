"""What a model computed from recently seen images."""

import hashlib
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

from cachetools import LRUCache
from PIL import Image
from transformers import PreTrainedModel

_MAX_ENTRIES = 512
_by_model: "weakref.WeakKeyDictionary[PreTrainedModel, ImageCache]" = weakref.WeakKeyDictionary()


class Store:
    """A bounded map that threads can share."""

    def __init__(self, max_bytes: int) -> None:
        least = max(1, max_bytes // _MAX_ENTRIES)
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(max_bytes, lambda entry: max(entry[1], least))
        self._lock = threading.Lock()

    def remember(self, key: Hashable, compute: Callable[[], Any], size: Callable[[Any], int]) -> Any:
        with self._lock:
            entry = self._entries.get(key)
        if entry is None:
            entry = (value := compute()), size(value)
            if entry[1] <= self._entries.maxsize:
                with self._lock:
                    self._entries[key] = entry
        return entry[0]


class ImageCache:
    """Keeps what a model computed from recently seen images, on its device, up to `max_bytes` and 512 entries.

    Entries are keyed by the pixels, the processor's settings and the identity and version of each weight.
    `ImageCache(0)` keeps nothing.
    """

    def __init__(self, max_bytes: int = 512 * 2**20) -> None:
        if max_bytes < 0:
            raise ValueError(f"max_bytes must be at least 0, got {max_bytes}")
        self.store = Store(max_bytes)


def default_cache(model: PreTrainedModel) -> ImageCache:
    return _by_model.setdefault(model, ImageCache())


def digest(image: Image.Image) -> Hashable:
    return image.size, hashlib.sha256(image.tobytes()).digest()


def weights_state(model: PreTrainedModel) -> int:
    """Changes when a weight is replaced, torch counts an edit of it, or an adapter is switched."""
    weights = [(id(one), one.data_ptr(), one.is_inference() or one._version) for one in model.parameters()]
    adapted = (layer for layer in model.modules() if hasattr(layer, "merged_adapters"))
    return hash((*weights, *((str(layer.active_adapter), layer.disable_adapters) for layer in adapted)))
