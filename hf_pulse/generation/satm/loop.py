"""Decoding S-ATM's two pathways."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import torch
from transformers import (
    GenerationConfig,
    LogitsProcessorList,
    PreTrainedModel,
    ProcessorMixin,
    RepetitionPenaltyLogitsProcessor,
    StoppingCriteriaList,
)
from transformers.generation.streamers import BaseStreamer

from ...inputs.questions.chat import Chat, as_chats, image_part, images_in, parts_in, replace_images, text_part
from ...models.backend import Backend
from ...models.passes.loop import Loop, Output, unsupported
from ...models.passes.probe import Probe
from ...models.passes.stepper import Stepper, StepperGroup, join_steppers
from ...models.prompting.chat_videos import frames_of
from ...models.prompting.prompts import Inputs
from ...models.spans import InseparableImages, Spans
from ...models.vision.features import features_in
from ..attention.caller import streamer_for
from ..decoding.replies import Reply
from .captions import by_chat, captions_for
from .config import SATMConfig
from .merge import Merger, WeightRule, attention_guided_weight

T = TypeVar("T")


class SATMLoop:
    """Decodes as a `custom_generate` strategy. It takes the arguments of `SATM`, and trusts that the inputs fit."""

    def __init__(
        self,
        processor: ProcessorMixin,
        messages: Chat | Sequence[Chat],
        config: SATMConfig | None = None,
        captions: Sequence[str] | Sequence[Sequence[str]] | None = None,
        *,
        weight_rule: WeightRule = attention_guided_weight,
        layers: Sequence[int] | None = None,
        heads: Sequence[int] | None = None,
        spans: Spans | None = None,
        streamer: BaseStreamer | None = None,
        template_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(config := SATMConfig() if config is None else config, SATMConfig):
            raise TypeError(f"config must be a SATMConfig, got {type(config).__name__}")
        self._processor, self._chats, self._config, self._rule = processor, as_chats(messages), config, weight_rule
        self._captions = None if captions is None else by_chat(captions, image_counts(self._chats))
        self._layers, self._heads, self._spans = layers, heads, spans
        self._streamer, self._template_kwargs = streamer, template_kwargs or {}
        self._lengths: list[int] = []  # the tokens in each row of the latest generation

    def __call__(
        self,
        model: PreTrainedModel,
        input_ids: torch.Tensor,
        logits_processor: LogitsProcessorList,
        stopping_criteria: StoppingCriteriaList,
        generation_config: GenerationConfig,
        **model_kwargs: Any,
    ) -> Output:
        if refused := unsupported(model, generation_config, model_kwargs):
            raise ValueError(f"SATM does not support {' or '.join(refused)}")
        backend, inputs = Backend(model, self._processor), {**model_kwargs, "input_ids": input_ids}
        backend.require_gateable()
        backend.require_prompt(inputs)
        copies, counts = generation_config.num_return_sequences or 1, image_counts(self._chats)
        if copies > 1:
            backend.require_copyable(inputs)
        images = self._image_map(backend, inputs, copies)
        probe = Probe(model.config, images.to(model.device), self._layers, self._heads)
        penalised = any(isinstance(processor, RepetitionPenaltyLogitsProcessor) for processor in logits_processor)
        merger = Merger(self._config, self._rule, probe.images.any(-1), penalised)
        loop = Loop(
            input_ids, logits_processor, stopping_criteria, generation_config, streamer_for(model, self._streamer)
        )
        with backend.gating():
            captions = _repeated(self._captions or self._caption(backend, inputs, images, copies), copies)
            pathways = [Stepper.prefill(model, inputs, probe=probe)]
            if any(counts):
                pathways.append(self._caption_pathway(backend, captions, copies))
            stepper = join_steppers(pathways)
            del pathways  # their caches may have been copied
            self._lengths = _decode(stepper, probe, merger, loop)
        self._merger, self._used, self._start = merger, captions, input_ids.shape[1]
        return loop.output()

    def with_record(self, row: int, reply: Reply) -> Reply:
        """Returns a reply of the latest generation, with its captions and its merge steps."""
        return reply.after(captions=list(self._used[row]), merge=self._merger.record(row, len(reply.tokens)))

    def _image_map(self, backend: Backend, inputs: Inputs, copies: int) -> torch.Tensor:
        """The merge needs only to know which tokens are visual. Knowing whose they are spares the vision tower."""
        spans, counts = None if self._spans is None else _repeated(self._spans, copies), image_counts(self._chats)
        if not any(parts_in(chat, "video") for chat in self._chats):
            with suppress(InseparableImages):
                images = backend.image_map(inputs, spans, _repeated(counts, copies))
                if (found := images[::copies].amax(-1).tolist()) != counts:
                    raise ValueError(
                        f"the inputs hold {found} images a row, but the messages given to SATM hold {counts}"
                    )
                return images
        return backend.is_visual(inputs["input_ids"]).long().cpu()

    def _caption(self, backend: Backend, inputs: Inputs, images: torch.Tensor, copies: int) -> list[list[str]]:
        counts, found = image_counts(self._chats), images.amax(-1).tolist()
        every = iter(features_in(inputs, images) if found[::copies] == counts else ())
        by_row = [list(itertools.islice(every, count)) for count in found]
        features = [image for row in by_row[::copies] for image in row]
        sources = [image for chat in self._chats for image in images_in(_as_frames(chat))]
        return by_chat(captions_for(backend, sources, self._config, features), counts)

    def _caption_pathway(self, backend: Backend, captions: list[list[str]], copies: int) -> Stepper:
        chats = list(map(_captioned, _repeated(self._chats, copies), captions))
        return Stepper.prefill(backend.model, backend.encode(chats, **self._template_kwargs))


def image_counts(chats: Sequence[Chat]) -> list[int]:
    """Returns how many captions each chat needs."""
    return [len(images_in(_as_frames(chat))) for chat in chats]


def _as_frames(chat: Chat) -> Chat:
    """A video is captioned frame by frame."""
    return replace_images(chat, lambda _, part: [image_part(frame.source) for frame in frames_of(part)], "video")


def _repeated(rows: Sequence[T], copies: int) -> list[T]:
    return [row for row in rows for _ in range(copies)]


def _captioned(chat: Chat, captions: Sequence[str]) -> Chat:
    return replace_images(_as_frames(chat), lambda number, _: [text_part(captions[number - 1] + "\n")])


def _decode(stepper: Stepper | StepperGroup, probe: Probe, merger: Merger, loop: Loop) -> list[int]:
    """The stepper's rows are the image pathways, then any caption pathways. Returns each row's length."""
    rows = len(loop.sequences)
    lengths, pathways = [0] * rows, len(stepper.logits) // rows
    while True:
        logits = stepper.logits[:, -1]
        merged = merger(logits[:rows], logits[-rows:], probe.mass(first=-1)[:, -1].sum(-1))
        lengths = [length + running for length, running in zip(lengths, loop.running, strict=True)]
        loop.sample(merged)
        if loop.finished:
            return lengths
        stepper.retire(loop.needed * pathways)
        stepper.step(loop.sequences[:, -1:].repeat(pathways, 1))
