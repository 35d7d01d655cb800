"""Which clips, and which stretch of them, some words name."""

import re
from collections.abc import Sequence

from ..questions.clips import Clip, Period, read_times, tails
from ..questions.numerals import read_place
from .reader import TIME_KINDS, Span

_HALF = re.compile(r"\b(?:half\b(?! an?\b)|hälfte|mitad)", re.IGNORECASE)


def time_spans(spans: Sequence[Span]) -> list[Span]:
    return [span for span in spans if span.kind in TIME_KINDS]


def read_period(text: str, kind: str) -> Period | None:
    if times := [] if _HALF.search(text) else sorted(read_times(text)):
        return Period("between" if times[1:] else kind if kind in TIME_KINDS[:4] else "at", tuple(times))
    is_half = kind in ("until", "closing") and _HALF.search(text)
    return Period(kind) if is_half or kind in TIME_KINDS[4:] else None


def clips_named(text: str, clips: Sequence[Clip]) -> tuple[list[Clip], str]:
    """The clips whose files a text names, and the text with "the video" for each name."""
    owners: dict[str, list[Clip]] = {}
    for clip in clips:
        for tail in tails(clip.path):
            if tail and tail.lower() in text.lower():
                owners.setdefault(tail.lower(), []).append(clip)
    named = []

    def replaced(match: re.Match[str]) -> str:
        first, *others = owners[match[0].lower()]
        if others:
            raise ValueError(f"{match[0]!r} could be {first.path} or {others[0].path}: give its folder too")
        named.append(first)
        return "the video"

    names = "|".join(map(re.escape, sorted(owners, key=len, reverse=True)))
    pattern = rf"(?<![\w/-])(?:{names})(?![\w#-]|\.\w)"
    return named, re.sub(pattern, replaced, text, flags=re.IGNORECASE) if owners else text


def clip_at(text: str, clips: Sequence[Clip]) -> Clip | None:
    """The one that "video 2" or "the last clip" names."""
    place = read_place(text, range(1, len(clips) + 1))
    return clips[place - 1] if place is not None and 0 < place <= len(clips) else None
