"""Typed entries in a cache, each tied to whatever computed it."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .cache import ImageCache
from .store import Row


class Kind(NamedTuple):
    """`shelf` is where a value stays in memory, if it does. With `dump` and `load` it goes to the disk too."""

    name: str
    shelf: str | None
    size: Callable[[Any], int]
    dump: Callable[[Any], bytes] | None = None
    load: Callable[[bytes], Any] = bytes


def facts(name: str) -> Kind:
    """Returns a kind for small values that JSON can hold."""
    return Kind(name, "facts", lambda value: len(repr(value)), lambda value: json.dumps(value).encode(), json.loads)


class ScopedCache:
    """Gives one request its view of a cache. A name is any value with a stable `repr`, and None means no entry."""

    def __init__(self, cache: ImageCache, identity: str, device: object = "") -> None:
        self.identity, self._cache, self._device, self._visit = identity, cache, str(device).encode(), time.time_ns()

    def get(self, kind: Kind, name: object) -> Any:
        return self.get_all(kind, [name])[0]

    def get_all(self, kind: Kind, names: Sequence[object]) -> list[Any]:
        keys, store = [self._key(kind, name) for name in names], self._cache.store
        values: dict[bytes, Any] = dict.fromkeys(keys)
        if kind.shelf:
            values = {key: self._cache.shelves[kind.shelf].get(key + self._device, self._visit) for key in keys}
        if store and kind.dump and (missing := [key for key, value in values.items() if value is None]):
            for key, data in store.get(missing, self._visit).items():
                values[key] = kind.load(data)
        return [values[key] for key in keys]

    def put(self, kind: Kind, name: object, value: object) -> None:
        key = self._key(kind, name)
        if kind.shelf:
            self._cache.shelves[kind.shelf].put(key + self._device, self._visit, value, kind.size(value))
        if self._cache.store and kind.dump:
            self._cache.store.put([Row(key, kind.name, kind.shelf != "features", self._visit, kind.dump(value))])

    def remember(self, kind: Kind, name: object, compute: Callable[[], Any]) -> Any:
        if (value := self.get(kind, name)) is None:
            self.put(kind, name, value := compute())
        return value

    def _key(self, kind: Kind, name: object) -> bytes:
        return hashlib.sha256(repr((self.identity, kind.name, name)).encode()).digest()[:16]
