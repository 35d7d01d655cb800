"""The model under test, with the pictures and prompts that every check uses."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import BatchFeature

from ..generation.focus.config import PulseFocusConfig
from ..generation.focus.prompt import prepare_inputs
from ..inputs.questions.chat import Chat, image_part, images_in, text_part, user_chat
from ..models.backend import Backend
from ..models.prompting.prompts import Inputs
from ..models.vision.feature_cache import with_cached_images
from .reference import stock_logits

QUESTION = "Which image shows a cat?"
STEPS = 4
_TOLERANCE, _NOISE_MARGIN = 1e-3, 6


class Skipped(Exception):
    """Says why a check does not apply."""


class Limited(Skipped):
    """Says what the model's own code cannot do."""


class Bench:
    """Holds the model under test and two pictures, whose height in pixels is `side`."""

    def __init__(self, backend: Backend, side: int) -> None:
        self.backend, self.model, self.processor = backend, backend.model, backend.processor
        self.images = [_picture(0, (2 * side, side)), _picture(1, (side, side))]
        try:
            backend.prompts.bare(self.images)
        except (ValueError, RuntimeError):  # some processors take only images of one shape together
            self.images = [_picture(seed, (side, side)) for seed in range(2)]
        self.chats = [self.chat(self.images), self.chat(self.images[1:], "Why?")]

    def chat(self, images: Sequence[Image.Image], text: str = QUESTION) -> Chat:
        return user_chat(*map(image_part, images), text_part(text))

    def with_pixels(self, *chats: Chat) -> BatchFeature:
        """Returns inputs with labelled images, and no instruction, which would only make each pass longer."""
        return prepare_inputs(self.processor, chats, PulseFocusConfig.measured()).to(self.backend.device)

    def inputs(self, *chats: Chat) -> Inputs:
        """Returns inputs with cached features in place of pixels, where that is possible."""
        return with_cached_images(self.backend, self.with_pixels(*chats), list(map(images_in, chats)))

    def generate(self, inputs: Inputs, steps: int = STEPS, **keywords: Any) -> tuple[list[list[int]], torch.Tensor]:
        """Returns each row's new tokens, and their logits, [rows, tokens, vocabulary]."""
        output = self.model.generate(
            **inputs,
            max_new_tokens=steps,
            do_sample=False,
            num_beams=1,
            return_dict_in_generate=True,
            output_logits=True,
            pad_token_id=self.backend.padding,
            suppress_tokens=sorted(self.backend.vocabulary.special),  # one pass could not take an image token back
            **keywords,
        )
        rows = output.sequences[:, inputs["input_ids"].shape[1] :].tolist()
        return rows, torch.stack(output.logits, 1).float().cpu()

    @cached_property
    def stock(self) -> tuple[list[int], torch.Tensor]:
        """Returns the tokens and logits that start the stock reply to the first chat, from pixels."""
        (tokens,), (logits,) = self.generate(self.with_pixels(self.chats[0]))
        return tokens, logits

    @cached_property
    def tolerance(self) -> float:
        """In half precision, it is a few times what the model differs from itself with and without its cache."""
        if self.model.dtype == torch.float32:
            return _TOLERANCE
        tokens, logits = self.stock
        noise = distance(logits, stock_logits(self.backend, self.inputs(self.chats[0]), tokens))
        return _NOISE_MARGIN * max(noise, torch.finfo(self.model.dtype).eps)


def distance(ours: torch.Tensor, expected: torch.Tensor) -> float:
    """Returns the worst step's root mean square error, over the spread of its logits. Both are [steps, vocabulary]."""
    usable = expected.abs() < 1e4  # some models rule tokens out
    ours, expected = (
        (logits - logits.where(usable, torch.nan).nanmean(-1, keepdim=True)).where(usable, 0)
        for logits in (ours, expected)
    )
    return float(((ours - expected).norm(dim=-1) / expected.norm(dim=-1)).max())


def _picture(seed: int, shape: tuple[int, int]) -> Image.Image:
    colours = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    return Image.fromarray(colours).resize(shape, Image.Resampling.BICUBIC)
