"""What there is to ask about in unlabelled pictures, in the model's own words."""

import functools
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from accelerate.utils import gather_object

from ..extras import require
from ..measuring.engines.protocol import Engine

_MARGIN = 1.0  # how far from the threshold the logit of a clear verdict lies
_NAMINGS = (
    "What object is in this image?",
    "Name the largest object in this image.",
    "What else is in the background?",
)
CAPTIONING = "Write a short caption for this image."
# Few pictures share a name, and questions about what several have in common need such things.
_CLASSES = ("person", "animal", "vehicle")
_NAME = re.compile(r"(?:(?:an?|the) )?(?!(?:pic|im|photo|noth|none|other|obj|yes|no\b))([a-z]{3,}(?: [a-z]{3,})?)\.?")
_PREAMBLE = re.compile(r"(?i)^.*?\b(?:(?:we|I) can see|there (?:is|are)|(?:image|picture) (?:shows|of))\s+")
_NAME_TOKENS, _CAPTION_TOKENS = 6, 24


class Survey(NamedTuple):
    """Each picture has the things that it clearly shows, its main one first, and may have a caption.

    threshold: the logit of Yes against No that tells a picture's own things from those of another picture.
    """

    things: dict[int, list[str]]
    captions: dict[int, str]
    threshold: float

    def holders(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for number, things in self.things.items():
            for thing in things:
                holders[thing].append(number)
        return dict(holders)


def survey(engine: Engine, numbers: Sequence[int], done: Callable[[int], object]) -> Survey:
    """Looks at this process's pictures, and returns what all the processes saw.

    A small model says no to much that it has just named. So the threshold is not zero, but lies between its logits for
    a picture's own things and for those of another picture.
    """
    logits: dict[int, dict[str, float]] = {}
    captions: dict[int, str] = {}
    own, foreign = list[float](), list[float]()
    for chunk in engine.chunks(numbers, _NAMINGS, done):
        replies = [engine.read(f"{asked} Give a very brief answer.", chunk, _NAME_TOKENS) for asked in _NAMINGS]
        classes = {name: engine.check(showing(one(name)), chunk) for name in _CLASSES}
        for at, (number, caption) in enumerate(
            zip(chunk, engine.read(CAPTIONING, chunk, _CAPTION_TOKENS), strict=True)
        ):
            names = dict.fromkeys(filter(None, (_thing(by_picture[at].text) for by_picture in replies)))
            logits[number] = {name: _logit(engine, name, number) for name in names}
            own += logits[number].values()
            others = [name for earlier in list(logits)[-3:-1] for name in logits[earlier] if name not in names]
            foreign += [_logit(engine, name, number) for name in others[:1]]
            logits[number] |= {name: by_picture[at] for name, by_picture in classes.items()}
            if text := _caption(caption.text):
                captions[number] = text
    logits = dict(sorted(gather_object(list(logits.items()))))
    captions = dict(gather_object(list(captions.items())))
    own, foreign = gather_object(own), gather_object(foreign)
    # What the model names is what it sees best, so the fainter of those things count.
    threshold = (statistics.quantiles(own)[0] + statistics.median(foreign)) / 2 if own[1:] and foreign else 0.0
    things = {number: [name for name in its if its[name] > threshold + _MARGIN] for number, its in logits.items()}
    return Survey(things, captions, threshold)


def showing(what: str) -> str:
    return f"Does this image show {what}?"


def one(thing: str) -> str:
    return _english().a(thing)


def several(thing: str) -> str:
    return _english().plural_noun(thing)


@functools.cache
def _english() -> Any:
    return require("inflect", "teach").engine()


def _logit(engine: Engine, thing: str, number: int) -> float:
    return engine.check(showing(one(thing)), [number])[0]


def _thing(reply: str) -> str:
    """Returns the thing that a reply names, in the singular, or "" if it names nothing."""
    if not (named := _NAME.fullmatch(reply.strip().lower())):
        return ""
    return named[1] if named[1].endswith(("ss", "us")) else _english().singular_noun(named[1]) or named[1]


def _caption(reply: str) -> str:
    words = re.split(r"[.,;<\"]", _PREAMBLE.sub("", reply.strip().strip('"')))[0].split()
    return " ".join(words).capitalize() if len(words) > 1 else ""
