"""`hf-pulse query` and `Pulse.query`."""

import csv
import json
from pathlib import Path

import pytest
from PIL import Image

import hf_pulse
from hf_pulse.cli.main import main
from mock_server import COLOURS, MODEL, Mock

RED = "red=Is it red?:bool"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number, colour in enumerate(["blue", "red", "green", "red"], 1):
        Image.new("RGB", (40 + number, 40), COLOURS[colour]).save(f"photos/{number}.png")
    with Mock().running() as mock:
        yield mock.url


def test_the_command_has_the_outputs_of_ask(server, capsys):
    def query(sql, *flags):
        assert main(["query", "photos", "-c", RED, "--sql", sql, "--server", server, "--model", MODEL, *flags]) == 0
        return capsys.readouterr().out

    assert query("SELECT count(*) FILTER (red) = 2 FROM files") == "Answer: yes\n"
    assert query("SELECT image FROM files WHERE red", "--paths") == "photos/2.png\nphotos/4.png\n"
    printed = query(
        "SELECT red, count(*) AS n FROM files GROUP BY 1 ORDER BY 1", "--json", "--html", "r.html", "--csv", "r.csv"
    )
    assert json.loads(printed)["rows"] == [{"red": False, "n": 2}, {"red": True, "n": 2}]
    assert "GROUP BY 1" in Path("r.html").read_text(encoding="utf-8")
    with open("r.csv", encoding="utf-8-sig", newline="") as file:
        assert [row["red"] for row in csv.DictReader(file)] == ["false", "true", "false", "true"]


def test_in_python(server):
    result = hf_pulse.load(MODEL, server=server).query("photos", [RED], "SELECT image, name FROM files WHERE NOT red")
    assert (result.answer, result.images) == ("Image 1: 1.png\nImage 3: 3.png", [1, 3])


@pytest.mark.parametrize(
    ("column", "sql", "cause"),
    [("total:number", "SELECT sum(totl) FROM files", "totl"), ("total:money", "SELECT 1", "unknown type 'money'")],
)
def test_a_wrong_query_is_refused_before_a_file_or_the_model_is_opened(column, sql, cause, capsys):
    assert main(["query", "not/there", "-c", column, "--sql", sql, "--model", "not/loaded"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
