import json

import pytest

from hf_pulse.inputs.answers.cells import Cell
from hf_pulse.measuring.tables.table import Table

COLUMNS = ["shop", "date:date", "total:number", "items:count", "Card?:bool"]
VALUES = {"shop": "007", "date": "2018-04-03", "total": -12.5, "items": 2, "Card?": False}
FILES = [
    ("a.jpg", [Cell(1, name, value, "EUR" * (name == "total"), 0.987654) for name, value in VALUES.items()]),
    ("b.jpg", [Cell(2, "shop", "A, B\nC"), Cell(2, "total", None, "EUR", 0.1, note="it is illegible")]),
    ("c.jpg", [Cell(3, name, None, note="it is damaged") for name in VALUES]),
]


def test_every_file_keeps_its_row_in_each_form(tmp_path):
    table = Table(COLUMNS, iter(FILES), ["1 file was skipped"])
    assert table.rows[0].items() >= VALUES.items()
    assert table.notes == ["1 file was skipped", "b.jpg: total: it is illegible", "c.jpg: it is damaged"]
    table.to_csv(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().decode("utf-8-sig").split("\r\n") == [
        "source,shop,shop_confidence,date,date_confidence,total,total_confidence,total_unit,"
        "items,items_confidence,Card?,Card?_confidence,note",
        "a.jpg,007,0.9877,2018-04-03,0.9877,-12.5,0.9877,EUR,2,0.9877,false,0.9877,",
        'b.jpg,"A, B\nC",,,,,,,,,,,total: it is illegible',
        "c.jpg,,,,,,,,,,,,it is damaged",
        "",
    ]
    table.to_json(tmp_path / "t.jsonl")
    assert list(map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines())) == table.rows


@pytest.mark.parametrize("files", [FILES, FILES[2:], []])
def test_a_frame_is_typed_whatever_is_missing(files):
    frame = (table := Table(COLUMNS, files)).to_pandas()
    assert [frame[name].dtype.kind for name in (*VALUES, "shop_confidence")] == list("OMfibf")
    assert frame.isna().to_dict("records") == [{name: row[name] is None for name in row} for row in table.rows]
