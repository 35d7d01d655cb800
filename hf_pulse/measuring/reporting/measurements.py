"""The table of `ask --csv`: a row for each image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..tables.table import note_of, rounded
from .wording import answer_of, cells_by_image, doubts, shortened

if TYPE_CHECKING:
    from ...inputs.answers.result import Result

_Values = dict[int, Any]  # by image number
_LONGEST, _LONGEST_REPEATED = 32_000, 200  # Excel's cells end at 32,767 characters


def measurement_rows(questions: Sequence[str], results: Sequence["Result"]) -> Iterator[list[object]]:
    """The header, then the rows. Several questions' columns are numbered."""
    sources = results[0].sources
    tags = [f"_{number}" if results[1:] else "" for number in range(1, len(results) + 1)]
    columns = [(f"in_answer{tag}", _in_answer(result)) for tag, result in zip(tags, results, strict=True)]
    columns += _checks(tags, results).items()
    for tag, question, result in zip(tags, questions, results, strict=True):
        columns += _verdict(tag, question, result)
    yield ["image", "source", *(name for name, _ in columns)]
    for number, source in enumerate(sources, 1):
        yield [number, source, *(values.get(number) for _, values in columns)]


def _checked(result: "Result") -> set[int]:
    """The images of which something is known."""
    if result.evidence is None and not result.cells:
        return set(range(1, len(result.sources) + 1)) - set(result.skipped)
    evidence = enumerate(result.evidence or (), 1)
    known = {number for number, values in evidence if any(value is not None for value in values.values())}
    return known | {cell.image for cell in result.cells if cell.value is not None}


def _in_answer(result: "Result") -> _Values:
    if result.images is None:
        return {}
    return dict.fromkeys(_checked(result), "no") | dict.fromkeys(result.images, "yes")


def _checks(tags: Sequence[str], results: Sequence["Result"]) -> dict[str, _Values]:
    """Every check's values, then their confidences, units and lines."""
    checks: dict[str, _Values] = defaultdict(dict)
    details: dict[str, _Values] = defaultdict(dict)
    for tag, result in zip(tags, results, strict=True):
        evidence: list[Any] = result.evidence or [{f"score{tag}": score} for score in result.scores or ()]
        for number, values in enumerate(evidence, 1):
            for check, value in values.items():
                checks[check][number] = value
        for cell in result.cells:
            # A yes-or-no check keeps its probability, which says more.
            if not isinstance(cell.value, bool) or cell.image not in checks[cell.column]:
                checks[cell.column][cell.image] = cell.value
            for name, detail in ("confidence", rounded(cell.confidence)), ("unit", cell.unit), ("line", cell.line):
                if detail not in (None, "") and cell.value is not None:
                    details[f"{cell.column}_{name}"][cell.image] = detail
    return checks | details


def _verdict(tag: str, question: str, result: "Result") -> list[tuple[str, _Values]]:
    numbers, causes = range(1, len(result.sources) + 1), doubts(result)

    def repeated(text: str) -> _Values:
        # An answer can have a line for each file, so only the first row holds a long one whole.
        return dict.fromkeys(numbers, shortened(text, _LONGEST_REPEATED)) | {1: shortened(text, _LONGEST)}

    notes = {number: note_of(cells) for number, cells in cells_by_image(result).items()}
    return [
        (f"doubtful{tag}", dict.fromkeys(_checked(result), "no") | dict.fromkeys(causes, "yes")),
        (f"note{tag}", {**notes, **causes}),
        (f"answer{tag}: {question}", repeated(answer_of(result))),
        (f"confidence{tag}", dict.fromkeys(numbers, rounded(result.confidence))),
        (f"answer_notes{tag}", repeated("; ".join(result.notes))),
    ]
