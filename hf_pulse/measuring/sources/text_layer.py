"""The words that a PDF page holds, and where its pictures are."""

import cmath
import contextlib
import ctypes
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from ...inputs.files.pages import opened_pdf
from .layout import Piece
from .lines import Box
from .spelling import RAISED, normalised, raised

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument, PdfObject, PdfPage, PdfTextPage

_FEWEST_PIXELS, _MOST_PIXELS = 500_000, 16_000_000  # with which a page is drawn to see which words show
_FAINTEST = 8  # of 255
_LETTER_SEGMENTS, _WORD_SEGMENTS = 20, 200  # a box with round corners has fewer
_WIDEST_SPACE = 0.8  # of a line's height; a wider gap parts two cells or columns


class Word(NamedTuple):
    """All words of one font have the same number as their `font`. A word `is_shown` if it marks the page."""

    piece: Piece
    font: int | None
    is_shown: bool


class Layer(NamedTuple):
    """Places are in points from the top left of the page as it is shown, and `size` is its far corner.

    outlines: where there are shapes that may be letters, if there are enough of them for a word.
    """

    words: list[Word]
    pictures: list[Box]
    outlines: list[Box]
    size: complex


class _Foot(NamedTuple):
    """Holds where a character stands on its baseline, and its height as a step upwards."""

    origin: complex
    up: complex


def read_text_layer(file: BinaryIO, number: int, looks: bool = True) -> Layer:
    """Returns the page's words in the order of writing, with a form's entries.

    looks: the page is drawn with and without its text, to learn which words show. Those that a scanner adds do not,
    nor do those that are covered or clipped.
    """
    with opened_pdf(file, number) as document, _flattened(document, number - 1) as page:
        return _PageReader(page).layer(looks)


def joined(words: Sequence[Word]) -> list[Piece]:
    """Words that follow each other on a line make one piece."""
    runs: list[list[Piece]] = []
    for word in words:
        runs[-1].append(word.piece) if runs and _follows(runs[-1][-1], word.piece) else runs.append([word.piece])
    pieces = []
    for run in runs:
        text = re.sub(rf"(?<=[\d.,]) (?=[{RAISED}]+(?!\d))", "", " ".join(one.text for one in run))
        usual = max(run, key=lambda one: abs(one.along))  # a raised mark or a large initial does not set the height
        places = [((corner - usual.corners[0]) / usual.along).real for one in run for corner in one.corners[:2]]
        (start, end), top, bottom = (usual.along * at for at in (min(places), max(places))), *usual.corners[::3]
        if text := " ".join(normalised("".join(filter(str.isprintable, text))).split()):
            pieces.append(Piece(text, (top + start, top + end, bottom + end, bottom + start)))
    return pieces


def _follows(first: Piece, second: Piece) -> bool:
    """The second word may stand on either side, since some scripts run from right to left."""
    apart = (sum(second.corners) - sum(first.corners)) / 4 * abs(first.along) / first.along
    height = max(abs(one.corners[3] - one.corners[0]) for one in (first, second))
    gap = abs(apart.real) - (abs(first.along) + abs(second.along)) / 2
    is_parallel = abs(cmath.phase(second.along / first.along)) < 0.4
    return is_parallel and abs(apart.imag) < height / 2 and gap < _WIDEST_SPACE * height


@contextlib.contextmanager
def _flattened(document: "PdfDocument", index: int) -> Iterator["PdfPage"]:
    """A form's entries become text. That is done on a copy, since it loses a size or fonts that a page inherits."""
    import pypdfium2

    if not pypdfium2.raw.FPDFPage_GetAnnotCount(page := document[index]):
        yield page
        return
    with contextlib.closing(pypdfium2.PdfDocument.new()) as copy:
        copy.import_pages(document, [index])
        pypdfium2.raw.FPDFPage_Flatten(copy[0], pypdfium2.raw.FLAT_NORMALDISPLAY)
        yield copy[0]


class _PageReader:
    def __init__(self, page: "PdfPage") -> None:
        import pypdfium2.raw

        self._page, self._raw, self._size = page, pypdfium2.raw, complex(*page.get_size())
        left, bottom, right, top = page.get_bbox()
        quarters = page.get_rotation() // 90
        self._origin = complex(*[(left, top), (left, bottom), (right, bottom), (right, top)][quarters])
        self._turn = 1j**quarters
        self._text: PdfTextPage = page.get_textpage()

    def layer(self, looks: bool) -> Layer:
        raw, text = self._raw, self._characters()
        # pdfium gives a hyphen at the end of a line as \x02, with no line break after it.
        spans = [word.span() for word in re.finditer(r"[^ \t\r\n\xa0\x02]+\x02?", text)]
        objects = [raw.FPDFText_GetTextObject(self._text, start) for start, _ in spans]
        pieces = [Piece(_spelt(text[start:end]), self._corners(start, end - 1)) for start, end in spans]
        ink = self._ink_of(objects) if looks and spans else None
        words = []
        for piece, own in zip(pieces, objects, strict=True):
            left, top, right, bottom = box = piece.box(self._size)
            if piece.along and left < right and top < bottom:  # or else it is off the page
                is_shown = raw.FPDFTextObj_GetTextRenderMode(own) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
                font = ctypes.cast(raw.FPDFTextObj_GetFont(own), ctypes.c_void_p).value
                words.append(Word(piece, font, is_shown and (ink is None or _has_ink(ink, box))))
        drawn = list(self._page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH])) if looks else []
        pictures = [self._box_of(one) for one in drawn if one.type == raw.FPDF_PAGEOBJ_IMAGE]
        shapes = [(one, count) for one in drawn if (count := raw.FPDFPath_CountSegments(one)) >= _LETTER_SEGMENTS]
        outlines = (
            [self._box_of(one) for one, _ in shapes] if sum(count for _, count in shapes) > _WORD_SEGMENTS else []
        )
        return Layer(_with_overwritten_hidden(words) if looks else words, pictures, outlines, self._size)

    def _characters(self) -> str:
        """Digits that are raised beside another digit come as superscripts, so that 412³ is not 4123."""
        codes = (self._raw.FPDFText_GetUnicode(self._text, at) for at in range(self._text.count_chars()))
        text = [chr(min(code, 0x10FFFF)) for code in codes]
        for figure in re.finditer(r"[0-9](?:[.,]?\s{0,2}[0-9])+", "".join(text)):
            digits = [(at, self._foot(at)) for at in range(*figure.span()) if text[at].isdecimal()]
            for ordered in (digits, digits[::-1]):
                base = beside = ordered[0][1]
                for at, foot in ordered[1:]:
                    # In heights of the digit that stands on the line: up in the real part, and along in the other.
                    lift, distance = ((foot.origin - one.origin) / base.up for one in (base, beside))
                    if 0.15 < lift.real < 0.6 and abs(distance.imag) < 1 and abs(foot.up) < 1.05 * abs(base.up):
                        text[at] = raised(text[at])
                    else:
                        base = foot
                    beside = foot
        return "".join(text)

    def _foot(self, at: int) -> _Foot:
        """Goes by the font's measures, since the shapes of old-style figures rise and fall on one line."""
        self._raw.FPDFText_GetCharOrigin(self._text, at, x := ctypes.c_double(), y := ctypes.c_double())
        top, *_, bottom = self._corners(at, at)
        return _Foot(self._shown_at(x.value, y.value), top - bottom or 1)

    def _shown_at(self, x: float, y: float) -> complex:
        return (complex(x, y) - self._origin).conjugate() * self._turn

    def _corners(self, first: int, last: int) -> tuple[complex, ...]:
        """Returns the corners of the characters from `first` to `last`, as high as their font."""
        self._raw.FPDFText_GetMatrix(self._text, first, matrix := self._raw.FS_MATRIX())
        along = complex(matrix.a, -matrix.b) * self._turn or 1
        boxes = (self._text.get_charbox(at, loose=True) for at in {first, last})
        level = [self._shown_at(x, y) / along for box in boxes for x in box[::2] for y in box[1::2]]
        xs, ys = sorted(one.real for one in level), sorted(one.imag for one in level)
        return tuple(complex(xs[x], ys[y]) * along for x, y in ((0, 0), (-1, 0), (-1, -1), (0, -1)))

    def _ink_of(self, objects: Sequence[object]) -> np.ndarray:
        """Returns the pixels that change when these objects are taken off the page."""
        area, drawn = self._size.real * self._size.imag, []
        scale = (min(max(area, _FEWEST_PIXELS), _MOST_PIXELS) / area) ** 0.5
        for is_active in (True, False):
            for one in objects:
                self._raw.FPDFPageObj_SetIsActive(one, is_active)
            with contextlib.closing(self._page.render(scale=scale, grayscale=True)) as bitmap:
                drawn.append(bitmap.to_numpy().astype(np.int16))
        return np.abs(drawn[0] - drawn[1]) > _FAINTEST

    def _box_of(self, picture: "PdfObject") -> Box:
        bounds, form = picture.get_bounds(), picture.container
        while form is not None:
            bounds, form = form.get_matrix().on_rect(*bounds), form.container
        return Piece("", (self._shown_at(*bounds[:2]), self._shown_at(*bounds[2:]))).box(self._size)


def _with_overwritten_hidden(words: list[Word]) -> list[Word]:
    """Of words in one place only the last counts, as where bold is faked or a corrected figure is pasted over."""
    places = [at for at, word in enumerate(words) if word.is_shown and any(map(str.isalnum, word.piece.text))]
    corners = np.array([words[at].piece.corners for at in places]).reshape(-1, 4)
    centres, along, heights = corners.mean(1), corners[:, 1] - corners[:, 0], abs(corners[:, 3] - corners[:, 0])
    for first, at in enumerate(places):
        later, length, height = slice(first + 1, None), abs(along[first]), heights[first]
        apart = (centres[later] - centres[first]) * length / along[first]
        is_level = (abs(apart.imag) < height / 5) & (abs(heights[later] - height) < height / 3)
        if (is_level & (abs(apart.real) < np.minimum(abs(along[later]), length) / 2)).any():
            words[at] = words[at]._replace(is_shown=False)
    return words


def _spelt(word: str) -> str:
    return word.replace("\x02", "-").replace("\xad", "-").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _has_ink(ink: np.ndarray, box: Box) -> bool:
    left, top, right, bottom = (int(share * side) for share, side in zip(box, ink.shape[1::-1] * 2, strict=True))
    return bool(ink[top : bottom + 1, left : right + 1].any())
