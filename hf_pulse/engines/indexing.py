"""Building the index: the words that the model reads in each image, with no question asked."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import PreTrainedModel, ProcessorMixin

from ..decoding.stepper import Stepper
from ..models.backend import Backend
from ..models.description import fingerprint
from ..prompting.prompts import Inputs
from ..sources.images import ImageError, ImageSource, Listing, list_images, source_name
from ..storage.cache import ImageCache
from ..storage.store import Outbox, Store
from .local.engine import LocalEngine
from .local.reuse import recall_of
from .pictures import FILES, Pictures, skipped_notes
from .processes import Crew
from .words import INDEX, Words, best_log_probabilities, final_states, likeliest_words, weights_of

# What the model would say next is a second opinion, which helps most with the names of objects.
_QUESTION, _OPENING, _WEIGHT = "What is in the image?", "The image contains a", 0.5
_SHARE = 16  # images that a process takes before it reports
_READ_AT_ONCE = 1000


class Indexed(NamedTuple):
    """total: the images that the index now has. added: those of them that were new. notes: what was skipped."""

    total: int
    added: int
    notes: list[str]


def index_images(
    model: PreTrainedModel,
    processor: ProcessorMixin,
    images: ImageSource | Iterable[ImageSource],
    cache: ImageCache,
    *,
    progress: bool = False,
    fps: float = 1.0,
) -> Indexed:
    """Index images in a `cache` that has a folder, so that `ask` with it checks the likeliest, and not all.

    Only new and changed images cost time, so an interrupted run resumes.

    Example:
        index_images(model, processor, "photos", ImageCache(folder="cache"), progress=True).total
    """
    return build_index(Backend(model, processor, cache), list_images(images, fps), Crew(), progress)


@torch.no_grad()
def build_index(backend: Backend, listing: Listing, crew: Crew, progress: bool) -> Indexed:
    """Only the leader opens the cache's file, and only its result counts: SQLite's locks fail on some network disks."""
    if backend.ungateable:
        raise ValueError(f"{type(backend.model).__name__} cannot index images: {backend.ungateable}")
    if backend.cache is None or backend.cache.store is None:
        raise ValueError("an index needs a cache on disk: give ImageCache a folder, and a bound above 0")
    if crew.rank:
        backend.cache.store = Outbox()
    store, engine = backend.cache.store, LocalEngine(backend, dict(enumerate(listing, 1)))
    if len(set(crew.to_leader(fingerprint([recall_of(backend).identity, list(map(source_name, listing))])))) > 1:
        raise ValueError("the processes differ in their files, or in their model's weights, device or dtype")
    recall_of(backend).put(FILES, "indexed", True)
    missing = crew.from_leader(None if crew.rank else _missing(backend, engine.pictures, list(engine.sources)))
    hidden, before = not progress or crew.rank > 0 or not missing, len(listing) - len(missing)
    try:
        with tqdm(
            total=len(listing), initial=before, desc="Indexing", unit="image", disable=hidden, smoothing=0
        ) as bar:
            added, skipped = _in_rounds(engine, missing, crew, store, bar.update)
    finally:
        store.flush()
    if crew.rank:
        return Indexed(0, 0, [])
    notes = [*listing.notes, *skipped_notes(skipped[number] for number in sorted(skipped))]
    if len(skipped) == len(listing):
        raise ImageError("; ".join(["no image could be read", *notes]))
    _require_kept(backend, engine.pictures, [number for number in missing if number not in skipped], store.max_bytes)
    return Indexed(len(listing) - len(skipped), added, notes)


def _in_rounds(
    engine: LocalEngine, numbers: Sequence[int], crew: Crew, store: Store, count: Callable[[int], object]
) -> tuple[int, dict[int, str]]:
    """How many were added, and why any were skipped. After each round the leader saves what the others made."""
    added, skipped, size = 0, dict[int, str](), _SHARE * crew.size
    for start in range(0, len(numbers), size):
        batch, new = numbers[start : start + size], 0
        share = batch[crew.rank :: crew.size]
        for turn, is_new in enumerate(_index(engine, share)):
            new += is_new
            count(min(crew.size, len(batch) - turn * crew.size))
        reasons = {number: engine.pictures.skipped[number] for number in share if number in engine.pictures.skipped}
        made = store.take() if isinstance(store, Outbox) else []
        for rows, their_new, their_reasons in crew.to_leader((made, new, reasons)):
            store.put(rows)
            added += their_new
            skipped |= their_reasons
        store.flush()
        if store.failure:
            raise OSError(f"the index cannot be saved: {store.failure}")
    return added, skipped


def has_index(backend: Backend) -> bool:
    """Of any images, by this model."""
    return recall_of(backend).get(FILES, "indexed") is not None


def ranked_by_index(engine: LocalEngine, phrases: Sequence[Sequence[str]], numbers: Sequence[int]) -> dict[int, Any]:
    """For those of `numbers` that are in the index, a score for each list of words."""
    backend, pictures = engine.backend, engine.pictures
    if not has_index(backend) or not all(weights := [weights_of(backend, list(words)) for words in phrases]):
        return {}
    ids = np.array(sorted(set().union(*weights)))
    matrix = np.array([[check.get(one, 0.0) for check in weights] for one in ids])
    unknown = pictures.unknown(numbers)
    for number, image in zip(unknown, pictures.read(unknown), strict=True):
        if image is not None:
            pictures.is_familiar(number, image)  # as when a file was renamed
    return {number: words.scores(ids) @ matrix for number, words in entries(backend, pictures, numbers)}


def entries(backend: Backend, pictures: Pictures, numbers: Sequence[int]) -> Iterator[tuple[int, Words]]:
    """Of those images that are known and in the index."""
    known = [number for number in numbers if number in pictures.digests]
    for start in range(0, len(known), _READ_AT_ONCE):
        part = known[start : start + _READ_AT_ONCE]
        found = recall_of(backend).get_all(INDEX, [pictures.digests[number] for number in part])
        yield from ((number, words) for number, words in zip(part, found, strict=True) if words is not None)


def _missing(backend: Backend, pictures: Pictures, numbers: Sequence[int]) -> list[int]:
    pictures.unknown(numbers)
    present = {number for number, _ in entries(backend, pictures, numbers)}
    return [number for number in numbers if number not in present]


def _require_kept(backend: Backend, pictures: Pictures, numbers: Sequence[int], bound: int) -> None:
    pictures.look_up([number for number in numbers if number not in pictures.digests])  # other processes read these
    known = [number for number in numbers if number in pictures.digests]
    if lost := len(_missing(backend, pictures, known)):
        raise ValueError(
            f"{lost:,} images do not fit in the index, since the cache is bounded to {bound / 1e9:g} GB: "
            "raise HF_PULSE_CACHE_GB, or max_disk_bytes"
        )


def _index(engine: LocalEngine, numbers: Sequence[int]) -> Iterator[bool]:
    """Yields whether each image was added. A file that was only moved or touched is there already."""
    backend, pictures, recall = engine.backend, engine.pictures, recall_of(engine.backend)
    pictures.unknown(numbers)
    for number, image in zip(numbers, pictures.read(numbers), strict=True):
        if image is None or (pictures.is_familiar(number, image) and recall.get(INDEX, pictures.digests[number])):
            yield False
            continue
        if (inputs := engine.prompt(number, image)) is not None:
            recall.put(INDEX, pictures.digests[number], _words(backend, inputs))
        yield inputs is not None


def _words(backend: Backend, inputs: Inputs) -> Words:
    with final_states(backend) as states:
        stepper = Stepper.prefill(backend.model, inputs)
    visual = backend.image_map(inputs)[0] > 0
    if len(states) != 1 or states[0].shape[1] != len(visual):
        raise ValueError(f"{type(backend.model).__name__} cannot index images: it gives no logits for visual tokens")
    seen = best_log_probabilities(backend, states[0][0, visual.to(states[0].device)])
    tail = backend.prompts.to_answer
    tokens = backend.prompts.tokens(_QUESTION + tail + ("" if tail[-1:].isspace() else " ") + _OPENING)
    backend.require_fit(stepper.length + len(tokens))
    said = stepper.step(torch.tensor([tokens]))[0, -1].float().log_softmax(-1).to(seen.device)
    return likeliest_words(backend, seen[: len(said)] + _WEIGHT * said[: len(seen)])
