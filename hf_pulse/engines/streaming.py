"""Looks at images that are given by their sources, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from PIL import Image
from tqdm.auto import tqdm

from ..attention.gate import Gate
from ..decoding.stepper import Stepper
from ..models.backend import Backend
from ..prompting.prompts import Inputs
from ..questions.chat import image_part, labelled
from ..questions.plan import Check
from ..questions.question import Question
from ..sources.images import ImageError
from .looks import Apart, Look, Prefilled, Shared
from .pictures import REFUSALS, Pictures, skipped_notes
from .remembered import Remembered
from .reuse import Kind, keep_prompt, kept_prompt, recall_of, with_cached_images
from .whole import Whole

_ROOM_FOR_CHECK = 128
_PREFILLS = Kind("prefills", "prefills", lambda prefilled: prefilled.stepper.nbytes)


@dataclass
class Stream:
    """Only one chunk is in memory. An image that cannot be read is left out, with a warning and an entry in `skipped`.

    shared_gate: λ for one prefill that a chunk's images share, or None for a prefill each.
    """

    backend: Backend
    question: Question
    shared_gate: float | None = None
    chunk_size: int = 10
    progress: bool = False
    pictures: Pictures = field(init=False)

    def __post_init__(self) -> None:
        self.pictures = Pictures(self.backend, self.question.images)
        self._frame = self.backend.prompts.around(image_part(None), system=self.question.system)
        self._room = 0

    @property
    def skipped(self) -> dict[str, Any]:
        """For `Entry.then`."""
        reasons = dict(sorted(self.pictures.skipped.items()))
        return {"notes": skipped_notes(reasons.values()), "skipped": list(reasons)} if reasons else {}

    def expect(self, checks: Iterable[Check]) -> None:
        """Checks that would not fit after an image are then refused before it is encoded."""
        lengths = [len(self.backend.prompts.tokens(check.question + self._frame[1])) for check in checks]
        self._room = max([self._room, *lengths])
        self.backend.require_fit(self._room)

    def __call__(self, numbers: Sequence[int], quiet: bool = False) -> Iterator[Look]:
        hidden = quiet or not self.progress or len(numbers) < 2
        with tqdm(total=len(numbers), desc="Checking", unit="image", disable=hidden, leave=False) as bar:
            is_shared = self.shared_gate is not None and not self.backend.ungateable
            yield from (self._together if is_shared else self._apart)(numbers, bar.update)
        self.pictures.require_one(numbers)

    def readable(self, numbers: Sequence[int]) -> list[int]:
        unknown = self.pictures.unknown(numbers)
        for number, image in zip(unknown, self.pictures.read(unknown), strict=True):
            if image is not None:
                self.pictures.tokenize(number, self._frame[0], image)
        self.pictures.require_one(numbers)
        return [number for number in numbers if number not in self.pictures.skipped]

    def recognise(self, numbers: Sequence[int]) -> None:
        """Finds the digests of those that the model has seen, be it under another name."""
        unknown = self.pictures.unknown(numbers)
        bar = tqdm(unknown, desc="Reading", unit="image", disable=not self.progress or not unknown, leave=False)
        for number, image in zip(bar, self.pictures.read(unknown), strict=True):
            if image is not None:
                self.pictures.is_familiar(number, image)

    def prompt(self, number: int, image: Image.Image) -> Inputs | None:
        """The start of a turn with that image alone, encoded if it can be kept; or None if it is skipped."""
        if (inputs := self.pictures.tokenize(number, self._frame[0], image)) is None:
            return None
        self.backend.require_fit(inputs["input_ids"].shape[1] + self._room)
        encoded = with_cached_images(self.backend, inputs.to(self.backend.device), [[image]])
        keep_prompt(self.backend, self._frame[0], self.pictures.digests[number], encoded)
        return encoded

    def _chunks(self, numbers: Sequence[int]) -> Iterator[Sequence[int]]:
        return (numbers[start : start + self.chunk_size] for start in range(0, len(numbers), self.chunk_size))

    def _apart(self, numbers: Sequence[int], count: Callable[[int], object]) -> Iterator[Look]:
        """A new image has its prefill at once. One that the model has seen waits until a check needs it."""
        pictures = self.pictures
        unknown = dict.fromkeys(pictures.unknown(numbers))
        coming = pictures.read(list(unknown))
        for chunk in self._chunks(numbers):
            decoded, ready = dict[int, Image.Image](), dict[int, Prefilled]()
            for number in filter(unknown.__contains__, chunk):
                if (image := next(coming)) is None:
                    continue
                if pictures.is_familiar(number, image):
                    decoded[number] = image
                elif self.backend.ungateable:
                    if pictures.tokenize(number, self._frame[0], image) is not None:
                        decoded[number] = image
                elif (prefilled := self._from_pixels(number, image)) is not None:
                    ready[number] = prefilled
                    count(1)
            uncounted = len(chunk) - len(ready)
            if present := [number for number in chunk if number in pictures.digests]:
                opened = partial(self._opened, decoded, ready)
                yield Remembered(self.backend, dict.fromkeys(present), pictures.digests, opened, self._frame)
            count(uncounted)

    def _opened(self, decoded: dict[int, Image.Image], ready: dict[int, Prefilled], numbers: Sequence[int]) -> Look:
        if self.backend.ungateable:
            return self._whole(decoded, numbers)
        for number in numbers:
            if number not in ready and (kept := self._from_cache(number)) is not None:
                ready[number] = kept
        unread = [number for number in numbers if number not in ready and number not in decoded]
        coming = self.pictures.read(unread)
        for number in [number for number in numbers if number not in ready]:
            image = decoded.pop(number) if number in decoded else next(coming)
            if image is None or (prefilled := self._from_pixels(number, image)) is None:
                raise self._changed(number)
            ready[number] = prefilled
        return Apart(self.backend, {number: ready[number] for number in numbers})

    def _whole(self, decoded: dict[int, Image.Image], numbers: Sequence[int]) -> Look:
        unread = [number for number in numbers if number not in decoded]
        for number, image in zip(unread, self.pictures.read(unread), strict=True):
            if image is None:
                raise self._changed(number)
            decoded[number] = image
        return Whole(self.backend, decoded, self.question.system)

    def _changed(self, number: int) -> ImageError:
        return ImageError(f"an image changed while it was being checked; {self.pictures.skipped[number]}")

    def _from_cache(self, number: int) -> Prefilled | None:
        text, pixels = self._frame[0], self.pictures.digests[number]
        if (kept := recall_of(self.backend).get(_PREFILLS, (text, pixels))) is not None:
            return kept._replace(stepper=replace(kept.stepper, model=self.backend.model))
        inputs = kept_prompt(self.backend, text, pixels)
        return None if inputs is None else self._kept(pixels, inputs)

    def _from_pixels(self, number: int, image: Image.Image) -> Prefilled | None:
        inputs = self.prompt(number, image)
        return None if inputs is None else self._kept(self.pictures.digests[number], inputs)

    def _kept(self, pixels: str, inputs: Inputs) -> Prefilled:
        """What goes to the cache must not pin the model."""
        stepper = Stepper.prefill(self.backend.model, inputs)
        stepper, owners = replace(stepper, logits=stepper.logits[..., :0].clone()), self.backend.image_map(inputs)[0]
        unpinned = Prefilled(replace(stepper, model=None), owners)
        recall_of(self.backend).put(_PREFILLS, (self._frame[0], pixels), unpinned)
        return Prefilled(stepper, owners)

    def _together(self, numbers: Sequence[int], count: Callable[[int], object]) -> Iterator[Look]:
        coming = self.pictures.read([number for number in numbers if number not in self.pictures.skipped])
        for chunk in self._chunks(numbers):
            read = {number: next(coming) for number in chunk if number not in self.pictures.skipped}
            yield from self._shared({number: image for number, image in read.items() if image is not None})
            count(len(chunk))

    def _shared(self, chunk: dict[int, Image.Image]) -> Iterator[Look]:
        if not chunk:
            return
        assert self.shared_gate is not None
        backend, images = self.backend, list(chunk.values())
        parts = [part for number in range(1, len(chunk) + 1) for part in labelled(number, image_part(None))]
        text = backend.prompts.around(*parts, system=self.question.system)[0]
        try:
            inputs = backend.prompts.tokenize([text], [images])
        except REFUSALS:
            taken = {one: image for one, image in chunk.items() if self.pictures.tokenize(one, self._frame[0], image)}
            if len(taken) == len(chunk):
                raise
            yield from self._shared(taken)
            return
        length = inputs["input_ids"].shape[1]
        if length + max(self._room, _ROOM_FOR_CHECK) > backend.context_length and (half := len(chunk) // 2):
            for numbers in (list(chunk)[:half], list(chunk)[half:]):
                yield from self._shared({number: chunk[number] for number in numbers})
            return
        backend.require_fit(length + self._room)
        encoded = with_cached_images(backend, inputs.to(backend.device), [images])
        prefilled = Prefilled(Stepper.prefill(backend.model, encoded), backend.image_map(inputs)[0])
        gate = Gate(prefilled.owners[None].to(backend.device), self.shared_gate, None, backend.model.dtype)
        yield Shared(backend, dict.fromkeys(chunk, prefilled), gate)
