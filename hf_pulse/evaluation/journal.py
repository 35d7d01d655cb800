"""An append-only record of each finished sample, from which a run resumes and results are compared."""

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..versioning import Versions
from .identity import run_identity

FORMAT, VERSIONS = "hf-pulse-journal", Versions()


@dataclass
class Record:
    """One line of a journal.

    run: the model, method, configs, settings and package version. key: a digest of the sample.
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


class Journal:
    """One run's records. Each process appends to a file of its own, and resumes from those of all."""

    def __init__(self, folder: str | os.PathLike[str], run: dict[str, Any], rank: int = 0) -> None:
        self.folder, self.run = Path(folder).expanduser(), json.loads(json.dumps(run, default=str))
        self.name = f"{run['method']}-{run_identity(self.run)}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._path = self.folder / f"{self.name}.{rank}.jsonl"
        if self._path.exists():
            self._mend_last_line()
        # Files are known by their content, since an earlier release named the same run otherwise.
        files = sorted(self.folder.glob(f"{run['method']}-*.jsonl"))
        records = read_records(file for file in files if file.name.startswith(self.name) or self._began(file))
        self.finished = {record.key: record for record in records if record.error is None}

    def add(self, record: Record) -> None:
        line = json.dumps({"format": FORMAT, "format_version": VERSIONS.current, **dataclasses.asdict(record)})
        with self._path.open("ab") as file:
            file.write(line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        if record.error is None:
            self.finished[record.key] = record

    def _began(self, path: Path) -> bool:
        with path.open("rb") as file:
            first = _parse(file.readline())
        return isinstance(first, dict) and "run" in first and run_identity(first["run"]) == run_identity(self.run)

    def _mend_last_line(self) -> None:
        """Drop a line that a kill tore, or end one that lacks only its line break."""
        data = self._path.read_bytes()
        if last := data.rpartition(b"\n")[2]:
            whole = _parse(last) is not None
            with self._path.open("ab") as file:
                file.write(b"\n") if whole else file.truncate(len(data) - len(last))


def journal_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The journals among some files, or under some folders, oldest first."""
    found = []
    for path in map(Path, paths):
        if not path.exists():
            raise ValueError(f"{path} does not exist")
        found += [file for file in path.rglob("*.jsonl") if _is_journal(file)] if path.is_dir() else [path]
    return sorted(set(found), key=lambda file: file.stat().st_mtime)


def read_records(files: Iterable[Path]) -> Iterator[Record]:
    for path in files:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                data = _parse(line)
                if not line.strip() or (data is None and not line.endswith(b"\n")):
                    continue
                if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
                    raise ValueError(f"{path}, line {number}: not a journal record; remove the line to redo its sample")
                yield Record(**VERSIONS.migrated(data, str(path)))


def _is_journal(path: Path) -> bool:
    with path.open("rb") as file:
        return FORMAT.encode() in file.read(256)


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
