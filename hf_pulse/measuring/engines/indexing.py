"""The index: a vector for each picture, from a small encoder. It is cached, whatever model then checks them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from tqdm.auto import tqdm
from transformers import PreTrainedModel, ProcessorMixin

from ...inputs.files.listing import Listing, list_images
from ...inputs.files.names import ImageError, ImageSource, source_name
from ...models import require_batch_size
from ...models.description import fingerprint
from ...models.devices.batch_size import BatchSize
from ...models.vision.encoder import Encoder, encoder_name, load_encoder
from ...storage.cache import ImageCache, PassingCache
from ...storage.scoped import Kind, ScopedCache
from ...storage.store import Outbox
from ..sources.pictures import Pictures, skipped_notes
from .processes import ProcessGroup
from .protocol import Index
from .threads import in_parallel, one_ahead

_ON_DISK = Kind("index", None, len, np.ndarray.tobytes, partial(np.frombuffer, dtype=np.float16))
_IN_MEMORY = Kind("index", "facts", lambda vector: vector.nbytes)
_READ_AT_ONCE = 1000
_ROUND = 64  # images that a process takes before the leader saves them


class Vectors:
    """Finds or makes the vectors of some pictures. `added` counts those that had to be encoded."""

    def __init__(
        self, encoder: Encoder, sources: Mapping[int, ImageSource], cache: ImageCache, batch_size: int | None
    ) -> None:
        self._encoder, self._cache = encoder, ScopedCache(cache, encoder.identity)
        self._kind, self._size = _ON_DISK if cache.store else _IN_MEMORY, BatchSize(batch_size or encoder.batch_size)
        self.pictures, self.added = Pictures(sources, self._cache, lambda: 2 * encoder.side), 0

    def kept(self, numbers: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Yields the vectors in the cache, as far as they can be found without opening a file."""
        self.pictures.unknown(numbers)
        for part in BatchSize(_READ_AT_ONCE).parts([number for number in numbers if number in self.pictures.digests]):
            found = self._cache.get_all(self._kind, [self.pictures.digests[number] for number in part])
            yield from ((number, vector) for number, vector in zip(part, found, strict=True) if vector is not None)

    def missing(self, numbers: Sequence[int]) -> list[int]:
        present = {number for number, _ in self.kept(numbers)}
        return [number for number in numbers if number not in present]

    def made(self, numbers: Sequence[int]) -> Iterator[tuple[int, np.ndarray | None]]:
        """None stands for a picture that cannot be read. A file that was only moved or touched is not encoded."""
        self.pictures.unknown(numbers)
        images = self.pictures.read(numbers)

        def prepared(number: int, image: Image.Image | None) -> torch.Tensor | None:
            if image is not None:
                self.pictures.accept(number, image)
            return None if image is None else self._encoder.pixels(image)

        for part, pixels in one_ahead(
            (part, in_parallel(prepared, part, images)) for part in self._size.parts(numbers)
        ):
            vectors = dict(self.kept(part))
            new = {at: one for at, one in zip(part, pixels, strict=True) if one is not None and at not in vectors}
            vectors |= zip(new, self._size.map(self._encoder.pictures, list(new.values())), strict=True)
            for number in new:
                self._cache.put(self._kind, self.pictures.digests[number], vectors[number])
            self.added += len(new)
            yield from ((number, vectors.get(number)) for number in part)


@dataclass
class _Ranking:
    """Nothing is loaded or encoded before the first call."""

    name: str
    sources: Mapping[int, ImageSource]
    cache: ImageCache
    skipped: dict[int, str]
    device: str | None
    progress: bool
    failure: str = ""

    def __call__(self, phrases: Sequence[str], numbers: Sequence[int]) -> dict[int, list[float]]:
        if self.failure or not phrases or not numbers:
            return {}
        try:
            encoder = load_encoder(self.name, self.device, None)
        except ValueError as error:
            self.failure = str(error)
            return {}
        vectors, wanted = Vectors(encoder, self.sources, self.cache, None), encoder.phrases(phrases)
        vectors.pictures.skipped = self.skipped
        scores = {number: (wanted @ vector).tolist() for number, vector in vectors.kept(numbers)}
        missing = [number for number in numbers if number not in scores and number not in self.skipped]
        made = tqdm(vectors.made(missing), **_bar(len(numbers), len(missing), self.progress))
        return scores | {number: (wanted @ vector).tolist() for number, vector in made if vector is not None}


def index_for(
    sources: Mapping[int, ImageSource],
    cache: ImageCache | None,
    seen: Pictures | None = None,
    device: str | None = None,
    progress: bool = False,
) -> Index | None:
    """Returns None if the user wants no index. It shares its list of skipped pictures with `seen`, the engine's."""
    if (name := encoder_name()) is None:
        return None
    return _Ranking(name, sources, cache or PassingCache(), {} if seen is None else seen.skipped, device, progress)


class Indexed(NamedTuple):
    """Counts the images that the index now has, and those of them that were new. `notes` say what was skipped."""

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
    """Indexes images now, in a `cache` that has a folder, so that their first search need not.

    One index serves every model, and `model` only says which device to use. Only new and changed images cost time, so
    an interrupted run resumes.

    Example:
        index_images(model, processor, "photos", ImageCache(folder="cache"), progress=True).total
    """
    device = None if model is None else str(model.device)
    return build_index(list_images(images, fps), cache, ProcessGroup(), progress, device, None, batch_size)


def build_index(
    listing: Listing,
    cache: ImageCache,
    group: ProcessGroup,
    progress: bool,
    device: str | None,
    dtype: str | None,
    batch_size: int | None,
) -> Indexed:
    """Only the leader opens the cache's file, and only its result counts: SQLite's locks fail on some network disks."""
    require_batch_size(batch_size)
    if cache is None or cache.store is None:
        raise ValueError("an index needs a cache on disk: give ImageCache a folder, and a bound above 0")
    if (name := encoder_name()) is None:
        raise ValueError("HF_PULSE_ENCODER is none, so there is no encoder to index with")
    if group.rank:
        cache.store = Outbox()
    store, encoder, sources = cache.store, load_encoder(name, device, dtype), dict(enumerate(listing, 1))
    if len(set(group.to_leader(fingerprint([encoder.identity, list(map(source_name, listing))])))) > 1:
        raise ValueError("the processes differ in their files, or in their encoder's weights")
    vectors = Vectors(encoder, sources, cache, batch_size)
    missing = group.from_leader(None if group.rank else vectors.missing(list(sources)))
    made = vectors.made(missing[group.rank :: group.size])
    try:
        with tqdm(**_bar(len(listing), len(missing), progress and not group.rank)) as bar:
            for _ in range(0, len(missing), _ROUND * group.size):
                for _ in itertools.islice(made, _ROUND):
                    bar.update(min(group.size, len(listing) - bar.n))
                for rows in group.to_leader(store.take() if isinstance(store, Outbox) else []):
                    store.put(rows)
                store.flush()
                if store.failure:
                    raise OSError(f"the index cannot be saved: {store.failure}")
    finally:
        store.flush()
    if not (reports := group.to_leader((vectors.added, vectors.pictures.skipped))):
        return Indexed(0, 0, [])
    skipped = dict(sorted(entry for _, reasons in reports for entry in reasons.items()))
    notes = [*listing.notes, *skipped_notes(skipped.values())]
    if len(skipped) == len(listing):
        raise ImageError("; ".join(["no image could be read", *notes]))
    vectors.pictures.look_up([number for number in missing if number not in vectors.pictures.digests])
    if lost := len(vectors.missing([number for number in missing if number in vectors.pictures.digests])):
        raise ValueError(
            f"{lost:,} images do not fit in the index, since the cache is bounded to {store.max_bytes / 1e9:g} GB: "
            "raise HF_PULSE_CACHE_GB, or max_disk_bytes"
        )
    return Indexed(len(listing) - len(skipped), sum(added for added, _ in reports), notes)


def _bar(total: int, left: int, shown: bool) -> dict[str, object]:
    """Returns the options of a progress bar."""
    counts = {"total": total, "initial": total - left}
    return {"desc": "Indexing", "unit": "image", "disable": not shown or not left, "leave": False, **counts}
