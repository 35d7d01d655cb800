"""The page of `ask --html`: each answer, then the values that it rests on, then any attention."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from ...generation.tracing.page import attention, document, heading, styled
from ...generation.tracing.timeline import timelines
from ...generation.tracing.trace import timeline_of
from ...inputs.answers.cells import Cell
from ...inputs.files.names import ImageError, ImageSource
from ...inputs.questions.choices import LETTERS
from ...measuring.reporting.crops import Spot, crops
from ...measuring.reporting.wording import answer_of, cells_by_image, doubts, in_words, place, shortened

if TYPE_CHECKING:
    from ...inputs.answers.result import Result

# For the whole page, which should fit in an email however many files there are.
_MOST_PICTURES, _MOST_ROWS, _MOST_FRAMES = 150, 2000, 20_000
_LONGEST_ANSWER, _LONGEST_TEXT, _MOST_NOTES, _MOST_LINES, _MOST_NAMED = 20_000, 1000, 100, 8, 12


def report(
    questions: Sequence[str],
    results: Sequence["Result"],
    images: Sequence[ImageSource] | None = None,
    choices: Sequence[str] = (),
) -> str:
    """images: what the results were asked of, if not their `sources`. A file that is gone costs only its picture."""
    options = {letter: f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=False)}
    pictures, rows = (max(most // len(results), 1) for most in (_MOST_PICTURES, _MOST_ROWS))
    articles = (
        f"<article>{heading(question, list(options.values()))}{_answer(result, options)}{_rows(result, rows)}"
        f"{_timeline(result)}{_values(result, result.sources if images is None else images, pictures, rows)}"
        f"{'' if result.trace is None else attention(result.trace)}</article>"
        for question, result in zip(questions, results, strict=True)
    )
    return document(styled("".join(articles)))


def _text(text: str, most: int = _LONGEST_TEXT) -> str:
    return escape(shortened(text, most))


def _more(count: int, what: str) -> str:
    return f'<p class="note">{count:,} more {what} are not shown here.</p>' if count > 0 else ""


def _answer(result: "Result", options: Mapping[str, str]) -> str:
    answer = options.get(result.answer or "") or answer_of(result)
    parts = [f'<p class="verdict">{_text(answer, _LONGEST_ANSWER)}</p>']
    if (lines := answer.count("\n") + 1) > _MOST_LINES or len(answer) > _LONGEST_TEXT:
        parts = [f'<p class="prose">{_text(answer, _LONGEST_ANSWER)}</p>']
    if result.rows and lines > 1:  # the table says it better
        parts = [f"<details><summary>The answer as text</summary>{parts[0]}</details>"]
    if result.confidence is not None:
        parts.append(f'<p class="confidence">Confidence: {result.confidence:.2f}</p>')
    if causes := doubts(result):
        names = "; ".join(_text(place(result, number)) for number in list(causes)[:_MOST_NAMED])
        others = f"; and {len(causes) - _MOST_NAMED:,} more" if len(causes) > _MOST_NAMED else ""
        parts.append(f'<p class="doubt"><b>To check:</b> {names}{others}</p>')
    if result.notes:
        notes = "".join(f"<li>{_text(note, 5 * _LONGEST_TEXT)}</li>" for note in result.notes[:_MOST_NOTES])
        parts.append(f'<ul class="notes">{notes}</ul>{_more(len(result.notes) - _MOST_NOTES, "notes")}')
    return "".join(parts)


def _rows(result: "Result", most: int) -> str:
    if not result.rows or not any(result.rows):
        return ""
    names = dict.fromkeys(name for row in result.rows for name in row)
    rows, units = result.rows[:most], {f"{name}_unit" for name in names}
    head, *body = zip(*(_column(name, rows) for name in names if name not in units), strict=True)
    lines = "".join(f"<tr>{''.join(fields)}</tr>" for fields in body)
    table = f'<div class="rows"><table><thead><tr>{"".join(head)}</tr></thead><tbody>{lines}</tbody></table></div>'
    return table + _more(len(result.rows) - most, "rows")


def _column(name: str, rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Its heading, then its fields. Numbers line up, each with its unit."""
    values = [row.get(name) for row in rows]
    texts = [", ".join(map(in_words, value)) if isinstance(value, list) else in_words(value) for value in values]
    look = ""
    if all(value is None or type(value) in (int, float) for value in values):
        look = ' class="number"'
        if name.endswith("confidence"):
            texts = ["" if value is None else f"{value:.2f}" for value in values]
        elif any("." in text for text in texts):
            texts = [text if not text or "." in text else f"{text}.00" for text in texts]
    texts = [text and in_words(text, row.get(f"{name}_unit") or "") for text, row in zip(texts, rows, strict=True)]
    heading = re.sub(r"^What is (?:the|its) (.*)\?", r"\1", name).replace("_confidence", " confidence")
    return [f"<th{look}>{_text(heading)}</th>", *(f"<td{look}>{_text(text)}</td>" for text in texts)]


def _timeline(result: "Result") -> str:
    numbers, evidence = range(1, len(result.sources) + 1), dict(enumerate(result.evidence or (), 1))
    clips = timeline_of(numbers, result.sources, evidence, result.images)
    # A day of video has too many frames to draw, so the clips that the answer points at come first.
    clips.sort(key=lambda clip: not clip["marked"])
    shown, room = [], _MOST_FRAMES
    for clip in clips:
        if (size := len(clip["numbers"]) * len(clip["checks"])) <= room:
            shown.append(clip)
            room -= size
    return timelines(shown) + _more(len(clips) - len(shown), "timelines")


def _spots(result: "Result", causes: Mapping[int, str]) -> dict[Spot, list[Cell]]:
    """The values by where they stand: the doubtful first, then those that the answer points at."""
    cells = cells_by_image(result)
    for number, values in enumerate(result.evidence or (), 1):
        if values and number not in cells:
            cells[number] = [Cell(number, check, _measured(value)) for check, value in values.items()]
    named = set(result.images or ())
    # An answer that the model wrote itself has no values, and a trace has its own thumbnails.
    seen = result.shortlist or range(1, len(result.sources) + 1) if not cells and result.trace is None else ()
    spots: dict[Spot, list[Cell]] = {}
    for number in sorted({*cells, *causes, *named, *seen}, key=lambda one: (one not in causes, one not in named, one)):
        for cell in sorted(cells.get(number, ()), key=lambda cell: not cell.note):
            spots.setdefault((number, cell.box), []).append(cell)
        if number not in cells:
            spots[number, None] = []
    return spots


def _measured(value: float | str | None) -> float | str | None:
    return round(value, 2) if isinstance(value, float) else value


def _values(result: "Result", images: Sequence[ImageSource | None], most_pictures: int, most: int) -> str:
    causes = doubts(result)
    if not (spots := _spots(result, causes)):
        return ""
    shown, noted = list(spots)[:most], {cell.image for cell in result.cells if cell.note}
    pictures = crops(shown[:most_pictures], images)
    cards = []
    for spot in shown:
        number = spot[0]
        cause = f'<p class="cause">{_text(causes[number])}</p>' if number in causes and number not in noted else ""
        label = '<span class="flag">Check</span> ' if number in causes else ""
        cards.append(
            f'<div class="card{" doubtful" * (number in causes)}"><div>'
            f'<p class="place">{label}{_text(place(result, number))} <span class="note">Image {number}</span></p>'
            f"{''.join(map(_value, spots[spot]))}{cause}</div>{_picture(pictures.get(spot), number)}</div>"
        )
    limit = f'<p class="note">The first {most_pictures} have pictures.</p>' if len(shown) > most_pictures else ""
    title = "What the answer rests on" if any(spots.values()) else "Images"
    return f"<h3>{title}</h3>{limit}{''.join(cards)}{_more(len(spots) - most, 'entries')}"


def _value(cell: Cell) -> str:
    value = "not read" if cell.value is None else in_words(cell.value, cell.unit)
    confidence = "" if cell.confidence is None else f' <span class="note">confidence {cell.confidence:.2f}</span>'
    return (
        f'<p class="value"><span class="column">{_text(cell.column)}</span> <b>{_text(value)}</b>{confidence}</p>'
        + (f"<blockquote>{_text(cell.line)}</blockquote>" if cell.line else "")
        + (f'<p class="cause">{_text(cell.note)}</p>' if cell.note else "")
    )


def _picture(picture: str | ImageError | None, number: int) -> str:
    if isinstance(picture, ImageError):
        return f'<p class="note">No picture: {_text(str(picture))}</p>'
    return f'<img alt="Image {number}" src="data:image/jpeg;base64,{picture}">' if picture else ""
