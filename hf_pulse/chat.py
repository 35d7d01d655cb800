"""Turning chats into model inputs."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .decoding.script import CLOSE_THINKING
from .decoding.vocabulary import vocabulary_of
from .families.spans import NO_VIDEO
from .images import load_image
from .models import STREAMING_HINT, ContextError

Part = dict[str, Any]
Chat = list[dict[str, Any]]
MAX_IMAGES = 256
LABEL = re.compile(r"Image (\d+):")
_BEFORE, _AFTER = "PULSEBEFORE", "PULSEAFTER"


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def image_part(source: Any) -> Part:
    return {"type": "image", "image": source}


def user_chat(*parts: Part) -> Chat:
    return [{"role": "user", "content": list(parts)}]


def labelled(number: int, image: Part) -> list[Part]:
    return [text_part(f"Image {number}:"), image, text_part("\n")]


def is_batch(messages: Sequence[Any]) -> bool:
    return bool(messages) and not isinstance(messages[0], Mapping)


def as_chats(messages: Sequence[Any]) -> list[Chat]:
    """Copy one chat, or a list of chats, into a list of chats whose contents are lists of text and image parts."""
    chats = messages if is_batch(messages) else [messages]
    if isinstance(messages, str) or not all(chat and all(isinstance(turn, Mapping) for turn in chat) for chat in chats):
        raise ValueError('messages must be a chat, [{"role": "user", "content": ...}], or a list of chats')
    return [[{**turn, "content": _parts(turn.get("content") or [])} for turn in chat] for chat in chats]


def _parts(content: str | Sequence[Part]) -> list[Part]:
    return [text_part(content)] if isinstance(content, str) else [_part(part) for part in content]


def _part(part: Part) -> Part:
    kind = part.get("type")
    if kind == "text":
        return text_part(part["text"])
    if kind == "image_url":
        return image_part(part[kind]["url"])
    if kind != "image":
        raise ValueError(NO_VIDEO if kind == "video" else f"chat content of type {kind!r} is not supported")
    if "base64" in part:
        return image_part(f"data:image/any;base64,{part['base64'].rpartition(',')[2]}")
    return image_part(next((part[key] for key in ("image", "url", "path") if key in part), None))


def images_in(chat: Chat) -> list[Any]:
    return [part["image"] for turn in chat for part in turn["content"] if part["type"] == "image"]


def replace_images(chat: Chat, replace: Callable[[int, Part], list[Part]]) -> Chat:
    """Put `replace(number, part)` in place of each image. Numbers run from 1, through all turns."""
    number, turns = 0, []
    for turn in chat:
        parts: list[Part] = []
        for part in turn["content"]:
            number += part["type"] == "image"
            parts += replace(number, part) if part["type"] == "image" else [part]
        turns.append({**turn, "content": parts})
    return turns


def render(processor: Any, chats: Sequence[Chat], **template_kwargs: Any) -> list[str]:
    """Each chat's prompt text, in which the user's text cannot act as a control token."""
    defuse = vocabulary_of(processor.tokenizer).defuse
    sample = _template(processor, user_chat(text_part(_BEFORE), image_part(None)))
    # LLaVA-OneVision's template moves every image to the front of its turn, away from its label.
    inline = sample.find(processor.image_token) in range(sample.find(_BEFORE))

    def write(parts: list[Part]) -> list[Part]:
        written: list[Part] = []
        for part in parts:
            if part["type"] == "text" and written and written[-1]["type"] == "text":
                part = text_part(written.pop()["text"] + part["text"])  # some templates trim or drop separate parts
            written.append(part)
        written = [text_part(defuse(part["text"])) if part["type"] == "text" else {"type": "image"} for part in written]
        return [text_part("".join(part.get("text", processor.image_token) for part in written))] if inline else written

    return [
        _template(processor, [{**turn, "content": write(turn["content"])} for turn in chat], **template_kwargs)
        for chat in chats
    ]


def _template(processor: Any, chat: Chat, **template_kwargs: Any) -> str:
    return processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True, **template_kwargs)


def turn_frame(processor: Any) -> tuple[str, str]:
    """What the chat template writes before and after the text of a lone user turn."""
    head, _, tail = _template(processor, user_chat(text_part(_AFTER))).partition(_AFTER)
    return head, tail


def encode(processor: Any, chats: Sequence[Chat], **template_kwargs: Any) -> Any:
    """Left-padded inputs for `generate`."""
    return tokenize(processor, render(processor, chats, **template_kwargs), [images_in(chat) for chat in chats])


def tokenize(processor: Any, prompts: Sequence[str], images: Sequence[Sequence[Any]]) -> Any:
    require_image_count(max(map(len, images)))
    if any(source is None for row in images for source in row):
        raise ValueError('an image in the chat has no source: give it an "image", "url" or "path"')
    loaded = [[load_image(source) for source in row] for row in images]
    start = processor.tokenizer.bos_token
    return processor(
        text=list(prompts),
        images=loaded if any(loaded) else None,
        padding=len(prompts) > 1,  # switching it on changes the tokenizer, which another thread may be using
        padding_side="left",
        add_special_tokens=not (start and prompts[0].startswith(start)),
        return_tensors="pt",
    )


def require_image_count(count: int) -> None:
    if count > MAX_IMAGES:
        raise ContextError(f"{count:,} images is over the limit of {MAX_IMAGES} in one prompt: {STREAMING_HINT}")


def without_thinking(prompt: str) -> str:
    """Close the thinking that a template opens, for prompts whose very next token has to be the answer."""
    return prompt.rstrip() + "\n" + CLOSE_THINKING if prompt.rstrip().endswith("<think>") else prompt
