"""Models whose attention the gate reaches only in part, or not at all."""

import pytest
import torch
import transformers as tf

import hf_pulse
import reference
import tiny
import zoo
from hf_pulse import Check, Plan, PulseFocusConfig
from hf_pulse.models.passes.branches import SeparateBranches
from running import QUICK, SHORT, SWEEP, UNEVEN, by_processor, by_strategy, prepared, row_logits

hybrid = pytest.mark.skipif(not hasattr(tf, "Qwen3_5Config"), reason="this transformers has no Qwen3.5")
newest = pytest.mark.skipif(not tf.__version__.startswith("5.27"), reason="the recipes follow transformers 5.27")
both_ways = pytest.mark.parametrize("run", [by_processor, by_strategy])


@hybrid
@both_ways
@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_the_full_layers_of_a_hybrid_are_gated_and_the_result_says_so(run, cache):
    model, processor = tiny.shared("qwen3_5")
    output, results = run(
        model, processor, hf_pulse.prepare_inputs(processor, UNEVEN, SHORT), cache_implementation=cache
    )
    alone, images = hf_pulse.prepare_inputs(processor, UNEVEN[1], SHORT), tiny.images_of(UNEVEN[1])
    gated, ungated = (
        reference.gated_logits(model, processor, alone, images, results[1].token_ids, one) for one in (2, 0)
    )
    torch.testing.assert_close(row_logits(output, 1, results[1]), gated, atol=1e-3, rtol=0)
    assert (gated - ungated).abs().max() > 1e-2
    assert "3 of 4 layers have a linear or recurrent state, which is not gated" in results[1].notes


@hybrid
def test_only_the_full_layers_are_traced():
    model, processor = tiny.shared("qwen3_5", "sdpa")
    assert hf_pulse.ask(
        model, processor, tiny.pictures(2), "Which?", "satm", None, True, **QUICK["satm"]
    ).trace.layers == [3]
    with pytest.raises(ValueError, match=r"layer 0 is linear_attention.*\[3\]"):
        hf_pulse.ask(model, processor, tiny.pictures(2), "Which?", "direct", trace={"layers": [0]})


@hybrid
@both_ways
def test_a_blind_block_of_a_hybrid_knows_only_its_image(run, monkeypatch):
    model, processor = tiny.shared("qwen3_5")

    tokenizer, images, inputs = processor.tokenizer, tiny.pictures(3), prepared(processor, config=SWEEP)
    scored, step = {}, SeparateBranches.step

    def recorded(forks, feeds):
        logits = step(forks, feeds)
        for (_, index), row in zip(feeds, logits, strict=True):
            scored.setdefault(index, row)
        return logits

    monkeypatch.setattr(SeparateBranches, "step", recorded)
    (result,) = run(model, processor, inputs, SWEEP)[1]
    assert any("from its image alone" in note for note in result.notes)
    for index, image in enumerate(images):
        opening = f"<focus:I{index + 1}>Image {index + 1} shows"
        expected = reference.alone(model, processor, image, "", tokenizer.encode(opening))
        torch.testing.assert_close(scored[index], expected, atol=1e-3, rtol=0)
        assert opening + tokenizer.decode(expected[: len(tokenizer)].argmax()) in result.text
    assert (scored[0] - scored[1]).abs().max() > 1e-2
    with pytest.raises(ValueError, match="blind=True needs sweep=True"):
        run(model, processor, prepared(processor), SHORT.replace(blind=True))


@hybrid
def test_one_check_leaves_no_trace_in_the_state_that_the_next_starts_from():
    model, processor = tiny.shared("qwen3_5", "sdpa")
    plan, images = Plan("list", ["A cat?", "A dog?"], either=True), tiny.pictures(2)
    evidence = hf_pulse.ask(model, processor, images, "Which?", plan=plan).evidence
    for image, values in zip(images, evidence, strict=True):
        for question, value in values.items():
            logits = reference.alone(model, processor, image, f"{question} Answer yes or no.")
            assert value == pytest.approx(reference.yes_minus_no(processor, logits).sigmoid().item(), abs=1e-4)


@newest
def test_a_cross_attention_model_reads_each_image_alone_and_says_so():
    model, processor = zoo.build("mllama")
    images, plan = tiny.pictures(2), Plan("each", value=Check("What is it?", "text"))
    result = hf_pulse.ask(model, processor, images, "What is each?", plan=plan, config={"focus_budget": 4})
    assert "each image was checked alone" in " ".join(result.notes)
    for image, values in zip(images, result.evidence, strict=True):
        inputs = tiny.plain_inputs(processor, [tiny.chat([image], "What is it? Give a very brief answer.")])
        tokens = model.generate(**inputs, max_new_tokens=4)[0, inputs["input_ids"].shape[1] :]
        stock = processor.tokenizer.decode(tokens, skip_special_tokens=True)
        assert values["What is it?"] == stock.strip().partition("\n")[0].strip().removesuffix(".")
    counted = hf_pulse.ask(model, processor, images, "How many?", plan=Plan("sum", value=Check("How many?", "count")))
    assert int(counted.answer) == sum(values["How many?"] for values in counted.evidence)


@newest
def test_what_needs_the_gate_is_refused_there_by_name():
    model, processor = zoo.build("mllama")
    for method, trace in [("pulse", False), ("plan_focus", False), ("satm", False), ("direct", True)]:
        with pytest.raises(ValueError, match="cannot be gated or traced: it reads images through cross-attention"):
            hf_pulse.ask(model, processor, tiny.pictures(2), "Which?", method, trace=trace, **QUICK[method])
    own = tiny.plain_inputs(processor, [tiny.chat(tiny.pictures(2), "Which image shows a cat?")])
    with pytest.raises(ValueError, match="prepare_inputs"):
        by_processor(model, processor, own, PulseFocusConfig.measured())
