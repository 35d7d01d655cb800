"""Chats in the form that a server takes. Pictures go as pixels, without their names or metadata."""

import base64
import io
import math
import re
from typing import Any

from PIL import Image

from ....inputs.questions.chat import Chat, Part, image_part, replace_images

GLANCE, CLOSE = 1024, 2048  # the side of a square with as many pixels as a check, and a close look, are given
_LEAST_SHRUNK = 256  # the side of a square below which a picture is not made smaller to fit
_LEAST_SIDE, _MOST_ASPECT = 32, 100  # some processors refuse anything smaller or thinner
# The server's tokenizer is unknown, so this is how control tokens are spelt: <|im_end|>, <image>, </s> and [INST].
_CONTROL = re.compile(r"<(?!/?answer>)(?=[^\s<>@]{1,40}>)|\[(?=/?[A-Z][A-Z_]{2,20}\])")


def data_url(image: Image.Image, side: int = GLANCE) -> str:
    if (scale := side / math.sqrt(image.width * image.height)) < 1:
        image = image.resize(
            (math.ceil(image.width * scale), math.ceil(image.height * scale)), Image.Resampling.LANCZOS
        )
    least = max(_LEAST_SIDE, max(image.size) // _MOST_ASPECT)
    sheet, file = Image.new("RGB", (max(image.width, least), max(image.height, least)), "white"), io.BytesIO()
    sheet.paste(image)
    sheet.save(file, "JPEG", quality=95, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def with_smaller_pictures(chat: Chat) -> Chat:
    """Each picture, which is a data URL, gets half of its pixels, unless it is small already."""

    def halved(_: int, part: Part) -> list[Part]:
        image = Image.open(io.BytesIO(base64.b64decode(part["image"].partition(",")[2])))
        side = math.isqrt(image.width * image.height // 2)
        return [image_part(data_url(image, side)) if side >= _LEAST_SHRUNK else part]

    return replace_images(chat, halved)


def messages_of(chat: Chat) -> list[dict[str, Any]]:
    """The chat's images are data URLs. A system prompt is left as it is, since it may mean its tags."""
    return [
        {"role": turn["role"], "content": [_part(part) for part in turn["content"] if part.get("text") != ""]}
        if turn["role"] == "user"
        else {"role": turn["role"], "content": "".join(part["text"] for part in turn["content"])}
        for turn in chat
    ]


def _part(part: Part) -> Part:
    if part["type"] == "image":
        return {"type": "image_url", "image_url": {"url": part["image"]}}
    # A zero-width space keeps such text from acting as a control token. A lone surrogate cannot be sent.
    return {"type": "text", "text": _CONTROL.sub("\\g<0>\u200b", part["text"].encode(errors="replace").decode())}
