"""From real files to their text, and from that to typed values."""

import csv
from pathlib import Path

import pytest

import hf_pulse
import media
import tiny
from fakes import FakePages
from hf_pulse.cli.main import main
from hf_pulse.measuring.engines.protocol import Written
from hf_pulse.measuring.reading import issuer, values
from hf_pulse.measuring.reading.passages import Placed
from hf_pulse.measuring.sources import texts, transcribing

BILL = "Norvia Ltd\nDate: 22/04/2024\nTea 3.00\nCake 4.50\nTotal $7.50\nCash 10.00\nChange 2.50"


def placed(text):
    return [Placed(1, line) for line in FakePages({1: text}).lines(1)]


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


@pytest.mark.parametrize(
    ("text", "said", "total"),
    [
        (BILL, "10.00", 7.5),
        (BILL, "750", 7.5),
        ("Subtotal 20.00\nTax 1.60\nTotal 21.60", "20.00", 21.6),
        ("Nettobetrag 1.000,00 €\nMwSt. 190,00 €\nGesamtbetrag 1.190,00 €", "1.190,00", 1190),
        ("Aldi\nMilk $2.10\nTOTAL $31.05", "31", 31.05),
        ("Aldi\nMilk $2.10\nTOTAL $31.05", "Aldi", 31.05),
        ("Menge Betrag\n20 Stk. 9,90 198,00\nUSt. 37,62\nRechnungssumme 235,62", "198,00", 235.62),
        ("Rabatt 1,50\nNetto Steuer Endbetrag\n40,00 7,60 47,60\n100,00 12,40 112,40", "1,50", 112.4),
        ("Tea 3.00\nThank you", "88.00", None),
    ],
)
def test_a_total_stands_on_the_page_whatever_the_model_says(text, said, total):
    assert values.number_in("What is the total?", Written(said, 0.6, True), placed(text)).value == total


def test_a_date_that_is_called_the_bills_own_needs_no_model():
    lines = placed("80333 Ulm  Lieferdatum: 13.03.2024\nReklamation vom 15.03.2024\nOrder 7  Beleg-Datum : 21.04.2024")
    assert values.only_date("What is the date?", lines).value == "2024-04-21"


def test_a_date_is_the_one_with_the_label_that_was_asked_for():
    lines = placed("Order date 13/03/2024\nDue date 21/04/2024")
    assert values.date_in("What is the due date?", Written("21 April 2024", 0.9, True), lines).value == "2024-04-21"
    assert values.date_in("What is the due date?", Written("1 May 1999", 0.9, True), lines).is_doubtful


@pytest.mark.parametrize("other", ["Due date", "Fällig am", "Date de commande", "Besteldatum", "Scadenza"])
def test_the_date_of_a_bill_is_not_that_of_its_order_or_payment(other):
    lines = placed(f"{other} 13/03/2024\nInvoice 17 of 21/04/2024")
    assert values.only_date("What is the date?", lines).value == "2024-04-21"


@pytest.mark.parametrize(
    ("head", "name"),
    [("Copy for Ada\nJ.R.R. & Co Ltd", "J.R.R. & Co Ltd"), ("Norvia Trading\n(UK) Ltd", "Norvia Trading (UK) Ltd")],
)
def test_a_name_runs_on_only_where_its_line_is_too_short_to_be_one(head, name):
    assert issuer.named_in(placed(head)).value == name


def test_a_label_is_no_name():
    said = Written("Supplier", 0.9, True)
    assert issuer.issuer_in(said, placed("Supplier:\nNorvia Trading\nDate: 22/04/2024")).value == "Norvia Trading"


def test_the_issuer_is_not_the_customer():
    assert issuer.named_in(placed("Invoice 17\nNorvia Ltd\nBill to:\nAltamar Ltd")).value == "Norvia Ltd"


ITEMS = "\n".join(f"Item {number} 3.00" for number in range(20))


@pytest.mark.parametrize(
    ("page", "seller"),
    [
        (f"Invoice\nNo. 7\nAltamar Ltd\n{ITEMS}\nNorvia GmbH  Geschäftsführer: Ada Lind", "Norvia GmbH"),
        (f"Invoice\nNo. 7\nAltamar Ltd\n{ITEMS}\nNorvia SAS au capital de 900 € - RCS Lyon", "Norvia SAS"),
        (f"Altamar Ltd\nNo. 7\nSold by: Norvia Trading\n{ITEMS}", "Norvia Trading"),
        (f"Norvia Ltd\nNo. 7\n{ITEMS}\nPowered by Tillworks Ltd  www.tillworks.com", "Norvia Ltd"),
        (f"Norvia Ltd\nNo. 7\n{ITEMS}\nHansa Bank AG  HRB 77", "Norvia Ltd"),
        (f"Norvia Ltd\nNo. 7\n{ITEMS}\nCustomer: Altamar Ltd  www.altamar.com", "Norvia Ltd"),
    ],
)
def test_the_seller_is_found_wherever_it_is_declared(page, seller):
    assert issuer.named_in(placed(page)).value == seller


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
