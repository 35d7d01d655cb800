"""Looks at the images of a prompt that is already tokenized, as `generate` has it: one look for each row."""

import torch

from ..attention.gate import Gate
from ..decoding.stepper import Stepper
from ..models.backend import Backend
from ..models.rows import one_image_a_row, until_last_image
from ..prompting.prompts import Inputs, pictures_in
from .looks import Apart, Look, Prefilled, Shared
from .whole import Whole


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
    return [Whole(backend, dict(enumerate(images, 1))) for images in rows]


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
