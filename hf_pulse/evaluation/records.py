"""Journals: the two kinds of line, reading them in any released format, and appending them."""

import dataclasses
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..storage.versioning import Versions, has_format

FORMAT = "hf-pulse-journal"


@dataclass
class Manifest:
    """What one process set out to do, written before its first sample.

    run: the model, template, method and every setting. started: when, the same for all `processes` of one command.
    samples: by benchmark and task, the `inputs` of each sample's key.
    partial: the tasks of which the command ran only some samples, as under `--limit`.
    """

    run: dict[str, Any]
    started: str
    rank: int
    processes: int
    samples: dict[str, dict[str, dict[str, str]]]
    partial: list[str] = field(default_factory=list)


@dataclass
class Record:
    """One finished sample.

    key: a digest of the question. inputs: a digest of its images. choices: None where version 1 did not keep them.
    seconds: the sample's share of its batch's time. trace: a file, relative to the journal's folder.
    """

    run: dict[str, Any]
    key: str
    benchmark: str
    id: str
    group: str
    gold: str | None
    answer: str | None = None
    correct: bool = False
    text: str = ""
    notes: list[str] = field(default_factory=list)
    tokens: int = 0
    seconds: float = 0.0
    error: str | None = None
    trace: str | None = None
    inputs: str = ""
    question: str = ""
    choices: list[str] | None = None
    several: bool = False
    precision: int | None = None
    truncated: bool = False
    confidence: float | None = None
    rule: str = ""

    @property
    def reply(self) -> str:
        """The text that follows any thinking."""
        return self.text.rpartition("</think>")[2].strip()


def _to_version_2(record: dict[str, Any]) -> dict[str, Any]:
    """Version 1 has only records. Their notes tell of a spent budget, and MathVista's golds show their precision."""
    cut = re.search(
        "reached max_new_tokens|max_new_tokens ended|reply was cut short", " ".join(record.get("notes", ()))
    )
    decimals = re.fullmatch(r"-?\d+\.(\d+)", str(record.get("gold")))
    precision = len(decimals[1]) if decimals and record.get("benchmark") == "pulse_mathvista" else None
    return {**record, "truncated": bool(cut), "precision": precision}


VERSIONS = Versions(_to_version_2, dict)  # version 3 only adds fields that have defaults


def append(path: Path, entry: Manifest | Record) -> None:
    """The line is on the disk when this returns, so that a kill loses nothing that was finished."""
    line = json.dumps({"format": FORMAT, "format_version": VERSIONS.current, **dataclasses.asdict(entry)})
    with path.open("ab") as file:
        file.write(f"{line}\n".encode())
        file.flush()
        os.fsync(file.fileno())


def mend_last_line(path: Path) -> None:
    """Drops a line that a kill tore, or ends one that lacks only its line break."""
    data = path.read_bytes() if path.exists() else b""
    if last := data.rpartition(b"\n")[2]:
        with path.open("ab") as file:
            file.truncate(len(data) - len(last)) if _parsed(last) is None else file.write(b"\n")


def journal_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Finds the journals among some files, or under some folders, oldest first."""
    found = []
    for path in map(Path, paths):
        found += [file for file in path.rglob("*.jsonl") if has_format(file, FORMAT)] if path.is_dir() else [path]
    return sorted(set(found), key=lambda file: (file.stat().st_mtime, file))


def read_lines(path: Path) -> Iterator[Manifest | Record]:
    """A last line that a kill tore is passed over."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            data = _parsed(line)
            if not line.strip() or (data is None and not line.endswith(b"\n")):
                continue
            damaged = ValueError(f"{path}, line {number}: not a journal record; remove the line to redo its sample")
            if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
                raise damaged
            try:
                yield (Manifest if "samples" in data else Record)(**VERSIONS.migrated(data, str(path)))
            except TypeError as error:
                raise damaged from error


def read_records(files: Iterable[Path]) -> Iterator[Record]:
    return (line for path in files for line in read_lines(path) if isinstance(line, Record))


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
