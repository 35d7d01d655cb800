"""A text as tagged words, in which each file's name is one word."""

import re
from collections.abc import Iterator, Sequence

from ...inputs.questions.clips import Clip, tails
from .rules.context import Setting
from .words.sentence import Sentence
from .words.tagging import Span, language_of, tagged


def sentence_of(text: str, setting: Setting) -> tuple[Sentence, str]:
    """With its language."""
    clips = [
        Span(*at, ("place", "byname", "ofvideo"), list(clip.times)) for at, clip in clips_named(text, setting.clips)
    ]
    named = setting.asked._replace(question=text).files_named()
    files = [Span(start, end, ("place", "byname"), numbers) for start, end, numbers in named]
    language = language_of(text)
    sentence = tagged(text, language, [*clips, *files])
    if not setting.clips:  # a film is then something to see or read about
        sentence.words = [word.tagged("content") if word.is_("video") else word for word in sentence]
    return sentence, language


def clips_named(text: str, clips: Sequence[Clip]) -> Iterator[tuple[tuple[int, int], Clip]]:
    """Where the text names a clip's file."""
    owners: dict[str, list[Clip]] = {}
    for clip in clips:
        for tail in tails(clip.path):
            if tail and tail.lower() in text.lower():
                owners.setdefault(tail.lower(), []).append(clip)
    names = "|".join(map(re.escape, sorted(owners, key=len, reverse=True)))
    for match in re.finditer(rf"(?<![\w/-])(?:{names})(?![\w#-]|\.\w)", text, re.IGNORECASE) if owners else ():
        first, *others = owners[match[0].lower()]
        if others:
            raise ValueError(f"{match[0]!r} could be {first.path} or {others[0].path}: give its folder too")
        yield match.span(), first
