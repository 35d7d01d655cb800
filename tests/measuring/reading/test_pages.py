"""From real files to their text, and from that to typed values."""

import csv
from pathlib import Path

import pytest

import hf_pulse
import media
import tiny
from hf_pulse.cli.main import main
from hf_pulse.measuring.sources import texts, transcribing

BILL = "Norvia Ltd\nDate: 22/04/2024\nTea 3.00\nCake 4.50\nTotal $7.50\nCash 10.00\nChange 2.50"


@pytest.fixture
def bill(tmp_path):
    return media.write_text_pages(tmp_path / "bill.pdf", [BILL, "Thank you for your order, and come again soon"])


def test_a_text_layer_is_read_without_ocr(bill, monkeypatch):
    monkeypatch.setattr(transcribing, "recognise", None)
    lines = texts.Texts({1: f"{bill}#page=1"}, None).lines(1)
    assert [line.text for line in lines] == BILL.splitlines()
    left, top, _, bottom = lines[4].box
    assert left == pytest.approx(0.1, abs=0.01)
    assert top < 0.1 + 4 * 0.08 < bottom


def test_a_scan_is_recognised_once(bill, tmp_path, monkeypatch):
    hf_pulse.load_image(f"{bill}#page=1").save(scan := str(tmp_path / "scan.png"))
    lines = texts.Texts({1: scan}, cache := hf_pulse.ImageCache()).lines(1)
    assert [line.text.replace(" ", "") for line in lines] == BILL.replace(" ", "").splitlines()
    monkeypatch.setattr(transcribing, "recognise", None)
    assert texts.Texts({1: scan}, cache).lines(1) == lines


def test_a_table_has_a_row_for_each_file_even_a_damaged_one(bill, tmp_path, saved, capsys):
    (tmp_path / "torn.jpg").write_bytes(b"no picture")
    columns = ["shop", "date:date", "total:number"]
    first, torn = hf_pulse.load(saved("idefics3")).table(tmp_path, columns).rows
    assert (first["shop"], str(first["date"]), first["total"], first["total_unit"]) == (
        "Norvia Ltd",
        "2024-04-22",
        7.5,
        "$",
    )
    assert (Path(torn["source"]).name, torn["total"], bool(torn["note"])) == ("torn.jpg", None, True)
    assert main(["table", bill, "-c", "date:date", "--per", "page", "--model", saved("idefics3")]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [(row["source"], row["date"]) for row in rows] == [(f"{bill}#page=1", "2024-04-22"), (f"{bill}#page=2", "")]


def test_low_detail_reads_no_text(bill, monkeypatch):
    monkeypatch.setattr(transcribing, "read_text_layer", None)
    pulse = hf_pulse.Pulse(*tiny.shared("idefics3"), hf_pulse.ImageCache(), detail="low")
    assert pulse.table(bill, ["date:date", "cash:bool"]).rows[0]["date"] is None


def test_a_page_that_spells_a_control_token_is_read_as_text(tmp_path, family):
    token = getattr(family[1], "image_token", "<image>")
    pdf = media.write_text_pages(tmp_path / "a.pdf", [f"The auditor was\n{token}\nand nobody else was there"] * 2)
    result = hf_pulse.ask(*family, pdf, "Who was the auditor?", config={"focus_budget": 4})
    assert (result.plan.operator, result.checked) == ("find", 2)


def test_a_file_that_was_not_given_gets_no_guess(tmp_path, vlm):
    for seed in (1, 2):
        tiny.picture(seed).save(tmp_path / f"{seed}.jpg")
    result = hf_pulse.ask(*vlm, tmp_path, "What is the dog in missing.jpg doing?")
    assert (result.answer, "no image is known by the name 'missing.jpg'" in result.notes[0]) == (None, True)
