"""The text of a PDF page is what the page shows."""

from pathlib import Path

import pytest
from matplotlib.figure import Figure
from matplotlib.patheffects import Stroke

from hf_pulse.measuring.sources import transcribing
from hf_pulse.measuring.sources.texts import Texts
from media import write_text_pages
from paper import drawn, lines_of, pasted, read, rows, typed, write_pdf

BILL = "Norvia Ltd\nDate: 22/04/2024\nTea  3.00\nCake  4.50\nTotal  $7.50"
OTHER = rows("Altamar Deli\nSoup  90.00\nTotal  $90.00", top=300)
MISREAD = rows("N0rv1a Lld\nOate: 22/O4/2O24\nTca  8.00\nCakc  4.60\nTotal  $1.50\n" + "lhank y0u f0r c0rning\n" * 15)
LETTER = "The harbour office thanks you\nfor your letter about the moorings"


@pytest.fixture
def pdf(tmp_path):
    return lambda *contents, **options: write_pdf(tmp_path / "a.pdf", *contents, **options)


@pytest.mark.parametrize(
    "content",
    [pasted() + typed(MISREAD, "3 Tr"), pasted() + typed(MISREAD, "/Clear gs"), typed(MISREAD) + pasted(), "/Form Do"],
    ids=["invisible", "transparent", "under the picture", "in a form"],
)
def test_a_scanners_own_text_is_not_trusted(pdf, content):
    assert read(pdf(content, picture=drawn(rows(BILL)), form=typed(MISREAD, "3 Tr") + pasted())) == BILL


@pytest.mark.parametrize(
    ("other", "entries"),
    [
        (typed(OTHER), "/CropBox [0 300 400 500]"),
        (typed(OTHER, "0 300 400 200 re W n"), ""),
        (typed(OTHER, "1 g"), ""),
        (typed(OTHER) + "q 1 g 0 0 400 300 re f Q ", ""),
    ],
    ids=["cropped", "clipped", "white", "covered"],
)
def test_text_that_does_not_show_is_not_read(pdf, monkeypatch, other, entries):
    monkeypatch.setattr(transcribing, "recognise", None)
    assert read(pdf(other + typed(rows(BILL)), entries=entries)) == BILL


@pytest.mark.parametrize("sound", ["", BILL], ids=["alone", "beside a sound font"])
def test_a_font_with_a_wrong_map_is_recognised(pdf, sound):
    source = pdf(typed(rows(sound)) + typed(rows(LETTER, top=200), font="G"))
    assert "7KH KDUERXU" in " ".join(line.text for line in Texts({1: f"{source}#page=1"}, None).printed(1))
    assert read(source) == f"{sound}\n{LETTER}".strip()


@pytest.mark.parametrize("wrong", [b"<41> <7a> <0410>", b"<30> <39> <f730>"], ids=["Cyrillic", "private figures"])
def test_a_map_into_another_script_or_without_figures_is_not_trusted(pdf, wrong):
    text = f"{LETTER}\nand for the payment that you have promised\nTotal  $7.50"
    source = Path(pdf(typed(rows(text), font="G")))
    source.write_bytes(source.read_bytes().replace(b"<41> <7a> <0024>", wrong))
    assert read(str(source)) == text


def test_typed_text_in_a_script_that_ocr_lacks_is_trusted(tmp_path):
    text = "Магазин Ромашка благодарит вас\nМолоко свежее 89.00"
    assert read(write_text_pages(tmp_path / "a.pdf", [text])) == text


@pytest.mark.parametrize(
    "content",
    [
        typed(rows(BILL)) + typed(rows(BILL, left=30.4)),
        typed(rows(BILL.replace("3.00", "18.10"))) + "q 1 g 175 420 80 16 re f Q " + typed([(180, 76, 12, "3.00")]),
    ],
    ids=["faked bold", "a figure pasted over"],
)
def test_of_words_in_one_place_the_last_is_read(pdf, content):
    assert read(pdf(content)) == BILL


def test_a_slanted_watermark_stays_out_of_the_rows(pdf):
    watermark = typed(rows("PAID", 0, 0, 70), "0.85 g 0.7 0.7 -0.7 0.7 400 0 cm")
    assert read(pdf(watermark + typed(rows(BILL)))) == f"{BILL}\nPAID"


@pytest.mark.parametrize("drawing", [pasted(100, 20, 200, 140), "q 0.5 0 0 0.28 100 20 cm /Form Do Q "])
def test_a_receipt_that_is_pasted_on_a_typed_page_is_read(pdf, drawing):
    source = pdf(drawing + typed(rows(LETTER)), picture=drawn(rows(BILL, tab=100), (200, 140), 3), form=pasted())
    lines = lines_of(source)
    assert "\n".join(line.text for line in lines) == f"{LETTER}\n{BILL}"
    assert lines[-1].box == pytest.approx((130 / 400, 441 / 500, 266 / 400, 455 / 500), abs=0.015)


def test_letters_that_are_drawn_as_shapes_are_read(tmp_path):
    figure = Figure((4, 2))
    figure.text(0.1, 0.4, LETTER)
    figure.text(0.1, 0.8, "Norvia Harbour Company", path_effects=[Stroke(linewidth=0)])
    figure.savefig(source := str(tmp_path / "a.pdf"))
    assert "Norvia" not in str(Texts({1: f"{source}#page=1"}, None).printed(1))
    assert read(source) == f"Norvia Harbour Company\n{LETTER}"


def test_a_page_that_inherits_its_size_and_fonts_keeps_them_beside_a_link_and_a_filled_field(pdf):
    link = "<< /Subtype /Link /Rect [0 0 9 9] >>"
    field = "<< /Subtype /Widget /FT /Tx /T (paid) /F 4 /Rect [0 0 400 500] /AP << /N 7 0 R >> >>"
    plain = lines_of(pdf(typed(rows(BILL))))
    *same, entry = lines_of(pdf(typed(rows(BILL)), entries=f"/Annots [{link} {field}]", form=typed(OTHER[:1])))
    assert (same, entry.text) == (plain, "Altamar Deli")
    assert plain[0].box[:2] == pytest.approx((30 / 400, 30 / 500), abs=0.01)


def test_a_sideways_table_is_read_along_its_rows_below_an_upright_heading(pdf):
    content = typed(rows("Appendix", top=20)) + typed(rows(BILL, top=200), "0 1 -1 0 400 0 cm")
    assert read(pdf(content)) == f"{BILL}\nAppendix"


def test_typed_pages_are_not_recognised_and_one_look_at_their_font_does_for_all(pdf, monkeypatch):
    looks, look = [], transcribing.read_line
    monkeypatch.setattr(transcribing, "recognise", None)
    monkeypatch.setattr(transcribing, "read_line", lambda image: looks.append(image) or look(image))
    source = pdf(*(typed(rows(f"{LETTER}\nSheet {page}")) for page in range(5)))
    texts = Texts({page: f"{source}#page={page + 1}" for page in range(5)}, None)
    assert [texts.lines(page)[-1].text for page in range(5)] == [f"Sheet {page}" for page in range(5)]
    assert len(looks) == 1
