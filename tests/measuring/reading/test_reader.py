"""One reader for every column: what it chooses, what it leaves empty, and how sure it is."""

import random

import pytest

from fakes import FakeEngine, FakePages
from hf_pulse.measuring.engines.protocol import Written
from hf_pulse.measuring.plans.checks import Check
from hf_pulse.measuring.reading.locating import entry_for, located
from hf_pulse.measuring.reading.passages import Placed
from hf_pulse.measuring.reading.reader import Reader
from hf_pulse.measuring.sources.texts import Texts
from paper import rows, typed, write_pdf

BILL = "Norvia Ltd\nDate: 22/04/2024\nTea 3.00\nCake 4.50\nTotal $7.50\nCash 10.00\nChange 2.50"
TAXED = "Oak Diner\n04/22/2024\nSoup  12.00\nPie  15.00\nSubtotal  27.00\nTax 8.25%  2.23\nTotal  29.23\nPayPal  29.23"
INVOICE = """INVOICE
Bill to:
Altamar Studio Ltd
7 Mill Road
Leeds LS1 4AB
From:
Norvia Print Ltd
210 Harbour Street
Bristol BS1 5TR
VAT no: GB 123 4567 89
Invoice no: INV-2041
Order date: 13/03/2024
Invoice date: 21/03/2024
Due date: 20/04/2024
Project: Spring catalogue
Posters  2  400.00
Flyers  1  100.00
Net amount  £500.00
VAT 20%  £100.00
Total due  £600.00"""
CONTRACT = """This Agreement replaces the one that the parties signed in Boston on March 3, 2010, and it is
made effective as of the 11th day of June, 2012, between Norvia Inc., which is organized under the
laws of the State of Delaware and has its offices in Austin, and Altamar LLC of 7 Mill Road, Portland.
Nothing that is disclosed may be used for another purpose. This Agreement shall be governed by the laws of
the State of New York, without regard to its rules on the conflict of laws or to any other such rule."""
ITEMS = "\n".join(f"Item {number} 3.00" for number in range(20))


class Says(FakeEngine):
    def __init__(self, reply, certainty=0.6):
        self.reply, self.shown = Written(reply, certainty, True), []

    def read(self, question, subjects, budget):
        self.shown += subjects
        return [self.reply] * len(subjects)


def check_of(column):
    name, _, kind = column.partition(":")
    return Check(name if name.endswith("?") else f"What is the {name}?", kind or "text")


def read(column, text, reply="", certainty=0.6):
    reader = Reader(Says(reply, certainty), FakePages({1: text}), 32, "auto")
    return reader.read(check_of(column), [(1,)], None)[0]


def placed(text):
    return [Placed(1, line) for line in FakePages({1: text}).lines(1)]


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
        ("Rabatt 1,50\nNetto  Steuer  Endbetrag\n40,00  7,60  47,60\n100,00  12,40  112,40", "1,50", 112.4),
        ("Sklep\nChleb  8,00\nSer  12,00\nSUMA PTU 2,83\nSUMA PLN 20,00", "2,83", 20),
        ("Bolt\nKenyér  8,00\nSajt  12,00\nTotal XYZ 2,83\nTotal ABC 20,00", "2,83", 20),  # only the sums tell
        ("Oak Diner\nSoup 30.00\nPie 10.00\nTotal 40.00\nTip 6.00\nTotal 46.00", "40.00", 46),
        ("Norvia Ltd\nCREDIT NOTE\nReturned lamp $12.40\nTotal credit $12.40", "12.40", -12.4),
        ("Norvia GmbH\nGutschrift Nr. 7\nLampe 12,40\nSumme 12,40 €", "12,40", -12.4),
        ("Norvia SAS\nAVOIR 12\nLampe 20,00\nTotal TTC 20,00 EUR", "20,00", -20),
        ("City Taxi\n16/03/2024\nFare $18.00\nPaid by card $18.00", "", 18),
        ("Warung\nNasi 32.000\nTeh 8.000\nTotal 40.000", "40.000", 40000),
        (
            "Netto  MwSt.  Endbetrag\n40,00  7,60  47,60\n100,00  7,00  107,00\n140,00  14,60  EUR  154,60",
            "47,60",
            154.6,
        ),
        ("Norvia Ltd\nLamp $30.00\nCredit note 7  -$10.00\nTotal $20.00", "20.00", 20),
        ("Norvia Ltd\nNo credit note is given for lamps\nLamp $30.00\nTotal $30.00", "30.00", 30),
    ],
)
def test_a_total_stands_on_the_page_whatever_the_model_says(text, said, total):
    assert read("total:number", text, said).value == total


@pytest.mark.parametrize(
    ("text", "column", "said", "value"),
    [
        (TAXED, "tax:number", "8.25%", 2.23),
        (TAXED, "tax rate:number", "2.23", 8.25),
        (TAXED, "tax", "8.25%", "2.23"),
        (TAXED, "payment method", "", "PayPal"),
        (TAXED.replace("PayPal", "Zahlo"), "payment method", "", "Zahlo"),
        (INVOICE, "VAT:number", "20%", 100),
        (INVOICE, "subtotal:number", "600.00", 500),
        (INVOICE, "supplier", "Altamar Studio Ltd", "Norvia Print Ltd"),
        (INVOICE.replace("From:\n", ""), "shop", "Altamar Studio Ltd", "Norvia Print Ltd"),
        (INVOICE, "customer", "Norvia Print Ltd", "Altamar Studio Ltd"),
        (INVOICE, "supplier address", "7 Mill Road", "210 Harbour Street, Bristol BS1 5TR"),
        (INVOICE, "customer address", "", "7 Mill Road, Leeds LS1 4AB"),
        (INVOICE, "VAT id", "1234567890", "GB 123 4567 89"),
        (INVOICE, "invoice number", "2041", "INV-2041"),
        (INVOICE, "date:date", "13/03/2024", "2024-03-21"),
        (INVOICE, "due date:date", "21/03/2024", "2024-04-20"),
        (INVOICE, "When is it due?:date", "1 May 1999", "2024-04-20"),
        (INVOICE, "currency", "", "£"),
        ("Norvia GmbH\nBeträge in  EUR\nTee  3,00\nSumme  3,00", "currency", "", "€"),
        ("Sklep\nChleb  8,00\nDo zapłaty: 8,00 PLN\nSposób płatności: przelew", "payment method", "", "transfer"),
        (f"{BILL}\nPlease pay the amount to our account by 22/05/2024.", "due date:date", "", "2024-05-22"),
        (CONTRACT.replace("11th", "twenty-first"), "effective date:date", "", "2012-06-21"),
        ("Bar Sol\nCafé  9.00\nTOTAL IVA  0.90\nTotal  9.90", "shop", "9.00", "Bar Sol"),
        (INVOICE, "project", "Posters", "Spring catalogue"),
        ("Norvia Ltd\nNo.  Date  Due date\n77  21/03/2024  20/04/2024\nTotal 3.00", "due date:date", "", "2024-04-20"),
        (CONTRACT, "effective date:date", "March 3, 2010", "2012-06-11"),
        (CONTRACT, "governing law", "Delaware", "New York"),
        ("NORVIA\nLot 4471\n12 bottles\n9 L\n14 kg", "volume:number", "12", 9),
        ("Crate 7\nVolume: 40 l", "volume:number", "40", 40),
        ("42", "number on the sign:number", "42", 42),
        ("Apples\n$3.20", "price:number", "3.20", 3.2),
        ("Meter 5512\nRead on 21/03/2024\nReading  48210 kWh", "reading:number", "5512", 48210),
    ],
)
def test_any_column_is_chosen_by_its_label_and_place(text, column, said, value):
    assert read(column, text, said).value == value


@pytest.mark.parametrize(
    ("text", "column", "said"),
    [
        (BILL, "tax:number", "2.50"),
        (BILL, "tip:number", "2.50"),
        (BILL, "due date:date", "22/04/2024"),
        (BILL, "VAT id", "1234567890"),
        (BILL, "supplier address", "1 Main Street"),
        (f"First City Parking\n{BILL}", "city", ""),
        (f"{CONTRACT}\nparty that receives it.\nTerm\n{CONTRACT}", "party", ""),
        (f"{CONTRACT}\nTerm\n{CONTRACT}", "term", ""),
        (BILL, "remarks", "22/04/2024"),
        ("Norvia SARL\nTVA FR11999999998\nArticle KR3M  3,00\nTotal  3,00", "currency", ""),
        (f"{BILL}\nGoods may be returned until 22/05/2024", "due date:date", "22/05/2024"),
        (INVOICE, "discount:number", "100.00"),
        (INVOICE, "policy number", "INV-2041"),
        (INVOICE, "delivery date:date", "20/04/2024"),
        (INVOICE, "category", "Office supplies"),
        ("Tea 3.00\nThank you", "total:number", "88.00"),
    ],
)
def test_what_a_page_does_not_state_is_left_empty(text, column, said):
    assert read(column, text, said, 0.9).value is None


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("When was this bought?:date", "2024-04-22"),
        ("When was the purchase made?:date", "2024-04-22"),
        ("Where did I buy this?", "Norvia Ltd"),
        ("How much was it?:number", 7.5),
        ("When was it delivered?:date", None),
    ],
)
def test_a_question_about_the_purchase_means_the_bills_own_field(column, value):
    assert read(column, BILL).value == value


def test_a_field_that_a_bill_lacks_is_no_doubt():
    value = read("due date:date", BILL, "22/04/2024")
    assert (value.absent, value.is_doubtful, value.note) == (True, False, "")


def test_the_model_decides_where_the_page_does_not():
    page = "Harbour office\nEast pier 17\nWest pier 23\nNorth pier 31"
    assert [read("berth:number", page, said, 0.95).value for said in ("17", "23")] == [17, 23]


def test_agreement_raises_the_confidence():
    page = "Aldi\nMilk 2.10\nBread 1.30\nAmount 31.05\nAmount 12.40"
    agreed, alone = (read("total:number", page, said, 0.9) for said in ("31.05", ""))
    assert agreed.value == alone.value == 31.05
    assert agreed.certainty > alone.certainty


def test_one_of_two_taxes_is_doubted():
    value = read("tax:number", "Diner\nFood 17.90\nSubtotal 17.90\nState tax 1.07\nCity tax 0.72\nTotal 19.69", "1.07")
    assert (value.is_doubtful, value.note) == (True, "there are several taxes: 1.07 and 0.72, which come to 1.79")


@pytest.mark.parametrize("other", ["Due date", "Fällig am", "Date de commande", "Besteldatum", "Scadenza"])
def test_the_date_of_a_bill_is_not_that_of_its_order_or_payment(other):
    assert read("date:date", f"Norvia\n{other} 13/03/2024\nInvoice 17 of 21/04/2024").value == "2024-04-21"


def test_a_date_that_is_called_the_bills_own_needs_no_model():
    page = "80333 Ulm  Lieferdatum: 13.03.2024\nReklamation vom 15.03.2024\nOrder 7  Beleg-Datum : 21.04.2024"
    reader = Reader(engine := Says(""), FakePages({1: page}), 32, "auto")
    assert (reader.read(check_of("date:date"), [(1,)], None)[0].value, engine.shown) == ("2024-04-21", [])


@pytest.mark.parametrize(
    ("page", "seller"),
    [
        ("Copy for Ada\nJ.R.R. & Co Ltd\nTotal 3.00", "J.R.R. & Co Ltd"),
        ("Norvia Trading\n(UK) Ltd\nTotal 3.00", "Norvia Trading (UK) Ltd"),
        ("Lieferant GmbH\nRechnung 7\nSumme 3,00", "Lieferant GmbH"),
        ("Norvia (M) Sdn Bhd (Co. Reg 860671-D)\nLot 7\nTotal 3.00", "Norvia (M) Sdn Bhd"),
        ("Supplier:\nNorvia Trading\nDate: 22/04/2024\nTotal 3.00", "Norvia Trading"),
        ("Invoice 17\nNorvia Ltd\nBill to:\nAltamar Ltd", "Norvia Ltd"),
        (f"Invoice\nNo. 7\nAltamar Ltd\n{ITEMS}\nNorvia GmbH  Geschäftsführer: Ada Lind", "Norvia GmbH"),
        (f"Invoice\nNo. 7\nAltamar Ltd\n{ITEMS}\nNorvia SAS au capital de 900 € - RCS Lyon", "Norvia SAS"),
        (f"Altamar Ltd\nNo. 7\nSold by: Norvia Trading\n{ITEMS}", "Norvia Trading"),
        (f"Norvia Ltd\nNo. 7\n{ITEMS}\nPowered by Tillworks Ltd  www.tillworks.com", "Norvia Ltd"),
        (f"Norvia Ltd\nNo. 7\n{ITEMS}\nHansa Bank AG  HRB 77", "Norvia Ltd"),
        (f"Norvia Ltd\nNo. 7\n{ITEMS}\nCustomer: Altamar Ltd  www.altamar.com", "Norvia Ltd"),
    ],
)
def test_the_seller_is_found_wherever_it_is_declared(page, seller):
    assert read("shop", page).value == seller


def test_a_value_is_read_down_its_own_column(tmp_path):
    left = "Greenway Dental\n9 Park Square\nLeeds LS1 2LH"
    middle = "Date\n14/11/2024\nInvoice number\nHF-20931"
    right = "Supplier:\nHarrow Ltd\n4 Canal Wharf\nYork YO1 5PS\nVAT no: GB 318 4472 09"
    pdf = write_pdf(tmp_path / "a.pdf", typed(rows(left) + rows(middle, left=160) + rows(right, left=300)))
    reader = Reader(Says(""), Texts({1: pdf}, None), 32, "auto")
    values = [reader.read(check_of(name), [(1,)], None)[0].value for name in ("invoice number", "supplier address")]
    assert values == ["HF-20931", "4 Canal Wharf, York YO1 5PS"]


def test_the_model_is_not_asked_where_it_has_nothing_to_choose():
    reader = Reader(engine := Says("2.50"), FakePages({1: BILL}), 32, "auto")
    for column in ("tax:number", "due date:date", "VAT id"):
        assert reader.read(check_of(column), [(1,)], None)[0].absent
    assert engine.shown == []


def test_a_script_that_ocr_lacks_is_left_to_the_model_with_the_picture():
    reader = Reader(engine := Says("Пятёрочка"), FakePages({1: "\ufffd\n\ufffd  3.00\n\ufffd  3.00"}), 32, "auto")
    assert reader.read(check_of("shop"), [(1,)], None)[0].value == "Пятёрочка"
    assert engine.shown[0].number == 1


@pytest.mark.parametrize(
    ("column", "written", "value", "line", "is_doubtful"),
    [
        ("total:number", "600", 600, "Total due  £600.00", False),
        ("total:number", "500.00", 500, "Net amount  £500.00", True),
        ("tax:number", "100", 100, "VAT 20%  £100.00", False),
        ("due date:date", "2024-04-20", "2024-04-20", "Due date: 20/04/2024", False),
        ("supplier", "Norvia Print", "Norvia Print", "Norvia Print Ltd", False),
    ],
)
def test_a_given_value_is_located_and_held_against_the_sums(column, written, value, line, is_doubtful):
    found = located(check_of(column), written, placed(INVOICE))
    assert (found.value, found.line.text, found.is_doubtful) == (value, line, is_doubtful)


@pytest.mark.parametrize(
    ("column", "written"), [("total:number", "601"), ("date:date", "2024-01-05"), ("shop", "Aldi")]
)
def test_a_value_that_is_not_on_the_page_is_not_located(column, written):
    assert located(check_of(column), written, placed(INVOICE)) is None


PARTS = [
    *INVOICE.split(),
    *"Total Tax Cash Change Visa Gutschrift laws of 0 0.00 -0,0 1e999 ١٢٣ 412³ ½ ǅ İ ß 合計 平成30年4月12日".split(),
    *"% $ € RM : # ( ) [ \\ . , - – · | / ' \" * _ \x00 \t \u200b \u0301 \ufffd 31/02/2024 0000-00-00 12:61".split(" "),
    "9" * 400,
    "111 222 333 444 555 666 777 888 999 111 222 333",
    "1." * 60,
    "A-" * 60,
]
COLUMNS = """total:number, tax:number, tax rate:number, volume:number, date:date, due date:date, shop, customer, tax,
supplier address, VAT id, phone, email, IBAN, governing law, payment method, currency, project, ?, ¿é?:number"""


def test_no_text_makes_the_reader_raise_or_invent_a_number():
    chance = random.Random(0)

    def line():
        return "".join(chance.choice(PARTS) + chance.choice(["", " ", " ", "  "]) for _ in range(chance.randrange(7)))

    for _ in range(25):
        text, reply = "\n".join(line() for _ in range(chance.randint(3, 9))) + "\nend", line()
        for column in map(str.strip, COLUMNS.split(",")):
            value = read(column, text, reply)
            assert 0 <= value.certainty <= 1 + 1e-9
            assert value.value is None or value.line or not column.endswith(("number", "date"))
            located(check_of(column), reply, placed(text))
        entry_for(reply or "tax", FakePages({1: text}).lines(1))


def test_a_remark_below_a_name_is_no_part_of_it():
    page = "NORVIA (M) SDN BHD\n(CO.REG : 86Q671-D)\nLot 18, Jalan Dua\nTea 2.00\nTotal 2.00"
    assert read("shop", page, "NORVIA (M) SDN BHD (CO.REG").value == "NORVIA (M) SDN BHD"
