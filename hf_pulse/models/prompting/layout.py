"""How a processor lays an image out in tokens, found by giving it a few blank ones."""

import copy
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from .prompts import Inputs, Prompts

# Shapes that most processors tile in different ways.
_SHAPES = ((64, 64), (1600, 800), (600, 1500))
_MARKUP = r"<[^<>\s]+>"


@dataclass(frozen=True)
class Layout:
    """Describes the tokens of one image.

    marker: text that stands once in every image, outside its visual tokens.
    marks_last_run: the marker stands before an image's last run of them, as Idefics3's does, and not around them all.
    size: the visual tokens of an image, if all have as many.
    counter: an input with one entry for each image.
    opening, closing: an image's outermost control tokens, where it has any before or after its visual ones.
    """

    marker: str = ""
    marks_last_run: bool = False
    size: int | None = None
    counter: str = ""
    opening: int | None = None
    closing: int | None = None


class _Sample(NamedTuple):
    inputs: Inputs
    ids: list[int]
    gaps: list[str]


def runs_in(ids: Sequence[int], visual: Collection[int]) -> list[tuple[int, int]]:
    """Returns the start and end of each unbroken run of visual tokens."""
    flags = "".join("v" if token in visual else " " for token in ids)
    return [run.span() for run in re.finditer("v+", flags)]


def gaps_in(prompts: Prompts, ids: Sequence[int], runs: Sequence[tuple[int, int]]) -> list[str]:
    """Returns the text before each run, and after the last."""
    starts, ends = [0, *(end for _, end in runs)], [*(start for start, _ in runs), len(ids)]
    return [prompts.text(ids[start:end]) for start, end in zip(starts, ends, strict=True)]


def layout_of(prompts: Prompts, visual: frozenset[int]) -> Layout:
    processor = prompts.processor
    key = ("layout", type(processor).__name__, repr(processor.image_processor), str(processor.chat_template), visual)
    return prompts.vocabulary.remember(key, lambda: _learn(prompts, visual))


def tokens_of(prompts: Prompts, visual: Collection[int], width: int, height: int) -> int:
    """Returns the visual tokens of an image of that size."""
    return sum(token in visual for token in _sample(prompts, visual, (width, height)).ids)


def _learn(prompts: Prompts, visual: frozenset[int]) -> Layout:
    alone = [_sample(prompts, visual, shape) for shape in _SHAPES]
    pair = _sample(prompts, visual, _SHAPES[0], _SHAPES[0])
    sizes = {sum(token in visual for token in sample.ids) for sample in alone}
    counters = (
        name
        for name in pair.inputs
        if len(pair.inputs[name]) == 2 and all(len(sample.inputs.get(name, ())) == 1 for sample in alone)
    )
    if getattr(prompts.processor.image_processor, "do_image_splitting", None) is not None:  # a call can switch it
        other = copy.copy(prompts.processor)
        other.image_processor = copy.copy(other.image_processor)
        other.image_processor.do_image_splitting = not other.image_processor.do_image_splitting
        alone.append(_sample(Prompts(other), visual, _SHAPES[1]))
    own = (Counter(pair.ids) - Counter(alone[0].ids)).keys() & prompts.vocabulary.special - visual
    controls = [token for token in alone[0].ids if token in own]
    size = sizes.pop() if len(sizes) == 1 else None
    marked = [token if token in own else None for token in alone[0].ids if token in own or token in visual]
    opening, closing = (marked[0], marked[-1]) if marked else (None, None)
    return Layout(*_marker(prompts, alone, pair, controls), size, next(counters, ""), opening, closing)


def _marker(prompts: Prompts, alone: Sequence[_Sample], pair: _Sample, controls: Sequence[int]) -> tuple[str, bool]:
    names = [*(prompts.text([token]) for token in controls), *re.findall(_MARKUP, " ".join(alone[0].gaps))]
    once = [
        name
        for name in names
        if "\0".join(pair.gaps).count(name) == 2 and all("\0".join(one.gaps).count(name) == 1 for one in alone)
    ]
    for gap in (0, -1, -2):  # before all of an image's runs, after them, or before the last
        for name in once if gap == 0 else once[::-1]:
            if all(len(sample.gaps) > 1 and name in sample.gaps[gap] for sample in alone):
                return name, gap == -2
    return "", False


def _sample(prompts: Prompts, visual: Collection[int], *shapes: tuple[int, int]) -> _Sample:
    inputs = prompts.bare([Image.new("RGB", shape, "grey") for shape in shapes])
    ids = inputs["input_ids"][0].tolist()
    return _Sample(inputs, ids, gaps_in(prompts, ids, runs_in(ids, visual)))
