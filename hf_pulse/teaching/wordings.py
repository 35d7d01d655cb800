"""Many ways to word each kind of question, drawn from `phrasings.txt`."""

import functools
import random
import re
from importlib.resources import files

_PICTURES = ("image", "image", "image", "picture", "picture", "photo", "photo", "photograph", "shot", "pic", "snapshot")
_FRAMED, _CARELESS = 0.12, 0.08


@functools.cache
def phrasings() -> dict[str, list[str]]:
    text = (files(__package__) / "phrasings.txt").read_text(encoding="utf-8")
    parts = re.split(r"(?m)^\[([\w ]+)\]$", re.sub(r"(?m)^(#.*)?\n", "", text))[1:]
    return {name: lines.strip().splitlines() for name, lines in zip(parts[::2], parts[1::2], strict=True)}


def phrase(section: str, chance: random.Random) -> str:
    """Draws a line of that section, and leaves only its slots to fill."""
    line = re.sub(r"\[(.*?)\]", lambda group: chance.choice(group[1].split("|")), chance.choice(phrasings()[section]))
    return re.sub(r"<(.*?)>", lambda name: phrase(name[1], chance), line)


def worded(kind: str, is_statement: bool, chance: random.Random, **words: object) -> str:
    """Some questions get a remark before or after them, and some are typed carelessly."""
    picture = chance.choice(_PICTURES)

    def sentence(section: str, *inside: str) -> str:
        text = phrase(section, chance).format(*inside, image=picture, images=f"{picture}s", **words)
        return re.sub(r"(^|[.?] )([a-z])", lambda start: start[1] + start[2].upper(), text)

    text = sentence("statement", sentence(kind)) if is_statement else sentence(kind)
    before, after = ([sentence(part)] * (chance.random() < _FRAMED) for part in ("before", "after"))
    text = " ".join([*before, text, *after])
    return text.lower().rstrip("?.") if chance.random() < _CARELESS and "caption" not in words else text
