"""An object that was made for some inputs, and is then given others of the same shape."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import tiny
from hf_pulse import SATM, AttentionRecorder, PulseFocus, PulseFocusConfig, PulseFocusLogitsProcessor, prepare_inputs
from running import SHORT

QUESTION = "Which images show a cat?"
FIRST, OTHER = [tiny.picture(1), tiny.picture(5)], [tiny.picture(1), tiny.picture(9)]


def inputs_of(processor, images=FIRST, text=QUESTION):
    return prepare_inputs(processor, tiny.chat(images, text), PulseFocusConfig.measured())


def logits_processor(model, processor, inputs):
    pulse = PulseFocusLogitsProcessor(model, processor, inputs, PulseFocusConfig.measured())
    return lambda given: pulse.results(model.generate(**given, logits_processor=[pulse], max_new_tokens=2))[0].evidence


def strategy(model, processor, inputs):
    pulse = PulseFocus(model, processor, inputs, SHORT)
    return lambda given: model.generate(**given, custom_generate=pulse, max_new_tokens=90).tolist()


def satm(model, processor, inputs):
    merged = SATM(processor, tiny.chat(FIRST, QUESTION), captions=["a", "b"])
    return lambda given: model.generate(**given, custom_generate=merged, max_new_tokens=2).tolist()


def recorder(model, processor, inputs):
    made = AttentionRecorder(model, processor, inputs)

    def run(given):
        with made:
            return made.traces(model.generate(**given, max_new_tokens=2))[0].mass.tolist()

    return run


each_object = pytest.mark.parametrize("make", [logits_processor, strategy, satm, recorder])


@each_object
def test_other_images_are_refused_and_the_same_are_not(family, make):
    model, processor = family
    run = make(model, processor, inputs := inputs_of(processor))
    first = run(inputs)
    for images in (OTHER, FIRST[::-1]):
        other = inputs_of(processor, images)
        assert torch.equal(other["input_ids"], inputs["input_ids"])
        with pytest.raises(ValueError, match="make a new one"):
            run(other)
    assert run(inputs_of(processor)) == first


@each_object
def test_a_cast_changes_nothing_and_an_edit_in_place_is_refused(make):
    model, processor = tiny.build("internvl")
    run = make(model.to(torch.bfloat16), processor, inputs := inputs_of(processor))
    run(inputs_of(processor).to(torch.bfloat16))
    run(inputs.to(model.device, torch.bfloat16))
    inputs["pixel_values"].data[-1, 0, 0, 0] += 1
    with pytest.raises(ValueError, match="make a new one"):
        run(inputs)


def test_satm_refuses_another_question_even_at_first(vlm):
    model, processor = vlm
    run = satm(model, processor, None)
    for text in ("Which images show a dog?", f"{QUESTION} And a dog?"):
        with pytest.raises(ValueError, match="make a new one"):
            run(inputs_of(processor, text=text))
        run(inputs_of(processor))


def test_a_recorder_minds_other_images_unless_they_are_a_bystanders(vlm):
    model, processor = vlm
    inputs, other = inputs_of(processor), inputs_of(processor, OTHER)
    with AttentionRecorder(model, processor, inputs) as made, ThreadPoolExecutor(1) as pool:
        output = model.generate(**inputs, max_new_tokens=2)
        pool.submit(model.generate, **other, max_new_tokens=2).result()
        assert made.traces(output)[0].mass.tolist() == recorder(model, processor, inputs)(inputs)
        with pytest.raises(ValueError, match="make a new one"):
            made.traces(model.generate(**other, max_new_tokens=1))


def test_in_a_loop_of_the_callers_own_a_measured_reply_is_written_once(vlm):
    model, processor = vlm
    inputs = inputs_of(processor)
    pulse = PulseFocusLogitsProcessor(model, processor, inputs, PulseFocusConfig.measured())
    scores = model(**inputs).logits[:, -1].detach()
    pulse(inputs["input_ids"], scores)
    with pytest.raises(ValueError, match="make a new one"):
        pulse(inputs_of(processor, OTHER)["input_ids"], scores)
