"""The local engines that need the gate or a caller's own prompt, and the choice among them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from PIL import Image

from ...generation.attention.gate import Gate
from ...inputs.files.names import ImageSource
from ...inputs.questions.chat import image_part, labelled
from ...measuring.engines.local.batches import Batch, Prefill, PrefilledBatch, Steps
from ...measuring.engines.local.engine import LocalEngine
from ...measuring.engines.protocol import Engine, Progress, Subject
from ...models.backend import Backend
from ...models.passes.branches import branch
from ...models.passes.stepper import Stepper
from ...models.prompting.prompts import Inputs, pictures_in
from ...models.rows import one_image_a_row, until_last_image
from ...models.vision.feature_cache import with_cached_images
from ...models.vision.refusals import REFUSALS
from ...models.vision.resolution import glance

_ROOM_FOR_CHECK = 128


def engine_for(
    backend: Backend, sources: Mapping[int, ImageSource], system: str, shared_gate: float | None, chunk_size: int = 10
) -> LocalEngine:
    """shared_gate: λ for one prefill that every `chunk_size` pictures share, or None for a prefill each."""
    if shared_gate is None or backend.ungateable:
        return LocalEngine(backend, sources, system)
    return SharedPrefillEngine(backend, sources, system, shared_gate, chunk_size)


@dataclass
class GatedBatch(PrefilledBatch):
    """The pictures share one prefill. A question names its picture, and the gate damps the others."""

    gate: Gate

    @classmethod
    def of(
        cls, backend: Backend, stepper: Stepper, owners: torch.Tensor, numbers: Sequence[int], gate: Gate
    ) -> "GatedBatch":
        """`owners` is the image map of the stepper's one row, and `numbers` name its pictures in order."""
        prefills = {number: Prefill(stepper, 0, _from_end(owners == at)) for at, number in enumerate(numbers, 1)}
        return cls(backend, prefills, gate)  # type: ignore[arg-type]

    def steps(self, text: str, subjects: Sequence[Subject], budget: int) -> Steps:
        stepper, images = self.prefills[subjects[0]].stepper, [list(self.prefills).index(one) + 1 for one in subjects]
        branches = branch(stepper, torch.stack([self.gate.prompt_bias(0, [image]) for image in images])[None])
        feeds = dict(enumerate(self.tokens_after(stepper.length, f"Look at image {one}. {text}") for one in images))
        while True:
            with self.backend.gating():
                logits = branches.step({(0, place): tokens for place, tokens in feeds.items()})
            feeds = {place: [token] for place, token in (yield logits).items()}


class SharedPrefillEngine(LocalEngine):
    def __init__(
        self, backend: Backend, sources: Mapping[int, ImageSource], system: str, strength: float, chunk_size: int
    ) -> None:
        super().__init__(backend, sources, system)
        self._strength, self._chunk_size = strength, chunk_size
        self._shared = PrefilledBatch(backend, {})

    def cached(self) -> Engine:
        """A value depends on the other pictures of its chunk, so it is not kept."""
        return self

    def _batch(self, subjects: Sequence[Subject]) -> Batch:
        return self._shared if self._shared.prefills.keys() >= set(subjects) else super()._batch(subjects)

    def _chunks(self, numbers: Sequence[int], done: Progress) -> Iterator[list[int]]:
        coming = self.pictures.read([number for number in numbers if number not in self.pictures.skipped])
        for start in range(0, len(numbers), self._chunk_size):
            chunk = numbers[start : start + self._chunk_size]
            read = {number: next(coming) for number in chunk if number not in self.pictures.skipped}
            yield from self._share({number: image for number, image in read.items() if image is not None})
            done(len(chunk))

    def _share(self, chunk: dict[int, Image.Image]) -> Iterator[list[int]]:
        """Pictures that do not fit in the context together are shown in halves."""
        if not chunk:
            return
        backend, images = self.backend, [glance(self.backend, image) for image in chunk.values()]
        parts = [part for number in range(1, len(chunk) + 1) for part in labelled(number, image_part(None))]
        try:
            inputs = backend.prompts.tokenize([backend.prompts.around(*parts, system=self.system)[0]], [images])
        except REFUSALS:
            if len(taken := self._prompts.of_images(list(chunk), chunk.values())) == len(chunk):
                raise
            yield from self._share({number: chunk[number] for number in taken})
            return
        length = inputs["input_ids"].shape[1]
        if length + max(self._prefills.room, _ROOM_FOR_CHECK) > backend.context_length and (half := len(chunk) // 2):
            for numbers in (list(chunk)[:half], list(chunk)[half:]):
                yield from self._share({number: chunk[number] for number in numbers})
            return
        backend.require_fit(length + self._prefills.room)
        stepper = Stepper.prefill(backend.model, with_cached_images(backend, inputs.to(backend.device), [images]))
        owners = backend.image_map(inputs)
        gate = Gate(owners.to(backend.device), self._strength, None, backend.model.dtype)
        self._shared = GatedBatch.of(backend, stepper, owners[0], list(chunk), gate)
        yield list(chunk)


@dataclass
class PromptEngines:
    """An engine for each row of a prompt that is already tokenized, as `generate` has it.

    images: its image map. question: the tokens to hide in a shared prefill, if any.
    """

    backend: Backend
    inputs: Inputs
    images: torch.Tensor
    shared_gate: float | None
    question: torch.Tensor | None

    def of_row(self, index: int, sources: Mapping[int, ImageSource]) -> LocalEngine:
        """`sources` serve for close looks."""
        if not self.backend.ungateable and not self.backend.family.immovable:
            return _PromptEngine(self.backend, sources, lambda: self._batches[index])
        if rows := pictures_in(self.inputs):
            return LocalEngine(self.backend, dict(enumerate(rows[index], 1)))
        return _PromptEngine(self.backend, sources, _refuse_without_pictures)

    @cached_property
    def _batches(self) -> list[Batch]:
        """All rows are prefilled together, when the first picture is asked about."""
        backend, counts = self.backend, self.images.amax(-1).tolist()
        # No mask hides the question from a recurrent state.
        if self.shared_gate is None or (self.question is not None and backend.is_recurrent):
            inputs, owners = one_image_a_row(backend, self.inputs, self.images)
            stepper = Stepper.prefill(backend.model, inputs)
            prefills = (Prefill(stepper, row, _from_end(own > 0)) for row, own in enumerate(owners))
            return [PrefilledBatch(backend, {at: next(prefills) for at in range(1, count + 1)}) for count in counts]
        hidden = torch.zeros_like(self.images) if self.question is None else self.question.long()
        inputs, marks = until_last_image(backend, self.inputs, owners=self.images, hidden=hidden)
        stepper, batches = Stepper.prefill(backend.model, inputs), list[Batch]()
        for row, (owners, hides) in enumerate(zip(marks["owners"], marks["hidden"].bool(), strict=True)):
            places = owners[None].to(backend.device), hides[None].to(backend.device)
            gate = Gate(places[0], self.shared_gate, places[1], backend.model.dtype)
            batches.append(GatedBatch.of(backend, stepper.row(row), owners, range(1, counts[row] + 1), gate))
        return batches


class _PromptEngine(LocalEngine):
    """`pictures` gives the batch that holds all of the row's pictures."""

    def __init__(self, backend: Backend, sources: Mapping[int, ImageSource], pictures: Callable[[], Batch]) -> None:
        super().__init__(backend, sources)
        self._all_pictures = pictures

    def _chunks(self, numbers: Sequence[int], done: Progress) -> Iterator[list[int]]:
        return iter([list(numbers)] if numbers else [])

    def _batch(self, subjects: Sequence[Subject]) -> Batch:
        return self._all_pictures() if isinstance(subjects[0], int) else super()._batch(subjects)


def _refuse_without_pictures() -> Batch:
    raise ValueError(
        "each image has to be shown to this model alone: "
        "make the inputs with hf_pulse.prepare_inputs, which keeps the images, and give it no video"
    )


def _from_end(flags: torch.Tensor) -> list[int]:
    return (flags.nonzero()[:, 0] - len(flags)).tolist()
