"""The order and the spelling of a page's lines, for typed pages and for scans."""

import cmath
import random
import textwrap

import pytest
from PIL import ImageFont, ImageOps

from hf_pulse import load_image
from hf_pulse.measuring.sources import layout, transcribing
from hf_pulse.measuring.sources.layout import Piece
from hf_pulse.measuring.sources.lines import around, has_unread_print
from hf_pulse.measuring.sources.spelling import with_whole_words
from hf_pulse.measuring.values.amounts import find_quantities
from paper import FONT, SIZE, drawn, lines_of, pasted, read, rows, typed, write_pdf

PROSE = (
    "The harbour was rebuilt after the storm, and the new quay took boats of any size. Its first master was Ada "
    "Westerholt, who kept the books and the light. She wrote that the tide came twice a day and the post once a week. "
    "Nobody has found her letters since the office was moved to the hill above the town."
)
BILL = "Norvia Ltd\nDate: 22/04/2024\nTea  3.00\nCake  4.50\nTotal  $7.50"


@pytest.fixture(params=["typed", "scanned"])
def text_of(request, tmp_path):
    """Reads pieces from a PDF that writes them in the order given, or from a picture."""
    if request.param == "typed":
        return lambda pieces: read(write_pdf(tmp_path / "a.pdf", typed(pieces)))
    return lambda pieces: read(drawn(pieces, (SIZE[0], int(max(one[1] for one in pieces)) + 20)))


def in_columns(text, count, top=60):
    """Written row by row, as a scan is read."""
    lines = textwrap.wrap(text, 60 // count)
    depth = -(-len(lines) // count)
    pieces = [(15 + at // depth * 380 // count, top + at % depth * 13, 10, line) for at, line in enumerate(lines)]
    return sorted(pieces, key=lambda piece: piece[1])


@pytest.mark.parametrize("count", [2, 3])
def test_columns_of_prose_are_read_in_turn_and_a_table_above_them_row_by_row(text_of, count):
    table = "Tea  3.00\nTotal  3.00"
    text = text_of(rows(table, 15, 15, 10, tab=300) + in_columns(PROSE, count))
    assert text.startswith(table)
    assert text.removeprefix(table).split() == PROSE.split()


@pytest.mark.parametrize(
    "table",
    [
        "whole milk, fresh  3.49\nbrown eggs, large  2.10\nrye bread, sliced  1.80\nsweet corn, tins  0.90",
        "Ada Westerholt  Harbour master\nBo Smith  Keeper of lights\nCy Lind  Clerk of the quay",
        "red apples  from the north\ngreen pears  from the coast\nblue plums  from the hills",
    ],
)
@pytest.mark.parametrize("order", [lambda piece: piece[1], lambda piece: piece[0]], ids=["by rows", "by columns"])
def test_a_table_comes_row_by_row_however_it_was_written(tmp_path, table, order):
    assert read(write_pdf(tmp_path / "a.pdf", typed(sorted(rows(table), key=order)))) == table


def test_a_footer_that_was_written_first_comes_last(tmp_path):
    content = typed(rows("Thank you", 300, 480) + rows(BILL))
    assert read(write_pdf(tmp_path / "a.pdf", content)) == f"{BILL}\nThank you"


def test_a_word_that_is_broken_over_two_lines_is_whole(text_of):
    text = text_of(rows("It was signed by Ada Wester-\nholt and by Bo Smith-\nJones in the spring."))
    assert text == "It was signed by Ada Westerholt\nand by Bo Smith-Jones\nin the spring."


def test_a_compound_keeps_its_hyphen():
    lines = ["Some are leaning left. Of the left-", "leaning voters, six-", "in-ten are young."]
    assert with_whole_words(lines) == ["Some are leaning left. Of the left-leaning", "voters, six-in-ten", "are young."]


def test_the_rows_of_a_photograph_hold_although_they_fan_out():
    pieces = []
    for row in range(20):
        along = cmath.rect(1, 0.012 * (row - 10))
        for text, left, length in ((f"Some long item {row}", -200, 240), (f"{row}.50", 160, 40)):
            start = 250 + 20j * (row + 3) + left * along
            pieces.append(Piece(text, tuple(start + one * along for one in (0, length, length + 16j, 16j))))
    lines = layout.lines_of(sorted(pieces, key=lambda piece: sum(piece.corners).imag), 500 + 520j)
    assert [line.text for line in lines] == [f"Some long item {row}  {row}.50" for row in range(20)]


def test_raised_digits_are_cents_or_a_footnotes_mark(text_of, request):
    """Helvetica's digits and dollar sign are 0.556 of its size wide."""
    is_typed, pieces = "typed" in request.node.name, []
    figures = [
        ("Staff", "412", "3"),
        ("Total", "$42", "40"),
        ("Tea", "7", "05"),
        ("Sites", "17", "12"),
        ("Year", "1999", ""),
    ]
    for at, (label, figure, mark) in enumerate(figures):
        width = 0.556 * 14 * len(figure) if is_typed else ImageFont.truetype(FONT, 14).getlength(figure)
        pieces += [(30, 40 + 25 * at, 14, label), (150, 40 + 25 * at, 14, figure), (151 + width, 35 + 25 * at, 8, mark)]
    *lines, _ = text_of([*pieces, (30, 170, 9, "12 Without those abroad.")]).splitlines()
    amounts = [[str(one.quantity.amount) for one in find_quantities(line)] for line in lines]
    assert amounts == [["412"], ["42.40"], ["7.05"], ["17"], ["1999"]]


def test_every_line_of_a_till_roll_is_read():
    items = "\n".join(f"Item {number}  {number}.50" for number in range(100, 140))
    roll = drawn(rows(items, 10, 1200, tab=100), (200, 3000), 1)
    assert read(roll) == items


@pytest.mark.parametrize(
    "text",
    [
        "Магазин Ромашка\nМолоко  89.00\nИТОГО  89.00\nСпасибо за покупку",
        "ООО РОМАШКА\nИНН 7701234567\n22.04.2024 12:30\nМОЛОКО  89.00\nСАХАР  45.00\nИТОГ  134.00",
        "Σούπερ Μάρκετ Αθήνα\nΓάλα  1,20\nΣύνολο πληρωμής  1,20\nΕυχαριστούμε",
        "סופר השכונה\n12.90  חלב\n12.90  סך הכל לתשלום\nתודה ולהתראות",
        "سوبر ماركت النور\n12.90  حليب\n12.90  المجموع الكلي\nشكرا لزيارتكم",
        "Bäckerei Müller\nT A X I N V O I C E\n--------------\nBrötchen ........ 3,00\n**********\nSumme  3,00",
    ],
)
def test_print_in_a_script_that_ocr_lacks_is_marked(text):
    assert has_unread_print(lines_of(drawn(rows(text), (260, 150)))) == (not text.startswith("B"))


@pytest.mark.parametrize("seed", range(20))
def test_any_pieces_give_lines_that_hold_each_letter_once(seed):
    chance, pieces = random.Random(seed), []
    words = ["of the sea,", "Wester-", "holt", "42⁴⁰", "$", "7.50", "山の上。", "a", "It was so. And then"]
    for _ in range(chance.randint(0, 80)):
        start = complex(chance.choice([0, 90, 200]), chance.randint(0, 30) * 12)
        turn = chance.choice([1, 1, 1, 1j, -1, cmath.rect(1, chance.random())])
        length, height = chance.choice([0, 8, 80, 80]), chance.choice([0, 10j, 10j, 40j])
        corners = tuple(start + one * turn for one in (0, length, length + height, height))
        pieces.append(Piece(chance.choice(words), corners))
    letters = sorted(filter(str.isalpha, "".join(piece.text for piece in pieces)))
    assert sorted(filter(str.isalpha, "".join(line.text for line in layout.lines_of(pieces, 300 + 400j)))) == letters
    assert all(len(first) + len(second) == len(pieces) for first, second in layout.halves_of(pieces))


def random_bill(chance):
    names = chance.sample(["Tea", "Bread", "Olive oil", "Lemons", "Paper", "Candles", "Soap"], chance.randint(2, 4))
    cents = [chance.randint(100, 9999) for _ in names]
    items = [f"{name}  {price / 100:.2f}" for name, price in zip([*names, "Total"], [*cents, sum(cents)], strict=True)]
    return "\n".join(["Norvia Ltd", f"Date: {chance.randint(10, 28)}/04/2024", *items])


@pytest.mark.parametrize("seed", range(2))
def test_a_scan_reads_the_same_when_it_is_turned_cropped_or_wrapped_in_a_pdf(tmp_path, seed):
    chance = random.Random(seed)
    bill, size = random_bill(chance), (240, 220)
    scan = drawn(rows(bill, chance.randint(10, 60), chance.randint(20, 80), tab=110), size)
    left, top, right, bottom = ImageOps.invert(scan).getbbox()
    variants = {
        turn: scan.rotate(turn, 3, True, fillcolor="white") for turn in (0, 90, 180, 270, chance.uniform(-8, 8))
    }
    variants["cropped"] = scan.crop((left - 4, top - 4, right + 4, bottom + 4))
    entries = f"/Rotate {chance.choice([0, 90, 180, 270])}"
    variants["wrapped"] = write_pdf(tmp_path / "a.pdf", pasted(0, 0, *size), picture=scan, size=size, entries=entries)
    assert {name: read(one) for name, one in variants.items()} == dict.fromkeys(variants, bill)


@pytest.mark.parametrize("seed", range(12))
def test_a_typed_page_reads_the_same_and_its_boxes_follow_when_it_is_turned_or_cropped(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(transcribing, "recognise", None)  # OCR would make up for words in the wrong place
    chance = random.Random(seed)
    pieces = rows(bill := random_bill(chance), 60, 100)
    chance.shuffle(pieces)
    turn = ["", "0 1 -1 0 500 0 cm", "-1 0 0 -1 500 500 cm", "0 -1 1 0 0 500 cm"][seed // 3]
    box = [chance.randint(0, 50), chance.randint(0, 50), chance.randint(450, 500), chance.randint(450, 500)]
    entries = f"/Rotate {seed % 4 * 90} /CropBox [{' '.join(map(str, box))}]"
    lines = lines_of(source := write_pdf(tmp_path / "a.pdf", typed(pieces, turn), size=(500, 500), entries=entries))
    assert "\n".join(line.text for line in lines) == bill
    page = load_image(source)
    ink = [edge / side for edge, side in zip(ImageOps.invert(page).getbbox(), page.size * 2, strict=True)]
    assert around(line.box for line in lines) == pytest.approx(ink, abs=0.01)
