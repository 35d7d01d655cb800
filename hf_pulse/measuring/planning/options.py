"""What each choice of a question stands for."""

from collections.abc import Sequence
from decimal import Decimal

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.choices import Option
from ...inputs.questions.clips import Clip, Period, is_only_times, read_times
from ...inputs.questions.numerals import images_named, read_place
from ..values.amounts import read_quantity
from .rules.videos import take_period
from .words.sentence import text_of
from .words.tagging import tagged

_FORMS = ("verdict", "number", "images", "period", "clips")
# "None of the above" and "No image shows it", but not "no parking".
_NOTHING = "^ (it|them|me|there|be|so)* (nothing|none|not be? (image|video|seen|fit|ask|so))"


def read_options(asked: TextQuestion, clips: Sequence[Clip] = ()) -> list[Option]:
    options = [_option(key, text.strip().rstrip(".:").strip(), asked.numbers) for key, text in asked.choices.items()]
    return [_of_clips(option, asked, clips) if clips and option.verdict is None else option for option in options]


def forms_of(options: Sequence[Option]) -> list[str]:
    """Give the forms that all the choices have, or else "text". There are none without choices."""
    offered = [option for option in options if not option.nothing]
    forms = [form for form in _FORMS if all(getattr(option, form) not in (None, ()) for option in offered)]
    return forms or ["text"] if offered else []


def _option(letter: str, text: str, numbers: Sequence[int]) -> Option:
    if (verdict := tagged(text.partition(",")[0])).has("^ (yes|nay) $"):
        return Option(letter, text, verdict=verdict.has("yes"))
    images, quantity = images_named(text, numbers), read_quantity(text)
    if not images and tagged(text.lower()).has(_NOTHING):
        return Option(letter, text, nothing=True)
    is_number = quantity is not None and len(text.split()) <= 2 and (not images or text[0].isdigit())
    return Option(letter, text, images, quantity.amount if quantity and is_number else None)


def _of_clips(option: Option, asked: TextQuestion, clips: Sequence[Clip]) -> Option:
    """Where there are clips, a choice may name one, a time in one, or a number of times."""
    bare, sentence = Option(option.letter, option.text), tagged(option.text)
    if times := next((count for count in (1, 2) if sentence.has(f"^ times{count} $")), 0):
        return bare._replace(number=Decimal(times))
    if option.images and option.number is None:
        return option
    if is_only_times(option.text):
        seconds = tuple(sorted(read_times(option.text)))
        return option._replace(period=Period("between" if seconds[1:] else "at", seconds), nothing=False)
    files = asked._replace(question=option.text).files_named(with_videos=True)
    named = [clip for *_, own in files for clip in clips if own == list(clip.times)]
    if found := sentence.take("video numberword? number | nth video"):
        place = read_place(text_of(found.words), range(1, len(clips) + 1)) or 0
        named += clips[place - 1 : place] if place else []
    period = Period("whole") if sentence.has("always") else take_period(sentence)
    if named or (period and not sentence.has("content")):
        return bare._replace(period=period, clips=tuple(named))
    return option
