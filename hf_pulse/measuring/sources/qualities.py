"""What can be computed from a picture's pixels, with no model."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Pixels = NDArray[np.float32]
SIDE = 512  # every picture is judged at this size, so that a larger file is not the sharper for it


def thumbnail(image: Image.Image, side: int) -> Pixels:
    """Returns [side, side, 3] values from 0 to 1."""
    return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BOX), np.float32) / np.float32(255)


def quality_of(image: Image.Image, kind: str) -> float:
    """`kind` is brightness, contrast, sharpness, colourfulness or warmth. Only the order of values has meaning."""
    pixels = np.asarray(ImageOps.contain(image.convert("RGB"), (SIDE, SIDE)), np.float32) / 255
    red, green, blue = pixels.transpose(2, 0, 1)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    if kind == "sharpness":
        edges = 4 * grey[1:-1, 1:-1] - grey[2:, 1:-1] - grey[:-2, 1:-1] - grey[1:-1, 2:] - grey[1:-1, :-2]
        # The strongest edges decide, since a sharp subject may stand before a plain or blurred background.
        return float(np.quantile(np.abs(edges), 0.99) / (grey.std() + 0.01)) if edges.size else 0.0
    if kind == "colourfulness":
        return float((pixels.max(2) - pixels.min(2)).mean())
    if kind == "warmth":
        return float((red - blue).mean())
    return float(grey.std() if kind == "contrast" else grey.mean())
