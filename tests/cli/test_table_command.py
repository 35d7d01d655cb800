import errno
import io
import json
import os
from pathlib import Path

import pytest

from hf_pulse.cli import table
from hf_pulse.cli.main import main
from hf_pulse.inputs.answers.cells import Cell

LINES = [
    "source,shop,shop_confidence,total,total_confidence,total_unit,note",
    "a.jpg,'=Café,0.5,-12.5,0.9,EUR,",
    "b.jpg,,,,,,it is damaged",
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*flags, between=lambda: None):
        def stream(arguments, columns):
            yield "a.jpg", [Cell(1, "shop", "=Café", confidence=0.5), Cell(1, "total", -12.5, "EUR", 0.9)]
            between()
            yield "b.jpg", [Cell(2, column.name, None, note="it is damaged") for column in columns]

        monkeypatch.setattr(table, "_stream", stream)
        return main(["table", ".", "-c", "shop", "-c", "total:number", *flags])

    return run


def lines(name):
    return Path(name).read_text(encoding="utf-8-sig").splitlines()


def test_rows_are_printed_as_they_come(run, capsys):
    early = []
    assert run(between=lambda: early.extend(capsys.readouterr().out.splitlines())) == 0
    printed = capsys.readouterr()
    assert (early, printed.out, printed.err) == (LINES[:2], f"{LINES[2]}\n", "Rows: 2; with a note to check: 1.\n")


def test_json_and_a_file_together(run, capsys):
    assert run("--json", "--csv", "t.csv") == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert (first["shop"], first["total"], second["total"], second["note"]) == ("=Café", -12.5, None, "it is damaged")
    assert (lines("t.csv"), Path("t.csv").read_bytes()[:9]) == (LINES, b"\xef\xbb\xbfsource")


def test_a_stopped_run_leaves_its_rows_and_the_earlier_table(run, capsys):
    assert (run("--csv", "t.csv"), run("--csv", "t.csv", between=lambda: 1 / 0)) == (0, 1)
    assert (lines("t.csv"), lines("t.csv.partial")) == (LINES, LINES[:2])
    assert (run("--csv", "t.csv"), os.path.exists("t.csv.partial"), capsys.readouterr().out) == (0, False, "")


def test_an_edited_table_is_kept(run, capsys):
    mine = [f"{line},paid" for line in LINES]
    assert run("--csv", "t.csv", between=lambda: Path("t.csv").write_text("\n".join(mine), encoding="utf-8")) == 1
    assert run("--csv", "t.csv", between=pytest.fail) == 1
    assert (lines("t.csv"), lines("t.new.csv"), capsys.readouterr().err.count("was edited")) == (mine, LINES, 2)
    assert not os.path.exists("t.csv.partial")


def test_a_partial_file_of_the_users_own_is_kept(run):
    Path("t.csv.partial").write_text(mine := f"{LINES[0]}\nmy draft", encoding="utf-8-sig")
    assert (run("--csv", "t.csv", between=lambda: 1 / 0), lines("t.csv.partial2")) == (1, LINES[:2])
    assert (run("--csv", "t.csv"), lines("t.csv.partial")) == (0, mine.splitlines())
    assert sorted(path.name for path in Path().glob("t.csv*")) == ["t.csv", "t.csv.partial"]


@pytest.mark.parametrize("name", ["t.csv", "/dev/full"])
def test_a_full_disk_is_named(run, capsys, monkeypatch, name):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    if name.startswith("/") and not os.path.exists(name):
        pytest.skip("this system has no /dev/full")
    monkeypatch.setattr(os, "fsync", full)
    assert run("--csv", name) == 1
    assert f"cannot write {name}: No space left" in capsys.readouterr().err


def test_a_name_cannot_steer_the_terminal_or_fail_in_its_encoding(monkeypatch):
    monkeypatch.setattr(table, "_stream", lambda *_: [("\x1b[2J領.jpg", [Cell(1, "shop", "a\x9b\rb")])])
    monkeypatch.setattr("sys.stdout", screen := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["table", ".", "-c", "shop"]) == 0
    assert screen.buffer.getvalue().splitlines()[1] == rb'\x1b[2J\u9818.jpg,"a\x9b\rb",,'


def test_a_run_that_reads_nothing_keeps_the_earlier_table(run, monkeypatch, capsys):
    assert run("--csv", "t.csv") == 0
    monkeypatch.setattr(table, "_stream", lambda *_: [("a.jpg", [Cell(1, "shop", None, note="it was refused")])])
    assert (main(["table", ".", "-c", "shop", "--csv", "t.csv"]), lines("t.csv")) == (1, LINES)
    assert "t.csv is kept: it was refused" in capsys.readouterr().err
