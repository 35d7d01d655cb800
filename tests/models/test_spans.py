"""Which tokens belong to which image."""

import pytest
import torch
import transformers as tf

import hf_pulse
import reference
import tiny
import zoo
from hf_pulse.inputs.questions.question import Question
from hf_pulse.models.backend import Backend
from hf_pulse.models.families import FAMILIES
from hf_pulse.models.prompting.prompts import Prompts
from running import by_processor, prepared


def test_adjacent_tiled_images_in_a_batch(family):
    model, processor = family
    chats = [tiny.chat(tiny.pictures(3)), tiny.chat(tiny.pictures(1, first=1)), tiny.chat(tiny.pictures(2, first=2))]
    for row, chat in zip(Backend(model, processor).image_map(tiny.plain_inputs(processor, chats)), chats, strict=True):
        alone = tiny.plain_inputs(processor, [chat])
        expected = torch.zeros_like(alone["input_ids"][0])
        for number, span in enumerate(reference.image_positions(model, processor, alone, tiny.images_of(chat)), 1):
            expected[span] = number
        assert row[-len(expected) :].tolist() == expected.tolist()
        assert not row[: -len(expected)].any()


def test_pan_and_scan_crops_belong_to_their_image():
    model, processor = tiny.shared("gemma3")
    crops = {
        "do_pan_and_scan": True,
        "pan_and_scan_min_crop_size": 8,
        "pan_and_scan_max_num_crops": 2,
        "pan_and_scan_min_ratio_to_activate": 1.5,
    }
    inputs = tiny.plain_inputs(processor, [tiny.chat(tiny.pictures(4))], **crops)
    assert Backend(model, processor).image_map(inputs)[0].bincount()[1:].tolist() == [12, 4, 12, 4]


def test_images_stay_inside_their_choices_and_beside_their_labels(family):
    model, processor = family
    chat = Question.create(tiny.pictures(4), "Which is like <image>?", ["<image>", "neither", "<image>"]).chat()
    inputs = Prompts(processor).encode([chat])
    owners, ids = Backend(model, processor).image_map(inputs)[0].tolist(), inputs["input_ids"][0]
    for number, before in enumerate(["Image 1:", "Which is like Image 2:", "A. Image 3:", "neither\nC. Image 4:"], 1):
        assert (
            processor.tokenizer.decode(ids[: owners.index(number)], skip_special_tokens=True).strip().endswith(before)
        )


def test_given_spans_stand_in_for_those_worked_out(vlm):
    model, processor = vlm
    inputs = prepared(processor)
    known = by_processor(model, processor, inputs)[0].logits
    spans = [
        [
            (int(span[0]), int(span[-1]) + 1)
            for span in reference.image_positions(model, processor, inputs, tiny.pictures(3))
        ]
    ]
    with pytest.raises(ValueError, match="overlaps"):
        by_processor(model, processor, inputs, spans=[[(3, 9), (8, 12)]])
    assert torch.equal(torch.stack(by_processor(model, processor, inputs, spans=spans)[0].logits), torch.stack(known))


@pytest.mark.parametrize("by_default", [True, False])
def test_tiling_that_a_call_switches_is_followed(by_default):
    model, processor = tiny.build("idefics3")
    processor.image_processor.do_image_splitting = not by_default  # 4.57 ignores the keyword that would do this
    inputs = tiny.plain_inputs(processor, [tiny.chat(tiny.pictures(3))])
    processor.image_processor.do_image_splitting = by_default
    sizes = Backend(model, processor).image_map(inputs)[0].bincount()[1:].tolist()
    assert sizes == ([4, 4, 4] if by_default else [12, 20, 12])


@pytest.mark.skipif(not tf.__version__.startswith("5.27"), reason="the recipes follow transformers 5.27")
@pytest.mark.parametrize("kind", ["llava", "llava_next", "mistral3", "idefics2", "llama4", "lfm2_vl", "molmo2"])
def test_adjacent_images_of_a_family_with_no_entry(kind):
    model, processor = zoo.build(kind)
    assert kind not in FAMILIES
    images, ids = tiny.pictures(3), model.config.image_token_id
    sizes = [int((tiny.plain_inputs(processor, [tiny.chat([one])])["input_ids"] == ids).sum()) for one in images]
    inputs = tiny.plain_inputs(processor, [tiny.chat(images[1:2]), tiny.chat(images)])
    owners = Backend(model, processor).image_map(inputs)
    assert [row.bincount()[1:].tolist() for row in owners] == [sizes[1:2], sizes]
    assert owners[1][owners[1] > 0].diff().ge(0).all()


def test_a_template_that_sorts_a_turn_of_two_parts_and_refuses_video():
    """As Mistral's does."""
    model, processor = tiny.build("internvl")
    expected = hf_pulse.ask(model, processor, tiny.pictures(2), "Which?", "direct", max_new_tokens=3).token_ids
    parts = "(message.content | sort(attribute='type') if message.content | length == 2 else message.content)"
    template = tiny.template("<IMG_CONTEXT>\n", video="{{ raise_exception('no video') }}")
    processor.chat_template = template.replace("part in message.content", f"part in {parts}")
    assert hf_pulse.ask(model, processor, tiny.pictures(2), "Which?", "direct", max_new_tokens=3).token_ids == expected
