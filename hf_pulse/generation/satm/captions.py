"""The model's own caption for each image."""

from collections.abc import Sequence

from PIL import Image

from ...inputs.files.names import ImageSource
from ...inputs.files.pixels import digest
from ...inputs.questions.chat import image_part, text_part, user_chat
from ...models.backend import Backend
from ...models.generating import GREEDY, generate
from ...models.passes.loop import generated_rows
from ...models.prompting.prompts import without_thinking
from ...models.vision.feature_cache import scoped_cache, with_cached_images
from ...models.vision.features import ImageFeatures, with_features
from ...storage.scoped import facts
from .config import SATMConfig

_BATCH = 8
_CAPTIONS = facts("captions")


def remembered_captions(backend: Backend, images: Sequence[Image.Image], config: SATMConfig) -> list[str]:
    """Only the captions that the backend's cache lacks are written."""
    cache, decoding = scoped_cache(backend), backend.model.generation_config.to_json_string(ignore_metadata=True)
    names = [(digest(image), _prompt(backend, config), config.caption_budget, decoding) for image in images]
    captions = dict(zip(names, cache.get_all(_CAPTIONS, names), strict=True))
    new = {name: image for name, image in zip(names, images, strict=True) if captions[name] is None}
    for name, caption in zip(new, write_captions(backend, list(new.values()), config), strict=True):
        captions[name] = caption
        cache.put(_CAPTIONS, name, caption)
    return [captions[name] for name in names]


def _prompt(backend: Backend, config: SATMConfig) -> str:
    return without_thinking(backend.prompts.render([user_chat(image_part(None), text_part(config.caption_prompt))])[0])


def write_captions(
    backend: Backend, images: Sequence[ImageSource], config: SATMConfig, features: Sequence[ImageFeatures] = ()
) -> list[str]:
    """Captions are greedy, whatever the reply's settings. `features` spare the vision tower a second run."""
    prompt, vocabulary, captions = _prompt(backend, config), backend.vocabulary, []
    for start in range(0, len(images), _BATCH):
        batch = images[start : start + _BATCH]
        rows = [[image] for image in batch]
        inputs = with_cached_images(backend, backend.tokenize([prompt] * len(batch), rows), rows)
        inputs = with_features(backend, inputs, features[start : start + _BATCH])
        output = generate(backend, inputs, max_new_tokens=config.caption_budget, **GREEDY)
        captions += [
            "".join(vocabulary.texts(row)).strip() for row in generated_rows(output, inputs["input_ids"].shape[1])
        ]
    return captions


def by_chat(captions: Sequence[str] | Sequence[Sequence[str]], counts: list[int]) -> list[list[str]]:
    if isinstance(captions, str):
        raise ValueError("captions must be a list, with one text for each image")
    if all(isinstance(caption, str) for caption in captions) and len(captions) == sum(counts):
        remaining = map(str, captions)
        return [[next(remaining) for _ in range(count)] for count in counts]
    if any(isinstance(row, str) for row in captions) or list(map(len, captions)) != counts:
        raise ValueError(
            f"captions needs one text for each image; the chats hold {counts} images, got {captions!r:.200}"
        )
    return [list(row) for row in captions]
