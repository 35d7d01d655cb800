"""What was read into a table, kept in a hidden file beside it. It shows which cells and files have changed since."""

import hashlib
import itertools
import json
import os
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import xxhash

from ...inputs.files.names import is_url, on_disk, split_source
from ..plans.columns import Column
from .table import Row

_VERSION = 1


@dataclass
class Entry:
    """Holds a row as it was written, its `place` among its file's rows, and that file's `path` from the table.

    is_adopted: it was found in a table without a record, so any of its cells may be the user's.
    """

    row: Row
    place: int
    path: str
    digest: str
    is_adopted: bool = False


@dataclass
class Record:
    columns: list[Column] = field(default_factory=list)
    per: str = ""
    entries: list[Entry] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Iterable[Row], columns: Iterable[Column], per: str, table: Path) -> "Record":
        entries, places, digest = [], defaultdict[str, Iterator[int]](itertools.count), cache(digest_of)
        for row in rows:
            file = file_of(source := row["source"] or "")
            place = next(places[source if per == "page" else file])
            entries.append(Entry(row, place, from_folder(file, table), digest(file)))
        return cls(list(columns), per, entries)

    @classmethod
    def beside(cls, table: Path) -> "Record":
        """Returns the table's record, which is empty if it has none."""
        if not (path := _path_for(table)).exists():
            return cls()
        try:
            kept = json.loads(path.read_bytes())
            if kept["format_version"] > _VERSION:
                raise ValueError("a later release wrote it")
            columns = [Column(**one | {"options": tuple(one["options"])}) for one in kept["columns"]]
            return cls(columns, kept["per"], [Entry(**one) for one in kept["entries"]])
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(f"cannot read {path}, the record of {table} ({error}): delete it to go on") from error

    def save(self, table: Path) -> None:
        draft = (path := _path_for(table)).with_name(f".hf-pulse-{secrets.token_hex(8)}")
        try:
            draft.touch(exist_ok=False)
            shutil.copymode(table, draft)  # it is as private as the table
            draft.write_text(json.dumps({"format_version": _VERSION, **asdict(self)}), encoding="utf-8")
            os.replace(draft, path)
        except OSError as error:
            raise OSError(f"cannot write {path}: {error.strerror}") from error
        finally:
            draft.unlink(missing_ok=True)


def file_of(source: str, folder: Path = Path()) -> str:
    """Returns the real path of a source's file, or its URL."""
    path = split_source(source)[0]
    return path if is_url(path) else os.path.realpath(on_disk(str(folder / os.path.expanduser(path))))


def digest_of(file: str) -> str:
    """Returns "" for a URL, and for a file that cannot be read."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]


def from_folder(file: str, table: Path) -> str:
    """Returns the path from the table's folder, so that a table and its files can move together."""
    is_near = not is_url(file) and Path(file).anchor == table.resolve().anchor
    return os.path.relpath(file, table.resolve().parent) if is_near else file


def _path_for(table: Path) -> Path:
    return table.resolve().with_name(f".{table.resolve().name}.hf-pulse.json")
