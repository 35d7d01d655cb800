"""What each choice of a question stands for."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from ..questions.amounts import read_quantity
from ..questions.clips import Clip, is_only_times
from ..questions.numerals import images_named
from .periods import Period, clip_at, clips_named, read_period, time_spans
from .reader import read

_VERDICTS = {"yes": True, "true": True, "ja": True, "sí": True, "si": True, "no": False, "false": False, "nein": False}
_REPEATS = {"once": 1, "twice": 2, "thrice": 3, "einmal": 1, "zweimal": 2, "dreimal": 3, "una vez": 1}


class Option(NamedTuple):
    """`nothing` marks one such as "None of the above". A bare "2" is a number, an image and, in a clip, a time."""

    letter: str
    text: str
    images: tuple[int, ...] = ()
    number: Decimal | None = None
    verdict: bool | None = None
    nothing: bool = False
    period: Period | None = None
    clips: tuple[Clip, ...] = ()


def read_options(choices: Mapping[str, str], numbers: Sequence[int], clips: Sequence[Clip] = ()) -> list[Option]:
    options = [_option(letter, text.strip().rstrip(".:").strip(), numbers) for letter, text in choices.items()]
    return [_of_clips(option, clips) if clips and option.verdict is None else option for option in options]


def _option(letter: str, text: str, numbers: Sequence[int]) -> Option:
    verdict = _VERDICTS.get(text.partition(",")[0].lower())
    if verdict is not None:
        return Option(letter, text, verdict=verdict)
    images, quantity = images_named(text, numbers), read_quantity(text)
    if not images and read(text).intents["nothing"] > 0.5:
        return Option(letter, text, nothing=True)
    is_number = quantity is not None and len(text.split()) <= 2 and (not images or text[0].isdigit())
    return Option(letter, text, images, quantity.amount if quantity and is_number else None)


def _of_clips(option: Option, clips: Sequence[Clip]) -> Option:
    """The same choice where there are clips, which it may name, or times in them."""
    bare = Option(option.letter, option.text)
    if option.text.lower() in _REPEATS:
        return bare._replace(number=Decimal(_REPEATS[option.text.lower()]))
    if option.images and option.number is None:
        return option
    if is_only_times(option.text):
        return option._replace(period=read_period(option.text, "at"), nothing=False)
    named, text = clips_named(option.text, clips)
    reading = read(text, of_clips=True)
    for span in reading.spans:
        if span.kind == "clip" and (clip := clip_at(span.text, clips)):
            named, text = [*named, clip], text.replace(span.text, "")
    timed = time_spans(reading.spans)
    period = read_period(text, timed[0].kind) if timed else read_period(text, "at") if named else None
    if named or period:
        return bare._replace(period=period, clips=tuple(named))
    return bare._replace(nothing=True) if reading.intents["nothing"] > 0.5 else option
