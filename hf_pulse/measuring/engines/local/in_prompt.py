"""A local model as an engine, for the images of a prompt that is already tokenized, as `generate` has it."""

from collections.abc import Callable, Iterator, Sequence

import torch
from PIL import Image

from ....generation.attention.gate import Gate
from ....models.backend import Backend
from ....models.passes.stepper import Stepper
from ....models.prompting.prompts import Inputs, pictures_in
from ....models.rows import one_image_a_row, until_last_image
from ..protocol import Progress
from .base import OnLooks
from .looks import Apart, Look, Prefilled, Shared
from .showing import picture_shown
from .whole import Whole


class PromptEngine(OnLooks):
    """One row. `look` is called only when a picture is asked about. `load` gives a picture for a close look."""

    def __init__(self, backend: Backend, look: Callable[[], Look], load: Callable[[int], Image.Image]) -> None:
        super().__init__(backend)
        self._look, self._loader = look, load

    def chunks(self, numbers: Sequence[int], questions: Sequence[str], done: Progress) -> Iterator[list[int]]:
        return iter([list(numbers)] if numbers else [])

    def _looks(self, numbers: Sequence[int]) -> list[tuple[Look, list[int]]]:
        return [(self._look(), list(numbers))]

    def _load(self, number: int) -> Image.Image:
        return self._loader(number)


def looks_apart(backend: Backend, inputs: Inputs, images: torch.Tensor) -> list[Look]:
    batch, owners = one_image_a_row(backend, inputs, images)
    stepper = Stepper.prefill(backend.model, batch)
    prefilled = (Prefilled(stepper.row(index), row) for index, row in enumerate(owners))
    return [
        Apart(backend, {number: next(prefilled) for number in range(1, count + 1)})
        for count in images.amax(-1).tolist()
    ]


def looks_whole(backend: Backend, inputs: Inputs) -> list[Look]:
    if (rows := pictures_in(inputs)) is None:
        raise ValueError(
            "each image has to be shown to this model alone: "
            "make the inputs with hf_pulse.prepare_inputs, which keeps the images, and give it no video"
        )
    return [Whole(backend, {at: picture_shown(backend, one) for at, one in enumerate(row, 1)}) for row in rows]


def looks_shared(
    backend: Backend, inputs: Inputs, images: torch.Tensor, question: torch.Tensor, strength: float
) -> list[Look]:
    """The `question` tokens are hidden."""
    batch, marks = until_last_image(backend, inputs, owners=images, hidden=question.long())
    stepper = Stepper.prefill(backend.model, batch)
    looks: list[Look] = []
    for row, (owners, hidden) in enumerate(zip(marks["owners"], marks["hidden"].bool(), strict=True)):
        gate = Gate(owners[None].to(backend.device), strength, hidden[None].to(backend.device), backend.model.dtype)
        prefilled = dict.fromkeys(range(1, int(owners.max()) + 1), Prefilled(stepper.row(row), owners))
        looks.append(Shared(backend, prefilled, gate))
    return looks
