"""What makes a step slow or wrong on a GPU, counted or simulated on the CPU."""

import itertools
from unittest import mock

import numpy as np
import pytest
import torch
import transformers as tf

import devices
import hf_pulse
import reference
import tiny
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import leave_whole, pick_dtype
from hf_pulse.models.passes.generating import generate
from hf_pulse.models.vision.resolution import close_look
from running import QUICK, SHORT, SWEEP, UNEVEN, by_processor, by_strategy, prepared


def test_an_ungated_step_passes_no_mask(vlm, monkeypatch):
    model, processor = vlm
    masks, kernel = [], torch.nn.functional.scaled_dot_product_attention

    def noting(query, key, value, attn_mask=None, **keywords):
        masks[-1].append(attn_mask is not None)
        return kernel(query, key, value, attn_mask, **keywords)

    def starting(_, args, kwargs):
        masks.append([])
        steps.append(kwargs["input_ids"].shape[1])

    for run in (by_processor, by_strategy):
        inputs, masks, steps = prepared(processor), [[]], []
        with monkeypatch.context() as patch, model.register_forward_pre_hook(starting, with_kwargs=True):
            patch.setattr(torch.nn.functional, "scaled_dot_product_attention", noting)
            _, (result,) = run(model, processor, inputs)
        focus = reference.focus_after(processor.tokenizer, result.token_ids)
        consumed = np.cumsum(steps[1:]) - 1
        single = [
            (any(used), bool(focus[at]))
            for used, at, size in zip(masks[2:], consumed, steps[1:], strict=True)
            if size == 1
        ]
        assert set(single) == {(False, False), (True, True)}


def waits_a_step(model, call):
    """From each forward pass to the next, for those of one token."""
    marks = []

    def mark(_, args, kwargs):
        marks.append((waits.count, kwargs["input_ids"].shape[1]))

    with devices.Waits() as waits, model.register_forward_pre_hook(mark, with_kwargs=True):
        call()
    return [end - start for (start, size), (end, following) in itertools.pairwise(marks) if size == following == 1]


@pytest.mark.parametrize("options", [{}, {"do_sample": True}, {"cache_implementation": "static"}])
@pytest.mark.parametrize("chats", [UNEVEN[1:], UNEVEN], ids=["alone", "padded"])
@pytest.mark.parametrize("run", [by_processor, by_strategy])
def test_a_step_waits_at_most_once_more_than_stock(run, chats, options):
    model, processor = tiny.shared("qwen3_vl")
    config = SHORT.replace(plan_budget=12, focus_budget=12)
    inputs = hf_pulse.prepare_inputs(processor, chats, config)
    torch.manual_seed(0)
    stock = waits_a_step(model, lambda: model.generate(**inputs, min_new_tokens=8, max_new_tokens=8, **options))
    ours = waits_a_step(model, lambda: run(model, processor, inputs, config, min_new_tokens=8, **options))
    assert len(ours) > 10
    assert max(ours[1:]) <= min(stock) + 1


@pytest.mark.parametrize("name", ["qwen3_vl", "gemma3_narrow"])
def test_a_finished_row_leaves_the_batch_and_the_other_reply_is_unchanged(name):
    model, processor = tiny.shared(name)
    inputs, rows = hf_pulse.prepare_inputs(processor, UNEVEN, SWEEP), []
    _, whole = by_strategy(model, processor, inputs, SWEEP)
    with model.register_forward_hook(lambda _, __, output: rows.append(len(output.logits))):
        _, retired = by_strategy(model, processor, inputs, SWEEP, return_dict_in_generate=False, output_logits=False)
    assert [result.token_ids for result in retired] == [result.token_ids for result in whole]
    assert (rows[0], rows[-1]) == (2, 1)


def ends_the_first_row(inputs, end):
    """A logits processor under which the first row ends with its third token, and no other ends."""

    def ending(input_ids, scores):
        scores[:, end] = -torch.inf
        scores[0, end] = 1e4 if input_ids.shape[1] == inputs["input_ids"].shape[1] + 2 else -torch.inf
        return scores

    return ending


@pytest.mark.parametrize("options", [{"do_sample": False}, {"do_sample": True, "top_k": 5, "repetition_penalty": 1.3}])
def test_a_finished_free_reply_leaves_the_batch_and_the_tokens_are_stock(family, options):
    model, processor = family
    inputs, rows = hf_pulse.prepare_inputs(processor, UNEVEN), []
    options = options | {"logits_processor": [ends_the_first_row(inputs, processor.tokenizer.eos_token_id)]}
    torch.manual_seed(0)
    stock = model.generate(**inputs, max_new_tokens=6, **options)
    torch.manual_seed(0)
    with model.register_forward_hook(lambda _, __, output: rows.append(len(output.logits))):
        assert torch.equal(generate(Backend(model, processor), inputs, max_new_tokens=6, **options), stock)
    assert rows == [2, 2, 2, 1, 1, 1]


def test_a_finished_row_leaves_both_pathways_of_satm(vlm):
    model, processor = vlm
    inputs, rows = Backend(*vlm).encode(UNEVEN), []
    strategy = hf_pulse.SATM(processor, UNEVEN, captions=list("abcd"))
    options = {"max_new_tokens": 6, "logits_processor": [ends_the_first_row(inputs, processor.tokenizer.eos_token_id)]}
    whole = strategy.results(
        model.generate(**inputs, custom_generate=strategy, return_dict_in_generate=True, **options)
    )
    with model.register_forward_hook(lambda _, __, output: rows.append(len(output.logits))):
        retired = strategy.results(model.generate(**inputs, custom_generate=strategy, **options))
    assert rows == [2, 2, 4, 4, 2, 2, 2]
    for ours, expected in zip(retired, whole, strict=True):
        assert ours.token_ids == expected.token_ids
        assert ours.merge.weight == pytest.approx(expected.merge.weight, abs=1e-5)


def test_a_trace_is_the_same_when_a_row_leaves_the_batch(vlm):
    model, processor = vlm
    inputs, traces, rows = hf_pulse.prepare_inputs(processor, UNEVEN, SWEEP), [], []
    for keeps_rows in (True, False):
        with (
            hf_pulse.AttentionRecorder(model, processor, inputs) as recorder,
            model.register_forward_hook(lambda _, __, output: rows.append(len(output.logits))),
        ):
            output, _ = by_strategy(*vlm, inputs, SWEEP, return_dict_in_generate=keeps_rows, output_logits=False)
        traces.append(recorder.traces(output))
    assert rows[-1] == 1
    for whole, retired in zip(*traces, strict=True):
        np.testing.assert_allclose(retired.mass[:-1], whole.mass[:-1], atol=1e-5)
        assert retired.mass.shape == whole.mass.shape


@pytest.mark.skipif(not hasattr(tf.generation.utils, "DeferredStopCheck"), reason="this version stops at once")
@pytest.mark.parametrize("config", [SHORT, hf_pulse.PulseFocusConfig.measured()], ids=["written", "measured"])
@pytest.mark.parametrize("chats", [UNEVEN[1:], UNEVEN], ids=["alone", "padded"])
def test_a_reply_is_the_same_where_generate_stops_a_step_late(vlm, chats, config, monkeypatch):
    """It does so on MPS, and on CUDA when it compiles."""
    inputs, plan = hf_pulse.prepare_inputs(vlm[1], chats, config), hf_pulse.Plan("count", ["Red?"])
    options = {"plan": plan if config.measures else None, "return_dict_in_generate": False, "output_logits": False}
    on_time, expected = by_processor(*vlm, inputs, config, **options)
    monkeypatch.setattr(tf.generation.utils.DeferredStopCheck, "is_supported", lambda *_, **__: True)
    monkeypatch.setattr(torch, "Event", event := mock.Mock())
    late, results = by_processor(*vlm, inputs, config, **options)
    assert event.called and torch.equal(late, on_time)
    assert [(one.text, one.notes) for one in results] == [(one.text, one.notes) for one in expected]


@pytest.mark.parametrize("method", ["cot", "satm"])
def test_free_replies_wait_as_little(vlm, method):
    model, processor = vlm
    inputs = hf_pulse.prepare_inputs(processor, UNEVEN)  # S-ATM's two pathways are a padded batch
    stock = waits_a_step(model, lambda: model.generate(**inputs, min_new_tokens=8, max_new_tokens=8))
    options = QUICK[method] | {"max_new_tokens": 40}
    ours = waits_a_step(model, lambda: hf_pulse.ask(*vlm, tiny.pictures(2), "Which?", method, **options))
    assert max(ours[-10:]) <= min(stock) + 1


@pytest.mark.skipif(tiny.OLD, reason="its masks are built with vmap, which the simulated device cannot follow")
@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, QUICK[name]) for name in ("pulse", "pulse_grounded", "satm", "cross_non_causal", "delimiter_scaling")),
        ("pulse_measured", {"plan": hf_pulse.Plan("sum", value=hf_pulse.Check("How many?", "count"))}),
        ("pulse_measured", {"plan": hf_pulse.Plan("like", reference=1), "config": {"shared_prefill": True}}),
        (
            "pulse_measured",
            {"plan": hf_pulse.Plan("each", value="What?"), "config": {"shared_prefill": True, "focus_budget": 3}},
        ),
    ],
)
def test_layers_on_two_devices_give_the_same_reply(method, options):
    def reply(model):
        return hf_pulse.ask(model, processor, tiny.pictures(2), "Which?", method, trace=True, **options)

    model, processor = tiny.build("internvl")
    whole = reply(model)
    with devices.spread(model):
        spread = reply(model)
    assert model.lm_head.weight.device == devices.SECOND
    assert spread.token_ids == whole.token_ids
    np.testing.assert_allclose(spread.trace.mass, whole.trace.mass, atol=1e-5)


@pytest.mark.skipif(tiny.OLD, reason="its masks are built with vmap, which the simulated device cannot follow")
def test_the_simulated_device_refuses_a_tensor_of_kept_logits():
    model, processor = tiny.build("internvl")
    inputs = prepared(processor, config=SWEEP)
    with devices.spread(model), pytest.raises(RuntimeError, match="two devices"):
        model(**inputs, logits_to_keep=torch.tensor([0, 1]))


@pytest.mark.parametrize(("name", "side"), [("idefics3", 1024), ("qwen3_vl", 2048)])
def test_a_picture_has_the_same_detail_on_every_device(name, side):
    for place in ("cpu", "meta"):
        model, processor = tiny.build(name)
        leave_whole(model.to(place), processor)
        assert not getattr(processor.image_processor, "do_image_splitting", False)
        assert close_look(Backend(model, processor), tiny.picture(0).resize((3000, 1500))).width == side


@pytest.mark.parametrize(("native", "expected"), [(True, torch.bfloat16), (False, torch.float16)])
def test_bf16_is_chosen_only_where_it_is_native(monkeypatch, native, expected):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: native or including_emulation)
    assert pick_dtype(torch.device("cuda")) == expected
    assert pick_dtype(torch.device("cuda"), "bfloat16") == torch.bfloat16
