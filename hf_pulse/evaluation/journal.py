"""An append-only record of each finished sample, from which a run resumes."""

import json
import os
from pathlib import Path
from typing import Any

from .identity import run_identity
from .records import Manifest, Record, as_line, parsed, read_records


class Journal:
    """The lines of one set of settings. Each process appends to a file of its own, and resumes from those of all.

    finished: the records without an error, by key and inputs.
    """

    def __init__(self, folder: str | os.PathLike[str], run: dict[str, Any], rank: int = 0) -> None:
        self.folder, self.run = Path(folder).expanduser(), json.loads(json.dumps(run, default=str))
        self.name = f"{run['method']}-{run_identity(self.run)}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._path = self.folder / f"{self.name}.{rank}.jsonl"
        if self._path.exists():
            self._mend_last_line()
        records = read_records(sorted(self.folder.glob(f"{self.name}.*.jsonl")))
        self.finished = {(record.key, record.inputs): record for record in records if record.error is None}

    def add(self, entry: Manifest | Record) -> None:
        with self._path.open("ab") as file:
            file.write(as_line(entry))
            file.flush()
            os.fsync(file.fileno())

    def _mend_last_line(self) -> None:
        """Drop a line that a kill tore, or end one that lacks only its line break."""
        data = self._path.read_bytes()
        if last := data.rpartition(b"\n")[2]:
            whole = parsed(last) is not None
            with self._path.open("ab") as file:
                file.write(b"\n") if whole else file.truncate(len(data) - len(last))
