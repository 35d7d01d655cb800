"""What local and served engines share in answering a `Request`: the cache, and reading the JSON that was written."""

import itertools
import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from PIL import Image

from ...inputs.files.names import ImageError
from ...inputs.files.pixels import digest as pixel_digest
from ...storage.scoped import ScopedCache, facts
from ...storage.versioning import __version__
from .protocol import Excerpt, JsonReply, Request

_REPLIES = facts("measurements")
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings
_PROPERTY = re.compile(r'[\s,{]*("(?:[^"\\]|\\.)*")\s*:\s*')


class RawReply(NamedTuple):
    """Holds what a model wrote, the tokens of request and reply, and each token's text and probability."""

    text: str
    tokens: int = 0
    chances: Sequence[tuple[str, float]] = ()


# Gives each request's reply in order, or else why there is none.
Writer = Callable[[Sequence[Request]], Iterable[RawReply | str]]


def json_replies(
    requests: Sequence[Request], write: Writer, cache: ScopedCache, digest: Callable[[int], str], system: str
) -> list[JsonReply]:
    """Equal requests are sent once, and each reply is kept as it comes. `digest` names a picture by its pixels."""
    replies: dict[Hashable, JsonReply] = {}
    names: list[Hashable] = []
    for request in requests:
        try:
            names.append(_name(request, digest, system))
        except ImageError as error:
            names.append(str(error))
            replies[names[-1]] = JsonReply(None, failure=str(error))
    kept = zip(names, cache.get_all(_REPLIES, names), strict=True)
    replies |= {name: JsonReply(*reply) for name, reply in kept if reply is not None}
    new = {name: request for name, request in zip(names, requests, strict=True) if name not in replies}
    for name, raw in zip(new, write(list(new.values())) if new else (), strict=True):
        replies[name] = JsonReply(None, failure=raw) if isinstance(raw, str) else _parsed(raw)
        # An empty reply, or a row of marks, comes from a broken server and is asked for again.
        if not isinstance(raw, str) and (replies[name].value is not None or any(map(str.isalnum, raw.text))):
            cache.put(_REPLIES, name, replies[name])
    return [replies[name] for name in names]


def object_schema(**properties: Any) -> dict[str, Any]:
    """Every property is required, as OpenAI's strict mode wants. One that may be absent allows null."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _name(request: Request, digest: Callable[[int], str], system: str) -> Hashable:
    def content(part: str | int | Excerpt | Image.Image) -> Hashable:
        if isinstance(part, Excerpt):
            return part.text, part.number and digest(part.number), part.box, part.is_close
        if isinstance(part, str):
            return part
        return "picture", digest(part) if isinstance(part, int) else pixel_digest(part)

    parts = tuple(map(content, request.parts))
    return __version__, system if request.with_system else "", parts, json.dumps(request.schema), request.budget


def _parsed(raw: RawReply) -> JsonReply:
    try:  # a server that ignores the schema may add a code fence
        value, _ = _DECODER.raw_decode(raw.text, raw.text.index("{"))
    except (ValueError, RecursionError):
        return JsonReply(None, raw.tokens, failure=f"the model's reply is not a whole JSON object: {raw.text[:80]!r}")
    ends = list(itertools.accumulate(len(text) for text, _ in raw.chances))
    tokens = [(end - len(text), end, chance) for end, (text, chance) in zip(ends, raw.chances, strict=True)]
    certainty = {
        name: min(chance for start, end, chance in tokens if start < last and end > first)
        for name, first, last in _value_spans("".join(text for text, _ in raw.chances))
    }
    return JsonReply(value, raw.tokens, certainty)


def _value_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Yields each property of the outer object, with where its value starts and ends."""
    end = max(text.find("{"), 0)
    while found := _PROPERTY.match(text, end):
        try:
            name, end = _DECODER.decode(found[1]), _DECODER.raw_decode(text, found.end())[1]
        except ValueError:
            return
        yield name, found.end(), end
