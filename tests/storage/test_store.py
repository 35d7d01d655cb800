import contextlib
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import warnings

import pytest
import torch

from hf_pulse.cli.main import main
from hf_pulse.models.weights import checksums
from hf_pulse.storage.cache import Shelf
from hf_pulse.storage.store import Row, Store

WRITER = """
import sys, pathlib, hf_pulse_command
from hf_pulse.storage.store import Row, Store
store = Store(pathlib.Path(sys.argv[1]), 10**9)
for number in range(int(sys.argv[2]), int(sys.argv[3])):
    store.put([Row(b"%d" % number, "test", True, 0, b"%d," % number * 5000)])
    store.flush()
    print(number, flush=True)
"""


def value(number):
    return b"%d," % number * 5000


def write(store, numbers, visit=0, lasting=True):
    store.put([Row(b"%d" % number, "test", lasting, visit, value(number)) for number in numbers])
    store.flush()


def held(store, numbers, visit=0):
    found = store.get([b"%d" % number for number in numbers], visit)
    assert all(data == value(int(key)) for key, data in found.items())
    return sorted(map(int, found))


def test_the_file_keeps_its_bound_and_evicts_what_is_bulky_first(tmp_path):
    store = Store(tmp_path, 400_000)
    write(store, range(100, 105))
    write(store, range(200, 260), visit=1, lasting=False)
    write(store, range(105, 110), visit=2)
    assert 300_000 < sum(file.stat().st_size for file in tmp_path.iterdir()) <= 400_000
    assert held(store, range(100, 110)) == list(range(100, 110))
    assert 4 < len(bulky := held(store, range(200, 260))) < 12
    assert bulky == list(range(200, 200 + len(bulky)))


def test_what_was_read_lately_outlasts_what_was_not(tmp_path):
    store = Store(tmp_path, 500_000)
    write(store, range(100, 120))
    held(store, range(115, 120), visit=1)
    write(store, range(200, 212), visit=2)
    assert held(store, range(112, 120)) == list(range(115, 120))


def test_a_shelf_gives_hits_in_proportion_to_its_size_and_makes_way_for_a_new_folder():
    shelf = Shelf(100, 100)

    def hits(visit, names):
        found = 0
        for key in (b"%d" % name for name in names):
            found += shelf.get(key, visit) is not None
            shelf.put(key, visit, "value", 10)
        return found

    assert [hits(visit, range(50)) for visit in (1, 2, 3)] == [0, 10, 10]
    assert hits(4, range(-1, 50)) == 9
    assert [hits(visit, range(60, 68)) for visit in (5, 6)] == [0, 8]


def test_a_damaged_entry_is_a_miss_and_can_be_written_again(tmp_path):
    write(store := Store(tmp_path, 10**6), [111, 222])
    store.path.write_bytes(store.path.read_bytes().replace(b"111,111,", b"111,112,", 1))
    with pytest.warns(UserWarning, match="damaged entry"):
        assert held(store, [111, 222]) == [222]
    write(store, [111])
    assert held(store, [111, 222]) == [111, 222]


@pytest.mark.parametrize("reads_first", [True, False])
@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:9000], lambda data: data[:200] * 99])
def test_a_damaged_file_is_started_afresh(tmp_path, damage, reads_first):
    write(store := Store(tmp_path, 10**6), range(9))
    store.path.write_bytes(damage(store.path.read_bytes()))
    with pytest.warns(UserWarning, match="is damaged"):
        assert not reads_first or held(store, range(9)) == []
        write(store, [20])
    assert held(store, range(30)) == [20]


def test_a_full_disk_warns_once_and_loses_nothing_that_was_there(tmp_path):
    write(store := Store(tmp_path, 10**9), range(3))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        resource.setrlimit(resource.RLIMIT_FSIZE, (store.nbytes, limits[1]))
        try:
            write(store, range(10, 40))
            write(store, range(40, 70))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ["going on without it" in str(one.message) for one in warned] == [True]
    assert held(store, range(70)) == [0, 1, 2]


def test_a_read_only_cache_still_answers(tmp_path, monkeypatch):
    write(store := Store(tmp_path, 10**6), [1])
    connect = sqlite3.connect  # permissions would not stop root
    monkeypatch.setattr(sqlite3, "connect", lambda path, **rest: connect(f"file:{path}?mode=ro", uri=True, **rest))
    with pytest.warns(UserWarning, match="readonly"):
        write(store, [2])
    assert held(store, [1, 2]) == [1]


@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN; SELECT count(*) FROM entries"])
def test_a_lock_that_is_kept_is_waited_for_once(tmp_path, monkeypatch, lock):
    monkeypatch.setattr("hf_pulse.storage.store._SECONDS_FOR_LOCK", 0.5)
    write(store := Store(tmp_path, 10**9), [1])
    with contextlib.closing(sqlite3.connect(store.path, isolation_level=None)) as other:
        for _ in range(2):  # a write that succeeds restores the patience
            other.executescript(lock)
            began = time.monotonic()
            with warnings.catch_warnings(action="ignore"):
                write(store, range(1000, 1200))
                for number in range(10, 20):
                    held(store, [1])
                    write(store, [number])
            assert 0.4 < time.monotonic() - began < 3 and "locked" in store.failure
            other.rollback()
            write(store, [2])
            assert held(store, range(20)) == [1, 2]


def test_rows_are_written_by_another_thread_which_holds_up_no_put(tmp_path, monkeypatch):
    monkeypatch.setattr("hf_pulse.storage.store._SECONDS_UNWRITTEN", 0.01)
    store, connect, writing, go_on = Store(tmp_path, 10**9), sqlite3.connect, threading.Event(), threading.Event()
    waits = []

    def slow_disk(*arguments, **keywords):
        writing.set()
        waits.append(go_on.wait(20))
        return connect(*arguments, **keywords)

    monkeypatch.setattr(sqlite3, "connect", slow_disk)
    store.put([Row(b"1", "test", True, 0, value(1))])
    assert writing.wait(20)
    store.put([Row(b"2", "test", True, 0, value(2))])
    go_on.set()
    assert held(store, [1, 2]) == [1, 2] and all(waits)
    assert held(Store(tmp_path, 10**9), [1]) == [1]
    store.flush()


@pytest.mark.slow
def test_two_processes_write_at_once_and_a_third_is_killed(tmp_path):
    with contextlib.ExitStack() as stack:
        *others, doomed = (
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-W", "error", "-c", WRITER, tmp_path, str(first), str(last)],
                    stdout=subprocess.PIPE,
                )
            )
            for first, last in ((0, 40), (40, 80), (80, 10**4))
        )
        reported = [int(doomed.stdout.readline()) for _ in range(10)]
        doomed.send_signal(signal.SIGKILL)
        assert [process.wait() for process in others] == [0, 0]
    with warnings.catch_warnings(action="error"):
        assert held(Store(tmp_path, 10**9), range(90)) == [*range(80), *reported]


def test_the_command_shows_the_cache_and_clears_only_its_own_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_PULSE_CACHE", str(tmp_path))
    (tmp_path / "notes.sqlite").write_text("mine")
    write(Store(tmp_path, 10**9), range(100, 150))
    assert main(["cache"]) == 0
    assert capsys.readouterr().out.splitlines()[1].split() == ["test", "50", "entries", "1.0", "MB"]
    assert main(["cache", "clear"]) == main(["cache"]) == 0
    assert os.listdir(tmp_path) == ["notes.sqlite"]
    monkeypatch.setenv("HF_PULSE_CACHE_GB", "lots")
    assert main(["cache"]) == 1
    assert "HF_PULSE_CACHE_GB" in capsys.readouterr().err


def test_an_accelerators_checksum_sees_any_bit_a_swap_and_paired_signs():
    weights = torch.randn(5, 3)
    flipped = weights.view(torch.uint8).flatten().repeat(60 * 8, 1)
    for bit, row in enumerate(flipped):
        row[bit // 8] ^= 1 << bit % 8
    signs = torch.tensor([1.0, -1, 1, -1] + [1] * 11).view(5, 3)
    others = [one.contiguous().view(torch.uint8).flatten() for one in (weights, weights.roll(2), weights * signs)]
    assert len({checksums(data).item() for data in (*flipped, *others)}) == 60 * 8 + 3
