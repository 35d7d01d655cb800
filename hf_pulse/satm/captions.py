"""The model's own caption for each image."""

from collections.abc import Sequence
from typing import Any

from ..chat import image_part, render, text_part, tokenize, user_chat, without_thinking
from ..decoding.features import ImageFeatures, with_features
from ..decoding.vocabulary import vocabulary_of
from .config import SATMConfig

_BATCH = 8


def write_captions(
    model: Any, processor: Any, images: Sequence[Any], config: SATMConfig, features: Sequence[ImageFeatures] | None
) -> list[str]:
    """Greedy, whatever the reply's settings. `features`, if given, spare the vision tower a second run."""
    prompt = without_thinking(render(processor, [user_chat(image_part(None), text_part(config.caption_prompt))])[0])
    vocabulary, captions = vocabulary_of(processor.tokenizer), []
    for start in range(0, len(images), _BATCH):
        batch = images[start : start + _BATCH]
        inputs = tokenize(processor, [prompt] * len(batch), [[image] for image in batch]).to(model.device)
        ids, known = inputs["input_ids"], (features or [])[start : start + _BATCH]
        # LLaVA-OneVision encodes an image differently when it is alone.
        if list(map(len, known)) == (ids == model.config.image_token_id).sum(-1).tolist():
            inputs = with_features(inputs, known)
        output = model.generate(
            **inputs,
            max_new_tokens=config.caption_budget,
            do_sample=False,
            num_beams=1,
            num_return_sequences=1,
            return_dict_in_generate=False,
            pad_token_id=processor.tokenizer.pad_token_id,
        )
        captions += ["".join(vocabulary.texts(row)).strip() for row in output[:, ids.shape[1] :].tolist()]
    return captions
