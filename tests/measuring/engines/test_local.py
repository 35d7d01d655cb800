"""Checks and counts on models that think, mark their answers, spell numbers whole, or take pictures of any size."""

import pytest
import transformers as tf
from PIL import Image

import hf_pulse
import tiny
from hf_pulse import Check, Plan
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.engines.protocol import Excerpt
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import load_for_command, set_images

ANY_CAT = Plan("any", ["Is there a cat?"])


def scripted(replies, *added):
    """A model that is all but sure of what follows each token in `replies`, and leans to No otherwise."""
    config, processor = tiny.internvl()
    tokenizer = processor.tokenizer
    tokenizer.add_tokens(["Yes", "No", *added])
    model = tf.AutoModelForImageTextToText.from_config(config).eval()

    def reply(module, args, kwargs, output):
        for row, ids in enumerate(kwargs["input_ids"]):
            text, logits = tokenizer.decode(ids), output.logits[row, -1].zero_()
            logits[tokenizer.convert_tokens_to_ids("No")] = 5
            for word in [word for ending, word in replies.items() if text.endswith(ending)]:
                logits[tokenizer.encode(word, add_special_tokens=False)[0]] = 20

    model.register_forward_hook(reply, with_kwargs=True)
    return model, processor


@pytest.mark.parametrize("added", [["<think>", "</think>"], []], ids=["one token", "several"])
def test_thinking_is_off_for_a_check_and_a_value(added):
    vlm = scripted({"assistant\n": "<think>", "</think>\n\n": "Yes", "Yes": "<|im_end|>"}, *added)
    result = hf_pulse.ask(*vlm, tiny.pictures(2), "?", plan=ANY_CAT)
    assert (result.answer, result.confidence) == ("yes", pytest.approx(1, abs=1e-3))
    result = hf_pulse.ask(*vlm, tiny.pictures(1), "?", plan=Plan("each", value="What?"), config={"detail": "low"})
    assert result.evidence == [{"What?": "Yes"}]


def test_a_mark_before_the_answer_is_passed_over():
    vlm = scripted({"assistant\n": "**", "**": "Yes"}, "**")
    assert hf_pulse.ask(*vlm, tiny.pictures(2), "?", plan=ANY_CAT).answer == "yes"


def test_only_the_rows_that_think_are_asked_again():
    model, processor = scripted({"assistant\n": "Yes"}, "<think>", "</think>")

    def think(module, args, kwargs, output):
        if processor.tokenizer.decode(kwargs["input_ids"][-1]).endswith("assistant\n"):
            output.logits[-1, -1, processor.tokenizer.convert_tokens_to_ids("<think>")] = 40

    model.register_forward_hook(think, with_kwargs=True)
    logits = LocalEngine(Backend(model, processor), {}).check("A cat?", [Excerpt("one"), Excerpt("other")])
    assert [logit > 0 for logit in logits] == [True, False]


def test_a_row_whose_line_has_ended_leaves_the_batch():
    model, processor = scripted({"No": "No"})
    rows = []

    def end_first_row(module, args, kwargs, output):
        rows.append(len(output.logits))
        output.logits[0, -1, processor.tokenizer.eos_token_id] = 40 * (len(rows) > 2)

    model.register_forward_hook(end_first_row, with_kwargs=True)
    lines = LocalEngine(Backend(model, processor), {}).read("What?", [Excerpt(text) for text in "abc"], 9)
    assert ([line.text for line in lines], rows) == (["No", "NoNo", "NoNoNo"], [3, 3, 3, 2, 1])


def test_little_mass_on_yes_and_no_is_an_error():
    with pytest.raises(ValueError, match="answers a check with 'Hmm', and not with yes or no"):
        hf_pulse.ask(*scripted({"": "Hmm"}, "Hmm"), tiny.pictures(2), "?", plan=ANY_CAT)


def test_one_odd_reply_does_not_end_the_run():
    vlm = scripted({"cat? Answer yes or no.<|im_end|>\n<|im_start|>assistant\n": "Hmm", "Hmm": "Hmm"}, "Hmm")
    assert hf_pulse.ask(*vlm, tiny.pictures(2), "?", plan=ANY_CAT).answer == "no"


@pytest.mark.real
def test_a_check_of_a_text_has_the_tokens_of_the_whole_prompt():
    model, processor = load_for_command("HuggingFaceTB/SmolVLM-256M-Instruct", "cpu", "float32")
    chat = [{"role": "user", "content": [{"type": "text", "text": "A dog barks.\n\nIs it a cat? Answer yes or no."}]}]
    ids = processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=True, return_tensors="pt")
    yes, no = model(input_ids=ids).logits[0, -1, processor.tokenizer.encode(" Yes No")].tolist()
    (logit,) = LocalEngine(Backend(model, processor), {}).check("Is it a cat?", [Excerpt("A dog barks.")])
    assert logit == pytest.approx(yes - no, abs=0.02)


@pytest.mark.parametrize(
    ("replies", "added"), [({"assistant\n": "12", "12": "."}, ["12"]), ({"assistant\n": "1", "1": "2"}, [])]
)
def test_twelve_is_counted_as_one_token_or_as_two(replies, added):
    plan = Plan("sum", value=Check("How many eggs?", "count"))
    assert hf_pulse.ask(*scripted(replies, *added), tiny.pictures(2), "?", plan=plan).answer == "24"


def test_a_check_sees_a_megapixel_of_a_phones_photograph():
    config, processor = tiny.qwen3_vl()
    config.vision_config.patch_size = processor.image_processor.patch_size = 16  # as on the real Qwen3-VL
    set_images(processor, {"max_pixels": 2**24})
    model, lengths = tf.AutoModelForImageTextToText.from_config(config).eval(), []
    model.register_forward_pre_hook(lambda _, __, given: lengths.append(given["input_ids"].shape[1]), with_kwargs=True)
    hf_pulse.ask(model, processor, [Image.new("RGB", (4032, 3024))], "?", plan=ANY_CAT)
    assert 900 < max(lengths) < 1100
