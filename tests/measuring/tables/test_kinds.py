"""Choices, lists and line items, from a bill's text to its rows."""

import random
import warnings

import pytest

from fakes import FakeEngine, FakePages
from hf_pulse import Check, PulseFocusConfig
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.protocol import JsonReply, Written
from hf_pulse.measuring.planning.columns import measure_for
from hf_pulse.measuring.plans.columns import parse_columns
from hf_pulse.measuring.running.table_rows import table_rows
from hf_pulse.measuring.tables.table import Table

HEAD = "Corner Shop\n12 Main Street\nTel 555 0100\n2024-03-04 10:15\n"
BILL = f"{HEAD}2 x Bread  1.50  3.00\nMilk  1.20 A\nSubtotal  4.20\nTax  0.42\nTotal  $4.62"


class Says(FakeEngine):
    def read(self, question, subjects, budget):
        return [Written("", 1.0, True) for _ in subjects]


def rows_of(specs, *texts, per="file", engine=None, capable=False):
    pages, columns = FakePages(dict(enumerate(texts, 1))), parse_columns(specs)
    asked = TextQuestion(list(pages.texts), sources=[f"{number}.png" for number in pages.texts])
    measures = {one.name: measure_for(one, asked, None) for one in columns}
    rows = table_rows(asked, measures, per, engine or Says(), pages, PulseFocusConfig.measured(capable=capable))
    return Table(columns, ((f"{unit[0]}.png", cells) for unit, cells in rows)).rows


def test_each_item_has_a_row_with_the_columns_of_its_bill():
    specs = ["name", "quantity:count", "unit price:number", "price:number"]
    rows = rows_of(specs, BILL, HEAD, per="item")
    assert [
        [row[key] for key in ("source", "name", "quantity", "unit price", "price", "price_unit")] for row in rows
    ] == [
        ["1.png", "Bread", 2, 1.5, 3.0, "$"],
        ["1.png", "Milk", None, None, 1.2, "$"],
        ["2.png", None, None, None, None, None],
    ]
    assert [row["note"] for row in rows] == [None, None, "no line items could be read"]


@pytest.mark.parametrize(
    ("body", "items"),
    [
        ("Tea  2,50 A|Saft 0,25  3,101|Summe  5,60", {"Tea": 2.5, "Saft 0,25": 3.1}),
        ("1 Nasi  25.000|2 Teh  18.500|Total  43.500", {"Nasi": 25000, "Teh": 18500}),
        ("Apples|0.44 lb @ 2.50  1.10|Pears  2.00|2 @ 1.00|TOTAL  3.10", {"Apples": 1.1, "Pears": 2.0}),
        ("Soap  4.00|Coupon  1.00-|Rice  2.00|XQ7  5.00|Tax  0.50|Total  5.50", {"Soap": 4, "Coupon": -1, "Rice": 2}),
        ("Soap  4.00|Total Care Rinse  3.00|Rice  2.00|Total  9.00", {"Soap": 4, "Total Care Rinse": 3, "Rice": 2}),
        ("Soap  4.00|Was  6.00|Rice  2.50|Total  6.50", {"Soap": 4, "Rice": 2.5}),
        ("Garden hose|1  12.00  12.00|Total  12.00", {"Garden hose": 12}),
    ],
)
def test_the_sum_shows_which_lines_are_items(body, items):
    rows = rows_of(["name", "price:number"], HEAD + body.replace("|", "\n"), per="item")
    assert ({row["name"]: row["price"] for row in rows}, {row["note"] for row in rows}) == (items, {None})


@pytest.mark.parametrize("seed", range(5))
def test_no_text_makes_the_reader_of_items_raise(seed):
    chance = random.Random(seed)
    words = ["Total", "Tea", "x", "@", "$", "€", "%", "-", "(", ")", "0", "0.00", "0.01", "2", "1,5", "3.00", "25.000"]
    words += ["9" * 20 + ".99", "9" * 40, "123 456 789", "²", "½", "٣", "1e99", "million", "12:30", "\ufffd"]
    lines = ("".join(one + chance.choice(["", " ", "  "]) for one in chance.choices(words, k=5)) for _ in range(800))
    bills = ["\n".join(next(lines) for _ in range(20)) for _ in range(40)]
    assert len(rows_of(["name", "quantity:count", "price:number"], *bills, per="item")) >= len(bills)


def test_a_file_is_split_into_its_bills_for_a_yes_or_no_column_too():
    pages = FakePages({1: BILL, 2: BILL.replace("03-04", "03-05")})
    (engine := Says()).check = lambda question, subjects: [5.0] * len(subjects)
    asked, signed = TextQuestion([1, 2], sources=["a.pdf#page=1", "a.pdf#page=2"]), Check("Signed?", with_text=True)
    rows = table_rows(asked, {"signed": signed}, "file", engine, pages, PulseFocusConfig.measured(capable=False))
    assert [unit for unit, _ in rows] == [(1,), (2,)]


def test_items_that_do_not_add_up_are_marked():
    rows = rows_of(["name", "price:number"], BILL.replace("1.20", "7.20"), per="item")
    assert {row["note"] for row in rows} == {"price: the items add up to 10.20, which is not the bill's subtotal"}
    assert max(row["price_confidence"] for row in rows) < 0.9


def test_a_column_of_items_lists_their_names():
    (row,) = rows_of(["line items", "items:list"], BILL)
    assert [row["line items"], row["items"]] == ["Bread; Milk"] * 2


def number_of(option, question):
    return int(question[question.index(f". {option}") - 1])


@pytest.mark.parametrize(
    ("reply", "value", "confidence", "note"),
    [
        (lambda question: {number_of("food", question): 1.0}, "food", 1.0, None),
        (lambda question: {number_of("fuel", question): 0.75, number_of("food", question): 0.25}, "fuel", 0.9, None),
        (lambda question: {1: 1.0}, "travel", 0.5, "it may also be office"),
        (lambda question: {7: 1.0}, None, None, "the model gave none of the choices"),
    ],
)
def test_a_choice_is_one_of_those_given_with_the_models_probability(reply, value, confidence, note):
    (engine := Says()).count = lambda question, subjects: [reply(question)] * len(subjects)
    (row,) = rows_of(["category:travel|food|fuel|office"], BILL, engine=engine)
    assert (row["category"], row["note"]) == (value, note)
    assert row["category_confidence"] == pytest.approx(confidence, abs=0.001)


def test_what_a_small_model_cannot_do_is_empty_and_said_once():
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        rows = rows_of(["tags:list"], *[BILL] * 6)
    assert {(row["tags"], row["note"]) for row in rows} == {(None, None)}
    assert [str(one.message) for one in said] == ["the column 'tags' is left empty: it needs a capable model"]


@pytest.mark.parametrize(("price", "is_marked"), [("1.20", False), ("0.42", True)])
def test_a_capable_model_fills_every_kind_and_its_items_are_checked(price, is_marked):
    items = [
        {"price": "3.00", "kind": "food", "tags": ["baked", "fresh"]},
        {"price": price, "kind": "drink", "tags": []},
    ]
    engine = Says()
    engine.context_length = 8000
    engine.write_json = lambda asked: [JsonReply({"items": items, "shop": "Corner Shop"}) for _ in asked]
    rows = rows_of(
        ["shop", "price:number", "kind:food|drink", "tags:list"], BILL, per="item", engine=engine, capable=True
    )
    assert [[row[key] for key in ("shop", "price", "kind", "tags")] for row in rows] == [
        ["Corner Shop", 3.0, "food", "baked; fresh"],
        ["Corner Shop", float(price), "drink", None],
    ]
    assert ["subtotal" in (row["note"] or "") for row in rows] == [is_marked] * 2
