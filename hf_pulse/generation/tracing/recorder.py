"""Recording attention mass during any `generate` call."""

import base64
import io
import operator
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import torch
from transformers import Cache, PreTrainedModel, ProcessorMixin

from ...inputs.files.images import load_image
from ...inputs.files.names import ImageSource, source_name
from ...models.backend import Backend
from ...models.passes.loop import Output, generated_rows, until_end
from ...models.passes.probe import Probe
from ...models.spans import Spans
from ..attention.caller import generate_arguments, holds_images, image_digests
from ..attention.hook import ForwardPass, before_forward, copies_of
from ..decoding.uncached import cache_switched_on
from .trace import Trace

Labels = Mapping[str, Any]  # fields of a `Trace` that its passes do not tell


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
        self._backend = backend = Backend(model, processor)
        self._prompt = backend.require_prompt(inputs)
        backend.require_gateable()
        self._images = backend.image_map(inputs, spans)
        self._probe = Probe(backend.model.config, self._images, layers, heads)
        self._cache: weakref.ref[Cache] | None = None  # the generation being recorded is known by its cache
        self._fed: list[torch.Tensor] = []
        self._calls: set[tuple[bool, bool]] = set()  # whether each was in the owner's thread, and had the images
        self._digests, self._exit, self._lock = image_digests(backend.model, inputs), ExitStack(), threading.Lock()

    def __enter__(self) -> "AttentionRecorder":
        self._exit.enter_context(self._backend.gating())
        self._exit.enter_context(cache_switched_on(self._backend.model))
        self._exit.callback(before_forward(self._backend.model, self._before))
        self._owner, self._cache, self._calls = threading.get_ident(), None, set()
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def _before(self, forward: ForwardPass) -> None:
        with self._lock:  # other threads' passes on the same prompt come here too
            if forward.is_prefill_of(self._prompt):
                self._begin(forward)
            elif self._cache is not None and self._cache() is forward.cache:
                if len(forward.tokens) == len(self._probe.images):  # until a row leaves the batch
                    self._fed.append(forward.tokens)
                self._read(forward)

    def _begin(self, forward: ForwardPass) -> None:
        model, by_owner = self._backend.model, threading.get_ident() == self._owner
        self._calls.add((by_owner, is_own := holds_images(model, generate_arguments(model), self._digests)))
        # A streamer's worker thread may do the generating, but a call in the owner's thread comes first.
        if is_own and (self._cache is None or by_owner):
            images = self._images.repeat_interleave(copies_of(self._prompt, forward.tokens), 0).to(
                forward.tokens.device
            )
            self._probe = Probe(model.config, images, self._probe.layers, self._probe.heads)
            self._cache, self._fed = weakref.ref(forward.cache), []
            self._read(forward)

    def _read(self, forward: ForwardPass) -> None:
        readings = forward.steering().readings
        if all(reading.probe is not self._probe for reading in readings):  # a stepper brings the probe itself
            readings.append(self._probe.next_reading())

    def traces(self, output: Output, images: Sequence[Sequence[ImageSource]] | None = None) -> list[Trace]:
        """Returns a `Trace` for each row of `generate`'s output. `images`, a list for each prompt, adds thumbnails."""
        prompts, length = self._prompt.shape
        ends, padding = self._backend.end_tokens, self._backend.model.generation_config.pad_token_id
        labels = [
            {"thumbnails": list(map(thumbnail, sources)), "sources": list(map(source_name, sources))}
            for sources in images or [[]] * prompts
        ]
        return self.labelled_traces([until_end(row, ends, padding) for row in generated_rows(output, length)], labels)

    def labelled_traces(self, rows: Sequence[list[int]], labels: Sequence[Labels]) -> list[Trace]:
        """Returns a trace of the new tokens of each row. `labels` has an entry for each prompt."""
        mass, copies, traces = self._mass_of(rows), len(rows) // len(self._prompt), []
        for index, tokens in enumerate(rows):
            sizes = self._images[index // copies].bincount()[1:].tolist()
            known: Labels = {"numbers": list(range(1, len(sizes) + 1)), **labels[index // copies]}
            steps, texts = mass[index, : len(tokens), : len(sizes)].numpy(), self._backend.vocabulary.texts(tokens)
            layers, heads = self._probe.layers, self._probe.heads
            traces.append(Trace(steps, texts, tokens, visual_tokens=sizes, layers=layers, heads=heads, **known))
        return traces

    def _mass_of(self, rows: Sequence[list[int]]) -> torch.Tensor:
        # Other threads' calls matter only where the owner made none.
        if not all([is_own for by_owner, is_own in self._calls if by_owner] or [own for _, own in self._calls]):
            raise ValueError(
                "the images given to generate differ from those that this recorder was made with: "
                "make a new one for new images"
            )
        if self._cache is None:
            raise ValueError(
                "no attention was recorded: call generate inside the `with` block, on the same inputs, "
                "with use_cache=True, an empty cache and no chunked prefill"
            )
        mass = self._probe.mass().cpu()
        fed = torch.cat(self._fed, 1).tolist() if self._fed else [[]] * len(mass)
        # A stepper that stacks two caches brings the probe itself, and its tokens are not seen here.
        if len(rows) != len(mass) or any(
            len(row) > mass.shape[1] or any(map(operator.ne, row[:-1], seen))
            for row, seen in zip(rows, fed, strict=True)
        ):
            raise ValueError("this output is not the one recorded; beam search and assisted decoding cannot be traced")
        return mass


def thumbnail(source: ImageSource) -> str:
    image, data = load_image(source), io.BytesIO()
    image.thumbnail((208, 156))
    image.save(data, "JPEG", quality=80)
    return base64.b64encode(data.getvalue()).decode()
