"""The zoo accounts for every model type, and its models look at their images."""

import pytest
import torch
import transformers as tf
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

import tiny
import zoo

pytestmark = pytest.mark.skipif(not tf.__version__.startswith("5.27."), reason="the recipes follow transformers 5.27")


def test_every_type_is_built_or_has_a_reason():
    assert sorted([*zoo.TYPES, *zoo.NOT_BUILT]) == sorted(MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES)


@pytest.mark.parametrize("model_type", ["qwen2_5_vl", "llava", "mistral3", "mllama"])
def test_a_model_reacts_to_its_image(model_type):
    model, processor = zoo.build(model_type)
    chats = [tiny.chat([tiny.picture(seed)]) for seed in (1, 5, 1)]  # of one shape, so that only the pixels differ
    with torch.no_grad():
        first, other, again = model(**tiny.plain_inputs(processor, chats)).logits[:, -1]
    assert model.config.model_type == model_type
    torch.testing.assert_close(first, again)
    assert (first - other).abs().max() > 0.01
