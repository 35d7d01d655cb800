"""How a bill was paid, what it charges, and yes-or-no columns about it."""

import pytest

import hf_pulse
import media
import tiny
from fakes import FakeEngine, FakePages, result_of
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.protocol import Excerpt, Written
from hf_pulse.measuring.planning.columns import measure_for
from hf_pulse.measuring.plans.checks import Check
from hf_pulse.measuring.plans.columns import parse_columns
from hf_pulse.measuring.reading.locating import entry_for
from hf_pulse.measuring.reading.reader import Reader
from hf_pulse.measuring.running.table_rows import table_rows

BILLS = {
    1: "Norvia Cash & Carry Ltd\n22/04/2023\nTea 3.00\nDiscount 0.00\nTotal $3.00\nVisa  3.00\nNo cash refunds",
    2: "Altamar Ltd\n15/03/2024\nLoyalty Card No: 77\nCake 62.00\nDiscount -2.00\nTotal $60.00\nCash  70.00",
    3: "Oak Diner Inc\n28/02/2024\nSoup 9.00\nVAT 0.90\nTotal $9.90\nAsk for our discounts\nThank you",
}


def lines_of(text):
    return FakePages({1: text}).lines(1)


@pytest.mark.parametrize(
    ("page", "method"),
    [
        (BILLS[1], "card"),
        (BILLS[2], "cash"),
        (BILLS[3], None),
        ("Birthday card 3.50\nTotal 3.50\nCash 5.00", "cash"),
        ("Total 8.00\nCash 0.00\nCredit card 8.00", "card"),
        ("Total 30.00\nCash 10.00\nDebit 20.00", "card and cash"),
        ("Total 8.00\nHansa Mastercard  -8.00\nCash back available", "card"),
        ("Total 8.00\nAMEX\n8.00", "card"),
        ("Total 8.00\nPaid 10.00\nChange 2.00", "cash"),
        ("Total 8.00\nWe accept Visa and cash\nWin 500 in cash", None),
        ("Payment method: PayPal\nTotal 8.00", "PayPal"),
        ("Summe 8,00\nGegeben Bar 10,00", "cash"),
        ("Bar 12.00\nKitchen 8.00\nTotal 20.00", None),
    ],
)
def test_the_method_is_the_one_that_settled_the_bill(page, method):
    reader = Reader(Literal(), FakePages({1: page}), 32, "auto")
    assert reader.read(Check("How was it paid?", "text"), [(1,)], None)[0].value == method


@pytest.mark.parametrize(
    ("words", "page", "line"),
    [
        ("discount", "Discount 0.00\nTotal after discount 9.00", None),
        ("discount", "Subtotal before discount 9.00", None),
        ("tax", "VAT 0.00\nTotal incl. VAT 9.00", None),
        ("discount", "Qty  Disc  Amount\n1  9.00\nEnjoy our discounts", None),
        ("discount", "Tea 4.00\nDisc -1.00", "Disc -1.00"),
        ("discount", "Discount\n2.50", "2.50"),
        ("tax", "Tax invoice\nTax ID: 001234567\nTotal 9.00", None),
        ("tax", "Total incl. VAT 9.00", "Total incl. VAT 9.00"),
        ("tip", "Suggested tip 15%: 3.00\nTip: ____", None),
        ("tip", "Gratuity  500", "Gratuity  500"),
    ],
)
def test_an_entry_needs_an_amount(words, page, line):
    assert getattr(entry_for(words, lines_of(page)), "text", None) == line


class Literal(FakeEngine):
    """Says yes where it is shown a picture with a text that has "Diner"."""

    def __init__(self):
        self.shown = []

    def check(self, question, subjects):
        self.shown += subjects
        return [4.0 if "Diner" in getattr(one, "text", "") else -4.0 for one in subjects]

    def read(self, question, subjects, budget):
        return [Written("", 0.9, True) for _ in subjects]


def column_of(name, texts=BILLS, engine=None):
    asked, pages = TextQuestion(list(texts), sources=[f"{number}.png" for number in texts]), FakePages(texts)
    columns = {one.name: measure_for(one, asked, pages) for one in parse_columns([name])}
    rows = table_rows(asked, columns, "file", engine or Literal(), pages, hf_pulse.PulseFocusConfig.measured())
    return [cell for _, (cell,) in rows]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Was it paid by card?:bool", [True, False, None]),
        ("paid_in_cash:bool", [False, True, None]),
        ("Was it not paid in cash?:bool", [True, False, None]),
        ("payment method", ["card", "cash", None]),
        ("discount:bool", [False, True, False]),
        ("Does it include tax?:bool", [False, False, True]),
        ("Is the total over $5?:bool", [False, True, True]),
        ("Is it over €5?:bool", [None, None, None]),
        ("Is it from March or April?:bool", [True, True, False]),
        ("Is it from 2024 and under $20?:bool", [False, False, True]),
        ("Is it from Altamar?:bool", [False, True, False]),
        ("Is it from a restaurant?:bool", [False, False, True]),
        ("Is it in English?:bool", [False, False, True]),  # the model's, since the word would not be printed
    ],
)
def test_a_column_about_bills_goes_by_their_text(name, values):
    cells = column_of(name)
    assert [cell.value for cell in cells] == values
    assert all(cell.note for cell in cells if cell.value is None)


def test_a_photograph_was_not_paid_in_any_way():
    (engine := Literal()).read = lambda question, subjects, budget: [Written("Cash", 0.9, True) for _ in subjects]
    assert [cell.value for cell in column_of("payment type", {1: BILLS[1], 2: ""}, engine)] == ["card", None]


def test_a_photograph_among_bills_is_shown_alone():
    column_of("Is it crumpled?:bool", {1: BILLS[1], 2: "STOP"}, engine := Literal())
    assert engine.shown == [Excerpt(BILLS[1], 1, is_close=False), 2]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which receipts were paid by card?", "Image 1"),
        ("How much did I pay in cash?", "$60.00"),
        ("Which receipts mention cash?", "Image 1, Image 2"),
        ("Which receipts have a discount?", "Image 2"),
        ("Which receipts have no discount?", "Image 1, Image 3"),
        ("Which receipts are for lunch?", "Image 3"),
    ],
)
def test_a_question_agrees_with_the_column(question, answer):
    asked = TextQuestion(list(BILLS), question=question, sources=[f"{number}.png" for number in BILLS])
    assert result_of(asked, Literal(), pages=FakePages(BILLS)).answer == answer


def test_from_files(tmp_path, capsys):
    for number, text in BILLS.items():
        media.write_text_pages(tmp_path / f"{number}.pdf", [text])
    (tmp_path / "4.jpg").write_bytes(b"no picture")
    pulse = hf_pulse.Pulse(*tiny.shared("idefics3"), hf_pulse.ImageCache())
    rows = pulse.table(tmp_path, ["card:bool", "Is it torn?:bool"], progress=True).rows
    assert [row["card"] for row in rows] == [True, False, None, None]
    assert [type(row["Is it torn?"]) for row in rows] == [bool, bool, bool, type(None)]
    assert "Plan for 'card': How was it paid? (= card)" in capsys.readouterr().err
    assert pulse.ask(tmp_path / "2.pdf", "How was it paid?").answer == "cash"


@pytest.mark.parametrize(
    ("question", "answer"),
    [("How did I pay?", "cash"), ("How much did I pay?", "$60.00"), ("How much was paid?", "$60.00")],
)
def test_how_much_is_not_how(tmp_path, question, answer):
    bill = media.write_text_pages(tmp_path / "bill.pdf", [BILLS[2]])
    assert hf_pulse.ask(*tiny.shared("idefics3"), bill, question).answer == answer
