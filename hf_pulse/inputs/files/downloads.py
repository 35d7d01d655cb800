"""Fetching URLs: whole or not at all, within a deadline, and once for a run."""

import contextlib
import io
import string
import tempfile
import threading
import time
import urllib.parse
import urllib.request
import weakref
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from typing import IO

MAX_DOWNLOAD_BYTES = 256 * 2**20
DEADLINE_SECONDS = 60.0
_AT_ONCE = 8


class Downloads:
    """Keeps what one run has fetched in a temporary file. A failure is kept too, so that it is waited for once."""

    def __init__(self) -> None:
        self._lock, self._fetching = threading.Lock(), dict[str, threading.Lock]()
        self._kept: dict[str, tuple[int, int] | str] = {}  # the start and length in the file, or why it failed

    def prefetch(self, urls: Iterable[str]) -> None:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(self._fetched, urls))

    def read(self, url: str) -> bytes:
        if isinstance(kept := self._fetched(str(url)), str):  # a `Url` as a key would keep this object alive
            raise OSError(kept)
        with self._lock:
            self._file.seek(kept[0])
            return self._file.read(kept[1])

    def _fetched(self, url: str) -> tuple[int, int] | str:
        with self._fetching.setdefault(url, threading.Lock()):
            if url not in self._kept:
                try:
                    data = download(url)
                    with self._lock:
                        self._kept[url] = self._file.seek(0, io.SEEK_END), self._file.write(data)
                except Exception as error:
                    self._kept[url] = str(error) or type(error).__name__
        return self._kept[url]

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def download(url: str) -> bytes:
    # A socket's timeout starts again with each byte, so the deadline is kept from outside.
    outcome, deadline = Future[bytes](), time.monotonic() + DEADLINE_SECONDS

    def fetch() -> None:
        try:
            outcome.set_result(_fetch(url, deadline))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    if not wait([outcome], DEADLINE_SECONDS).done:
        raise _too_slow()
    return outcome.result()


def _fetch(url: str, deadline: float) -> bytes:
    data = io.BytesIO()
    with contextlib.closing(urllib.request.urlopen(_in_ascii(url), timeout=30)) as response:
        while block := response.read1(2**20):
            data.write(block)
            if data.tell() > MAX_DOWNLOAD_BYTES:
                raise ValueError(f"it is over the download limit of {MAX_DOWNLOAD_BYTES >> 20} MiB")
            if time.monotonic() > deadline:
                raise _too_slow()
        if missing := getattr(response, "length", None):
            raise OSError(f"the download was cut after {data.tell():,} of {data.tell() + missing:,} bytes")
    return data.getvalue()


def _too_slow() -> TimeoutError:
    return TimeoutError(f"the download took over {DEADLINE_SECONDS:g} seconds; save the file and give its path")


def _in_ascii(url: str) -> str:
    host = urllib.parse.urlsplit(url).netloc
    if not host.isascii():
        url = url.replace(host, host.encode("idna").decode(), 1)
    return urllib.parse.quote(url, safe=string.punctuation)
