"""The start of a turn that shows the model one subject."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from PIL import Image
from transformers import BatchFeature

from ....inputs.questions.chat import image_part, text_part
from ....models.backend import Backend
from ....models.prompting.prompts import Inputs
from ....models.resolution import close_look, glance, within
from ....models.rows import shortened
from ...sources.lines import cropped
from ..protocol import Excerpt


class Shown(NamedTuple):
    """keywords: for the processor."""

    opening: str
    images: list[Image.Image]
    keywords: Mapping[str, Any] = {}

    def inputs(self, backend: Backend, text: str = "") -> BatchFeature:
        inputs = backend.prompts.tokenize([self.opening + text], [self.images], **self.keywords)
        backend.require_fit(inputs["input_ids"].shape[1])
        return inputs.to(backend.device)

    def before_question(self, backend: Backend) -> Inputs:
        """With the tokens that it has in the whole prompt. Line breaks that end a text are spelt otherwise."""
        return shortened(self.inputs(backend, "Q"), 1) if self.opening.endswith("\n") else self.inputs(backend)


def picture_shown(backend: Backend, image: Image.Image, system: str = "") -> Shown:
    return Shown(backend.prompts.around(image_part(None), system=system)[0], [image])


def excerpt_shown(backend: Backend, excerpt: Excerpt, load: Callable[[int], Image.Image], system: str = "") -> Shown:
    """The text is cut where it would take more than half of the context."""
    prompts, room = backend.prompts, backend.context_length // 2
    tokens = prompts.tokens(text := backend.vocabulary.defuse(excerpt.text))
    parts = [text_part(f"{prompts.text(tokens[:room]) if tokens[room:] else text}\n\n")] if text else []
    if excerpt.number is None:
        return Shown(prompts.around(*parts, system=system)[0], [])
    opening = prompts.around(image_part(None), *parts, system=system)[0]
    image = cropped(load(excerpt.number), excerpt.box)
    if not excerpt.is_close:
        return Shown(opening, [glance(backend, image)])
    side, keywords = close_look(backend)
    return Shown(opening, [image := within(image, side)], keywords(image))
