"""A table is kept: it grows, and what its user wrote stays."""

import csv
import io
import json
import os
import unicodedata
from pathlib import Path

import pytest

from hf_pulse.cli import table
from hf_pulse.cli.main import main
from hf_pulse.inputs.answers.cells import Cell
from hf_pulse.measuring.tables.kept import KeptTable
from hf_pulse.measuring.tables.spreadsheet import Sheet

COLUMNS = ["-c", "shop", "-c", "date:date", "-c", "total:number"]


class Reads:
    """Stands for a model. Each file holds its rows as JSON."""

    def __init__(self):
        self.asked, self.between = [], lambda: None

    def stream_table(self, sources, columns, per, progress):
        for source in map(str, sources):
            self.asked.append((os.path.basename(source), [column.name for column in columns]))
            self.between()
            for row in json.loads(Path(source).read_text()):
                values = {column.name: row.get(column.name) for column in columns}
                yield source, [Cell(1, name, one, "€", 0.4 if one == 999 else 0.9) for name, one in values.items()]


def bill(name, shop, day, total, **more):
    Path("bills", name).write_text(json.dumps([{"shop": shop, "date": day, "total": total, **more}]))


def rows(delimiter=",", name="books.csv"):
    data = Path(name).read_bytes()
    text = data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8-sig")
    return list(csv.DictReader(io.StringIO(text), delimiter=delimiter))


def save(edited, delimiter=",", encoding="utf-8"):
    with open("books.csv", "w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(edited[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(edited)


def update(*flags):
    return main(["table", "bills", "--csv", "books.csv", "--update", *flags])


def read_table(name):
    return KeptTable(Path(name)).table()


def column(name):
    return [row[name] for row in read_table("books.csv").rows]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(table, "pulse_from", lambda arguments: model)
    model = Reads()
    os.mkdir("bills")
    bill("a.jpg", "Café Müller", "2024-03-04", 12.5, tax=1.0)
    bill("b.jpg", "=007", "2024-05-06", 999, tax=2.0)
    assert main(["table", "bills", *COLUMNS, "--csv", "books.csv"]) == 0
    model.asked.clear()
    return model


@pytest.mark.parametrize(
    ("delimiter", "mark", "days", "encoding"),
    [
        (",", ".", ["2024-03-04", "2024-05-06"], "utf-8"),
        (";", ",", ["04.03.2024", "06.05.2024"], "cp1252"),
        (",", ".", ["3/4/24", "5/6/24"], "cp1252"),
        ("\t", ",", ["04/03/2024", "06/05/2024"], "utf-16"),
        (",", ",", ["4-Mar-24", "45418"], "utf-8-sig"),
    ],
)
def test_edits_own_columns_and_order_outlive_a_spreadsheet(model, delimiter, mark, days, encoding):
    edited = [{"mine": mine, **row} for mine, row in zip(["=1+1", "x, y"], rows(), strict=True)]
    edited[1]["total"] = "1234.5"
    for row, day in zip(edited, days, strict=True):
        row |= {key: row[key].replace(".", mark) for key in row if key.endswith(("total", "confidence"))} | {
            "date": day
        }
    save(edited[::-1], delimiter, encoding)
    bill("c.jpg", "Żabka", "2024-07-08", 3.25, tax=0.5)
    assert update("-c", "tax:number") == 0
    assert sorted(model.asked) == [("a.jpg", ["tax"]), ("b.jpg", ["tax"]), ("c.jpg", ["shop", "date", "total", "tax"])]
    assert [row["mine"] for row in rows(delimiter)] == ["x, y", "=1+1", ""]
    assert [row["total"] for row in rows(delimiter)] == [f"1234{mark}5", f"12{mark}5", f"3{mark}25"]
    assert column("shop") == ["=007", "Café Müller", "Żabka"]
    assert column("date") == ["2024-05-06", "2024-03-04", "2024-07-08"]
    assert (column("total"), column("tax")) == ([1234.5, 12.5, 3.25], [2.0, 1.0, 0.5])
    assert (column("total_confidence"), column("date_confidence")) == ([1.0, 0.9, 0.9], [0.9] * 3)
    assert column("note") == [None] * 3
    before, model.asked = Path("books.csv").read_bytes(), []
    assert (update(), model.asked, Path("books.csv").read_bytes()) == (0, [], before)
    assert main(["table", "bills", *COLUMNS, "--csv", "books.csv"]) == 1  # it would lose the correction


@pytest.mark.parametrize(
    ("encoding", "shop"),
    [
        ("cp1250", "Żabka Łódź"),
        ("mac_roman", "Crème"),
        ("gbk", "华润万家"),
        ("cp1253", "Σούπερ"),
        ("cp1252", "Żabka 山"),
    ],
)
def test_what_was_read_shows_the_encoding_and_letters_that_it_lacks_are_no_correction(model, encoding, shop):
    bill(f"{shop}.jpg", shop, "2024-07-08", 3.0)
    assert update() == 0
    before, model.asked = read_table("books.csv").rows, []
    save(rows(), encoding=encoding)
    assert (read_table("books.csv").rows, update(), read_table("books.csv").rows) == (before, 0, before)
    assert model.asked == []


@pytest.mark.parametrize(("encoding", "mine"), [("cp1250", "zapłacone"), ("mac_roman", "Noël"), ("cp949", "완료")])
def test_the_users_own_letters_keep_their_bytes_in_any_encoding(capsys, encoding, mine):
    save([row | {"mine": mine} for row in rows()], encoding=encoding)
    bill("c.jpg", "New", "2024-07-08", 3.0)
    assert update() == 0
    saved = Path("books.csv").read_bytes()
    assert (saved.count(mine.encode(encoding)), column("shop")[-1]) == (2, "New")
    bill("d.jpg", "☕ Café", "2024-07-08", 4.0)
    assert (update(), Path("books.csv").read_bytes()) == (1, saved)
    assert "cannot hold '☕': save it as" in capsys.readouterr().err


def test_accents_that_a_mac_stores_apart_and_a_choice_in_capitals_are_the_same_values():
    bill("a.jpg", "Café Müller", "2024-03-04", 12.5, kind="food")
    assert update("-c", "kind:food|fuel") == 0
    first, second = rows()
    save([first | {"shop": unicodedata.normalize("NFD", first["shop"])}, second | {"kind": "Food."}])
    assert (column("shop")[0], column("shop_confidence")[0], column("kind")) == ("Café Müller", 0.9, ["food"] * 2)


def test_a_correction_is_sure_before_any_update():
    assert (column("total_confidence"), column("note")) == ([0.9, 0.4], [None, "total: the model is unsure"])
    first, second = rows()
    total = dict.fromkeys(first, "") | {"source": "Total", "total": "22.00"}
    save(
        [first | {"shop": ""}, second | {"total": "$9.50"}, total | {"source": "", "shop": "Taxi", "total": "7"}, total]
    )
    assert (column("total"), column("total_confidence")) == ([12.5, 9.5, 7], [0.9, 1, 1])
    assert (column("total_unit"), column("shop")) == (["€", "$", None], [None, "=007", "Taxi"])
    assert (update(), column("shop"), len(rows())) == (0, [None, "=007", "Taxi"], 4)


def test_changed_vanished_and_renamed_files():
    first, second = rows()
    save([first | {"shop": "Mine", "note": "ask Jo"}, second])
    bill("a.jpg", "Other", "2024-03-04", 20.0)
    os.rename("bills/b.jpg", "b.jpg")
    assert (update(), column("shop"), column("total")) == (0, ["Mine", "=007"], [20.0, 999])
    assert column("note") == [
        "ask Jo; the file changed, and was read again",
        "total: the model is unsure; the file is gone",
    ]
    os.rename("b.jpg", "bills/renamed.jpg")
    assert (update(), column("note")[1]) == (0, "total: the model is unsure")
    assert column("source") == [os.path.join("bills", name) for name in ("a.jpg", "renamed.jpg")]


def test_files_are_known_from_any_folder(model, monkeypatch, tmp_path):
    os.makedirs("april/bills")
    monkeypatch.chdir("april")
    bill("a.jpg", "April", "2024-04-01", 1.0)
    assert main(["table", "bills", str(tmp_path / "bills"), "--csv", "../books.csv", "--update"]) == 0
    assert [row["shop"] for row in rows(name="../books.csv")] == ["Café Müller", "'=007", "April"]
    assert len(model.asked) == 1


def test_a_column_that_failed_is_named_and_tried_again(model, monkeypatch):
    with monkeypatch.context() as patch:
        refused = [Cell(1, "tax", None, note="it was refused")]
        patch.setattr(model, "stream_table", lambda sources, *_, **__: [(one, refused) for one in sources])
        assert (update("-c", "tax:number"), column("note")[0]) == (0, "tax: it was refused")
    assert (update(), column("tax"), column("note")) == (0, [1.0, 2.0], [None, "total: the model is unsure"])


def test_a_table_of_the_last_release_is_kept_whole():
    os.remove(".books.csv.hf-pulse.json")
    Path("books.csv").write_text(
        "source,shop,shop_confidence,date,date_confidence,total,total_confidence,total_unit,items,items_confidence,"
        "Card?,Card?_confidence,note\nbills/a.jpg,007,0.9877,2018-04-03,0.9877,-12.5,0.9877,EUR,2,0.9877,false,0.9877,\n"
    )
    old = read_table("books.csv")
    assert [one.kind for one in old.columns] == ["text", "date", "number", "count", "bool"]
    assert [old.rows[0][one.name] for one in old.columns] == ["007", "2018-04-03", -12.5, 2, False]
    assert (update(), read_table("books.csv").rows[0], column("total")) == (0, old.rows[0], [-12.5, 999])
    bill("a.jpg", "Other", "2024-03-04", 20.0)
    assert (update(), column("total")[0], column("note")[0][:17]) == (0, -12.5, "the file changed:")


def test_items_keep_their_rows_when_sorted():
    os.remove("books.csv")
    items = [
        {"name": name, "price": price, "size": name[0]} for name, price in (("tea", 2.0), ("bun", 3.0), ("jam", 2.0))
    ]
    Path("bills/a.jpg").write_text(json.dumps(items))
    os.remove("bills/b.jpg")
    assert update("--per", "item", "-c", "name", "-c", "price:number") == 0
    tea, _, jam = rows()
    save([jam, tea | {"price": "2.2"}])
    assert (update("-c", "size"), column("size"), column("price_confidence")) == (0, ["j", "t"], [0.9, 1])
    os.remove(".books.csv.hf-pulse.json")
    assert (update(), update("--per", "item"), column("name")) == (1, 0, ["jam", "tea"])


@pytest.mark.parametrize("moment", ["reading", "writing", "renaming"])
def test_a_kill_leaves_the_old_table_whole(model, monkeypatch, moment):
    def kill(*_):
        raise KeyboardInterrupt

    before = Path("books.csv").read_bytes()
    bill("a.jpg", "Other", "2024-03-04", 20.0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        places = {
            "reading": (model, "between"),
            "writing": (Sheet, "to_bytes"),
            "renaming": ("hf_pulse.cli.common.outputs._move",),
        }
        patch.setattr(*places[moment], kill)
        update()
    assert (Path("books.csv").read_bytes(), column("total_confidence")) == (before, [0.9, 0.4])
    assert (update(), column("total"), column("total_confidence")) == (0, [20.0, 999], [0.9, 0.4])


def test_an_edit_during_the_run_is_kept(model, capsys):
    bill("c.jpg", "New", "2024-03-04", 1.0)
    model.between = lambda: save([row | {"shop": "Mine"} for row in rows()])
    assert (update(), column("shop"), len(rows(name="books.new.csv"))) == (1, ["Mine"] * 2, 3)
    assert "edited during the run" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"total": "about ten"}, "row 2: total is 'about ten', but must be a number"),
        ({"date": "01/02/2024"}, "row 2: date is '01/02/2024': write 2024-02-01 or 2024-01-02"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named_and_kept(edit, message):
    first, second = rows()
    save([first | edit, second])
    assert (update(), rows()[0].items() >= edit.items()) == (0, True)
    with pytest.raises(ValueError, match=message):
        read_table("books.csv")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-c", "total"], "is of type number, not text"),
        (["--per", "page"], "a row for each file"),
        (["--json"], "--json"),
    ],
)
def test_an_update_that_does_not_fit_is_refused(flags, message, capsys):
    assert update(*flags) == 1
    assert message in capsys.readouterr().err


def test_a_renamed_heading_is_refused_since_new_rows_would_lack_its_value(capsys):
    Path("books.csv").write_bytes(Path("books.csv").read_bytes().replace(b",total,", b",Betrag,"))
    assert update() == 1
    assert "has total_confidence but no total" in capsys.readouterr().err


def test_amounts_show_the_decimal_mark_where_confidences_are_percentages():
    shares = {f"{name}_confidence": "90%" for name in ("shop", "date", "total")}
    save([row | shares | {"total": total} for row, total in zip(rows(), ["12,50 €", "999,00 €"], strict=True)], ";")
    bill("c.jpg", "New", "2024-07-08", 3.25)
    assert (update(), rows(";")[-1]["total"], column("total")) == (0, "3,25", [12.5, 999, 3.25])


def test_another_file_is_never_updated(capsys):
    Path("books.csv").write_text("name,phone\nJo,123\n")
    assert (update(*COLUMNS), Path("books.csv").read_text()) == (1, "name,phone\nJo,123\n")
    assert "no column called source" in capsys.readouterr().err
