"""Naming the image that a processor refuses."""

from PIL import Image
from transformers import BatchFeature

from ...inputs.files.names import ImageError, ImageSource, describe
from ..backend import Backend

REFUSALS = (ValueError, RuntimeError, ArithmeticError)  # what processors raise


def tokenize_alone(backend: Backend, text: str, image: Image.Image, source: ImageSource) -> BatchFeature:
    """Tokenizes one image. A processor's refusal, as of a very thin one, is given the file's name."""
    try:
        return backend.prompts.tokenize([text], [[image]])
    except REFUSALS as error:
        raise ImageError(f"the model cannot take image {describe(source)}: {' '.join(str(error).split())}") from error
