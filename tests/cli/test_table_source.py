"""`ask` and `query` answer from a kept table, with its corrections."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from fakes import FakeEngine, FakePages
from hf_pulse import Pulse, PulseFocusConfig
from hf_pulse.cli import table
from hf_pulse.cli.main import main
from hf_pulse.measuring.engines.protocol import JsonReply

BOOKS = """source;vendor;vendor_confidence;date;date_confidence;total;total_confidence;total_unit;category;note
a.jpg;Aldi;0,9;14.03.2024;0,9;12,5;1;EUR;food;
scan.pdf#page=1;ALDI;0,9;15.04.2024;0,9;7,5;0,9;€;food;
scan.pdf#page=2;Shell;0,9;16.04.2024;0,9;1.040,00;0,9;€;travel;
;Kiosk;;17.04.2024;;3;;$;food;
Total;;;;;1063;;;;
"""


@pytest.fixture(autouse=True)
def books(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(table, "pulse_from", lambda _: pytest.fail("a model was loaded"))
    Path("books.csv").write_text(BOOKS, encoding="cp1252")


def result(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def with_model(monkeypatch, engine, capable=False):
    config = PulseFocusConfig.measured(capable=capable)
    work = SimpleNamespace(engine=engine, pages=FakePages(), config=config, cache=None, find_out=lambda _: None)
    monkeypatch.setattr(table, "pulse_from", lambda _: SimpleNamespace(workspace=lambda listing: work))


def test_a_query_needs_neither_model_nor_files(capsys):
    sql = "SELECT category, sum(total) AS spent FROM files GROUP BY 1 ORDER BY 1"
    found = result(capsys, "query", "books.csv", "--sql", sql, "--html", "page.html", "--csv", "cells.csv")
    assert sorted(found["answer"].splitlines()) == ["food: $3.00", "food: 20.00 €", "travel: 1040.00 €"]
    assert "1040.00" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        ("How much did I spend per shop?", ["Aldi: 20.00 €", "Kiosk: $3.00", "Shell: 1040.00 €"]),
        ("How much did I spend at Aldi?", ["20.00 €"]),
        ("How much did I spend in March 2024?", ["12.50 €"]),
        ("How much did I spend on travel?", ["1040.00 €"]),
    ],
)
def test_a_question_is_answered_by_the_columns(capsys, question, lines):
    assert sorted(result(capsys, "ask", "books.csv", "-q", question)["answer"].splitlines()) == lines


def test_a_cell_that_could_not_be_read_is_named():
    Path("books.csv").write_text(BOOKS.replace("7,5;0,9;€;food;", ";;;food;total: it is illegible"), encoding="utf-8")
    pulse = Pulse(None, None, None)
    found = pulse.query("books.csv", [], "SELECT sum(total) FROM files WHERE vendor <> 'Kiosk'")
    assert (found.answer, found.doubtful) == ("1052.50 €", [2])
    assert pulse.ask("books.csv", ["How much did I spend at Shell?"])[0].answer == "1040.00 €"


def test_a_further_column_is_read_from_the_files_that_are_there(capsys, monkeypatch):
    (engine := FakeEngine()).check = lambda question, subjects: [5.0] * len(subjects)
    with_model(monkeypatch, engine)
    Path("a.jpg").write_bytes(b"")
    sql = "SELECT image, torn FROM files"
    found = result(capsys, "query", "books.csv", "-c", "torn=Is it torn?:bool", "--sql", sql)
    assert [row["torn"] for row in found["rows"]] == [True, None, None, None]


def test_a_capable_model_plans_with_the_columns(capsys, monkeypatch):
    columns = [{"name": "category", "type": "text", "question": "What kind is it?"}]
    plan = {"way": "query", "columns": columns, "sql": "SELECT mode(category) FROM files"}
    (engine := FakeEngine()).write_json = lambda asked: [
        JsonReply(plan if "category (text)" in asked[0].parts[0] else {})
    ]
    with_model(monkeypatch, engine, capable=True)
    assert result(capsys, "ask", "books.csv", "-q", "Quelle catégorie revient le plus ?")["answer"] == "food"


def test_a_table_stands_alone(capsys):
    assert main(["query", "books.csv", ".", "--sql", "SELECT 1"]) == 1
    assert "must be the only source" in capsys.readouterr().err
