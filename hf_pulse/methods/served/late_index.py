"""The index, imported only when something is ranked, since its encoder needs torch and nothing else here does."""

from collections.abc import Mapping, Sequence

from ...measuring.engines.protocol import Index
from ...measuring.engines.served.engine import ServedEngine
from ...storage.cache import ImageCache


class LateIndex:
    def __init__(self, engine: ServedEngine, cache: ImageCache, progress: bool) -> None:
        self._engine, self._cache, self._progress = engine, cache, progress
        self._index: Index | None = None

    @property
    def failure(self) -> str:
        return self._index.failure if self._index else ""

    def __call__(self, phrases: Sequence[str], numbers: Sequence[int]) -> Mapping[int, Sequence[float]]:
        from ...measuring.engines.indexing import index_for

        engine = self._engine
        self._index = self._index or index_for(engine.sources, self._cache, engine.pictures, None, self._progress)
        return self._index(phrases, numbers) if self._index else {}
