import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import hf_pulse
import reference
import tiny
from hf_pulse import AttentionRecorder, Trace
from hf_pulse.analysis import plot_merge, plot_position_bias, plot_pulses, position_bias
from hf_pulse.generation.tracing import recorder as recording
from hf_pulse.methods.table import METHODS
from hf_pulse.models.prompting.vocabulary import vocabulary_of
from running import QUICK, SWEEP, UNEVEN, by_processor, by_strategy, prepared


def made_up(tokens, mass, **fields):
    count = len(mass[0])
    return Trace(
        np.array(mass), tokens, list(range(len(tokens))), list(range(1, count + 1)), [4] * count, [0], **fields
    )


@pytest.mark.parametrize("name", [*tiny.FAMILIES, "gemma3_narrow"])
@pytest.mark.parametrize(("layers", "heads", "cache"), [(None, None, "dynamic"), ([1, -2], [0, 3], "static")])
def test_mass_equals_eager_output_attentions(name, layers, heads, cache):
    model, processor = tiny.shared(name, "sdpa")
    inputs, options = tiny.plain_inputs(processor, UNEVEN), {"max_new_tokens": 14, "cache_implementation": cache}
    with AttentionRecorder(model, processor, inputs, layers=layers, heads=heads) as recorder:
        output = model.generate(**inputs, **options)
    assert model.config.get_text_config()._attn_implementation == "sdpa"
    assert output.tolist() == model.generate(**inputs, **options).tolist()
    for row, (trace, chat) in enumerate(zip(recorder.traces(output), UNEVEN, strict=True)):
        assert trace.token_ids == output[row, inputs["input_ids"].shape[1] :][: len(trace.token_ids)].tolist()
        alone, images = tiny.plain_inputs(processor, [chat]), tiny.images_of(chat)
        expected = reference.eager_mass(
            model, processor, alone, images, trace.token_ids, layers or [0, 2, 3], heads or slice(None)
        )
        np.testing.assert_allclose(trace.mass, expected, atol=1e-5, rtol=0)


def test_both_ways_of_decoding_give_one_trace_and_the_gate_shows_in_it(family):
    model, processor = family
    config = SWEEP.replace(gate_strength=30.0)
    inputs, traces = hf_pulse.prepare_inputs(processor, UNEVEN, config), []
    for run in (by_processor, by_strategy):
        with AttentionRecorder(model, processor, inputs) as recorder:
            output, _ = run(model, processor, inputs, config, return_dict_in_generate=False, output_logits=False)
        traces.append(recorder.traces(output)[1])
    np.testing.assert_allclose(traces[0].mass, traces[1].mass, atol=1e-5)
    assert [(block.named, block.share > 0.9999) for block in traces[0].focus_shares()] == [
        ((n,), True) for n in (1, 2, 3)
    ]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_traced_and_unchanged_by_it(vlm, method):
    plain, traced = (
        hf_pulse.ask(*vlm, tiny.pictures(3), "Which?", method, trace=trace, **QUICK[method]) for trace in (False, True)
    )
    assert plain.trace is None
    assert plain.token_ids == traced.token_ids == traced.trace.token_ids
    assert traced.trace.mass.shape == (len(traced.token_ids), len(traced.shortlist or "123"))
    assert (traced.trace.text, traced.trace.method) == (traced.text, method)
    if traced.merge:
        np.testing.assert_allclose(traced.trace.mass.sum(-1), traced.merge.visual_attention, atol=1e-6)


def test_a_worker_thread_is_recorded_and_other_prompts_are_not(vlm):
    model, processor = vlm
    inputs, other, outputs = prepared(processor), prepared(processor, 2), []
    with AttentionRecorder(model, processor, inputs) as recorder:
        worker = threading.Thread(target=lambda: outputs.append(model.generate(**inputs, max_new_tokens=5)))
        worker.start()
        model.generate(**other, max_new_tokens=9)
        worker.join()
    expected = reference.eager_mass(model, processor, inputs, tiny.pictures(3), outputs[0][0, -5:].tolist(), [0, 2, 3])
    np.testing.assert_allclose(recorder.traces(outputs[0])[0].mass, expected, atol=1e-5)


def test_a_thread_held_up_as_it_joins_does_not_displace_the_owner(vlm, monkeypatch):
    model, processor = vlm
    inputs, held, owner_done, copies_of = prepared(processor), threading.Event(), threading.Event(), recording.copies_of
    worker = threading.Thread(target=lambda: model.generate(**inputs, max_new_tokens=1))

    def slowly(*given):
        if threading.current_thread() is worker:
            held.set()
            owner_done.wait(1)
        return copies_of(*given)

    monkeypatch.setattr(recording, "copies_of", slowly)
    with AttentionRecorder(model, processor, inputs) as recorder:
        worker.start()
        assert held.wait(60)
        output = model.generate(**inputs, max_new_tokens=5)
        owner_done.set()
        worker.join()
    expected = reference.eager_mass(model, processor, inputs, tiny.pictures(3), output[0, -5:].tolist(), [0, 2, 3])
    np.testing.assert_allclose(recorder.traces(output)[0].mass, expected, atol=1e-5)


def test_two_threads_that_ask_the_same_get_their_own_traces():
    model, processor = tiny.shared("internvl", "sdpa")

    def mass(method):
        return hf_pulse.ask(
            model, processor, tiny.pictures(3), "Which?", method, trace=True, **QUICK[method]
        ).trace.mass

    methods = ["pulse", "plan_focus", "cot", "cross_non_causal", "delimiter_scaling"]
    with ThreadPoolExecutor(5) as pool:
        for threaded, method in zip(list(pool.map(mass, methods)), methods, strict=True):
            np.testing.assert_allclose(threaded, mass(method), atol=1e-6)
    assert model.config.text_config._attn_implementation == "sdpa"


@pytest.mark.parametrize(
    "options", [{"use_cache": False}, {"num_beams": 3}, {"num_beams": 3, "num_return_sequences": 3}]
)
def test_what_cannot_be_traced_is_reported(vlm, options):
    inputs = prepared(vlm[1])
    with AttentionRecorder(*vlm, inputs) as recorder:
        output = vlm[0].generate(**inputs, max_new_tokens=8, **options)
    with pytest.raises(ValueError, match=r"use_cache=True|beam search"):
        recorder.traces(output)


def test_sixteen_images_allocate_no_prompt_by_prompt_tensor(vlm):
    model, processor = vlm
    inputs, shapes = prepared(processor, 16), []

    class Shapes(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            shapes.append(getattr(result, "shape", ()))
            return result

    with AttentionRecorder(model, processor, inputs), Shapes():
        model.generate(**inputs, max_new_tokens=3)
    assert max(sum(size >= inputs["input_ids"].shape[1] for size in shape) for shape in shapes) == 1


def test_half_precision_queries_and_keys_near_300_give_a_finite_trace():
    model, processor = tiny.build("internvl")
    for layer in model.model.language_model.layers:
        layer.self_attn.q_norm.weight.data.fill_(300)
        layer.self_attn.k_norm.weight.data.fill_(300)
    trace = hf_pulse.ask(
        model.to(torch.float16), processor, tiny.pictures(3), "Which?", trace=True, **QUICK["pulse"]
    ).trace
    assert np.isfinite(trace.mass).all()
    assert 0 < trace.mass.sum(-1).max() <= 1.0001


def test_a_split_character_belongs_to_its_last_token(vlm):
    tokenizer = vlm[1].tokenizer
    assert vocabulary_of(tokenizer).texts(tokenizer.encode("é猫z")) == ["", "é", "", "", "猫", "z"]


def test_a_trace_survives_saving_and_a_newer_format_is_refused(vlm, tmp_path):
    trace = hf_pulse.ask(*vlm, tiny.pictures(2), "Où?", "satm", trace=True, **QUICK["satm"]).trace
    trace.save(path := tmp_path / "trace.json")
    loaded = Trace.load(path)
    assert np.array_equal(loaded.mass, trace.mass)
    assert {**vars(loaded), "mass": None} == {**vars(trace), "mass": None}
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 3}))
    with pytest.raises(ValueError, match="format version 3"):
        Trace.load(path)


def test_measures_on_a_trace_worked_out_by_hand():
    tokens = ["<focus:I1>", "a", "b", "</focus>", "<focus:I2>", "c", "</focus>"]
    trace = made_up(tokens, [[0.1, 0.1], [0.3, 0.1], [0.4, 0.0], [0.2, 0.0], [0.0, 0.0], [0.3, 0.1], [0.1, 0.1]])
    first, second = trace.focus_shares()
    assert (first.start, first.end, first.share, second.share) == (1, 4, pytest.approx(0.9), pytest.approx(1 / 3))
    assert trace.mismatches() == [second]
    assert trace.diffuseness()[:3] == pytest.approx([1, 0.8113, 0], abs=1e-4)
    assert [(pulse.image, pulse.start, pulse.end, round(pulse.peak, 3)) for pulse in trace.pulses()] == [(1, 1, 4, 0.4)]
    prose = made_up(["The second image", " is red.", " Image 1", " is not."], [[0.5, 0.1]] * 4)
    assert [(found.named, found.most_attended) for found in prose.mismatches()] == [((2,), 1)]


def test_position_bias_weighs_task_types_equally():
    traces = [
        made_up(["a"], [[0.1, 0.4]], group="x"),
        made_up(["a"], [[0.3, 0.4]], group="x"),
        made_up(["a"], [[0.6]], group="y"),
    ]
    mean, deviation, counts = position_bias(traces)
    assert (mean.tolist(), deviation.tolist(), counts.tolist()) == (
        pytest.approx([0.4, 0.4]),
        pytest.approx([0.2, 0]),
        [3, 2],
    )
    raw, per_token = plot_position_bias(traces).axes
    assert [bar.get_height() for bar in (*raw.patches, *per_token.patches)] == pytest.approx([0.4, 0.4, 0.1, 0.1])


def test_figures_plot_the_trace(vlm):
    pulse, satm = (
        hf_pulse.ask(*vlm, tiny.pictures(3), "Which?", name, trace=True, **QUICK[name]).trace
        for name in ("pulse_grounded", "satm")
    )
    upper, lower = plot_pulses(pulse, satm).axes
    assert (len(upper.patches), len(lower.patches)) == (3, 0)
    assert np.array_equal([line.get_ydata() for line in upper.lines], pulse.mass.T)
    assert list(plot_merge(satm).axes[0].lines[1].get_ydata()) == satm.merge.weight
    with pytest.raises(ValueError, match="satm"):
        plot_merge(pulse)
