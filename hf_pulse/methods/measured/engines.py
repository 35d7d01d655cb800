"""Building the local engine for a request."""

import functools
from collections.abc import Mapping

import torch

from ...inputs.files.images import ImageSource, load_image
from ...measuring.engines.local.engine import LocalEngine
from ...measuring.engines.local.in_prompt import PromptEngine, looks_apart, looks_shared, looks_whole
from ...measuring.engines.local.looks import Look
from ...measuring.engines.protocol import Engine
from ...models.backend import Backend
from ...models.prompting.prompts import Inputs


def engine_for(
    backend: Backend, sources: Mapping[int, ImageSource], system: str, shared_gate: float | None, chunk_size: int = 10
) -> LocalEngine:
    return LocalEngine(backend, sources, system, shared_gate, chunk_size)


class PromptEngines:
    """An engine for each row of a prompt that is already tokenized, as `generate` has it."""

    def __init__(
        self,
        backend: Backend,
        inputs: Inputs,
        images: torch.Tensor,
        shared_gate: float | None,
        question: torch.Tensor | None,
    ) -> None:
        self._backend, self._inputs, self._images = backend, inputs, images
        self._gate, self._question = shared_gate, question

    def of_row(self, index: int, sources: Mapping[int, ImageSource]) -> Engine:
        return PromptEngine(self._backend, lambda: self._looks[index], lambda number: load_image(sources[number]))

    @functools.cached_property
    def _looks(self) -> list[Look]:
        backend = self._backend
        if backend.ungateable or backend.family.immovable:
            return looks_whole(backend, self._inputs)
        if self._gate is None or (self._question is not None and backend.is_recurrent):
            return looks_apart(backend, self._inputs, self._images)
        hidden = torch.zeros_like(self._images) if self._question is None else self._question
        return looks_shared(backend, self._inputs, self._images, hidden, self._gate)
