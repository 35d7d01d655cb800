"""A local model as an engine, for pictures that are given by their sources. Only one chunk of them is in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from PIL import Image
from transformers import BatchFeature

from ....generation.attention.gate import Gate
from ....inputs.files.images import ImageError, ImageSource
from ....inputs.questions.chat import image_part, labelled
from ....models.backend import Backend
from ....models.feature_cache import keep_prompt, kept_prompt, scoped_cache, with_cached_images
from ....models.passes.stepper import Stepper
from ....models.prompting.prompts import Inputs
from ....models.refusals import REFUSALS, tokenize_alone
from ....models.resolution import glance, needed_size
from ....storage.scoped import Kind
from ...sources.pictures import Pictures
from ..cached import Cached
from ..protocol import Engine, Progress
from .base import OnLooks
from .looks import Apart, Look, Prefilled, Shared
from .showing import picture_shown
from .whole import Whole

_ROOM_FOR_CHECK = 128
_PREFILLS = Kind("prefills", "prefills", lambda prefilled: prefilled.stepper.nbytes)


class LocalEngine(OnLooks):
    """A picture that cannot be read is left out, with a warning and an entry in `pictures.skipped`.

    shared_gate: λ for one prefill that a chunk's pictures share, or None for a prefill each.
    """

    def __init__(
        self,
        backend: Backend,
        sources: Mapping[int, ImageSource],
        system: str = "",
        shared_gate: float | None = None,
        chunk_size: int = 10,
    ) -> None:
        super().__init__(backend, system)
        self.sources, self.chunk_size = sources, chunk_size
        self.shared_gate = None if backend.ungateable else shared_gate
        self.pictures = Pictures(sources, scoped_cache(backend), partial(needed_size, backend))
        self._frame, self._room = backend.prompts.around(image_part(None), system=system), 0
        self._digest = self.pictures.digest
        self._decoded: dict[int, Image.Image] = {}
        self._ready: dict[int, Prefilled] = {}
        self._shared_look: Look | None = None

    def cached(self) -> Engine:
        """A value from a shared prefill depends on the other pictures, so it is not kept."""
        if self.shared_gate is not None:
            return self
        return Cached(self, self.pictures, scoped_cache(self.backend), (self._frame, self.backend.end_tokens))

    def chunks(self, numbers: Sequence[int], questions: Sequence[str], done: Progress) -> Iterator[list[int]]:
        # A question that would not fit after a picture is refused before that is encoded.
        lengths = [len(self.backend.prompts.tokens(question + self._frame[1])) for question in questions]
        self._room = max([self._room, *lengths])
        self.backend.require_fit(self._room)
        return (self._apart if self.shared_gate is None else self._together)(numbers, done)

    def readable(self, numbers: Sequence[int]) -> list[int]:
        unknown = self.pictures.unknown(numbers)
        for number, image in zip(unknown, self.pictures.read(unknown), strict=True):
            if image is not None:
                self._tokenize(number, image)
        self.pictures.require_one(numbers)
        return [number for number in numbers if number not in self.pictures.skipped]

    def prompt(self, number: int, image: Image.Image) -> Inputs | None:
        """The start of a turn with that image alone, encoded if it can be kept; or None if it is skipped."""
        if (inputs := self._tokenize(number, image)) is None:
            return None
        self.backend.require_fit(inputs["input_ids"].shape[1] + self._room)
        encoded = with_cached_images(self.backend, inputs.to(self.backend.device), [[glance(self.backend, image)]])
        keep_prompt(self.backend, self._frame[0], self.pictures.digests[number], encoded)
        return encoded

    def _load(self, number: int) -> Image.Image:
        return self.pictures.load(number)

    def _tokenize(self, number: int, image: Image.Image) -> BatchFeature | None:
        """None if the processor refuses the image, which is then skipped."""
        try:
            inputs = tokenize_alone(self.backend, self._frame[0], glance(self.backend, image), self.sources[number])
        except ImageError as error:
            self.pictures.skip(number, str(error))
            return None
        self.pictures.accept(number, image)
        return inputs

    def _parted(self, numbers: Sequence[int]) -> Iterator[Sequence[int]]:
        return (numbers[start : start + self.chunk_size] for start in range(0, len(numbers), self.chunk_size))

    def _apart(self, numbers: Sequence[int], done: Progress) -> Iterator[list[int]]:
        """A new image has its prefill at once. One that the model has seen waits until a check needs it."""
        pictures = self.pictures
        unknown = dict.fromkeys(pictures.unknown(numbers))
        coming = pictures.read(list(unknown))
        for chunk in self._parted(numbers):
            self._decoded, self._ready = decoded, ready = {}, {}
            for number in filter(unknown.__contains__, chunk):
                if (image := next(coming)) is None:
                    continue
                if pictures.is_familiar(number, image):
                    decoded[number] = image
                elif self.backend.ungateable:
                    if self._tokenize(number, image) is not None:
                        decoded[number] = image
                elif (prefilled := self._from_pixels(number, image)) is not None:
                    ready[number] = prefilled
                    done(1)
            uncounted = len(chunk) - len(ready)
            if present := [number for number in chunk if number in pictures.digests]:
                yield present
            done(uncounted)

    def _looks(self, numbers: Sequence[int]) -> list[tuple[Look, list[int]]]:
        if self._shared_look is not None and self._shared_look.images.keys() >= set(numbers):
            return [(self._shared_look, list(numbers))]
        if len(self._ready.keys() | self._decoded.keys() | set(numbers)) > 2 * self.chunk_size:
            self._decoded, self._ready = {}, {}
        return [((self._whole if self.backend.ungateable else self._each_alone)(numbers), list(numbers))]

    def _each_alone(self, numbers: Sequence[int]) -> Look:
        decoded, ready = self._decoded, self._ready
        for number in numbers:
            if number not in ready and (kept := self._from_cache(number)) is not None:
                ready[number] = kept
        missing = [number for number in dict.fromkeys(numbers) if number not in ready]
        coming = self.pictures.read([number for number in missing if number not in decoded])
        for number in missing:
            image = decoded.pop(number) if number in decoded else next(coming)
            if image is None or (prefilled := self._from_pixels(number, image)) is None:
                raise self._changed(number)
            ready[number] = prefilled
        return Apart(self.backend, {number: ready[number] for number in numbers})

    def _whole(self, numbers: Sequence[int]) -> Look:
        unread = [number for number in numbers if number not in self._decoded]
        for number, image in zip(unread, self.pictures.read(unread), strict=True):
            if image is None:
                raise self._changed(number)
            self._decoded[number] = image
        glanced = {number: glance(self.backend, self._decoded[number]) for number in numbers}
        return Whole(self.backend, {one: picture_shown(self.backend, glanced[one], self.system) for one in numbers})

    def _changed(self, number: int) -> ImageError:
        return ImageError(f"an image changed while it was being checked; {self.pictures.skipped[number]}")

    def _from_cache(self, number: int) -> Prefilled | None:
        text, pixels = self._frame[0], self.pictures.digest(number)
        if (kept := scoped_cache(self.backend).get(_PREFILLS, (text, pixels))) is not None:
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
        scoped_cache(self.backend).put(_PREFILLS, (self._frame[0], pixels), unpinned)
        return Prefilled(stepper, owners)

    def _together(self, numbers: Sequence[int], done: Progress) -> Iterator[list[int]]:
        coming = self.pictures.read([number for number in numbers if number not in self.pictures.skipped])
        for chunk in self._parted(numbers):
            read = {number: next(coming) for number in chunk if number not in self.pictures.skipped}
            yield from self._shared({number: image for number, image in read.items() if image is not None})
            done(len(chunk))

    def _shared(self, chunk: dict[int, Image.Image]) -> Iterator[list[int]]:
        if not chunk:
            return
        assert self.shared_gate is not None
        backend, images = self.backend, [glance(self.backend, image) for image in chunk.values()]
        parts = [part for number in range(1, len(chunk) + 1) for part in labelled(number, image_part(None))]
        text = backend.prompts.around(*parts, system=self.system)[0]
        try:
            inputs = backend.prompts.tokenize([text], [images])
        except REFUSALS:
            taken = {one: image for one, image in chunk.items() if self._tokenize(one, image)}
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
        self._shared_look = Shared(backend, dict.fromkeys(chunk, prefilled), gate)
        yield list(chunk)
