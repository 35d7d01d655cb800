"""The text that a PDF page holds."""

import ctypes
import re
import unicodedata
from typing import Any, BinaryIO

from ...inputs.files.pages import opened_pdf
from .lines import Line, Piece, around, in_rows

_GRID = 10_000
_LEAST_LEGIBLE = 0.9  # the share of real characters; a font without a Unicode map gives control codes


def read_text_layer(file: BinaryIO, number: int) -> tuple[list[Line], bool]:
    """The lines that the page shows, in the order in which they were written, and whether pictures cover most of it."""
    import pypdfium2.raw as pdfium

    with opened_pdf(file) as document:
        document.init_forms()
        pdfium.FPDFPage_Flatten(document[number - 1], pdfium.FLAT_NORMALDISPLAY)  # so that a form's entries are text
        page = document[number - 1]
        layer = page.get_textpage()
        text = "".join(chr(min(pdfium.FPDFText_GetUnicode(layer, at), 0x10FFFF)) for at in range(layer.count_chars()))
        runs, hidden = re.finditer(r"\S(?:[^\r\n\x02]*\S)?", text), _hidden(page)
        shown = (run for run in runs if _address(pdfium.FPDFText_GetTextObject(layer, run.start())) not in hidden)
        pieces = [_piece(page, layer, run) for run in shown]
        pictured = sum(_area(one.get_bounds()) for one in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
        is_scan = pictured > 0.5 * _area(page.get_bbox())
    legible = sum(character.isspace() or (character.isprintable() and character != "\ufffd") for character in text)
    return in_rows(pieces) if legible >= _LEAST_LEGIBLE * len(text) else [], is_scan


def _hidden(page: Any) -> set[int | None]:
    """The text objects that a scanner adds: they are invisible, or lie under the picture."""
    import pypdfium2.raw as pdfium

    hidden, is_covered = set(), False
    for one in reversed(list(page.get_objects())):
        if one.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            is_covered |= _area(one.get_bounds()) > 0.5 * _area(page.get_bbox())
        elif one.type == pdfium.FPDF_PAGEOBJ_TEXT and (
            is_covered or pdfium.FPDFTextObj_GetTextRenderMode(one) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
        ):
            hidden.add(_address(one.raw))
    return hidden


def _address(pointer: Any) -> int | None:
    return ctypes.cast(pointer, ctypes.c_void_p).value


def _piece(page: Any, layer: Any, run: re.Match[str]) -> Piece:
    import pypdfium2

    to_picture = pypdfium2.PdfPosConv(page, (0, 0, _GRID, _GRID, 0)).to_bitmap
    ends = (layer.get_charbox(at, loose=True) for at in (run.start(), run.end() - 1))
    corners = [to_picture(*corner) for box in ends for corner in (box[:2], box[2:])]
    left, top, right, bottom = (min(max(edge / _GRID, 0), 1) for edge in around((*one, *one) for one in corners))
    text = unicodedata.normalize("NFKC", "".join(one for one in run[0] if one.isprintable() or one.isspace()))
    return Piece(text, (left, top, right, bottom), left, (top + bottom) / 2, bottom - top)


def _area(box: tuple[float, ...]) -> float:
    return abs((box[2] - box[0]) * (box[3] - box[1]))
