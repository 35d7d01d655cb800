"""Some questions for one method on a local model, with the steps that all methods share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from transformers import LogitsProcessor, PreTrainedModel, ProcessorMixin

from ...inputs.answers.result import Result, build_result
from ...inputs.files.images import load_image, read_ahead
from ...inputs.files.names import ImageError
from ...inputs.questions.chat import Chat, image_part, images_in, replace_images, user_chat
from ...inputs.questions.question import Question
from ...models import ContextError
from ...models.backend import Backend
from ...models.passes.generating import generate
from ...models.passes.loop import Output
from ...models.prompting.prompts import Inputs, require_image_count
from ...models.vision.feature_cache import with_cached_images
from ...models.vision.refusals import REFUSALS, tokenize_alone
from ...models.vision.resolution import needed_size
from ...settings import refuse_unknown
from ...storage.cache import ImageCache
from ..decoding.penalties import Penalties
from ..decoding.replies import Reply
from ..tracing.recorder import AttentionRecorder, Labels, thumbnail
from ..tracing.trace import Trace, timeline_of
from .configured import Configured
from .request import Entry, Request

_CHECK_EVERY = 16


class Generated(NamedTuple):
    output: Output
    recorder: AttentionRecorder | None


@dataclass(frozen=True, kw_only=True)
class Job(Request):
    """Questions for a local model."""

    backend: Backend

    @classmethod
    def create(cls, backend: Backend, method: Configured, questions: Sequence[Question], **fields: Any) -> "Job":
        # A new backend reads the weights again, which may have changed since the last request.
        job = cls.for_questions(method, questions, backend=backend.with_cache(backend.cache), **fields)
        if job.options.get("num_return_sequences", 1) != 1:
            raise ValueError("ask returns one result: call it again, or use generate, in place of num_return_sequences")
        refuse_unknown(job.trace or (), ("layers", "heads"), "trace option")
        if job.trace is not None:
            backend.require_gateable()
        for question in questions:
            backend.require_fit(len(backend.prompts.tokens(question.wording)))
        return job

    def run(self) -> list[Result]:
        streams = self.method.inner is not None or getattr(self.config, "measures", False)
        try:
            if self.in_turn and not streams:
                return [self.method.run(self.of(entry))[0] for entry in self.entries]
            return self.method.run(self)
        finally:
            if self.backend.cache is not None:
                self.backend.cache.flush()

    @property
    def model(self) -> PreTrainedModel:
        return self.backend.model

    @property
    def processor(self) -> ProcessorMixin:
        return self.backend.processor

    def with_cache(self, cache: ImageCache | None) -> "Job":
        return self if cache is self.backend.cache else replace(self, backend=self.backend.with_cache(cache))

    def prepare(self, instruction: Callable[[Question], str], as_written: bool = False) -> tuple[list[Chat], Inputs]:
        """Returns the questions as chats with their images loaded, and as inputs for `generate`.

        as_written: a question that comes with a benchmark's own prompt keeps it, with nothing added.
        """
        # A trace has a column for each frame, and a native video may join frames.
        with_video = as_written and self.trace is None and self.backend.prompts.takes_video
        unread = [
            question.written_chat(with_video)
            if as_written and question.written
            else question.chat(instruction(question))
            for question in self.questions
        ]
        chats = list(map(self._load, unread))
        with self._naming_refusals(unread):
            inputs = self.backend.encode(chats)
        return chats, with_cached_images(self.backend, inputs, list(map(images_in, chats)))

    def _load(self, chat: Chat) -> Chat:
        """Many images are measured as they load, so that a prompt too long is refused before memory runs out."""
        if not (sources := images_in(chat)):
            return chat
        require_image_count(len(sources))
        loaded, tokens = [], 0
        with closing(read_ahead(sources, needed_size(self.backend))) as images:
            for count, image in enumerate(images, 1):
                if isinstance(image, ImageError):
                    raise image
                loaded.append(image_part(image))
                if count % _CHECK_EVERY == 0 and len(sources) - count > _CHECK_EVERY:
                    with self._naming_refusals([chat]):
                        inputs = self.backend.prompts.encode([user_chat(*loaded[-_CHECK_EVERY:])])
                    self.backend.require_fit(tokens := tokens + inputs["input_ids"].shape[1])
        return replace_images(chat, lambda number, _: [loaded[number - 1]])

    @contextmanager
    def _naming_refusals(self, chats: Sequence[Chat]) -> Iterator[None]:
        """If the processor fails, the images are tried singly, to name the one at fault."""
        try:
            yield
        except ContextError:
            raise
        except REFUSALS:
            text = self.backend.prompts.around(image_part(None))[0]
            for source in (source for chat in chats for source in images_in(chat)):
                tokenize_alone(self.backend, text, load_image(source, needed_size(self.backend)), source)
            raise

    def budget(self, inputs: Inputs, default: int) -> int:
        """Returns the caller's token budget, or else `default` as far as the context allows."""
        length, settings = inputs["input_ids"].shape[1], dict(self.options)
        if "generation_config" in settings:
            settings = vars(settings["generation_config"]) | settings
        budget = settings.get("max_new_tokens")
        if budget is None and self.options.get("max_length") is not None:
            budget = self.options["max_length"] - length
        if budget is not None and budget < 1:
            raise ValueError(f"max_new_tokens must be at least 1, got {budget}")
        return budget or min(default, self.backend.context_length - length)

    def generate(self, inputs: Inputs, logits_processor: Iterable[LogitsProcessor] = (), **keywords: Any) -> Generated:
        """Generates greedily, unless the caller said otherwise, and records a trace if one is wanted."""
        options = {name: value for name, value in self.options.items() if name != "max_length"} | keywords
        amounts = [options.pop(name, None) or 0.0 for name in ("presence_penalty", "frequency_penalty")]
        penalties = [Penalties(inputs["input_ids"].shape[1], *amounts)] if any(amounts) else []
        options["logits_processor"] = [*penalties, *(options.get("logits_processor") or ()), *logits_processor]
        recorder = None if self.trace is None else AttentionRecorder(self.model, self.processor, inputs, **self.trace)
        with recorder or nullcontext():
            return Generated(generate(self.backend, inputs, **options), recorder)

    def results(self, chats: Sequence[Chat], generated: Generated, replies: Sequence[Reply]) -> list[Result]:
        """Returns each reply, with what its entry has gathered and any trace."""
        replies = [reply.after(entry.notes, **entry.found) for entry, reply in zip(self.entries, replies, strict=True)]
        traces: Sequence[Trace | None] = [None] * len(replies)
        if generated.recorder is not None:
            labels = list(map(self._trace_labels, self.entries, chats, replies))
            traces = generated.recorder.labelled_traces([reply.tokens for reply in replies], labels)
        return list(map(build_result, replies, (entry.original.asked() for entry in self.entries), traces))

    def _trace_labels(self, entry: Entry, chat: Chat, reply: Reply) -> Labels:
        numbers, evidence = list(entry.question.images), reply.found.get("evidence")
        return {
            "numbers": numbers,
            "question": entry.original.in_words().wording,
            "method": self.label,
            "group": entry.original.group,
            "thumbnails": list(map(thumbnail, images_in(chat))),
            "merge": reply.found.get("merge"),
            "sources": entry.question.sources,
            "evidence": [] if evidence is None else [evidence.get(number, {}) for number in numbers],
            "answer": reply.answer,
            "timeline": timeline_of(
                list(entry.original.images), entry.original.sources, evidence, reply.found.get("images")
            ),
        }
