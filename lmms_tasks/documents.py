"""Receipts and PDFs from a local copy. A sample names its file, so that a method can read a PDF's own text."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hf_pulse.evaluation.sample import Sample
from hf_pulse.evaluation.scoring.mmlongbench import FORMATS, kind_of
from hf_pulse.settings import refuse_unknown

from .sources import setting

# By field: its label, and the question.
_RECEIPT_QUESTIONS = {
    "total": ("total", "What is the total on this receipt?"),
    "date": ("date", "What is the date on this receipt?"),
    "shop": ("company", "What is the name of the shop on this receipt?"),
}


def receipts(config: dict[str, Any]) -> list[Sample]:
    labels, samples = _local_file("receipts", "labels.jsonl"), []
    for _, row in _rows(labels, "image"):
        images = [_present(labels.parent / row["image"], labels)].copy
        samples += [
            Sample("pulse_receipts", f"{row['image']}/{field}", text, images, str(row[label]), group=field, rule=field)
            for field, (label, text) in _RECEIPT_QUESTIONS.items()
            if row.get(label)
        ]
    return samples


def mmlongbench_doc(config: dict[str, Any]) -> list[Sample]:
    questions, samples = _local_file("pdfs", "questions.jsonl"), []
    for line, row in _rows(questions, "document", "question", "answer", "format"):
        refuse_unknown([rule := row["format"]], FORMATS, f"format in {questions}, line {line}:")
        pages = [_present(questions.parent / "documents" / row["document"], questions)].copy
        text, gold = row["question"], str(row["answer"])
        group = kind_of(rule, row.get("task"), row.get("evidence_pages", ()))
        samples.append(Sample("pulse_mmlongbench_doc", str(line), text, pages, gold, group=group, rule=rule))
    return samples


def _local_file(folder: str, name: str) -> Path:
    """The variable may name the folder itself."""
    root = setting("HF_PULSE_DATA", f"the folder that holds {folder}/{name}, or give it to hf-pulse eval as --data")
    for path in (root / folder / name, root / name):
        if path.is_file():
            return path
    raise ValueError(f"{root} has no {folder}/{name}; this task reads a local copy, and downloads nothing")


def _rows(path: Path, *required: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if not isinstance(row, dict) or any(row.get(name) is None for name in required):
                raise ValueError(f"{path}, line {number}: expected a JSON object with {', '.join(required)}")
            yield number, row


def _present(path: Path, listing: Path) -> str:
    if not path.is_file():
        raise ValueError(f"{path} does not exist, though {listing.name} names it")
    return str(path)
