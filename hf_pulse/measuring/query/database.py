"""Calling DuckDB in a process of its own, where a query has no files, no network, and bounded time and memory."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

SECONDS = 15
_TOO_LARGE = "the query needs more memory than it may use"
_lock = threading.Lock()
_workers: dict[int, "subprocess.Popen[bytes]"] = {}  # by process id, since a fork must not share its parent's


class QueryError(ValueError):
    """A query was refused, or it failed."""


class UnanswerableError(QueryError):
    """The query is sound, but the values do not suit it. A query can say so itself, with `error('why')`."""


def call(function: str, *arguments: object) -> Any:
    """The result of a function in `worker.py`."""
    with _lock:
        failure, value = _exchange((function, arguments))
    if not failure:
        return value
    if "Memory" in failure:
        raise QueryError(_TOO_LARGE)
    # After an empty line, DuckDB repeats the query or lists every overload.
    lines = value.partition("\n\n")[0].partition("\n\t")[0]
    message = " ".join((lines.partition(" Error: ")[2] or lines).split())
    if failure == "InvalidInputException":
        raise UnanswerableError(message)
    raise QueryError(f"the query is not valid: {message}")


def _exchange(request: object) -> tuple[str, Any]:
    worker = _workers.get(os.getpid())
    if worker is None or worker.poll() is not None:
        command, pipe = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))], subprocess.PIPE
        worker = _workers[os.getpid()] = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    assert worker.stdin and worker.stdout
    timer, start = threading.Timer(SECONDS, worker.kill), time.monotonic()
    timer.start()
    try:
        pickle.dump(request, worker.stdin)
        worker.stdin.flush()
        return pickle.load(worker.stdout)
    except BaseException as error:  # after an interrupt, its reply would be taken for that of the next request
        _stop()
        if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
            raise
        if time.monotonic() - start >= SECONDS:
            raise QueryError(f"the query was stopped after {SECONDS} seconds") from None
        raise QueryError(f"DuckDB ended with status {worker.returncode}: {_TOO_LARGE}, or it cannot start") from None
    finally:
        timer.cancel()


@atexit.register
def _stop() -> None:
    if worker := _workers.pop(os.getpid(), None):
        worker.kill()
        worker.communicate()
