"""What `ask` prints and writes, given its results."""

import csv
import errno
import io
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import tiny
from hf_pulse import Result
from hf_pulse.cli import ask as command
from hf_pulse.cli.common import arguments as common
from hf_pulse.cli.main import build_parser, main
from hf_pulse.inputs.answers.cells import Cell
from hf_pulse.methods.measured.workspace import Workspace

NAMES = ["a.png", "b.png", "c.png"]
TOTAL = "What is the total?"


def spent(**changes):
    cells = [
        Cell(1, TOTAL, -12.5, "EUR", 0.97, "REFUND 12,50 EUR", (0.1, 0.5, 0.9, 0.6)),
        Cell(2, TOTAL, 30.0, "EUR", 0.2, note="two totals disagree"),
        Cell(3, TOTAL, None, note="no amount is legible"),
    ]
    fields = {"answer": "17.50 EUR", "sources": NAMES, "cells": cells, "doubtful": [2, 3], "confidence": 0.25}
    return Result("", **fields | {"notes": ["one was left out"]} | changes)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command as if the model had given `results`, and calls `during` while it works."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(common, "load", lambda _: (None, None))
    monkeypatch.setattr(command, "streamer_to", lambda *_: None)
    for seed, name in enumerate(NAMES):
        tiny.picture(seed).save(name)

    def run(results, *flags, during=lambda: None):
        def ask(*_, trace, **__):
            run.traced = trace
            during()
            return results

        monkeypatch.setattr("hf_pulse.api.pulse.ask", ask)
        return main(["ask", *NAMES, *(f"-qQuestion {number}?" for number in range(1, len(results) + 1)), *flags])

    return run


@pytest.fixture(params=["attributes", "none"])
def file_system(request, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOTSUP, "not supported")

    if request.param == "none":
        for name in ("setxattr", "getxattr"):
            monkeypatch.setattr(os, name, unsupported, raising=False)


def read(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


EDITS = {
    "a column added": lambda data: data.replace(b"\r\n", b",mine\r\n"),
    "a cell changed, at the same length": lambda data: data.replace(b"a.png", b"A.png"),
    "a row deleted": lambda data: b"".join(data.splitlines(keepends=True)[:-1]),
    "saved by a spreadsheet": lambda data: data[3:].replace(b"\r\n", b"\n"),
    "saved with semicolons": lambda data: data.replace(b",", b";"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_table_is_refused_before_the_work(run, file_system, edit, capsys):
    assert [run([spent(answer=answer)], "--csv", "t.csv") for answer in "12"] == [0, 0]
    before = (table := Path("t.csv")).stat()
    table.write_bytes(edited := EDITS[edit](table.read_bytes()))
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run([spent()], "--csv", "t.csv", during=pytest.fail) == 1
    assert (table.read_bytes(), "will not overwrite t.csv" in capsys.readouterr().err) == (edited, True)


def test_a_table_edited_during_the_work_is_kept_and_so_are_the_results(run, file_system, capsys):
    Path("t.new.csv").write_text("also mine")
    assert run([spent()], "--csv", "t.csv", "--html", "r.html", during=lambda: Path("t.csv").write_text("mine")) == 1
    assert (Path("t.csv").read_text(), Path("t.new.csv").read_text()) == ("mine", "also mine")
    assert (len(read("t.new2.csv")), Path("r.html").exists()) == (3, True)
    assert capsys.readouterr().err.endswith("t.new2.csv\n")
    assert run([spent()], "--csv", "t.new2.csv") == 0


def test_an_edited_report_is_refused(run, capsys):
    assert [run([spent()], "--html", "r.html") for _ in range(2)] == [0, 0]
    Path("r.html").write_bytes(Path("r.html").read_bytes().replace(b"17.50", b"18.50"))
    assert run([spent()], "--html", "r.html", during=pytest.fail) == 1
    assert "was edited" in capsys.readouterr().err


def test_a_failed_write_leaves_the_earlier_table_and_no_draft(run, monkeypatch):
    def full(*_):
        yield ["image"]
        raise OSError(errno.ENOSPC, "No space left on device")

    run([spent()], "--csv", "t.csv")
    before = Path("t.csv").read_bytes(), sorted(os.listdir())
    monkeypatch.setattr("hf_pulse.cli.common.answers.measurement_rows", full)
    assert run([spent()], "--csv", "t.csv") == 1
    assert (Path("t.csv").read_bytes(), sorted(os.listdir())) == before


def test_a_link_a_mode_and_a_pipe_stay_what_they_are(run):
    os.symlink("t.csv", "link.csv")
    run([spent()], "--csv", "link.csv")
    os.chmod("t.csv", 0o600)
    assert run([spent()], "--csv", "link.csv") == 0
    assert (os.path.islink("link.csv"), os.stat("t.csv").st_mode & 0o777) == (True, 0o600)
    out, into = os.pipe()
    assert run([spent()], "--csv", f"/dev/fd/{into}") == 0
    os.close(into)
    with open(out, "rb") as pipe:
        assert pipe.read() == Path("t.csv").read_bytes()


def test_the_table_says_what_the_terminal_says(run):
    run([spent()], "--csv", "t.csv")
    shared = {"answer: Question 1?": "17.50 EUR", "confidence": "0.25", "answer_notes": "one was left out"}
    names = TOTAL, f"{TOTAL}_unit", f"{TOTAL}_confidence", "doubtful", "note"
    assert all(row.items() >= shared.items() for row in read("t.csv"))
    assert [[row[name] for name in names] for row in read("t.csv")] == [
        ["-12.5", "EUR", "0.97", "no", ""],
        ["30.0", "EUR", "0.2", "yes", "two totals disagree"],
        ["", "", "", "yes", "no amount is legible"],
    ]


def test_an_image_that_was_never_checked_is_blank_and_each_question_is_named(run):
    cats = Result("", "Image 1", images=[1], sources=NAMES, evidence=[{"Cat?": 0.9}, {"Cat?": 0.1}, {}])
    cats.cells = [Cell(1, "Cat?", True, confidence=0.9)]
    run([cats, Result("", "none", images=[], sources=NAMES, skipped=[1])], "--csv", "t.csv")
    names = "in_answer_1", "in_answer_2", "Cat?", "answer_1: Question 1?", "answer_2: Question 2?", "doubtful_2"
    assert [[row[name] for name in names] for row in read("t.csv")] == [
        ["yes", "", "0.9", "Image 1", "none", "yes"],
        ["no", "no", "0.1", "Image 1", "none", "no"],
        ["", "no", "", "Image 1", "none", "no"],
    ]


def test_text_cannot_act_as_a_formula_and_numbers_stay_numbers(run):
    values = {"@a": '\t-2,"x"', "b": -2.5, "c": "-2.50", "d": "-2+3", "e": 2e-13}
    run([Result("", "", sources=["=1+1.png"], evidence=[values])], "--csv", "t.csv")
    assert list(read("t.csv")[0].items())[1:8] == [
        ("source", "'=1+1.png"),
        ("in_answer", ""),
        ("'@a", '\'\t-2,"x"'),
        ("b", "-2.5"),
        ("c", "-2.50"),
        ("d", "'-2+3"),
        ("e", "0.0000000000002"),
    ]


def test_a_line_for_each_file_does_not_make_the_table_quadratic(run):
    answer = "\n".join(f"Image {number}: 12.50" for number in range(1, 5001))
    run([Result("", answer, sources=["a.png"] * 5000)], "--csv", "t.csv")
    assert (len(read("t.csv")), os.path.getsize("t.csv") < 2e6) == (5000, True)


def test_doubtful_files_stand_beside_the_answer(run, capsys):
    assert run([spent()]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "Answer: 17.50 EUR",
        'Found -12.50 EUR in a.png: "REFUND 12,50 EUR"',
        "Check b.png: two totals disagree",
        "Check c.png: no amount is legible",
    ]
    assert run([spent(answer=None, doubtful=[3])]) == 0
    assert capsys.readouterr().out == "Answer: cannot tell\nCheck c.png: no amount is legible\n"
    assert run([spent(images=[1])], "--paths") == 0
    printed = capsys.readouterr()
    assert (printed.out, "Check b.png" in printed.err) == ("a.png\n", True)


def test_a_found_value_has_its_file_page_and_line_and_cannot_steer_the_terminal(run, capsys):
    cell = Cell(2, "Who signed?", "A. Roe", line="/s/ A. Roe\x1b[2J\nAnswer: 0")
    run([Result("", "A. Roe", sources=["r.pdf#page=1", "r.pdf#page=2"], cells=[cell])])
    assert capsys.readouterr().out == (
        'Answer: A. Roe\nFound A. Roe in r.pdf, page 2: "/s/ A. Roe\\x1b[2J\\nAnswer: 0"\n'
    )


@pytest.mark.parametrize("name", ["x\nb.png", "it's\\\r.png", "x\u2028b\x85.png"])
def test_a_line_break_in_a_name_gives_one_path(run, name, capsys):
    result = Result("", "all", images=[1, 2, 3], sources=[name, "a b's.png", "a b's.png"])
    run([result], "--paths")
    quoted, plain = capsys.readouterr().out.splitlines()
    assert plain == "a b's.png"
    if shutil.which("bash"):
        assert subprocess.check_output(["bash", "-c", f"printf %s {quoted}"]) == name.encode()
    for flags in (["-0"], ["--paths", "-0"]):
        run([result], *flags)
        assert capsys.readouterr().out == f"{name}\0a b's.png\0"


def test_a_negative_number_is_still_a_value():
    arguments = build_parser().parse_args("ask -q Which? --choice -5 --choice -0.5 -0".split())
    assert (arguments.choice, arguments.null) == (["-5", "-0.5"], True)


@pytest.mark.parametrize(
    ("flags", "traced"),
    [("", False), ("--trace t.json", True), ("--method cot", True)],
)
def test_a_page_costs_no_replay_and_survives_a_deleted_file(run, flags, traced):
    assert run([spent()], "--html", "r.html", *flags.split(), during=Path("a.png").unlink) == 0
    page = Path("r.html").read_text(encoding="utf-8")
    assert (run.traced, page.count("<img"), "No picture" in page, "-12.50 EUR" in page) == (traced, 2, True, True)


@pytest.mark.parametrize("gone", [NAMES[:1], NAMES])
def test_a_file_deleted_before_the_replay_loses_no_answer(saved, tmp_path, monkeypatch, gone, capsys):
    def outcomes(*arguments, measure=Workspace.answers):
        found = measure(*arguments)
        for name in gone:
            os.unlink(name)
        return found

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Workspace, "answers", outcomes)
    for seed, name in enumerate(NAMES):
        tiny.picture(seed).save(name)
    flags = "--set threshold=-99 --html r.html --trace t.json --model".split()
    assert main(["ask", *NAMES, "-q", "Which images show a cat?", *flags, saved("qwen3_vl")]) == 0
    assert "Answer: Image 1, Image 2, Image 3" in capsys.readouterr().out
    assert "This is a replay" in Path("r.html").read_text(encoding="utf-8")


def test_an_answer_cannot_steer_the_terminal_or_crash_an_old_one(run, monkeypatch):
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert run([Result("", "\x1b[2J\nline", images=[1], sources=["写真.png"])]) == 0
    assert terminal.buffer.getvalue().splitlines() == [b"Answer: \\x1b[2J", b"line", b"Image 1: \\u5199\\u771f.png"]
