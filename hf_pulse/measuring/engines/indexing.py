"""The index: a vector for each picture, from a small encoder. It is cached, whatever model then checks them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm
from transformers import PreTrainedModel, ProcessorMixin

from ...inputs.files.listing import Listing, list_images
from ...inputs.files.names import ImageError, ImageSource, source_name
from ...models.description import fingerprint
from ...models.encoder import Encoder, encoder_name, load_encoder
from ...storage.cache import ImageCache, PassingCache
from ...storage.scoped import Kind, ScopedCache
from ...storage.store import Outbox, Store
from ..sources.pictures import Pictures, skipped_notes
from .processes import ProcessGroup
from .protocol import Index

_ON_DISK = Kind("index", None, len, np.ndarray.tobytes, partial(np.frombuffer, dtype=np.float16))
_IN_MEMORY = Kind("index", "facts", lambda vector: vector.nbytes)
_ENCODED_AT_ONCE, _READ_AT_ONCE = 4, 1000
_SHARE = 16  # images that a process takes before it reports


class Vectors:
    """Those of some pictures. skipped: where to note the pictures that cannot be read."""

    def __init__(
        self, encoder: Encoder, sources: Mapping[int, ImageSource], cache: ImageCache, skipped: dict[int, str]
    ) -> None:
        self._encoder, self._recall = encoder, ScopedCache(cache, encoder.identity)
        self._kind = _ON_DISK if cache.store else _IN_MEMORY
        self.pictures = Pictures(sources, self._recall, lambda: 2 * encoder.side)
        self.pictures.skipped = skipped

    def kept(self, numbers: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Those in the cache, as far as that can be told without opening a file."""
        self.pictures.unknown(numbers)
        known = [number for number in numbers if number in self.pictures.digests]
        for part in _parted(known, _READ_AT_ONCE):
            found = self._recall.get_all(self._kind, [self.pictures.digests[number] for number in part])
            yield from ((number, vector) for number, vector in zip(part, found, strict=True) if vector is not None)

    def missing(self, numbers: Sequence[int]) -> list[int]:
        present = {number for number, _ in self.kept(numbers)}
        return [number for number in numbers if number not in present]

    def lost(self, numbers: Sequence[int]) -> list[int]:
        """Those that were made, by any process, and that the cache has dropped."""
        self.pictures.look_up([number for number in numbers if number not in self.pictures.digests])
        return self.missing([number for number in numbers if number in self.pictures.digests])

    def made(self, numbers: Sequence[int], done: Callable[[int], object]) -> Iterator[tuple[int, np.ndarray, bool]]:
        """Each that can be read, and whether it is new. A file that was only moved or touched is not."""
        pictures = self.pictures
        pictures.unknown(numbers)
        coming = pictures.read(numbers)
        for part in _parted(numbers, _ENCODED_AT_ONCE):
            images = {number: image for number in part if (image := next(coming)) is not None}
            for number, image in images.items():
                pictures.accept(number, image)
            new = sorted(images.keys() - (vectors := dict(self.kept(list(images)))))
            encoded = self._encoder.pictures([images[number] for number in new]) if new else ()
            for number, vector in zip(new, encoded, strict=True):
                vectors[number] = vector.astype(np.float16)
                self._recall.put(self._kind, pictures.digests[number], vectors[number])
            yield from ((number, vector, number in new) for number, vector in vectors.items())
            done(len(part))


class _Ranking:
    """Nothing is loaded or encoded before the first call."""

    def __init__(self, encoder: Callable[[], Encoder], vectors: Callable[[Encoder], Vectors], progress: bool) -> None:
        self._encoder, self._vectors, self._progress, self.failure = encoder, vectors, progress, ""

    def __call__(self, phrases: Sequence[str], numbers: Sequence[int]) -> dict[int, list[float]]:
        if self.failure or not phrases or not numbers:
            return {}
        try:
            encoder = self._encoder()
        except ValueError as error:
            self.failure = str(error)
            return {}
        vectors, wanted = self._vectors(encoder), encoder.phrases(phrases)
        scores = {number: (wanted @ vector).tolist() for number, vector in vectors.kept(numbers)}
        missing = [number for number in numbers if number not in scores and number not in vectors.pictures.skipped]
        with _bar(len(numbers), len(missing), self._progress) as bar:
            return scores | {one: (wanted @ vector).tolist() for one, vector, _ in vectors.made(missing, bar.update)}


def index_for(
    sources: Mapping[int, ImageSource],
    cache: ImageCache | None,
    seen: Pictures | None = None,
    device: str | None = None,
    progress: bool = False,
) -> Index | None:
    """None if the user wants none. seen: the engine's pictures, with which it shares those that are skipped."""
    if encoder_name() is None:
        return None
    skipped = {} if seen is None else seen.skipped
    vectors = partial(Vectors, sources=sources, cache=cache or PassingCache(), skipped=skipped)
    return _Ranking(partial(_encoder, device, None), vectors, progress)


class Indexed(NamedTuple):
    """total: the images that the index now has. added: those of them that were new. notes: what was skipped."""

    total: int
    added: int
    notes: list[str]


def index_images(
    model: PreTrainedModel | None,
    processor: ProcessorMixin | None,
    images: ImageSource | Iterable[ImageSource],
    cache: ImageCache,
    *,
    progress: bool = False,
    fps: float = 1.0,
    batch_size: int | None = None,
) -> Indexed:
    """Index images now, in a `cache` that has a folder, so that their first search need not.

    One index serves every model, and `model` only says which device to use. Only new and changed images cost time, so
    an interrupted run resumes.

    Example:
        index_images(model, processor, "photos", ImageCache(folder="cache"), progress=True).total
    """
    return build_index(
        list_images(images, fps), cache, ProcessGroup(), progress, None if model is None else str(model.device)
    )


def build_index(
    listing: Listing,
    cache: ImageCache,
    crew: ProcessGroup,
    progress: bool,
    device: str | None = None,
    dtype: str | None = None,
) -> Indexed:
    """Only the leader opens the cache's file, and only its result counts: SQLite's locks fail on some network disks."""
    if cache is None or cache.store is None:
        raise ValueError("an index needs a cache on disk: give ImageCache a folder, and a bound above 0")
    if crew.rank:
        cache.store = Outbox()
    store, encoder, sources = cache.store, _encoder(device, dtype), dict(enumerate(listing, 1))
    if len(set(crew.to_leader(fingerprint([encoder.identity, list(map(source_name, listing))])))) > 1:
        raise ValueError("the processes differ in their files, or in their encoder's weights")
    vectors = Vectors(encoder, sources, cache, {})
    missing = crew.from_leader(None if crew.rank else vectors.missing(list(sources)))
    try:
        with _bar(len(listing), len(missing), progress and not crew.rank) as bar:
            added, skipped = _in_rounds(vectors, missing, crew, store, bar.update)
    finally:
        store.flush()
    if crew.rank:
        return Indexed(0, 0, [])
    notes = [*listing.notes, *skipped_notes(skipped[number] for number in sorted(skipped))]
    if len(skipped) == len(listing):
        raise ImageError("; ".join(["no image could be read", *notes]))
    if lost := len(vectors.lost([number for number in missing if number not in skipped])):
        raise ValueError(
            f"{lost:,} images do not fit in the index, since the cache is bounded to {store.max_bytes / 1e9:g} GB: "
            "raise HF_PULSE_CACHE_GB, or max_disk_bytes"
        )
    return Indexed(len(listing) - len(skipped), added, notes)


def _in_rounds(
    vectors: Vectors, numbers: Sequence[int], crew: ProcessGroup, store: Store, done: Callable[[int], object]
) -> tuple[int, dict[int, str]]:
    """How many were added, and why any were skipped. After each round the leader saves what the others made."""
    added, skipped = 0, dict[int, str]()
    for batch in _parted(numbers, _SHARE * crew.size):
        new = sum(is_new for *_, is_new in vectors.made(batch[crew.rank :: crew.size], lambda _: None))
        rows = store.take() if isinstance(store, Outbox) else []
        for their_rows, their_new, reasons in crew.to_leader((rows, new, vectors.pictures.skipped)):
            store.put(their_rows)
            added += their_new
            skipped |= reasons
        store.flush()
        if store.failure:
            raise OSError(f"the index cannot be saved: {store.failure}")
        done(len(batch))
    return added, skipped


def _encoder(device: str | None, dtype: str | None) -> Encoder:
    if (name := encoder_name()) is None:
        raise ValueError("HF_PULSE_ENCODER is none, so there is no encoder to index with")
    try:
        return load_encoder(name, device, dtype)
    except Exception as error:  # the hub, its HTTP library and safetensors each have errors of their own
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(f"the index's encoder {name} could not be loaded: {cause}") from error


def _bar(total: int, left: int, shown: bool) -> Any:
    hidden = not shown or not left
    return tqdm(total=total, initial=total - left, desc="Indexing", unit="image", disable=hidden, leave=False)


def _parted(numbers: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    return (numbers[start : start + size] for start in range(0, len(numbers), size))
