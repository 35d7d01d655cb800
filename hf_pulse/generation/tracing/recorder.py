"""Recording attention mass during any `generate` call."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from transformers import PreTrainedModel, ProcessorMixin

from ...inputs.files.images import ImageSource, source_name
from ...models.backend import Backend
from ...models.spans import Spans
from ..attention.caller import generate_arguments, holds_images, image_digests
from ..attention.hook import ForwardPass
from ..decoding.loop import generated_rows, until_end
from ..decoding.uncached import cache_switched_on
from .recording import Labels, Recording, thumbnail
from .trace import Trace


class _OwnImages(Recording):
    """Leaves out calls with the same tokens and other images, whose outputs may look like the recorded one."""

    def __init__(self, backend: Backend, inputs: Mapping[str, Any], *options: Any) -> None:
        super().__init__(backend, inputs, *options)
        self._digests = image_digests(backend.model, inputs)
        self._calls: set[tuple[bool, bool]] = set()  # whether each was in the owner's thread, and had the images

    def __enter__(self) -> Recording:
        self._calls.clear()
        self._exit.enter_context(cache_switched_on(self._backend.model))
        return super().__enter__()

    def _join(self, forward: ForwardPass) -> None:
        if forward.is_prefill_of(self.prompt):
            is_own = holds_images(self._backend.model, generate_arguments(self._backend.model), self._digests)
            self._calls.add((threading.get_ident() == self._owner, is_own))
            if not is_own:
                return
        super()._join(forward)

    def traces(self, rows: Sequence[list[int]], labels: Sequence[Labels]) -> list[Trace]:
        # Other threads' calls matter only where the owner made none.
        if not all([is_own for by_owner, is_own in self._calls if by_owner] or [own for _, own in self._calls]):
            raise ValueError(
                "the images given to generate differ from those that this recorder was made with: "
                "make a new one for new images"
            )
        return super().traces(rows, labels)


class AttentionRecorder:
    """A context manager that records where the model looks while it generates from `inputs`.

    It changes nothing that is generated, and ignores calls on other prompts. The default layers are those
    at 0%, 50% and 100% depth, and the default heads are all of them.

    Example:
        with AttentionRecorder(model, processor, inputs) as recorder:
            output = model.generate(**inputs, max_new_tokens=64)
        trace = recorder.traces(output)[0]
    """

    def __init__(
        self,
        model: PreTrainedModel,
        processor: ProcessorMixin,
        inputs: Mapping[str, Any],
        *,
        layers: Sequence[int] | None = None,
        heads: Sequence[int] | None = None,
        spans: Spans | None = None,
    ) -> None:
        self._backend = Backend(model, processor)
        self._recording = _OwnImages(self._backend, inputs, layers, heads, spans)

    def __enter__(self) -> "AttentionRecorder":
        self._recording.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._recording.__exit__(*exception)

    def traces(self, output: Any, images: Sequence[Sequence[ImageSource]] | None = None) -> list[Trace]:
        """One `Trace` for each row of what `generate` returned. `images`, a list for each prompt, adds thumbnails."""
        prompts, length = self._recording.prompt.shape
        ends, padding = self._backend.end_tokens, self._backend.model.generation_config.pad_token_id
        rows = [until_end(row, ends, padding) for row in generated_rows(output, length)]
        labels = [
            {"thumbnails": list(map(thumbnail, sources)), "sources": list(map(source_name, sources))}
            for sources in images or [[]] * prompts
        ]
        return self._recording.traces(rows, labels)
