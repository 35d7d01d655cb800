"""What each choice of a question stands for."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from ...inputs.questions.choices import Option
from ...inputs.questions.clips import Clip, Period, is_only_times, read_times
from ...inputs.questions.numerals import images_named, read_place
from ..values.amounts import read_quantity
from .names import clips_named
from .rules.videos import take_period
from .words.lexicon import LANGUAGES
from .words.sentence import text_of
from .words.tagging import language_of, tagged

_VERDICTS = {"yes": True, "true": True, "ja": True, "sí": True, "si": True, "no": False, "false": False, "nein": False}
_REPEATS = {"once": 1, "twice": 2, "thrice": 3, "einmal": 1, "zweimal": 2, "dreimal": 3, "una vez": 1}


def read_options(choices: Mapping[str, str], numbers: Sequence[int], clips: Sequence[Clip] = ()) -> list[Option]:
    options = [_option(letter, text.strip().rstrip(".:").strip(), numbers) for letter, text in choices.items()]
    return [_of_clips(option, clips) if clips and option.verdict is None else option for option in options]


def _option(letter: str, text: str, numbers: Sequence[int]) -> Option:
    verdict = _VERDICTS.get(text.partition(",")[0].lower())
    if verdict is not None:
        return Option(letter, text, verdict=verdict)
    images, quantity = images_named(text, numbers), read_quantity(text)
    if not images and _is_nothing(text):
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
        times = tuple(sorted(read_times(option.text)))
        return option._replace(period=Period("between" if times[1:] else "at", times), nothing=False)
    named = [clip for _, clip in clips_named(option.text, clips)]
    sentence = tagged(option.text, language_of(option.text))
    if found := sentence.take("video numberword? number | nth video"):
        place = read_place(text_of(found.words), range(1, len(clips) + 1)) or 0
        named += clips[place - 1 : place] if place else []
    period = Period("whole") if sentence.has("always") else take_period(sentence)
    if named or (period and not sentence.has("content")):
        return bare._replace(period=period, clips=tuple(named))
    return option


def _is_nothing(text: str) -> bool:
    """Such as "None of the above" or "No image shows it", but not "no parking"."""
    return any(
        tagged(text.lower(), language).has(
            "^ (it|them|me|there|be|so)* (nothing|none|not be? (image|video|seen|fit|ask|so))"
        )
        for language in LANGUAGES
    )
