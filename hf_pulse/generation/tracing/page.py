"""One self-contained HTML report: no script, no network, and all text escaped."""

import hashlib
import re
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import PurePath

import numpy as np

from .palette import colour, line_style
from .record import TraceRecord, shares
from .timeline import timelines

_DIFFUSE_BELOW = 0.15  # of the way from an even spread to all attention on one image
_ROW, _LEFT, _WIDTH = 26, 30, 520
_KEY = (
    "Each token takes the colour of its most attended image, whose number appears where it changes, and is grey "
    "when attention is spread out. Hover for the masses. A gate raises the focused image's share by construction, "
    "so the share alone proves nothing about answers."
)
_REPLAY = (
    "This is a replay. The answer was computed from the measurements, and its text was then fed through the model. "
    "The figures show attention during that replay, not where the model looked while it measured."
)
_DIGEST = re.compile(rb'<meta name="digest" content="(\w*)">')


def page(traces: Sequence[TraceRecord]) -> str:
    return document(fragment(traces))


def document(body: str) -> str:
    """The page carries a digest of itself, by which `is_edited` knows it."""
    start = '<!doctype html><html lang="en"><head><meta charset="utf-8"><title>hf-pulse report</title>'
    rest = (
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy"'
        " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
        f"</head><body>{body}</body></html>\n"
    ).encode(errors="replace")  # a file's name need not be Unicode
    return f'{start}<meta name="digest" content="{_digest(start.encode() + rest)}">{rest.decode()}'


def is_edited(report: bytes) -> bool:
    """Reports of version 0.2 and before have no digest, and count as unedited."""
    found = _DIGEST.search(report)
    return found is not None and found[1].decode() != _digest(report.replace(found[0], b"", 1))


def _digest(report: bytes) -> str:
    return hashlib.sha256(report.replace(b"\r", b"")).hexdigest()  # Windows adds these as it writes


def styled(body: str) -> str:
    style = (files(__package__) / "report.css").read_text(encoding="utf-8")
    return f'<style>{style}</style><div class="pulse">{body}</div>'


def fragment(traces: Sequence[TraceRecord]) -> str:
    """Traces of the same question stand side by side."""
    questions: list[list[TraceRecord]] = []
    for trace in traces:
        if (same := next((group for group in questions if _same_question(group[0], trace)), None)) is None:
            questions.append(same := [])
        same.append(trace)
    return styled(f'{"".join(map(_question, questions))}<p class="note">{_KEY}</p>')


def attention(trace: TraceRecord) -> str:
    """Returns the figures alone, for a page that has already given the answer and its evidence."""
    numbers, title = sorted(trace.numbers), "Attention in a replay" if _is_replay(trace) else "Attention"
    figures = _attention(trace, list(map(numbers.index, trace.numbers)), _top([trace]))
    return f'<section><h3>{title}</h3>{_images([trace], numbers)}{figures}<p class="note">{_KEY}</p></section>'


def _is_replay(trace: TraceRecord) -> bool:
    """A measured method writes a plan block only when code, not the model, decides the text."""
    return (any(trace.evidence) or trace.method.startswith("pulse_measured")) and "<plan>" in trace.text


def _same_question(first: TraceRecord, second: TraceRecord) -> bool:
    pictures = dict(zip(first.numbers, first.thumbnails, strict=False))
    others = zip(second.numbers, second.thumbnails, strict=False)
    return first.question == second.question and all(
        pictures.get(number, picture) == picture for number, picture in others
    )


def _question(traces: list[TraceRecord]) -> str:
    numbers = sorted({int(number) for trace in traces for number in trace.numbers})
    methods = "".join(_method(trace, list(map(numbers.index, trace.numbers)), _top(traces)) for trace in traces)
    question, _, choices = traces[0].question.partition("\nChoices:\n")
    return f'{heading(question, choices.splitlines())}{_images(traces, numbers)}<div class="methods">{methods}</div>'


def heading(question: str, choices: Sequence[str]) -> str:
    options = "".join(f"<li>{escape(line)}</li>" for line in choices)
    return f'<h2>{escape(question)}</h2><ul class="choices">{options}</ul>'


def _top(traces: Sequence[TraceRecord]) -> float:
    return max((float(trace.mass.max(initial=0)) for trace in traces), default=0) or 1


def _images(traces: Sequence[TraceRecord], numbers: Sequence[int]) -> str:
    thumbnails = {
        number: data for trace in traces for number, data in zip(trace.numbers, trace.thumbnails, strict=False)
    }
    sources = {number: source for trace in traces for number, source in zip(trace.numbers, trace.sources, strict=False)}
    figures = "".join(
        f'<figure style="{_style(slot)}">'
        + (
            f'<img alt="Image {number}" src="data:image/jpeg;base64,{escape(thumbnails[number])}">'
            if number in thumbnails
            else ""
        )
        + f"<figcaption>Image {number}{_file_name(sources.get(number))}</figcaption></figure>"
        for slot, number in enumerate(numbers)
    )
    return f'<div class="images">{figures}</div>'


def _file_name(source: str | None) -> str:
    return f'<span class="file" title="{escape(source)}">{escape(PurePath(source).name)}</span>' if source else ""


def _measurements(trace: TraceRecord) -> str:
    checks = list(dict.fromkeys(question for values in trace.evidence for question in values))
    if not checks:
        return ""
    rows = "".join(
        f"<tr><th>Image {int(number)}{_file_name(source)}</th>{''.join(_cell(values.get(one)) for one in checks)}</tr>"
        for number, source, values in zip(trace.numbers, trace.sources, trace.evidence, strict=False)
    )
    head = "".join(f"<th>{escape(question)}</th>" for question in checks)
    return f'<div class="evidence"><table><tr><th></th>{head}</tr>{rows}</table></div>'


def _cell(value: float | str | None) -> str:
    return f"<td>{'' if value is None else f'{value:.2f}' if isinstance(value, float) else escape(str(value))}</td>"


def _style(slot: int) -> str:
    return f"--colour:{colour(slot)};--line:{line_style(slot)}"


def _method(trace: TraceRecord, slots: list[int], top: float) -> str:
    answer = "" if trace.answer is None else f'<p class="answer">Answer: {escape(trace.answer)}</p>'
    return (
        f"<section><h3>{escape(trace.method or 'generate')}</h3>{answer}"
        f"{timelines(trace.timeline)}{_measurements(trace)}{_attention(trace, slots, top)}</section>"
    )


def _attention(trace: TraceRecord, slots: list[int], top: float) -> str:
    facts = [f"tokens: {len(trace.tokens)}"]
    if trace.numbers:
        facts += [
            f"diffuseness: {trace.diffuseness().mean():.2f}",
            f"pulses: {len(trace.pulses())}",
        ]
    if blocks := trace.focus_shares():
        facts.append(f"focused share: {np.mean([block.share for block in blocks]):.2f}")
    facts.append(f"passages that name one image and attend to another: {len(trace.mismatches())}")
    replay = f'<p class="replay">{_REPLAY}</p>' if _is_replay(trace) else ""
    return (
        f'{replay}<p class="note">{" · ".join(facts)}</p>'
        f'{_plot(trace, slots, top)}<div class="reply">{_reply(trace, slots)}</div>'
    )


def _reply(trace: TraceRecord, slots: list[int]) -> str:
    count = len(slots)
    if not count:
        return escape(trace.text)
    spans, previous = [], None
    for text, mass, share in zip(trace.tokens, trace.mass, shares(trace.mass), strict=True):
        if not text:
            continue
        column = int(share.argmax())
        strength = (share[column] * count - 1) / (count - 1) if count > 1 else 1
        hover = "\n".join(f"Image {int(trace.numbers[index])}: {mass[index]:.4f}" for index in np.argsort(-mass))
        look = 'class="token diffuse"'
        if strength >= _DIFFUSE_BELOW:
            look = f'class="token" style="{_style(slots[column])};--strength:{15 + 45 * strength:.0f}%"'
            if column != previous:
                look += f' data-image="{int(trace.numbers[column])}"'
            previous = column
        spans.append(f'<span {look} title="{hover}">{escape(text)}</span>')
    return "".join(spans)


def _plot(trace: TraceRecord, slots: list[int], top: float) -> str:
    """Each image has a row of its own, so that twenty are as legible as two."""
    row = _ROW if len(slots) <= 10 else _ROW * 0.6
    height, step = row * len(slots), (_WIDTH - _LEFT) / max(len(trace.tokens), 1)
    shapes = [
        f'<rect x="{_LEFT + block.start * step:.1f}" width="{(block.end - block.start) * step:.1f}"'
        f' height="{height}" fill="#efefef"/>'
        for block in trace.focus_shares()
    ]
    for column, slot in enumerate(slots):
        base = row * (column + 1)
        levels = base - trace.mass[:, column] / top * (row - 2)
        outline = "".join(f"V{level:.1f}H{_LEFT + (index + 1) * step:.1f}" for index, level in enumerate(levels))
        shapes.append(
            f'<path d="M{_LEFT} {base}{outline}V{base}Z" fill="{colour(slot)}" stroke="#444" stroke-width="0.3"/>'
            f'<text y="{base - 3}">I{int(trace.numbers[column])}</text>'
        )
    axis = f"Mass over {len(trace.tokens)} decode steps. A full row is {top:.2f}; focus blocks are shaded."
    shapes.append(f'<text x="{_LEFT}" y="{height + 14}" fill="#555">{axis}</text>')
    return f'<svg viewBox="0 0 {_WIDTH} {height + 22}" role="img" aria-label="{axis}">{"".join(shapes)}</svg>'
