"""What an answer rests on, and which of that is in doubt."""

from ...inputs.answers.cells import ABSENT, Cell
from ..capable.reader import CapableReader
from ..plans.checks import Check
from ..plans.plan import image_names
from ..reading.measurement import Measurement
from . import conclusions
from .answer import MeasuredAnswer, Task
from .conclusions import CANNOT_TELL, MOST_NAMED
from .conditions import why_unknown
from .evidence import is_read
from .run import Run


def cell_of(check: Check, value: Measurement, with_confidence: bool) -> Cell:
    text, box, *_ = value.line or ("", None)
    unit = value.quantity.unit if value.quantity and check.kind == "number" else ""
    plain, confidence = value.value, None if value.value is None else value.certainty
    if isinstance(plain, float) and check.kind == "yes_no":
        is_true = value.shown.startswith("yes")
        plain, confidence = is_true, plain if is_true else 1 - plain
    confidence = confidence if with_confidence else None
    note = value.note or (ABSENT if value.absent else "")
    return Cell(value.page or 0, check.heading, plain, unit, confidence, text, box, note)


def with_doubts(run: Run, task: Task) -> MeasuredAnswer:
    """The run's outcome. Where most of the values are doubtful there is no answer, unless one has to be chosen."""
    finding, has_odds = run.conclusion(), run.evidence.reader.engine.gives_probabilities
    used = [(check, _with_cause(check, value)) for check, value in run.values_used()]
    read = [value for check, value in used if check.kind not in ("yes_no", "count", "choice")]
    doubtful = sorted(run.doubtful if run.query else _pages([value for value in read if value.is_doubtful]))
    notes = list(finding.notes)
    if missing := _pages([value for value in read if value.value is None and value.page in doubtful]):
        notes.append(f"no value could be read from {_names(missing)}")
    if unsure := sorted(set(doubtful) - set(missing)):
        notes.append(f"the value should be checked in {_names(unsure)}")
    if absent := _pages([value for check, value in used if value.absent and is_read(check)]):
        notes.append(f"left out, since no such value is written there: {_names(absent)}")
    if cut := sorted(run.evidence.reader.cut_short):
        notes.append(f"focus_budget cut short a text from {_names(cut)}")
    # A capable model's value is doubted where OCR missed it, which is no reason to withhold it.
    is_capable = isinstance(reader := run.evidence.reader, CapableReader) and len(missing) < len(doubtful)
    usage = reader.usage if isinstance(reader, CapableReader) else None
    present = _pages([value for value in read if not value.absent])
    if 2 * len(doubtful) > len(present) and finding.answer and run.query and not (run.lists_each or is_capable):
        notes.append(f"there is no answer, since {len(doubtful)} of the {len(present)} values are in doubt")
        finding = finding._replace(answer=CANNOT_TELL, images=None, confidence=None, rows=None)
    finding = finding._replace(notes=notes)
    if (options := run.open_options()) and finding.answer:
        finding = conclusions.chosen(finding, options, task.asked.several)
    if not has_odds:
        rows = finding.rows and [
            {name: None if name.endswith("_confidence") else row[name] for name in row} for row in finding.rows
        ]
        finding = finding._replace(confidence=None, rows=rows)
    cells = [cell_of(check, value, has_odds) for check, value in used]
    return MeasuredAnswer(task.asked, task.planned, finding, run.evidence.taken, run.chances, cells, doubtful, usage)


def _with_cause(check: Check, value: Measurement) -> Measurement:
    return value._replace(certainty=0.0, note=cause) if (cause := why_unknown(check, value)) else value


def _pages(values: list[Measurement]) -> list[int]:
    return sorted({value.page for value in values if value.page})


def _names(numbers: list[int]) -> str:
    more = f" and {len(numbers) - MOST_NAMED:,} more" if numbers[MOST_NAMED:] else ""
    return image_names(numbers[:MOST_NAMED]) + more
