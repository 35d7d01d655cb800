"""The text of a PDF page is what the page shows."""

import pytest

from paper import drawn, pasted, read, rows, typed, write_pdf

BILL = "Norvia Ltd\nDate: 22/04/2024\nTea  3.00\nCake  4.50\nTotal  $7.50"
MISREAD = rows("N0rv1a Lld\nOate: 22/O4/2O24\nTca  8.00\nCakc  4.60\nTotal  $1.50\n" + "lhank y0u f0r c0rning\n" * 15)


@pytest.mark.parametrize("content", [pasted() + typed(MISREAD, "3 Tr"), typed(MISREAD) + pasted()])
def test_a_scanners_own_text_is_not_trusted(tmp_path, content):
    assert read(write_pdf(tmp_path / "scan.pdf", content, picture=drawn(rows(BILL)))) == BILL
