"""The operators `find` and `summary`, which answer from the pages of documents."""

import os
from collections.abc import Sequence

from ...inputs.files.names import split_source
from ...inputs.questions.choices import Option
from ..documents.finding import found_in
from ..documents.summary import summary_of
from ..plans.checks import Check
from ..plans.plan import Plan
from ..reading.measurement import Measurement, Unit
from .evidence import Evidence
from .findings import CANNOT_TELL, NONE, Conclusion

_NO_SUMMARY = "the pages have no text on what was asked for"


def from_documents(
    plan: Plan, documents: Sequence[Unit], options: Sequence[Option], evidence: Evidence
) -> tuple[Conclusion, list[tuple[Check, Measurement]]]:
    """The answer, and the values that it rests on."""
    if plan.operator == "summary" or plan.value is None:
        quotes = summary_of(evidence.reader, documents, plan.value.question if plan.value else "")
        return _summarised(quotes, sum(map(len, documents)), evidence), [
            (Check("Summary", "text"), one) for one in quotes
        ]
    read = found_in(evidence.reader, plan.value.question, documents, [one.text for one in options if not one.nothing])
    notes = [read.note] if read.note else []
    if read.absent:
        return Conclusion("The pages do not hold the answer.", NONE, [], None, notes=notes), []
    if read.value is None or read.page is None:
        return Conclusion("The answer was not found.", CANNOT_TELL, None, None, notes=notes), []
    evidence.taken[read.page][plan.value.question] = read
    found = Conclusion(f"In Image {read.page}: {read.shown}.", read.shown, [read.page], read.certainty, notes=notes)
    return found._replace(agrees=lambda option: float(option.text == read.shown)), [(plan.value, read)]


def _summarised(quotes: Sequence[Measurement], pages: int, evidence: Evidence) -> Conclusion:
    if not quotes:
        return Conclusion("There is nothing to summarise.", CANNOT_TELL, None, None, notes=[_NO_SUMMARY])
    places = (split_source(evidence.sources.get(quote.page or 0) or "") for quote in quotes)
    names = (f"page {page}" if page else os.path.basename(path) for path, page, _ in places)
    lines = (f"{one.shown} ({name or f'Image {one.page}'})" for one, name in zip(quotes, names, strict=True))
    images = list(dict.fromkeys(quote.page or 0 for quote in quotes))
    note = f"the summary gives a typical passage or picture from each of {len(quotes)} parts of the whole"
    return Conclusion(f"{pages} pages were summarised.", "\n".join(lines), images, None, notes=[note])
