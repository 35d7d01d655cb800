"""The pieces of text that a page shows: a PDF's own where they can be trusted, and what OCR reads elsewhere."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from rapidfuzz import fuzz

from ...inputs.files.formats import is_pdf
from ...inputs.files.images import load_image
from ...inputs.files.names import ImageSource, naming_failures, open_file, split_source
from ...inputs.files.pixels import digest
from ...storage.scoped import ScopedCache, facts
from .layout import Piece
from .lines import UNREAD, Box, around, cropped, widened
from .ocr import ocr_version, read_line, recognise
from .text_layer import Layer, Word, joined, read_text_layer

_RECOGNISED = facts("texts")
_LEAST_TEXT = 30  # characters; a scan or a drawing may carry a stamp or a page number
_ICON, _LEAST_PICTURED = 0.005, 0.04  # shares of a page
_SHARP = 2400  # pixels on the shorter side of a page, of which only a part is recognised
_LEGIBLE, _SURE, _CERTAIN = 0.5, 0.85, 0.98  # the recogniser's score for a piece
_MOST_UNREAD = 0.3  # of the length of all pieces
_SCRIPTS = ("LATIN", "CJK", "HIRAGANA", "KATAKANA")  # those that OCR reads, as Unicode's names begin


class Transcriber:
    def __init__(self, recall: ScopedCache) -> None:
        self._recall, self._real_words = recall, set[str]()

    def pieces(self, source: ImageSource) -> tuple[list[Piece], complex]:
        """Returns the pieces, and the page's far corner in their units. Raises `ImageError` if it cannot be read."""
        if (layer := layer_of(source)) is None:
            size = complex(*(image := load_image(source)).size)
            return self._recognised(image), size
        page = cache(lambda: load_image(source))
        fonts, shown = self._garbled_fonts(layer, page), [word for word in layer.words if word.is_shown]
        # A font may lack a map for its figures alone. One such character by itself is a bullet.
        garbled = {word for word in shown if word.font in fonts or _unmapped(word.piece.text) > 1}
        trusted = joined([word for word in shown if word not in garbled])
        unread = [box for box in layer.pictures if _area(box) > _ICON]
        unread = unread if sum(map(_area, unread)) > _LEAST_PICTURED else []
        unread += layer.outlines + [word.piece.box(layer.size) for word in garbled]
        if sum(len(piece.text) for piece in trusted) < _LEAST_TEXT:
            seen = self._beside(trusted, page(), (0, 0, 1, 1), layer.size)
        elif unread:
            seen = self._beside(trusted, load_image(source, _SHARP), widened(around(unread), 0.01), layer.size)
        else:
            return trusted, layer.size
        gaps = [piece for piece in seen if UNREAD in piece.text]
        if (gaps or not ocr_version()) and (hidden := joined([word for word in layer.words if not word.is_shown])):
            seen = [*hidden, *(gap._replace(text=UNREAD) for gap in gaps[-1:])]  # the scanner's is all there is
        return [*trusted, *seen], layer.size

    def _beside(self, known: Sequence[Piece], page: Image.Image, box: Box, size: complex) -> list[Piece]:
        """Returns what OCR reads within the box, once the known pieces are painted over."""
        scale, page = page.width / size.real, page.copy()
        for piece in known:
            ImageDraw.Draw(page).polygon([(one.real * scale, one.imag * scale) for one in piece.corners], "white")
        origin = complex(box[0] * size.real, box[1] * size.imag)
        found = self._recognised(cropped(page, box))
        return [Piece(text, tuple(origin + one / scale for one in corners)) for text, corners in found]

    def _recognised(self, image: Image.Image) -> list[Piece]:
        """Returns the pieces from the top down. In a script that OCR lacks, `UNREAD` marks those it fell short on."""
        kept = self._recall.remember(_RECOGNISED, digest(image), lambda: recognise(image))
        scores = {Piece(text, tuple(complex(*one) for one in corners)): score for text, score, corners in kept}
        unread = {piece for piece, score in scores.items() if _is_unread(piece, score)}
        worded = unread | {piece for piece in scores if 2 * sum(map(str.isalpha, piece.text)) > len(piece.text)}
        is_foreign = len(unread) > 1 and _length(unread) > _MOST_UNREAD * _length(worded)
        along, pieces = sum(piece.along for piece in scores) or 1, []
        for piece in sorted(scores, key=lambda piece: (sum(piece.corners) / along).imag):
            words = [UNREAD] if is_foreign and piece in unread else []
            words += piece.text.split() if scores[piece] >= _LEGIBLE else []
            pieces += [piece._replace(text=" ".join(words))] if words else []
        return pieces

    def _garbled_fonts(self, layer: Layer, page: Callable[[], Image.Image]) -> set[int | None]:
        """Returns the fonts whose Unicode map is missing or wrong: OCR sees other words in the same places.

        A font needs no look if it spells words that were found to be real before, which a wrong map does not.
        """
        fonts: dict[int | None, list[Word]] = defaultdict(list)
        for word in layer.words:
            if word.is_shown:
                fonts[word.font].append(word)
        garbled = set()
        for font, words in fonts.items():
            text = " ".join(word.piece.text for word in words)
            spelt = set(re.findall(r"[^\W\d_]{4,}", text.lower()))
            samples = sorted((word.piece for word in words), key=lambda piece: -len(set(piece.text)))[:3]
            if len(set(samples[0].text)) < 4:  # bullets and symbols
                continue
            is_known = 4 * len(spelt & self._real_words) > len(spelt)
            if _unmapped(text) <= len(text) / 10 and (is_known or _look_right(samples, page, layer.size)):
                self._real_words |= spelt
            else:
                garbled.add(font)
        return garbled


def layer_of(source: ImageSource, looks: bool = True) -> Layer | None:
    """Returns None for anything but a PDF's page."""
    if isinstance(source, Image.Image):
        return None
    path, page, _ = split_source(source)
    with naming_failures(source), open_file(path) as file:
        return read_text_layer(file, 1 if page is None else page, looks) if is_pdf(file) else None


def _look_right(words: Sequence[Piece], page: Callable[[], Image.Image], size: complex) -> bool:
    """Tells whether OCR sees any of these words in its place, or cannot tell.

    In a script that OCR lacks, it takes three words that it is sure to be Latin to show a wrong map.
    """
    for word in words if ocr_version() else ():
        seen, score = read_line(_cut_out(word, page(), size))
        texts = (unicodedata.normalize("NFKD", one.lower().replace(" ", "")) for one in (word.text, seen))
        is_latin = words[2:] and score > _CERTAIN and len(seen) == len(word.text) and not _is_foreign(seen)
        if (_is_foreign(word.text) and not is_latin) or fuzz.ratio(*texts) > 60:
            return True
    return not ocr_version()


def _cut_out(word: Piece, page: Image.Image, size: complex) -> Image.Image:
    first, second, third, fourth = (corner * page.width / size.real for corner in word.corners)
    margin = (fourth - first) * -0.15j
    quad = np.array([first - margin, fourth - margin, third + margin, second + margin]).view(float).tolist()
    shape = max(round(abs(second - first + 2 * margin)), 1), max(round(abs(fourth - first)), 1)
    return page.transform(shape, Image.Transform.QUAD, quad, Image.Resampling.BILINEAR)


def _unmapped(text: str) -> int:
    """Counts the characters that have no meaning in Unicode. The marks that steer joining and direction have one."""
    return sum(unicodedata.category(one) in ("Cc", "Co", "Cn") or one == "\ufffd" for one in text)


def _is_unread(piece: Piece, score: float) -> bool:
    """OCR leaves out the letters that it lacks, so that the text is too short for its place, or guesses at them."""
    length = abs(piece.along) / (abs(piece.corners[3] - piece.corners[0]) or 1)
    if length < 2 or len(piece.text) > 4 * len(set(piece.text)):  # too little to tell by, or a row of stars
        return False
    spelt = sum(1 + (unicodedata.east_asian_width(one) in "WF") for one in piece.text.replace(" ", ""))
    return spelt < 0.9 * length or score < _SURE or _is_foreign(piece.text)


def _is_foreign(text: str) -> bool:
    names = [unicodedata.name(one, "") for one in unicodedata.normalize("NFKC", text) if one.isalpha()]
    return 2 * sum(not name.startswith(_SCRIPTS) for name in names) > len(names)


def _length(pieces: Iterable[Piece]) -> float:
    return sum(abs(piece.along) for piece in pieces)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
