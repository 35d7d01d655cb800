"""The turns of a chat, read back from its tokens."""

import math
import os
import re
from collections.abc import Sequence

from jinja2 import TemplateError

from ..inputs.files.names import frame_source
from ..inputs.questions.asked import SLOT, name_images, slot
from ..inputs.questions.chat import text_part
from .backend import Backend
from .families import FRAME_LABEL, VIDEO_OPENING
from .prompting.prompts import Prompts

_FIRST, _REPLY, _SECOND = "PULSEFIRST", "PULSEREPLY", "PULSESECOND"
_MARKUP = r"<[^<>\s]+>"
# An image, with the labels before it and the markup that a processor puts round it.
_SHOWN = re.compile(rf"(?:\b\w+[ -]?\d+:\s*)*(?:{_MARKUP}\s*)*({SLOT})(?:{_MARKUP})*")
_BARE_LABELS = re.compile(r"\A\s*(?:Image \d+:\s*)+")  # of images that the processor put elsewhere
_OF_VIDEO = re.compile(rf"{VIDEO_OPENING}|(?:{FRAME_LABEL})(?=\s*(?:{_MARKUP})*{SLOT})")


def stated_frames(prompts: Prompts, tokens: Sequence[int], owners: Sequence[int]) -> list[str | None]:
    """Returns a source such as `video1#t=4.5` for each image that the prompt gives a time, and None for any other."""
    video, latest, sources = 0, math.inf, list[str | None]()
    for before in re.split(SLOT, _text(prompts, tokens, owners))[:-1:2]:
        label = re.search(rf"(?:{FRAME_LABEL})\s*(?:{_MARKUP})*\Z", before)
        if label is None or not (label["time"] or label["seconds"]):
            sources.append(None)
            latest = math.inf
            continue
        time = float(label["time"] or 60 * int(label["minutes"]) + int(label["seconds"]))
        video, latest = video + (time < latest), time
        sources.append(frame_source(f"video{video}", time))
    return sources


def turns_of(backend: Backend, tokens: Sequence[int], owners: Sequence[int]) -> tuple[list[tuple[str, str]], str]:
    """Returns the earlier (question, reply) pairs, and the last question. `owners` is the row's image map."""
    prompts, owners = backend.prompts, backend.image_tokens.with_markup(tokens, owners)
    opening, to_reply, to_user = _separators(prompts)
    *exchanges, last = _text(prompts, tokens, owners).split(to_reply)
    first, *later = exchanges or [last]
    turns = [first.partition(opening)[2] or first]
    for exchange in later:
        turns += exchange.partition(to_user)[::2]
    plain = prompts.vocabulary.without_controls
    turns = [name_images(_BARE_LABELS.sub("", plain(_SHOWN.sub(r"\1", _OF_VIDEO.sub("", turn))))) for turn in turns]
    return list(zip(turns[::2], turns[1::2], strict=False)), turns[-1]


def _separators(prompts: Prompts) -> tuple[str, str, str]:
    """Returns what the template writes before a user's first turn, before a reply, and after one."""
    roles = zip(("user", "assistant", "user"), (_FIRST, _REPLY, _SECOND), strict=True)
    chat = [{"role": role, "content": [text_part(text)]} for role, text in roles]
    try:
        head, to_reply, to_user, tail = re.split(f"{_FIRST}|{_REPLY}|{_SECOND}", prompts.render([chat])[0])
    except (TemplateError, ValueError):  # a template for one turn only
        head, tail = prompts.render([chat[:1]])[0].split(_FIRST)
        to_reply, to_user = tail, head
    opening = os.path.commonprefix([head.rstrip()[::-1], to_user.rstrip()[::-1]])[::-1]
    return (
        opening.strip() or _FIRST,
        os.path.commonprefix([to_reply, tail]).strip() or _REPLY,
        to_user.strip() or _REPLY,
    )


def _text(prompts: Prompts, tokens: Sequence[int], owners: Sequence[int]) -> str:
    def decode(part: Sequence[int]) -> str:
        return prompts.text(part).replace("\0", "")

    text, start = "", 0
    for number in range(1, max(owners) + 1):
        text += decode(tokens[start : owners.index(number)]) + slot(number)
        start = len(owners) - owners[::-1].index(number)
    return text + decode(tokens[start:])
