"""Turning chats into model inputs, which needs the processor alone."""

import itertools
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from jinja2 import TemplateError
from PIL import Image
from transformers import BatchFeature, ProcessorMixin

from ...inputs.files.images import load_image
from ...inputs.files.names import ImageSource, source_name
from ...inputs.questions.chat import MAX_IMAGES, Chat, Part, image_part, images_in, parts_in, text_part, user_chat
from . import ContextError
from .chat_videos import Frame, frames_of, frames_together, video_keywords
from .vocabulary import CLOSE_THINKING, vocabulary_of

Inputs = Mapping[str, Any]
STREAMING_HINT = "pulse_measured and scan take any number of images, for a question that each image can answer apart"
_BEFORE, _HERE = "PULSEBEFORE", "PULSEHERE"


class Prompts:
    def __init__(self, processor: ProcessorMixin) -> None:
        if getattr(processor, "tokenizer", None) is None or getattr(processor, "image_processor", None) is None:
            raise ValueError(f"{type(processor).__name__} is not a processor of both text and images")
        self.processor, self.vocabulary = processor, vocabulary_of(processor.tokenizer)
        self.image_token = str(getattr(processor, "image_token", None) or "")

    def render(self, chats: Sequence[Chat], **template_kwargs: Any) -> list[str]:
        """Returns each chat's prompt text, in which the user's text cannot act as a control token."""
        written = ([{**turn, "content": self._content(turn["content"])} for turn in chat] for chat in chats)
        return [self._template(chat, **template_kwargs) for chat in written]

    def _content(self, parts: list[Part]) -> list[Part]:
        written: list[Part] = []
        # Some templates trim or drop separate text parts, so neighbours are joined.
        joined = ("text", "image") if self._inline_image else ("text",)
        for is_text, run in itertools.groupby(parts, lambda part: part["type"] in joined):
            if is_text:
                texts = itertools.groupby(run, lambda part: part["type"])
                written.append(text_part("".join(self._text_of(kind, list(same)) for kind, same in texts)))
            else:
                written += [{"type": part["type"]} for part in run]
        return written

    def _text_of(self, kind: str, parts: list[Part]) -> str:
        if kind == "image":
            return self._inline_image * len(parts)
        return self.vocabulary.defuse("".join(part["text"] for part in parts))

    @cached_property
    def _inline_image(self) -> str:
        """Returns what to write for an image that the template would move from its label, as LLaVA's do, or else ""."""
        # With text on both sides, because Mistral's template reorders a turn of two parts, and no other.
        chats = (user_chat(text_part(_BEFORE), *[{"type": "image"}] * count, text_part(_HERE)) for count in (1, 2))
        one, two = map(self._template, chats)
        start = len(os.path.commonprefix([one, two]))
        return two[start : start + len(two) - len(one)].strip() if start <= one.find(_BEFORE) else ""

    def _template(self, chat: Chat, **template_kwargs: Any) -> str:
        if not (self.processor.chat_template or template_kwargs.get("chat_template")):
            raise ValueError(f"{type(self.processor).__name__} cannot write a chat: it has no chat template")
        return self.processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True, **template_kwargs)

    def around(self, *parts: Part, system: str = "") -> tuple[str, str]:
        """Returns a user turn that opens with `parts`, as the text before and after whatever is added to it."""
        before, _, after = self.render([user_chat(*parts, text_part(_HERE), system=system)])[0].rpartition(_HERE)
        return before, after

    @cached_property
    def to_answer(self) -> str:
        """Returns what the template writes between a user's text and a reply whose very next token is the answer."""
        return without_thinking(self.around(image_part(None))[1])

    @cached_property
    def takes_video(self) -> bool:
        if getattr(self.processor, "video_processor", None) is None:
            return False
        shown, bare = (user_chat(*parts, text_part(_BEFORE)) for parts in ([{"type": "video"}], []))
        try:
            return self._template(shown) != self._template(bare)
        except TemplateError:
            return False

    def encode(self, chats: Sequence[Chat], **template_kwargs: Any) -> BatchFeature:
        if any(parts_in(chat, "video") for chat in chats) and not self.takes_video:
            raise ValueError(
                f"this {type(self.processor).__name__} takes no video: give the file to hf_pulse.ask, which shows it "
                "as images"
            )
        videos = [[frames_of(part) for part in parts_in(chat, "video")] for chat in chats]
        return self.tokenize(self.render(chats, **template_kwargs), list(map(images_in, chats)), videos)

    def bare(self, images: Sequence[Image.Image]) -> BatchFeature:
        """Returns inputs with the images side by side, in as little else as the processor takes."""
        if not self.processor.chat_template:
            return self.tokenize([self.image_token * len(images)], [images])
        chat = user_chat(*[{"type": "image"}] * len(images), text_part("?"))
        return self.tokenize([self._template(chat)], [images])

    def tokenize(
        self,
        texts: Sequence[str],
        images: Sequence[Sequence[ImageSource]],
        videos: Sequence[Sequence[list[Frame]]] = (),
        **keywords: Any,
    ) -> BatchFeature:
        """Returns left-padded inputs. `keywords` go to the processor."""
        require_image_count(max(map(len, images)))
        if any(source is None for row in images for source in row):
            raise ValueError('an image in the chat has no source: give it an "image", "url" or "path"')
        loaded = [[load_image(source) for source in row] for row in images]
        start = self.processor.tokenizer.bos_token
        inputs = self.processor(
            text=list(texts),
            images=loaded if any(loaded) else None,
            padding=len(texts) > 1,  # switching it on changes the tokenizer, which another thread may be using
            padding_side="left",
            add_special_tokens=not (start and texts[0].startswith(start)),
            return_tensors="pt",
            **(video_keywords(self.processor, videos) if any(videos) else {}),
            **keywords,
        )
        inputs.pictures = None if any(videos) else loaded  # an attribute, since a key would reach the model
        return inputs

    def sources(self, chat: Chat) -> list[str | None]:
        """Names each image, and each group of frames that the processor makes of a video, in order."""
        group, videos, names = frames_together(self.processor), itertools.count(1), list[str | None]()
        for part in parts_in(chat, "image", "video"):
            if part["type"] == "image":
                names.append(source_name(part["image"]))
            else:
                names += [frame.name for frame in frames_of(part, next(videos))[::group]]
        return names

    def tokens(self, text: str) -> list[int]:
        """Returns the tokens of a text that continues a prompt."""
        return self.processor.tokenizer.encode(text, add_special_tokens=False)

    def text(self, tokens: Sequence[int]) -> str:
        """Decodes the tokens, with their control tokens."""
        return self.processor.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)


def holds_video(inputs: Inputs) -> bool:
    """Tells whether inputs that were made here hold a video."""
    return getattr(inputs, "pictures", ()) is None


def pictures_in(inputs: Inputs) -> list[list[Image.Image]] | None:
    """Returns each row's images, if the inputs were made here and hold no video."""
    pictures = getattr(inputs, "pictures", None)
    return pictures if pictures and len(pictures) == len(inputs["input_ids"]) else None


def require_image_count(count: int) -> None:
    if count > MAX_IMAGES:
        raise ContextError(f"{count:,} images is over the limit of {MAX_IMAGES} in one prompt: {STREAMING_HINT}")


def without_thinking(prompt: str) -> str:
    """Closes the thinking that a template opens, for prompts whose very next token has to be the answer."""
    return prompt.rstrip() + "\n" + CLOSE_THINKING if prompt.rstrip().endswith("<think>") else prompt
