"""`ask` and `query` answer from a kept table, with its corrections."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from fakes import FakeEngine, FakePages
from hf_pulse import Pulse, PulseFocusConfig
from hf_pulse.cli import table
from hf_pulse.cli.main import main
from hf_pulse.inputs.answers.cells import Cell
from hf_pulse.measuring.engines.protocol import JsonReply
from hf_pulse.measuring.plans.columns import parse_columns
from hf_pulse.measuring.reading.measurement import Measurement
from hf_pulse.measuring.reading.reader import Reader
from hf_pulse.measuring.tables.record import Record
from hf_pulse.measuring.tables.table import Table
from media import numbered, write_pages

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


def with_model(monkeypatch, engine, capable=False, pages=None):
    config = PulseFocusConfig.measured(capable=capable)
    work = SimpleNamespace(
        engine=engine, pages=pages or FakePages(), config=config, cache=None, find_out=lambda _: None
    )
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
        ("How much did I spend per category?", ["food: $3.00", "food: 20.00 €", "travel: 1040.00 €"]),
    ],
)
def test_a_question_is_answered_by_the_columns(capsys, question, lines):
    assert sorted(result(capsys, "ask", "books.csv", "-q", question)["answer"].splitlines()) == lines


def test_the_users_own_columns_can_be_asked_about(capsys):
    Path("books.csv").write_text("source,total,total_unit,project,paid\na.jpg,2,$,Roof,x\nb.jpg,3,$,Office,\n")
    grouped = result(capsys, "ask", "books.csv", "-q", "How much did I spend per project?")
    unpaid = result(capsys, "query", "books.csv", "--sql", "SELECT sum(total) FROM files WHERE NOT paid")
    assert (sorted(grouped["answer"].splitlines()), unpaid["answer"]) == (["Office: $3.00", "Roof: $2.00"], "$3.00")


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


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        ("How much did I spend in total?", ["$16.00"]),
        ("How much did I spend per shop?", ["Aldi: $11.00", "Shell: $5.00"]),
        ("How much did I spend on food?", ["$8.00"]),
    ],
)
def test_a_table_of_items_counts_each_bills_total_once(capsys, question, lines):
    columns = parse_columns(["shop", "total:number", "price:number", "category:food|home"])
    items = [("a.jpg", "Aldi", 11.0, 3.0, "food"), ("a.jpg", "Aldi", 11.0, 7.0, "home")]
    rows = [
        (name, [Cell(0, one.name, value, "$", 0.9) for one, value in zip(columns, values, strict=True)])
        for name, *values in [*items, ("b.jpg", "Shell", 5.0, 5.0, "food")]
    ]
    (made := Table(columns, rows)).to_csv("items.csv")
    Record.of(made.rows, columns, "item", Path("items.csv")).save(Path("items.csv"))
    assert sorted(result(capsys, "ask", "items.csv", "-q", question)["answer"].splitlines()) == lines


def test_a_further_column_is_read_from_all_pages_of_a_rows_bill(capsys, monkeypatch):
    texts = ["Aldi\n15/04/2024\nTotal  $7.50", "Signed by Ada", "Shell\n16/04/2024\nTotal  $9.00", "Signed by Bo"]
    write_pages("scan.pdf", [numbered(1)] * 4)
    Path("books.csv").write_text("source,paid\nscan.pdf#page=1,yes\nscan.pdf#page=3,no\n")
    Record(per="file").save(Path("books.csv"))

    def read(reader, check, units, present):
        return [Measurement(name := texts[unit[-1] - 1].split()[-1], name) for unit in units]

    monkeypatch.setattr(Reader, "read", read)
    with_model(monkeypatch, FakeEngine(), pages=FakePages(dict(enumerate(texts, 1))))
    found = result(capsys, "query", "books.csv", "-c", "signer", "--sql", "SELECT signer FROM files ORDER BY image")
    assert [row["signer"] for row in found["rows"]] == ["Ada", "Bo"]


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
