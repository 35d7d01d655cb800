"""What each choice of a question stands for."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from ...questions.numerals import images_named, read_quantity
from .reader import read

_VERDICTS = {"yes": True, "true": True, "ja": True, "sí": True, "si": True, "no": False, "false": False, "nein": False}


class Option(NamedTuple):
    """`nothing` marks one such as "None of the above". A bare "2" is both a number and an image."""

    letter: str
    text: str
    images: tuple[int, ...] = ()
    number: Decimal | None = None
    verdict: bool | None = None
    nothing: bool = False


def read_options(choices: Mapping[str, str], numbers: Sequence[int]) -> list[Option]:
    return [_option(letter, text.strip().rstrip(".:").strip(), numbers) for letter, text in choices.items()]


def _option(letter: str, text: str, numbers: Sequence[int]) -> Option:
    verdict = _VERDICTS.get(text.partition(",")[0].lower())
    if verdict is not None:
        return Option(letter, text, verdict=verdict)
    images, quantity = images_named(text, numbers), read_quantity(text)
    if not images and read(text).intents["nothing"] > 0.5:
        return Option(letter, text, nothing=True)
    is_number = quantity is not None and len(text.split()) <= 2 and (not images or text[0].isdigit())
    return Option(letter, text, images, quantity.amount if quantity and is_number else None)
