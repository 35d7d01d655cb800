"""Files that hold the same picture, though it may have been resized, compressed or brightened."""

import os
import re
from collections.abc import Mapping, Sequence

import numpy as np

from ...inputs.files.names import split_source
from ...inputs.questions.choices import Option
from ..plans.plan import image_names
from ..reading.measurement import Unit
from ..sources.qualities import Pixels, thumbnail
from ..sources.texts import Pages
from .conclusions import NONE, Conclusion

_SIDE = 32
_ALIKE = 0.985  # the correlation of two thumbnails
_PAPER = 0.6  # the share of light, grey pixels on a page of print


def duplicates(pages: Pages, units: Sequence[Unit], sources: Mapping[int, str | None]) -> Conclusion:
    """Two documents are copies if all their pages are."""
    vectors, of_paper = dict[int, Pixels](), set[int]()
    for number, image in pages.small([number for unit in units for number in unit]):
        vectors[number] = _standardised(pixels := thumbnail(image, _SIDE))
        if ((pixels.min(2) > 0.55) & (np.ptp(pixels, axis=2) < 0.15)).mean() > _PAPER:
            of_paper.add(number)
    units = [unit for unit in units if all(number in vectors for number in unit)]

    def is_copy(first: int, second: int) -> bool:
        if vectors[first] @ vectors[second] < _ALIKE:
            return False
        # Two bills from one shop look alike, and differ in their figures.
        return of_paper.isdisjoint((first, second)) or _figures(pages, first) == _figures(pages, second)

    sets: dict[int, list[Unit]] = {}
    firsts = np.array([vectors[unit[0]] for unit in units])
    for at, unit in enumerate(units):
        near = (one for one in np.flatnonzero(firsts[:at] @ firsts[at] >= _ALIKE).tolist() if one in sets)
        same = (one for one in near if len(units[one]) == len(unit) and all(map(is_copy, units[one], unit)))
        sets.setdefault(next(same, at), []).append(unit)
    found = [one for one in sets.values() if one[1:]]
    lines = [" = ".join(_name(unit, sources) for unit in one) for one in found]
    images = sorted(unit[0] for one in found for unit in one)

    def agrees(option: Option) -> float:
        if option.verdict is not None:
            return float(option.verdict == bool(found))
        return float(bool(option.images) and any(set(option.images) <= {unit[0] for unit in one} for one in found))

    summary = f"{len(images)} of {len(units)} images have a copy."
    return Conclusion(summary, "\n".join(lines) or NONE, images, None, agrees)


def _standardised(pixels: Pixels) -> Pixels:
    """Of length 1. A plain picture has no pattern to correlate, so a little of its colour is kept."""
    vector = np.concatenate([(pixels - pixels.mean()).ravel(), pixels.mean((0, 1)) - 0.5, [0.05]])
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def _figures(pages: Pages, number: int) -> str:
    return re.sub(r"\D", "", "".join(line.text for line in pages.lines(number)))


def _name(unit: Unit, sources: Mapping[int, str | None]) -> str:
    return os.path.basename(split_source(sources.get(unit[0]) or "")[0]) if unit[1:] else image_names(unit)
