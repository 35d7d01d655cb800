"""Recording attention mass during any `generate` call."""

import base64
import io
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from ..attention.hook import ForwardPass, before_forward, copies_of
from ..attention.probe import Probe
from ..decoding.vocabulary import vocabulary_of
from ..families.spans import Spans, image_map
from ..images import ImageSource, load_image
from ..models import end_tokens, gated_attention, require_prompt, unwrap
from ..result import generated_rows, until_end
from .trace import Trace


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
        model: Any,
        processor: Any,
        inputs: Mapping[str, Any],
        *,
        layers: Sequence[int] | None = None,
        heads: Sequence[int] | None = None,
        spans: Spans | None = None,
    ) -> None:
        self._model, self._tokenizer = unwrap(model), processor.tokenizer
        self._prompt = require_prompt(self._model, inputs)
        self._images = image_map(self._model.config, processor, inputs, spans)
        self._probe = Probe(self._model.config, self._images, layers, heads)
        self._cache: Any = None  # a weak reference: the generation being recorded is known by its cache
        self._fed: list[Any] = []
        self._exit = ExitStack()

    def __enter__(self) -> "AttentionRecorder":
        self._exit.enter_context(gated_attention(self._model))
        self._exit.callback(before_forward(self._model, self._join))
        self._owner, self._cache = threading.get_ident(), None
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def _join(self, forward: ForwardPass) -> None:
        # A streamer's worker thread may do the generating, but a call in the owner's thread comes first.
        if forward.is_prefill_of(self._prompt) and (self._cache is None or threading.get_ident() == self._owner):
            images = self._images.repeat_interleave(copies_of(self._prompt, forward.tokens), 0).to(
                forward.tokens.device
            )
            self._probe = Probe(self._model.config, images, self._probe.layers, self._probe.heads)
            self._cache, self._fed = weakref.ref(forward.cache), []
        elif self._cache is None or self._cache() is not forward.cache:
            return
        elif forward.past:
            self._fed.append(forward.tokens)
        readings = forward.steering().readings
        if all(reading.probe is not self._probe for reading in readings):  # a stepper brings the probe itself
            readings.append(self._probe.next_reading())

    def traces(self, output: Any, images: Sequence[Sequence[ImageSource]] | None = None) -> list[Trace]:
        """One `Trace` for each row of what `generate` returned. `images`, a list for each prompt, adds thumbnails."""
        rows = generated_rows(output, self._prompt.shape[1])
        ends, padding = end_tokens(self._model, self._tokenizer), self._model.generation_config.pad_token_id
        return self._traces([until_end(row, ends, padding) for row in rows], images)

    def _traces(self, rows: Sequence[list[int]], images: Sequence[Sequence[ImageSource]] | None) -> list[Trace]:
        if self._cache is None:
            raise ValueError(
                "no attention was recorded: call generate inside the `with` block, on the same inputs, "
                "with use_cache=True, an empty cache and no chunked prefill"
            )
        mass = self._probe.mass().cpu()
        fed = [
            [token for step in parts for token in step]
            for parts in zip(*(step.tolist() for step in self._fed), strict=True)
        ]
        if len(rows) != len(mass) or any(
            len(row) > mass.shape[1] or any(a != b for a, b in zip(row[:-1], seen, strict=False))
            for row, seen in zip(rows, fed or [[]] * len(rows), strict=True)
        ):
            raise ValueError("this output is not the one recorded; beam search and assisted decoding cannot be traced")
        vocabulary, copies = vocabulary_of(self._tokenizer), len(rows) // len(self._prompt)
        traces = []
        for index, tokens in enumerate(rows):
            sizes = self._images[index // copies].bincount()[1:].tolist()
            traces.append(
                Trace(
                    mass[index, : len(tokens), : len(sizes)].numpy(),
                    vocabulary.texts(tokens),
                    tokens,
                    list(range(1, len(sizes) + 1)),
                    sizes,
                    self._probe.layers,
                    self._probe.heads,
                    thumbnails=[_thumbnail(image) for image in images[index // copies]] if images else [],
                )
            )
        return traces


def _thumbnail(source: ImageSource) -> str:
    image, data = load_image(source), io.BytesIO()
    image.thumbnail((208, 156))
    image.save(data, "JPEG", quality=80)
    return base64.b64encode(data.getvalue()).decode()
