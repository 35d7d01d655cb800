"""Turning chats into model inputs, which needs the processor alone."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from transformers import BatchFeature, ProcessorMixin

from ..questions.chat import Chat, Part, image_part, images_in, text_part, user_chat
from ..questions.images import load_image
from .vocabulary import CLOSE_THINKING, vocabulary_of

Inputs = Mapping[str, Any]
MAX_IMAGES = 256
STREAMING_HINT = "pulse_measured and scan take any number of images, for a question that each image can answer apart"
_BEFORE, _HERE = "PULSEBEFORE", "PULSEHERE"


class ContextError(ValueError):
    """A prompt that is too long for the model."""


class Prompts:
    def __init__(self, processor: ProcessorMixin) -> None:
        self._processor, self.vocabulary = processor, vocabulary_of(processor.tokenizer)

    def render(self, chats: Sequence[Chat], **template_kwargs: Any) -> list[str]:
        """Each chat's prompt text, in which the user's text cannot act as a control token."""
        sample = self._template(user_chat(text_part(_BEFORE), image_part(None)))
        # LLaVA-OneVision's template moves every image to the front of its turn, away from its label.
        inline = 0 <= sample.find(self._processor.image_token) < sample.find(_BEFORE)
        written = ([{**turn, "content": self._content(turn["content"], inline)} for turn in chat] for chat in chats)
        return [self._template(chat, **template_kwargs) for chat in written]

    def _content(self, parts: list[Part], inline: bool) -> list[Part]:
        written: list[Part] = []
        # Some templates trim or drop separate text parts, so neighbours are joined.
        for is_text, run in itertools.groupby(parts, lambda part: part["type"] == "text"):
            if is_text:
                written.append(text_part(self.vocabulary.defuse("".join(part["text"] for part in run))))
            else:
                written += [{"type": "image"} for _ in run]
        if inline:
            return [text_part("".join(part.get("text", self._processor.image_token) for part in written))]
        return written

    def _template(self, chat: Chat, **template_kwargs: Any) -> str:
        return self._processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True, **template_kwargs)

    def around(self, *parts: Part, system: str = "") -> tuple[str, str]:
        """A user turn that opens with `parts`, as the text before and after whatever is added to it."""
        before, _, after = self.render([user_chat(*parts, text_part(_HERE), system=system)])[0].rpartition(_HERE)
        return before, after

    def encode(self, chats: Sequence[Chat], **template_kwargs: Any) -> BatchFeature:
        return self.tokenize(self.render(chats, **template_kwargs), list(map(images_in, chats)))

    def tokenize(self, texts: Sequence[str], images: Sequence[Sequence[Any]]) -> BatchFeature:
        """Left-padded inputs."""
        require_image_count(max(map(len, images)))
        if any(source is None for row in images for source in row):
            raise ValueError('an image in the chat has no source: give it an "image", "url" or "path"')
        loaded = [[load_image(source) for source in row] for row in images]
        start = self._processor.tokenizer.bos_token
        return self._processor(
            text=list(texts),
            images=loaded if any(loaded) else None,
            padding=len(texts) > 1,  # switching it on changes the tokenizer, which another thread may be using
            padding_side="left",
            add_special_tokens=not (start and texts[0].startswith(start)),
            return_tensors="pt",
        )

    def tokens(self, text: str) -> list[int]:
        """Of text that continues a prompt."""
        return self._processor.tokenizer.encode(text, add_special_tokens=False)

    def text(self, tokens: Sequence[int]) -> str:
        """Control tokens included."""
        return self._processor.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)


def require_image_count(count: int) -> None:
    if count > MAX_IMAGES:
        raise ContextError(f"{count:,} images is over the limit of {MAX_IMAGES} in one prompt: {STREAMING_HINT}")


def without_thinking(prompt: str) -> str:
    """Close the thinking that a template opens, for prompts whose very next token has to be the answer."""
    return prompt.rstrip() + "\n" + CLOSE_THINKING if prompt.rstrip().endswith("<think>") else prompt
