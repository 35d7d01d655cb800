"""Recognising the text in a picture, with RapidOCR and the PaddleOCR models that its wheel holds."""

import functools
import importlib.metadata
import importlib.util
import math
import os
import threading
import warnings
from typing import Any

import numpy as np
from PIL import Image

from .lines import Line, Piece, in_rows

_READ_AT, _FOUND_AT = 2400, 1280  # the longest side at which letters are read, and at which lines are looked for
_LEAST_SIDE, _MOST_STRETCH = 64, 40
_LEGIBLE, _UPRIGHT = 0.5, 0.85  # the recogniser's score for a piece, and its mean score for a page
_ONE_AT_A_TIME = threading.Lock()


def ocr_version() -> str:
    """Empty where OCR is not installed."""
    return importlib.metadata.version("rapidocr") if importlib.util.find_spec("rapidocr") else ""


@functools.cache
def _recogniser() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "Global.text_score": 0.0,
            "Global.max_side_len": _READ_AT,
            "Det.limit_type": "max",
            "Det.limit_side_len": _FOUND_AT,
            "Rec.rec_batch_num": 1,  # a batch is padded to its widest line
            "EngineConfig.onnxruntime.intra_op_num_threads": int(os.environ.get("OMP_NUM_THREADS") or -1),
        }
    )


def recognise(image: Image.Image) -> list[Line]:
    """The lines of an RGB picture, which may be skewed, on its side or upside down."""
    if max(image.size) < _LEAST_SIDE or max(image.size) > _MOST_STRETCH * min(image.size):
        return []
    if importlib.util.find_spec("rapidocr") is None:
        warnings.warn("text in pictures is not recognised: OCR needs Python 3.14 or older", stacklevel=1)
        return []
    image = image.copy()
    image.thumbnail((_READ_AT, _READ_AT))
    corners, texts, scores = _read(image)
    if not texts:
        return []
    sides = np.linalg.norm(corners[:, [1, 3]] - corners[:, :1], axis=2).sum(0)
    is_sideways, turn = sides[1] > sides[0], 0
    best = -1.0 if is_sideways else _legibility(texts, scores)
    for quarter_turns in (1, 3) if is_sideways else (2,):
        if best < _UPRIGHT:
            other = _read(image.rotate(90 * quarter_turns, expand=True))
            if other[1] and (legibility := _legibility(*other[1:])) > best:
                (corners, texts, scores), best, turn = other, legibility, quarter_turns
    pieces = _pieces(corners, texts, image.size, turn)
    legible = [piece for piece, score in zip(pieces, scores, strict=True) if score >= _LEGIBLE]
    return in_rows(sorted(legible, key=lambda piece: piece.middle))


def _read(image: Image.Image) -> tuple[np.ndarray, list[str], list[float]]:
    """The corners, [pieces, 4, 2] clockwise from the top left, with each piece's text and score."""
    with _ONE_AT_A_TIME:
        found = _recogniser()(image)
    if not getattr(found, "txts", None):
        return np.empty((0, 4, 2)), [], []
    return np.asarray(found.boxes, float), list(found.txts), list(found.scores)


def _legibility(texts: list[str], scores: list[float]) -> float:
    return float(np.average(scores, weights=list(map(len, texts))))


def _pieces(corners: np.ndarray, texts: list[str], size: tuple[int, int], turn: int) -> list[Piece]:
    """`corners` are in the picture after `turn` quarter turns, and the boxes in the picture as it was."""
    across, down = (corners[:, 1] - corners[:, 0]).sum(0)
    skew = math.atan2(down, across)
    level = corners @ np.array([[math.cos(skew), -math.sin(skew)], [math.sin(skew), math.cos(skew)]])
    shares = corners / (size[::-1] if turn % 2 else size)
    for _ in range(turn):
        shares = np.stack([1 - shares[..., 1], shares[..., 0]], -1)
    boxes = np.concatenate([shares.min(1), shares.max(1)], -1).clip(0, 1).round(4).tolist()
    return [
        Piece(text.strip(), tuple(box), at[:, 0].min(), at[:, 1].mean(), at[3, 1] - at[0, 1])
        for text, box, at in zip(texts, boxes, level, strict=True)
    ]
