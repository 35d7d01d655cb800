"""Find, then read: one answer, or a summary, from more pages than a model can take in."""

from collections.abc import Mapping, Sequence

from ..sources.lines import Line
from .findings import Finding
from .measurement import Measurement
from .reading import Reader

Texts = Mapping[int, Sequence[Line]]


def found_in(reader: Reader, question: str, numbers: Sequence[int]) -> Measurement:
    raise NotImplementedError


def summary_of(reader: Reader, numbers: Sequence[int]) -> Finding:
    raise NotImplementedError
