"""Recognising the text in a picture, with RapidOCR and the PaddleOCR models that its wheel holds."""

import functools
import importlib.metadata
import importlib.util
import re
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from ...inputs.files.images import usable_cores
from .spelling import RAISED, raised

if TYPE_CHECKING:
    from rapidocr import RapidOCR

_REVISION = 3  # raise it with any change to what `recognise` gives, since that is cached
# The pixels along a page's longer side with which letters are read, and with which lines are looked for.
_READ_AT, _FOUND_AT = 2400, 1280
_LONGEST_PAGE = 2.5  # in widths; a longer strip, such as a till roll, gets as many more pixels
_LEAST_HEIGHT = 11  # pixels; where lines are thinner than that, some are missed
_LEAST_SIDE, _MOST_STRETCH = 64, 40
_UPRIGHT = 0.85  # the recogniser's mean score for a page
_LOADING = threading.Lock()


class Recognised(NamedTuple):
    """`corners` are pixels, clockwise from the text's own top left. `text` is empty if none could be read."""

    text: str
    score: float
    corners: list[list[float]]


def ocr_version() -> str:
    """Returns "" where OCR is not installed."""
    return f"{importlib.metadata.version('rapidocr')} {_REVISION}" if importlib.util.find_spec("rapidocr") else ""


def recognise(image: Image.Image) -> list[Recognised]:
    """Returns the pieces of text in an RGB picture, which may be skewed, on its side or upside down."""
    if max(image.size) < _LEAST_SIDE or max(image.size) > _MOST_STRETCH * min(image.size):
        return []
    if importlib.util.find_spec("rapidocr") is None:
        warnings.warn("text in pictures is not recognised: OCR needs Python 3.14 or older", stacklevel=1)
        return []
    if not len(corners := _find(image)):
        return []
    along, across = np.linalg.norm(corners[:, [1, 3]] - corners[:, :1], axis=2).sum(0)
    best, best_score = [], -1.0
    for turns in (1, 3) if across > along else (0, 2):
        turned = image.rotate(90 * turns, expand=True)
        found = _read(turned, _find(turned) if turns else corners)
        score = sum(one.score * len(one.text) for one in found) / (sum(len(one.text) for one in found) or 1)
        if score > best_score:
            best, best_score = [_turned_back(one, turned.size, turns) for one in found], score
        if score >= _UPRIGHT:
            break
    return best


def read_line(image: Image.Image) -> tuple[str, float]:
    """Returns the text of a picture of one upright line, and its score."""
    found = _run(image, "rec")
    return found.txts[0].strip(), round(float(found.scores[0]), 3)


def _run(image: Image.Image, step: str) -> Any:
    with _LOADING:
        engine = _engine(step)
    return engine(image)


@functools.cache
def _engine(step: str) -> "RapidOCR":
    """There is one for "det", which finds lines, and one for "rec", which reads them. Threads can share them."""
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            **{f"Global.use_{one}": one == step for one in ("det", "cls", "rec", "preprocess_img")},
            "Det.limit_type": "min",
            "Det.limit_side_len": 32,
            # Pages and lines are shared out instead. The runtime's own threads would spin while the model works.
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,  # fresh memory costs nearly as much as finding lines
        }
    )


def _within(image: Image.Image, pixels: int) -> Image.Image:
    scale = pixels / min(max(image.size), _LONGEST_PAGE * min(image.size))
    return image.resize((round(image.width * scale), round(image.height * scale))) if scale < 1 else image


def _find(image: Image.Image, pixels: int = _FOUND_AT) -> np.ndarray:
    """Returns the corners of each piece, [pieces, 4, 2]. Small print is looked for again with more pixels."""
    small = _within(image, pixels)
    if (boxes := getattr(_run(small, "det"), "boxes", None)) is None:
        return np.empty((0, 4, 2))
    height = np.median(np.linalg.norm(boxes[:, [1, 3]] - boxes[:, :1], axis=2).min(1))
    if height < _LEAST_HEIGHT and small is not image and pixels < _READ_AT:
        return _find(image, _READ_AT)
    return boxes * (np.array(image.size) / small.size)


def _read(image: Image.Image, corners: np.ndarray) -> list[Recognised]:
    from rapidocr.utils.process_img import get_rotate_crop_image

    pixels = np.asarray(small := _within(image, _READ_AT))

    def piece(own: np.ndarray) -> Recognised:
        line = get_rotate_crop_image(pixels, (own * small.size / image.size).astype(np.float32))
        text, score = read_line(Image.fromarray(line))
        return Recognised(_with_raised_end(text, line), score, own.round(1).tolist())

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(piece, corners))


def _with_raised_end(text: str, line: np.ndarray) -> str:
    """The recogniser reads 19⁹⁹ as 1999, so the last marks of ink are held against the one before them."""
    import cv2

    if not re.search(rf"\d[\d{RAISED}][\d{RAISED}oO]?$", text) or re.search(r"[.,:/-]\d\d$", text):
        return text
    _, ink = cv2.threshold(line.min(2), 0, 1, cv2.THRESH_BINARY_INV + cv2.THRESH_OTSU)
    ink = ink if ink.mean() < 0.5 else 1 - ink
    marks = sorted(mark for mark in cv2.connectedComponentsWithStats(ink)[2][1:].tolist() if mark[3] > len(line) / 5)
    for count in (2, 1):
        if len(marks) > count and text[-count - 1 : -count].isdecimal():
            top, height = np.median(marks[:-count][-3:], axis=0)[[1, 3]]
            is_high = all(-0.4 < (one[1] - top) / height < 0.15 and one[3] > 0.4 * height for one in marks[-count:])
            # Faint print breaks a digit in two, but leaves some ink where it stands on the line.
            if is_high and not ink[round(top + 0.76 * height) : round(top + height), marks[-count][0] + 1 :].any():
                return text[:-count] + raised(re.sub("[oO]", "0", text[-count:]))
    return text


def _turned_back(piece: Recognised, size: tuple[int, int], turns: int) -> Recognised:
    """`piece` is in a picture of that size, which was given so many quarter turns to the left."""
    for _ in range(turns):
        piece, size = piece._replace(corners=[[size[1] - y, x] for x, y in piece.corners]), size[::-1]
    return piece
