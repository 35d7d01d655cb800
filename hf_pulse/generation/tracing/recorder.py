"""Recording attention mass during any `generate` call."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from transformers import PreTrainedModel, ProcessorMixin

from ...inputs.files.names import ImageSource, source_name
from ...models.backend import Backend
from ...models.spans import Spans
from ..attention.caller import image_digests
from ..decoding.loop import generated_rows, until_end
from ..decoding.uncached import cache_switched_on
from .recording import Recording, thumbnail
from .trace import Trace


class AttentionRecorder:
    """Records, as a context manager, where the model looks while it generates from `inputs`.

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
        self._backend, self._exit = Backend(model, processor), ExitStack()
        digests = image_digests(self._backend.model, inputs)
        self._recording = Recording(self._backend, inputs, layers, heads, spans, digests)

    def __enter__(self) -> "AttentionRecorder":
        self._exit.enter_context(self._recording)
        self._exit.enter_context(cache_switched_on(self._backend.model))
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def traces(self, output: Any, images: Sequence[Sequence[ImageSource]] | None = None) -> list[Trace]:
        """Returns a `Trace` for each row of `generate`'s output. `images`, a list for each prompt, adds thumbnails."""
        prompts, length = self._recording.prompt.shape
        ends, padding = self._backend.end_tokens, self._backend.model.generation_config.pad_token_id
        rows = [until_end(row, ends, padding) for row in generated_rows(output, length)]
        labels = [
            {"thumbnails": list(map(thumbnail, sources)), "sources": list(map(source_name, sources))}
            for sources in images or [[]] * prompts
        ]
        return self._recording.traces(rows, labels)
