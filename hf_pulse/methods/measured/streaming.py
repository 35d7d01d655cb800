"""Looks at images that are given by their sources, a chunk at a time."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from PIL import Image
from tqdm.auto import tqdm

from ...attention.gate import Gate
from ...chat import image_part, labelled, tokenize
from ...decoding.stepper import Stepper
from ...families.spans import image_map
from ...image_cache import CachedModel
from ...images import ImageError, ImageSource, load_image
from ...models import context_length, require_fit, require_softmax_layers
from .looks import Apart, Look, Prefilled, Shared
from .prefixes import cached_prefill, split_prompt

_ROOM_FOR_CHECK = 128


@dataclass
class Stream:
    """Only one chunk is in memory. An image that cannot be read is left out, with a warning and an entry in `skipped`.

    shared_gate: λ for one prefill that a chunk's images share, or None for a prefill each.
    """

    reader: CachedModel
    sources: Mapping[int, ImageSource]
    shared_gate: float | None = None
    chunk_size: int = 10
    progress: bool = False
    skipped: dict[int, str] = field(default_factory=dict)

    def __call__(self, numbers: Sequence[int]) -> Iterator[Look]:
        require_softmax_layers(self.reader.model)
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
                image = load_image(self.sources[number])
            except ImageError as error:
                self.skipped[number] = f"skipped image {number}: {error}"
                warnings.warn(self.skipped[number], stacklevel=2)
            else:
                yield number, image
            count()

    def _apart(self, chunk: Iterator[tuple[int, Image.Image]]) -> Look:
        prefix, tail = split_prompt(self.reader.processor, image_part(None))
        images = {number: cached_prefill(self.reader, prefix, image_part(image)) for number, image in chunk}
        return Apart(self.reader.model, self.reader.processor, tail, images)

    def _shared(self, chunk: dict[int, Image.Image], strength: float) -> Iterator[Look]:
        if not chunk:
            return
        model, processor, images = self.reader.model, self.reader.processor, list(chunk.values())
        parts = [part for number in range(1, len(chunk) + 1) for part in labelled(number, image_part(None))]
        prefix, tail = split_prompt(processor, *parts)
        inputs = tokenize(processor, [prefix], [images]).to(model.device)
        length = inputs["input_ids"].shape[1]
        if length + _ROOM_FOR_CHECK > context_length(model) and (half := len(chunk) // 2):
            for numbers in (list(chunk)[:half], list(chunk)[half:]):
                yield from self._shared({number: chunk[number] for number in numbers}, strength)
            return
        require_fit(model, length)
        owners = image_map(model.config, processor, inputs)
        prefilled = Prefilled(Stepper.prefill(model, self.reader.encode_images(inputs, [images])), owners[0])
        gate = Gate(owners.to(model.device), strength, None, model.dtype)
        yield Shared(model, processor, tail, dict.fromkeys(chunk, prefilled), gate)
