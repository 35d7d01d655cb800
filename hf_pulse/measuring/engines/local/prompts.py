"""The start of a turn that shows the model one subject. It is prepared on the host, while the model does other work."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from PIL import Image

from ....inputs.files.names import ImageError, ImageSource
from ....inputs.questions.chat import image_part, text_part
from ....models.backend import Backend
from ....models.devices.batch_size import BatchSize
from ....models.prompting.prompts import Inputs
from ....models.rows import shortened, with_pixels_joined, with_positions
from ....models.vision.feature_cache import kept_prompt
from ....models.vision.features import ImageFeatures
from ....models.vision.refusals import tokenize_alone
from ....models.vision.resolution import close_look, glance, tiling_keywords
from ...sources.lines import cropped
from ...sources.pictures import Pictures
from ..protocol import Excerpt, Subject
from ..threads import in_parallel


class Opening(NamedTuple):
    """Holds the text and the images that come before a question. `keywords` go to the processor."""

    text: str
    images: list[Image.Image]
    keywords: Mapping[str, Any] = {}

    def tokenized(self, backend: Backend, following: str = "") -> Inputs:
        return backend.prompts.tokenize([self.text + following], [self.images], **self.keywords)


class Prompt(NamedTuple):
    """Holds an opening as the model takes it, in one row.

    visual: the places of its visual tokens, counted from the end, so that padding on the left does not move them.
    features: its encoded picture, which then stands in for the pixels. opening: None if it came from the cache.
    """

    inputs: Inputs
    visual: list[int]
    opening: Opening | None
    features: ImageFeatures


class PromptMaker:
    """`ready` holds the pictures' prompts that were made ahead. `before` is the text of each, up to the question."""

    def __init__(
        self, backend: Backend, pictures: Pictures, sources: Mapping[int, ImageSource], system: str, size: BatchSize
    ) -> None:
        self._backend, self._pictures, self._sources, self._system = backend, pictures, sources, system
        self._size = size
        self.before, self.after = backend.prompts.around(image_part(None), system=system)
        self.ready: dict[int, Prompt] = {}

    def of(self, subjects: Sequence[Subject]) -> dict[Subject, Prompt]:
        excerpts = [subject for subject in subjects if isinstance(subject, Excerpt)]
        prompts: dict[Subject, Prompt] = dict(zip(excerpts, in_parallel(self._of_excerpt, excerpts), strict=True))
        numbers = [subject for subject in subjects if not isinstance(subject, Excerpt)]
        pictures = self.ready | self.of_pictures([number for number in numbers if number not in self.ready])
        for number in numbers:
            if number not in pictures:
                raise ImageError(f"an image changed while it was being checked; {self._pictures.skipped[number]}")
            prompts[number] = pictures[number]
        return prompts

    def of_pictures(self, numbers: Sequence[int]) -> dict[int, Prompt]:
        """Returns a prompt for each picture that can be read. One whose features are in the cache is not opened."""
        numbers = [number for number in numbers if number not in self._pictures.skipped]
        kept = _by_number(numbers, in_parallel(self._from_cache, numbers))
        rest = [number for number in numbers if number not in kept]
        return kept | self.of_images(rest, self._pictures.read(rest))

    def of_images(self, numbers: Sequence[int], images: Iterable[Image.Image | None]) -> dict[int, Prompt]:
        """Takes one image for each number. One that the processor refuses is skipped."""
        prompts = _by_number(numbers, in_parallel(self._from_image, numbers, images))
        inputs = with_pixels_joined(self._backend, {number: one.inputs for number, one in prompts.items()}, self._size)
        return {number: prompt._replace(inputs=inputs[number]) for number, prompt in prompts.items()}

    def _from_cache(self, number: int) -> Prompt | None:
        pixels = self._pictures.digests.get(number)
        kept = None if pixels is None else kept_prompt(self._backend, self.before, pixels)
        return None if kept is None else self._prompt(kept[0], None, kept[1])

    def _from_image(self, number: int, image: Image.Image | None) -> Prompt | None:
        if image is None:
            return None
        shown = glance(self._backend, image)
        try:
            inputs = tokenize_alone(self._backend, self.before, shown, self._sources[number])
        except ImageError as error:
            self._pictures.skip(number, str(error))
            return None
        self._pictures.accept(number, image)
        return self._prompt(inputs, Opening(self.before, [shown]))

    def _of_excerpt(self, excerpt: Excerpt) -> Prompt:
        if (opening := self._opening(excerpt)).text.endswith("\n"):  # spelt otherwise where a question follows
            return self._prompt(shortened(opening.tokenized(self._backend, "Q"), 1), opening)
        return self._prompt(opening.tokenized(self._backend), opening)

    def _opening(self, excerpt: Excerpt) -> Opening:
        """The text is cut where it would take more than half of the context."""
        backend, prompts, room = self._backend, self._backend.prompts, self._backend.context_length // 2
        tokens = prompts.tokens(text := backend.vocabulary.defuse(excerpt.text))
        parts = [text_part(f"{prompts.text(tokens[:room]) if tokens[room:] else text}\n\n")] if text else []
        images = picture_of(backend, self._pictures, excerpt)
        text = prompts.around(*[image_part(None)] * len(images), *parts, system=self._system)[0]
        return Opening(text, images, tiling_keywords(backend, images) if excerpt.is_close else {})

    def _prompt(self, inputs: Inputs, opening: Opening | None, features: ImageFeatures = ()) -> Prompt:
        ids = inputs["input_ids"][0]
        visual = (self._backend.is_visual(ids).nonzero()[:, 0] - len(ids)).tolist()
        return Prompt(with_positions(self._backend, inputs), visual, opening, features)


def picture_of(backend: Backend, pictures: Pictures, excerpt: Excerpt) -> list[Image.Image]:
    """Returns what the excerpt shows of its picture, or nothing if it is only text."""
    if excerpt.number is None:
        return []
    return [(close_look if excerpt.is_close else glance)(backend, cropped(pictures.load(excerpt.number), excerpt.box))]


def _by_number(numbers: Sequence[int], prompts: Sequence[Prompt | None]) -> dict[int, Prompt]:
    return {number: prompt for number, prompt in zip(numbers, prompts, strict=True) if prompt is not None}
