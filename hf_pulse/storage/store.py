"""Bytes by key in one SQLite file of bounded size. Trouble with the disk costs time, and never an answer."""

import sqlite3
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

_FILE = "hf-pulse-1.sqlite"
# The rollback journal stays, because a write-ahead log does not work on a network disk.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, key BLOB UNIQUE, kind TEXT, lasting INTEGER, visit INTEGER, checksum BLOB, value BLOB
);
CREATE INDEX IF NOT EXISTS eviction ON entries (lasting, visit, id DESC);
COMMIT;
"""
_NOT_DAMAGE = {
    getattr(sqlite3, f"SQLITE_{name}")
    for name in ("FULL", "READONLY", "CANTOPEN", "IOERR", "BUSY", "LOCKED", "PERM", "NOLFS", "NOMEM", "TOOBIG")
}
_KEYS_A_QUERY, _SECONDS_UNWRITTEN, _SECONDS_FOR_LOCK = 500, 1.0, 60.0


class Row(NamedTuple):
    """A `lasting` row is evicted only when no other is left. `visit` is when the request that last used it began."""

    key: bytes
    kind: str
    lasting: bool
    visit: int
    value: bytes


class Store:
    """Threads and processes can share it. Writes are gathered for a second, and then made by another thread.

    `failure` says why the latest write was lost, if it was. Once a wait for another process's lock has run out,
    nothing waits again until a write has succeeded.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.path, self.max_bytes, self.failure = folder / _FILE, max_bytes, ""
        self._unwritten: dict[bytes, Row] = {}
        self._used: dict[bytes, int] = {}
        self._warned: set[str] = set()
        self._is_locked_out = False
        self._timer: threading.Timer | None = None
        # `put` needs only the second lock, so it never waits for the disk.
        self._file_lock, self._queue_lock = threading.Lock(), threading.Lock()

    @property
    def nbytes(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def get(self, keys: Sequence[bytes], visit: int) -> dict[bytes, bytes]:
        parts = (keys[start : start + _KEYS_A_QUERY] for start in range(0, len(keys), _KEYS_A_QUERY))
        query = "SELECT key, checksum, value FROM entries WHERE key IN ({})"
        with self._file_lock:
            rows = self._select((query.format(",".join("?" * len(part))), part) for part in parts)
            found = {key: value for key, checksum, value in rows if _is_intact(key, checksum, value)}
            if len(found) < len({key for key, _, _ in rows}):
                self._warn("entry", f"the cache {self.path} holds a damaged entry, which is computed again")
            # While there is plenty of room, the order of eviction is not worth a write.
            if found and 2 * self.nbytes > self.max_bytes:
                self._used |= dict.fromkeys(found, visit)
            return found | {key: self._unwritten[key].value for key in keys if key in self._unwritten}

    def put(self, rows: Iterable[Row]) -> None:
        with self._queue_lock:
            self._unwritten |= {row.key: row for row in rows}
            if self._timer is None:
                self._timer = threading.Timer(_SECONDS_UNWRITTEN, self.flush)
                self._timer.start()

    def take(self) -> list[Row]:
        """Returns the rows that are yet to be written, and forgets them."""
        with self._queue_lock:
            if self._timer is not None:
                self._timer.cancel()
            rows, self._unwritten, self._timer = self._unwritten, {}, None
        return list(rows.values())

    def flush(self) -> None:
        with self._file_lock:
            rows, used, self._used = self.take(), self._used, {}
            for _ in range(2 if rows or used else 0):  # a damaged file is removed by the first try
                with self._guard():
                    self._write(rows, used)
                    self.failure, self._is_locked_out = "", False
                if not self.failure or self.path.exists():
                    break

    def usage(self) -> dict[str, tuple[int, int]]:
        """Returns the entries and bytes of each kind."""
        self.flush()
        rows = self._select([("SELECT kind, count(*), sum(length(value)) FROM entries GROUP BY kind", ())])
        return {kind: (count, size) for kind, count, size in rows}

    def clear(self) -> None:
        for suffix in ("-journal", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def _write(self, rows: Sequence[Row], used: dict[bytes, int]) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._connect() as database:
            if not _has_table(database):
                database.executescript(_SCHEMA)
            # With a weaker lock, a long write would wait for a reader again whenever its pages overflow memory.
            database.executescript("PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE")
            database.executemany("UPDATE entries SET visit = ? WHERE key = ?", [(used[key], key) for key in used])
            database.executemany(
                "INSERT OR REPLACE INTO entries (key, kind, lasting, visit, checksum, value) VALUES (?, ?, ?, ?, ?, ?)",
                [(*row[:-1], _checksum(row.key, row.value), row.value) for row in rows],
            )
            while _size(database) > self.max_bytes and _evict_one(database):
                pass
            database.commit()

    def _connect(self) -> "closing[sqlite3.Connection]":
        """Each operation connects anew, so that neither a fork nor a cleared cache leaves a stale connection."""
        timeout = 0 if self._is_locked_out else _SECONDS_FOR_LOCK
        return closing(sqlite3.connect(self.path, timeout=timeout, isolation_level=None))

    def _select(self, queries: Iterable[tuple[str, Sequence[bytes]]]) -> list[Any]:
        """Returns the rows of all the queries. Reading creates nothing, and trouble gives no rows."""
        with self._guard():
            if self.path.exists():
                with self._connect() as database:
                    return [row for query in queries if _has_table(database) for row in database.execute(*query)]
        return []

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            self.failure = f"cannot use the cache {self.path}: {error}"
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            self._is_locked_out |= code == sqlite3.SQLITE_BUSY
            if isinstance(error, OSError) or code in _NOT_DAMAGE:
                self._warn("disk", f"{self.failure}; going on without it")
            else:
                self._warn("file", f"the cache {self.path} is damaged ({error}), and is started afresh")
                with suppress(OSError):
                    self.clear()

    def _warn(self, trouble: str, message: str) -> None:
        if trouble not in self._warned:
            self._warned.add(trouble)
            warnings.warn(message, stacklevel=2)


class Outbox(Store):
    """Holds rows for another process to write, and never opens a file."""

    def __init__(self) -> None:
        super().__init__(Path(), 0)

    def get(self, keys: Sequence[bytes], visit: int) -> dict[bytes, bytes]:
        return {}

    def flush(self) -> None:
        pass


def _has_table(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is not None


def _size(database: sqlite3.Connection) -> int:
    query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count"
    return database.execute(f"{query}, pragma_page_size").fetchone()[0]


def _evict_one(database: sqlite3.Connection) -> bool:
    """Evicts the newest entry of the oldest visit, so that the start of a folder too large to keep stays."""
    victim = "SELECT id FROM entries ORDER BY lasting, visit, id DESC LIMIT 1"
    return database.execute(f"DELETE FROM entries WHERE id = ({victim})").rowcount > 0


def _checksum(key: bytes, value: bytes) -> bytes:
    return xxhash.xxh3_64_digest(key + value)


def _is_intact(key: object, checksum: object, value: object) -> bool:
    return isinstance(key, bytes) and isinstance(value, bytes) and checksum == _checksum(key, value)
