"""A native video part: its frames, or groups of them, are the units of focus."""

import numpy as np
import pytest
import torch
import transformers as tf
from transformers.video_utils import VideoMetadata

import hf_pulse
import media
import reference
import tiny
import zoo
from hf_pulse import Plan, PulseFocusConfig
from hf_pulse.models.backend import Backend
from running import SHORT, by_processor, by_strategy, row_logits

FRAMES = [tiny.picture(1 + 4 * index) for index in range(4)]
SWEEP = SHORT.replace(sweep=True, max_cycles=None)
GROUP = {"internvl": 1, "qwen3_vl": 2, "smolvlm": 1}


@pytest.fixture(params=GROUP, scope="module")
def clip_model(request):
    if request.param == "smolvlm" and not tf.__version__.startswith("5.27"):
        pytest.skip("its recipe follows transformers 5.27")
    model, processor = (zoo.build if request.param == "smolvlm" else tiny.build)(request.param, "pulse_gated")
    if request.param == "smolvlm":  # its processor uses this one for any chat with a video
        processor.chat_template = tf.models.smolvlm.processing_smolvlm.DEFAULT_CHAT_TEMPLATE
    return model, processor, GROUP[request.param]


def chat(video, text="When does a cat appear?", **options):
    return [{"role": "user", "content": [{"type": "video", "video": video, **options}, {"type": "text", "text": text}]}]


def own_inputs(processor, text="When does a cat appear?"):
    """As a user makes them with the processor alone, from frames two seconds apart."""
    prompt = processor.apply_chat_template(chat(None, text), add_generation_prompt=True, tokenize=False)
    metadata = VideoMetadata(total_num_frames=8, fps=1, duration=8, frames_indices=[0, 2, 4, 6])
    video = np.stack(list(map(np.asarray, FRAMES)))
    return processor(
        text=[prompt], videos=[video], video_metadata=[metadata], do_sample_frames=False, return_tensors="pt"
    )


@pytest.mark.parametrize("run", [by_processor, by_strategy])
def test_the_gate_damps_the_other_frames(clip_model, run):
    model, processor, group = clip_model
    inputs, units = own_inputs(processor), len(FRAMES) // group
    output, (result,) = run(model, processor, inputs, SWEEP)
    assert [block.images for block in result.blocks if block.kind == "focus"] == [(n + 1,) for n in range(units)]
    ids, start, tokens = inputs["input_ids"][0], inputs["input_ids"].shape[1], result.token_ids
    spans = (ids == ids.bincount().argmax() if group > 1 else ids == model.config.image_token_id).nonzero()[:, 0]
    bias = torch.zeros(start + len(tokens) - 1, start + len(tokens) - 1)
    for step, focus in enumerate(reference.focus_after(processor.tokenizer, tokens)[:-1]):
        for number, span in enumerate(spans.chunk(units), 1):
            bias[start + step, span] = -2.0 if focus and number not in focus else 0.0
    expected = reference.logits(model, inputs, tokens, lambda mask: mask + bias)
    torch.testing.assert_close(row_logits(output, 0, result), expected, atol=1e-4, rtol=0)
    assert (expected - reference.logits(model, inputs, tokens)).abs().max() > 1e-3


def test_prepared_inputs_are_the_processors_own(clip_model):
    _, processor, _ = clip_model
    ours = hf_pulse.prepare_inputs(processor, chat(FRAMES, fps=0.5), PulseFocusConfig.measured())
    theirs = own_inputs(processor)
    assert ours.keys() == theirs.keys()
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)


@pytest.mark.parametrize("run", [by_processor, by_strategy])
def test_a_file_is_sampled_and_the_answer_is_a_time(clip_model, run, tmp_path):
    model, processor, group = clip_model
    path = media.write_video(tmp_path / "clip.mp4", [media.numbered(number) for number in range(40)])
    config = PulseFocusConfig.measured(threshold=-99)
    inputs = hf_pulse.prepare_inputs(processor, chat(path), config)
    _, (result,) = run(model, processor, inputs, config)
    assert result.sources == [f"{path}#t={second}" for second in range(0, 4, group)]
    assert result.answer == f"0:00 to 0:0{4 - group}"


def test_each_frame_is_measured_as_it_is_alone(clip_model):
    model, processor, group = clip_model

    def evidence(frames):
        config, plan = PulseFocusConfig.measured(), Plan("list", ["A cat?"])
        inputs = hf_pulse.prepare_inputs(processor, chat(frames), config)
        return [values["A cat?"] for values in by_strategy(model, processor, inputs, config, plan=plan)[1][0].evidence]

    forwards, swapped = evidence(FRAMES), evidence(FRAMES[2:] + FRAMES[:2])
    assert forwards == pytest.approx(swapped[2 // group :] + swapped[: 2 // group], abs=1e-5)
    assert forwards != pytest.approx(swapped, abs=1e-4)


def test_times_are_read_from_a_users_own_prompt(clip_model):
    model, processor, _ = clip_model
    _, (result,) = by_strategy(model, processor, own_inputs(processor), PulseFocusConfig.measured(threshold=-99))
    times = {"internvl": None, "qwen3_vl": [1, 5], "smolvlm": [0, 2, 4, 6]}[model.config.model_type]
    assert result.sources == ([f"video1#t={time}" for time in times] if times else [None] * 4)
    assert not times or result.answer == f"0:0{times[0]} to 0:0{times[-1]}"


def test_images_and_a_video_are_numbered_in_order_in_a_padded_batch(clip_model):
    model, processor, group = clip_model
    mixed = chat(FRAMES)
    mixed[0]["content"][:1] = [
        {"type": "image", "image": FRAMES[0]},
        mixed[0]["content"][0],
        {"type": "image", "image": FRAMES[1]},
    ]
    inputs = hf_pulse.prepare_inputs(processor, [mixed, tiny.chat(tiny.pictures(1))], SHORT)
    owners = Backend(model, processor).image_map(inputs)
    assert owners.amax(-1).tolist() == [2 + 4 // group, 1]
    assert owners[0][owners[0] > 0].diff().ge(0).all()
    if model.config.model_type != "smolvlm":  # its processor gives the pixels of the one or the other
        _, results = by_strategy(model, processor, inputs)
        assert [source is None for source in results[0].sources] == [True, *[False] * (4 // group), True]


def test_satm_captions_each_frame(clip_model):
    model, processor, _ = clip_model
    strategy = hf_pulse.SATM(processor, chat(FRAMES), hf_pulse.SATMConfig(max_weight=0, caption_budget=2))
    output = model.generate(**own_inputs(processor), custom_generate=strategy, max_new_tokens=4)
    assert output.tolist() == model.generate(**own_inputs(processor), max_new_tokens=4).tolist()
    assert len(strategy.results(output)[0].captions) == 4


def test_what_cannot_be_shown_gets_one_line(tmp_path):
    with pytest.raises(ValueError, match=r"takes no video.*hf_pulse\.ask"):
        hf_pulse.prepare_inputs(tiny.shared("gemma3")[1], chat(FRAMES))
    for video, cause in [(media.write_sound(tmp_path / "a.mp4"), r"a\.mp4.*sound"), ([], "no frames"), (None, "needs")]:
        with pytest.raises(ValueError, match=cause):
            hf_pulse.prepare_inputs(tiny.shared("internvl")[1], chat(video))
