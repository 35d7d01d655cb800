"""The operators `find` and `summary`, which answer from the pages of documents."""

import os
from collections.abc import Sequence

from ...inputs.files.names import split_source
from ...inputs.questions.choices import Option
from ..capable.focus import Found, focused_answer
from ..capable.reader import CapableReader
from ..documents.finding import found_in
from ..documents.summary import summary_of
from ..plans.checks import Check
from ..plans.plan import Plan, image_names
from ..reading.measurement import Measurement, Unit
from .conclusions import CANNOT_TELL, NONE, Conclusion
from .evidence import Evidence

_SUMMARY = Check("Summary", "text")
_LARGER_MODEL = "this model only looks up a fact that stands in one place; a larger model can answer more"
_NO_SUMMARY = "the pages have no text on what was asked for"


def from_documents(
    plan: Plan, documents: Sequence[Unit], options: Sequence[Option], evidence: Evidence
) -> tuple[Conclusion, list[tuple[Check, Measurement]]]:
    """The answer, and the values that it rests on."""
    reader, choices = evidence.reader, [option.text for option in options if not option.nothing]
    check, is_summary = plan.value or Check("Summarise it.", "text"), plan.operator == "summary" or plan.value is None
    if isinstance(reader, CapableReader):
        found = focused_answer(reader, check.question, documents, evidence.sources, choices, is_summary)
    elif is_summary:
        quotes = summary_of(reader, documents, check.question)
        return _summarised(quotes, sum(map(len, documents)), evidence), [(_SUMMARY, quote) for quote in quotes]
    else:
        found = _as_found(found_in(reader, check.question, documents, choices), evidence)
    if found.is_absent:
        return Conclusion("The pages do not hold the answer.", NONE, [], None, notes=found.notes), []
    if not found.answer:
        return Conclusion("The answer was not found.", CANNOT_TELL, None, None, notes=found.notes), []
    images = [place.page or 0 for place in found.places]
    for number, place in zip(images, found.places, strict=True):
        evidence.taken[number][check.question] = place

    def agrees(option: Option) -> float:
        return float(option.text == found.answer)

    summary = f"In {image_names(images) or 'the pages'}: {found.answer}."
    conclusion = Conclusion(summary, found.answer, images or None, found.certainty, agrees, found.notes)
    return conclusion, [(check, place) for place in found.places]


def _as_found(read: Measurement, evidence: Evidence) -> Found:
    notes = [read.note] if read.note else []
    if read.value is not None and read.page is not None:
        return Found(read.shown, read.certainty, [read], notes)
    if read.absent:
        return Found(notes=notes, is_absent=True)
    likeliest = [f"the likeliest place is {_place(read.page, evidence, with_file=True)}"] if read.page else []
    return Found(notes=[*notes, *likeliest, _LARGER_MODEL])


def _place(number: int, evidence: Evidence, with_file: bool = False) -> str:
    path, page, _ = split_source(evidence.sources.get(number) or "")
    name = os.path.basename(path) or f"Image {number}"
    return name if page is None else f"page {page} of {name}" if with_file else f"page {page}"


def _summarised(quotes: Sequence[Measurement], pages: int, evidence: Evidence) -> Conclusion:
    if not quotes:
        return Conclusion("There is nothing to summarise.", CANNOT_TELL, None, None, notes=[_NO_SUMMARY])
    lines = (f"{quote.shown} ({_place(quote.page or 0, evidence)})" for quote in quotes)
    images = list(dict.fromkeys(quote.page or 0 for quote in quotes))
    note = f"the summary gives a typical passage or picture from each of {len(quotes)} parts of the whole"
    return Conclusion(f"{pages} pages were summarised.", "\n".join(lines), images, None, notes=[note])
