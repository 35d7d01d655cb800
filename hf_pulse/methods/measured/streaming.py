"""Looks at images that are given by their sources, a chunk at a time."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from PIL import Image
from tqdm.auto import tqdm
from transformers import BatchFeature

from ...attention.gate import Gate
from ...backend.backend import Backend
from ...backend.cache import digest
from ...backend.recall import remember, with_cached_images
from ...decoding.stepper import Stepper
from ...questions.chat import image_part, labelled
from ...questions.images import ImageError, load_image
from ...questions.question import Question
from .looks import Apart, Look, Prefilled, Shared

_ROOM_FOR_CHECK = 128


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
    skipped: dict[int, str] = field(default_factory=dict)

    def __call__(self, numbers: Sequence[int]) -> Iterator[Look]:
        hidden = not self.progress or len(numbers) < 2
        with tqdm(total=len(numbers), desc="Checking", unit="image", disable=hidden, leave=False) as bar:
            for start in range(0, len(numbers), self.chunk_size):
                chunk = self._load(numbers[start : start + self.chunk_size], bar.update)
                if self.shared_gate is not None:
                    yield from self._shared(dict(chunk), self.shared_gate)
                elif (look := self._apart(chunk)).images:
                    yield look
        self._require_one(numbers)

    def readable(self, numbers: Sequence[int]) -> list[int]:
        found = [number for number, _ in self._load(numbers, lambda: None)]
        self._require_one(numbers)
        return found

    def _require_one(self, numbers: Sequence[int]) -> None:
        if numbers and all(number in self.skipped for number in numbers):
            raise ImageError(f"no image could be read; {self.skipped[numbers[0]]}")

    def _load(self, numbers: Sequence[int], count: Callable[[], object]) -> Iterator[tuple[int, Image.Image]]:
        for number in numbers:
            try:
                image = load_image(self.question.images[number])
            except ImageError as error:
                self.skipped[number] = f"skipped image {number}: {error}"
                warnings.warn(self.skipped[number], stacklevel=2)
            else:
                yield number, image
            count()

    def _apart(self, chunk: Iterator[tuple[int, Image.Image]]) -> Look:
        prefix, images = self.backend.prompts.around(image_part(None), system=self.question.system)[0], {}
        for number, image in chunk:
            stepper, owners = remember(self.backend, (prefix, digest(image)), partial(self._kept, prefix, image), _size)
            images[number] = Prefilled(replace(stepper, model=self.backend.model), owners)
        return Apart(self.backend, images)

    def _kept(self, prefix: str, image: Image.Image) -> Prefilled:
        """A prefill for the cache, which must not pin the model."""
        stepper, owners = self._prefill(self.backend.prompts.tokenize([prefix], [[image]]), [image])
        return Prefilled(replace(stepper, model=None, logits=stepper.logits[..., :0].clone()), owners)

    def _shared(self, chunk: dict[int, Image.Image], strength: float) -> Iterator[Look]:
        if not chunk:
            return
        backend, images = self.backend, list(chunk.values())
        parts = [part for number in range(1, len(chunk) + 1) for part in labelled(number, image_part(None))]
        inputs = backend.prompts.tokenize([backend.prompts.around(*parts, system=self.question.system)[0]], [images])
        if inputs["input_ids"].shape[1] + _ROOM_FOR_CHECK > backend.context_length and (half := len(chunk) // 2):
            for numbers in (list(chunk)[:half], list(chunk)[half:]):
                yield from self._shared({number: chunk[number] for number in numbers}, strength)
            return
        prefilled = self._prefill(inputs, images)
        gate = Gate(prefilled.owners[None].to(backend.device), strength, None, backend.model.dtype)
        yield Shared(backend, dict.fromkeys(chunk, prefilled), gate)

    def _prefill(self, inputs: BatchFeature, images: Sequence[Image.Image]) -> Prefilled:
        self.backend.require_fit(inputs["input_ids"].shape[1])
        encoded = with_cached_images(self.backend, inputs.to(self.backend.device), [images])
        return Prefilled(Stepper.prefill(self.backend.model, encoded), self.backend.image_map(inputs)[0])


def _size(prefilled: Prefilled) -> int:
    return prefilled.stepper.nbytes
