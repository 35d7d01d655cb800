"""Find, then read: one answer from more pages than a model can take in."""

from collections.abc import Sequence

from .measurement import Measurement, Unit
from .reader import Reader

_SAMPLED, _LEAST_LINES = 6, 6


def is_pictorial(reader: Reader, documents: Sequence[Unit]) -> bool:
    """Whether these are photographs, judged on a sample. It would take long to find that none of them has text."""
    sample = [document[len(document) // 2] for document in documents[:: max(1, len(documents) // _SAMPLED)]]
    has_pages = any(document[1:] for document in documents) and reader.detail != "low"
    return not has_pages and 3 * sum(len(reader.lines(number)) >= _LEAST_LINES for number in sample) < len(sample)


def found_in(reader: Reader, question: str, documents: Sequence[Unit], choices: Sequence[str]) -> Measurement:
    raise NotImplementedError
