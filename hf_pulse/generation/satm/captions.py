"""The model's own caption for each image."""

from collections.abc import Sequence

from ...inputs.files.images import load_image
from ...inputs.files.names import ImageSource
from ...inputs.files.pixels import digest
from ...inputs.questions.chat import image_part, text_part, user_chat
from ...models.backend import Backend
from ...models.devices.batch_size import BatchSize
from ...models.passes.generating import GREEDY, generate
from ...models.passes.loop import generated_rows
from ...models.prompting.prompts import without_thinking
from ...models.vision.feature_cache import scoped_cache, with_cached_images
from ...models.vision.features import ImageFeatures, with_features
from ...storage.scoped import facts
from .config import SATMConfig

_BATCH = 8
_CAPTIONS = facts("captions")


def captions_for(
    backend: Backend, images: Sequence[ImageSource], config: SATMConfig, features: Sequence[ImageFeatures] = ()
) -> list[str]:
    """Writes the captions that the backend's cache lacks, greedily. `features` spare the vision tower a second run."""
    chat, cache = user_chat(image_part(None), text_part(config.caption_prompt)), scoped_cache(backend)
    prompt, loaded = without_thinking(backend.prompts.render([chat])[0]), list(map(load_image, images))
    decoding = backend.model.generation_config.to_json_string(ignore_metadata=True)
    names = [(digest(image), prompt, config.caption_budget, decoding) for image in loaded]
    captions = dict(zip(names, cache.get_all(_CAPTIONS, names), strict=True))
    new = list({name: at for at, name in enumerate(names) if captions[name] is None}.values())
    for part in BatchSize(1 if backend.family.immovable else _BATCH).parts(new):
        rows = [[loaded[at]] for at in part]
        inputs = with_cached_images(backend, backend.tokenize([prompt] * len(rows), rows), rows)
        inputs = with_features(backend, inputs, [features[at] for at in part if features])
        output = generate(backend, inputs, max_new_tokens=config.caption_budget, **GREEDY)
        for at, tokens in zip(part, generated_rows(output, inputs["input_ids"].shape[1]), strict=True):
            captions[names[at]] = "".join(backend.vocabulary.texts(tokens)).strip()
            cache.put(_CAPTIONS, names[at], captions[names[at]])
    return [captions[name] for name in names]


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
