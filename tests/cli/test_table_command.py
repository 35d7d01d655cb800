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
