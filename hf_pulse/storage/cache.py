"""Where what a model computed from images is kept: in memory, and on request in a folder."""

import math
import os
import threading
import weakref
from pathlib import Path
from typing import Any

import platformdirs

from .store import Store

_DISK_BYTES = 4 * 10**9
_MEMORY_BYTES = 512 * 2**20
# Each shelf's share of the memory, so that the bulky cannot push out what is smaller and dearer; and its most entries.
_SHELVES = {"prefills": (11 / 16, 512), "features": (4 / 16, 4096), "facts": (1 / 16, 65536)}
_by_model: "weakref.WeakKeyDictionary[object, ImageCache]" = weakref.WeakKeyDictionary()


class Shelf:
    """Keeps values up to a bound, for any thread. A visit, which is one request, evicts only what earlier ones left.

    Evicting the least recently used would drop each image of a large folder just before its next use.
    """

    def __init__(self, max_bytes: int, max_entries: int) -> None:
        self._max_bytes, self._least, self._size = max_bytes, max(1, max_bytes // max_entries), 0
        self._visits: dict[int, dict[bytes, tuple[Any, int]]] = {}
        self._visit_of: dict[bytes, int] = {}
        self._lock = threading.Lock()

    def get(self, key: bytes, visit: int) -> Any:
        with self._lock:
            if key not in self._visit_of:
                return None
            self._add(key, visit, entry := self._remove(key))
            return entry[0]

    def put(self, key: bytes, visit: int, value: object, size: int) -> None:
        size = max(size, self._least)
        with self._lock:
            if key in self._visit_of:
                self._remove(key)
            if size > self._max_bytes:
                return
            while self._size + size > self._max_bytes:
                if (oldest := next(iter(self._visits))) == visit:
                    return
                self._remove(next(reversed(self._visits[oldest])))
            self._add(key, visit, (value, size))

    def _add(self, key: bytes, visit: int, entry: tuple[Any, int]) -> None:
        self._visits.setdefault(visit, {})[key], self._visit_of[key] = entry, visit
        self._size += entry[1]

    def _remove(self, key: bytes) -> tuple[Any, int]:
        visit = self._visit_of.pop(key)
        entry = self._visits[visit].pop(key)
        if not self._visits[visit]:
            del self._visits[visit]
        self._size -= entry[1]
        return entry


class ImageCache:
    """Keeps what a model computed from images: features, measurements, captions and the index.

    Entries are keyed by the pixels, the content of the weights and the settings, so models can share a cache.

    Args:
        max_bytes: the bound in memory, which is the model's device for tensors. With 0 nothing stays there.
        folder: keep them on disk too, for other processes. It is made if need be.
        max_disk_bytes: the bound there. Features are evicted before anything else.

    Example:
        ask(model, processor, "photos", "Which show a cat?", cache=ImageCache(folder="~/.cache/hf-pulse"))
    """

    def __init__(
        self,
        max_bytes: int = _MEMORY_BYTES,
        folder: str | os.PathLike[str] | None = None,
        max_disk_bytes: int = _DISK_BYTES,
    ) -> None:
        for name, bound in (("max_bytes", max_bytes), ("max_disk_bytes", max_disk_bytes)):
            if not isinstance(bound, int | float) or not 0 <= bound < math.inf:
                raise ValueError(f"{name} must be a number that is at least 0, got {bound!r}")
        self.shelves = {name: Shelf(int(max_bytes * share), most) for name, (share, most) in _SHELVES.items()}
        self.store = None
        if folder is not None and max_disk_bytes:
            self.store = Store(Path(folder).expanduser().absolute(), max_disk_bytes)

    def flush(self) -> None:
        if self.store is not None:
            self.store.flush()


class PassingCache(ImageCache):
    """Lasts for one request, during which the weights cannot change, so they need not be read."""


def default_cache(model: object) -> ImageCache:
    return _by_model.setdefault(model, ImageCache())


def user_cache(max_bytes: int = _MEMORY_BYTES) -> ImageCache:
    """Returns the commands' cache. `HF_PULSE_CACHE` names its folder, and `HF_PULSE_CACHE_GB` bounds it."""
    folder = os.environ.get("HF_PULSE_CACHE") or platformdirs.user_cache_dir("hf-pulse", appauthor=False)
    bound = os.environ.get("HF_PULSE_CACHE_GB")
    try:
        return ImageCache(max_bytes, folder=folder, max_disk_bytes=int(float(bound) * 10**9) if bound else _DISK_BYTES)
    except (ValueError, OverflowError):
        raise ValueError(f"HF_PULSE_CACHE_GB must be a number that is at least 0, got {bound!r}") from None
