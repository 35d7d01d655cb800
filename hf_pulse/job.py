"""One batch of questions for one method, with the steps that all methods share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from .chat import Chat, encode, image_part, images_in, replace_images, require_image_count, user_chat
from .image_cache import CachedModel, ImageCache
from .images import load_image
from .models import context_length, require_fit
from .question import Question
from .questions.plan import Plan
from .result import Result
from .settings import Settings
from .tracing.recorder import AttentionRecorder

_CHECK_EVERY = 16


@dataclass(frozen=True)
class Job:
    """
    configs: the method's config, then that of the method it hands over to, if any.
    trace: None, or keywords for `AttentionRecorder`.
    options: keywords for `generate`.
    delegate: runs another method by name.
    plan: the caller's own, for measured focus.
    """

    model: Any
    processor: Any
    questions: Sequence[Question]
    configs: Sequence[Settings]
    delegate: Callable[[str, "Job"], list[Result]]
    trace: Mapping[str, Any] | None = None
    streamer: Any = None
    progress: bool = False
    cache: ImageCache | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    plan: Plan | None = None

    @property
    def config(self) -> Any:
        return self.configs[0]

    def prepare(self, instruction: Callable[[Question], str]) -> tuple[list[Chat], Any]:
        """The questions as chats with their images loaded, and as inputs for `generate`."""
        chats = [self._load(question.chat(instruction(question))) for question in self.questions]
        inputs = encode(self.processor, chats).to(self.model.device)
        require_fit(self.model, inputs["input_ids"].shape[1])
        if self.cache is not None:
            inputs = CachedModel(self.model, self.processor, self.cache).encode_images(
                inputs, list(map(images_in, chats))
            )
        return chats, inputs

    def _load(self, chat: Chat) -> Chat:
        """Many images are measured as they load, so that a prompt too long is refused before memory runs out."""
        sources = images_in(chat)
        require_image_count(len(sources))
        loaded, tokens = [], 0
        for start in range(0, len(sources), _CHECK_EVERY):
            loaded += (parts := [image_part(load_image(source)) for source in sources[start : start + _CHECK_EVERY]])
            if len(sources) - start > 2 * _CHECK_EVERY:
                tokens += encode(self.processor, [user_chat(*parts)])["input_ids"].shape[1]
                require_fit(self.model, tokens)
        return replace_images(chat, lambda number, _: [loaded[number - 1]])

    def budget(self, inputs: Any, default: int) -> int:
        """The caller's token budget, or else `default` as far as the context allows."""
        length = inputs["input_ids"].shape[1]
        settings = (
            vars(self.options["generation_config"]) | dict(self.options)
            if "generation_config" in self.options
            else self.options
        )
        budget = settings.get("max_new_tokens")
        if budget is None and self.options.get("max_length") is not None:
            budget = self.options["max_length"] - length
        if budget is not None and budget < 1:
            raise ValueError(f"max_new_tokens must be at least 1, got {budget}")
        return budget or min(default, context_length(self.model) - length)

    def generate(
        self,
        chats: Sequence[Chat],
        inputs: Any,
        read: Callable[[Any], list[Result]],
        logits_processor: Iterable[Any] = (),
        **keywords: Any,
    ) -> list[Result]:
        """Call `generate`, greedily unless the caller said otherwise, and `read` its output."""
        options = {name: value for name, value in self.options.items() if name != "max_length"} | keywords
        options["logits_processor"] = [*(options.get("logits_processor") or ()), *logits_processor]
        if "generation_config" not in options:
            options.setdefault("do_sample", False)
            if self.model.generation_config.pad_token_id is None:
                options.setdefault("pad_token_id", self.processor.tokenizer.pad_token_id)
        recorder = None if self.trace is None else AttentionRecorder(self.model, self.processor, inputs, **self.trace)
        with recorder or nullcontext():
            results = read(self.model.generate(**inputs, **options))
        if recorder is not None:
            traces = recorder._traces([result.token_ids for result in results], list(map(images_in, chats)))
            for result, trace, question in zip(results, traces, self.questions, strict=True):
                trace.numbers, trace.merge = list(question.images), result.merge
                result.trace = trace
        return results
