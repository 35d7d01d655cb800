"""Chats as plain data."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Part = dict[str, Any]
Chat = list[dict[str, Any]]
MAX_IMAGES = 256  # in one prompt
LABEL = re.compile(r"Image (\d+):")


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def image_part(source: Any) -> Part:
    return {"type": "image", "image": source}


def video_part(source: Any) -> Part:
    return {"type": "video", "video": source}


def user_chat(*parts: Part, system: str = "") -> Chat:
    opening = [{"role": "system", "content": [text_part(system)]}] if system else []
    return [*opening, {"role": "user", "content": list(parts)}]


def labelled(number: int, image: Part) -> list[Part]:
    return [text_part(f"Image {number}:"), image, text_part("\n")]


def is_batch(messages: Sequence[Any]) -> bool:
    return bool(messages) and not isinstance(messages[0], Mapping)


def as_chats(messages: Sequence[Any]) -> list[Chat]:
    """Copy one chat, or a list of chats, into a list of chats whose contents are lists of plain parts."""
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
    if kind == "video":
        source = next((part[key] for key in ("video", "url", "path") if key in part), None)
        return {**video_part(source), **{key: part[key] for key in ("fps", "num_frames") if key in part}}
    if kind != "image":
        raise ValueError(f"chat content of type {kind!r} is not supported")
    if "base64" in part:
        return image_part(f"data:image/any;base64,{part['base64'].rpartition(',')[2]}")
    return image_part(next((part[key] for key in ("image", "url", "path") if key in part), None))


def images_in(chat: Chat) -> list[Any]:
    return [part["image"] for part in parts_in(chat, "image")]


def parts_in(chat: Chat, *kinds: str) -> list[Part]:
    return [part for turn in chat for part in turn["content"] if part["type"] in kinds]


def replace_images(chat: Chat, replace: Callable[[int, Part], list[Part]], kind: str = "image") -> Chat:
    """Put `replace(number, part)` in place of each image. Numbers run from 1, through all turns."""
    number, turns = 0, []
    for turn in chat:
        parts: list[Part] = []
        for part in turn["content"]:
            number += part["type"] == kind
            parts += replace(number, part) if part["type"] == kind else [part]
        turns.append({**turn, "content": parts})
    return turns
