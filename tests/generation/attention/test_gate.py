"""The gate, against an uncached reference with an explicit bias matrix."""

from collections import defaultdict

import pytest
import torch
import transformers as tf

import hf_pulse
import reference
import tiny
from hf_pulse.generation.attention.gate import Gate
from hf_pulse.generation.focus.blind import question_tokens
from hf_pulse.models.backend import Backend
from hf_pulse.models.passes.branches import PackedBranches
from running import SHORT, SWEEP, UNEVEN, by_processor, by_strategy, prepared, row_logits

both_ways = pytest.mark.parametrize("run", [by_processor, by_strategy])


def hidden_positions(model, processor, inputs):
    backend = Backend(model, processor)
    hidden = question_tokens(backend.prompts, inputs["input_ids"], inputs["attention_mask"], backend.image_map(inputs))
    return hidden[0].nonzero()[:, 0].tolist()


def error(model, processor, chats, config, output, results, **keywords):
    worst = 0.0
    for row, (chat, result) in enumerate(zip(chats, results, strict=True)):
        alone = hf_pulse.prepare_inputs(processor, chat, config)
        expected = reference.gated_logits(
            model, processor, alone, tiny.images_of(chat), result.token_ids, config.gate_strength, **keywords
        )
        worst = max(worst, float((row_logits(output, row, result) - expected).abs().max()))
    return worst


@both_ways
@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_a_padded_batch_matches_the_reference_and_not_one_token_late(family, run, cache):
    model, processor = family
    inputs = hf_pulse.prepare_inputs(processor, UNEVEN, SHORT)
    output, results = run(model, processor, inputs, cache_implementation=cache)
    assert not inputs["attention_mask"].all()
    assert all(reference.WELL_FORMED.fullmatch(result.text) for result in results)
    assert error(model, processor, UNEVEN, SHORT, output, results) < 1e-4
    assert error(model, processor, UNEVEN, SHORT, output, results, late=1) > 1e-3


@both_ways
@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("slack", [-8, 25])
def test_images_that_slide_out_of_the_window_are_gated_until_they_go(run, cache, slack):
    config, chats = SWEEP.replace(blind=False), [tiny.chat(tiny.pictures(3))]
    inputs = hf_pulse.prepare_inputs(tiny.shared("gemma3")[1], chats, config)
    model, processor = tiny.build("gemma3", window=inputs["input_ids"].shape[1] + slack)
    output, results = run(model, processor, inputs, config, cache_implementation=cache)
    assert error(model, processor, chats, config, output, results) < 1e-4


@both_ways
def test_a_blind_block_sees_neither_the_question_nor_the_reply_before_it(family, run):
    model, processor = family
    chats = [tiny.chat(tiny.pictures(3), "§ Which?")]
    inputs = hf_pulse.prepare_inputs(processor, chats, SWEEP)
    ids, tokenizer = inputs["input_ids"][0].tolist(), processor.tokenizer
    end = len(ids) - 1 - ids[::-1].index(tokenizer.eos_token_id)
    # The question runs from the last image's markup to the end of the turn; a line break follows each image.
    markup = [token in tokenizer.added_tokens_decoder for token in ids]
    hidden = list(range(max(at for at in range(end) if markup[at]) + 1, end))

    found = set(hidden_positions(model, processor, inputs))
    others = sorted(found - set(hidden))
    assert found >= set(hidden)
    assert not tokenizer.decode([ids[at] for at in others]).strip()
    output, results = run(model, processor, inputs, SWEEP)
    assert [block.images for block in results[0].blocks if block.kind == "focus"] == [(1,), (2,), (3,)]
    assert "Short answer:" in results[0].text  # so the conclusion is blind to the blocks too
    assert error(model, processor, chats, SWEEP, output, results, hidden=hidden + others) < 1e-4
    assert error(model, processor, chats, SWEEP, output, results) > 1e-3


def test_without_a_gate_the_logits_are_stock(family):
    model, processor = family
    inputs = tiny.plain_inputs(processor, UNEVEN)
    keywords = {"max_new_tokens": 5, "output_logits": True, "return_dict_in_generate": True}
    ours = model.generate(**inputs, **keywords)
    with reference.attention(model, "sdpa"):
        stock = model.generate(**inputs, **keywords)
    assert torch.equal(torch.stack(ours.logits), torch.stack(stock.logits))


@both_ways
def test_a_gate_of_zero_needs_no_special_attention(run):
    model, processor = tiny.shared("internvl", "sdpa")
    config, chats = SHORT.replace(gate_strength=0), [tiny.chat(tiny.pictures(3))]
    assert error(model, processor, chats, config, *run(model, processor, prepared(processor), config)) < 1e-4


@both_ways
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.05), (torch.float16, 0.01)])
def test_half_precision_follows_the_reference(run, dtype, tolerance):
    exact, processor = tiny.shared("qwen3_vl")
    model, inputs = tiny.build("qwen3_vl")[0].to(dtype), prepared(processor)
    output, (result,) = run(model, processor, inputs)
    expected = reference.gated_logits(exact, processor, inputs, tiny.pictures(3), result.token_ids, 2.0)
    assert (row_logits(output, 0, result) - expected).abs().mean() < tolerance


@pytest.mark.parametrize("config", [SHORT, SWEEP])
@pytest.mark.parametrize("options", [{}, {"repetition_penalty": 1.4}])
def test_the_strategy_gives_the_processors_tokens_in_fewer_passes(family, config, options):
    model, processor = family
    inputs, passes, texts = prepared(processor, config=config), [], []
    for run in (by_processor, by_strategy):
        calls = []
        with model.register_forward_hook(lambda *_, calls=calls: calls.append(1)):
            output, (result,) = run(model, processor, inputs, config, **options)
        passes.append(len(calls))
        texts.append(output.sequences.tolist())
    assert texts[0] == texts[1]
    assert passes[0] == len(result.token_ids) > 2 * passes[1]


@pytest.mark.parametrize("name", [*tiny.FAMILIES, "gemma3_narrow"])
def test_side_by_side_blocks_are_what_each_would_be_right_after_the_prompt(name, monkeypatch):
    model, processor = tiny.shared(name)
    config, tokenizer = SWEEP.replace(side_by_side=True), processor.tokenizer
    fed, scored, step = defaultdict(list), defaultdict(dict), PackedBranches.step

    def recorded(branches, feeds):
        logits = step(branches, feeds)
        for (branch, tokens), row in zip(feeds.items(), logits, strict=True):
            fed[branch] += tokens
            scored[branch][len(fed[branch])] = row
        return logits

    monkeypatch.setattr(PackedBranches, "step", recorded)
    _, results = by_strategy(model, processor, hf_pulse.prepare_inputs(processor, UNEVEN, config), config)
    assert sorted(fed) == [(0, 0), (1, 0), (1, 1), (1, 2)]
    for (row, branch), tokens in fed.items():
        alone = hf_pulse.prepare_inputs(processor, UNEVEN[row], config)
        spans = reference.image_positions(model, processor, alone, tiny.images_of(UNEVEN[row]))
        start = alone["input_ids"].shape[1]
        bias = torch.zeros(start + len(tokens), start + len(tokens))
        for other, span in enumerate(spans):
            bias[start:, span] = 0 if other == branch else -config.gate_strength
        bias[start:, hidden_positions(model, processor, alone)] = -1e9
        expected = reference.logits(model, alone, [*tokens, 0], lambda mask, bias=bias: mask + bias)
        torch.testing.assert_close(
            torch.stack([*scored[row, branch].values()]), expected[[*scored[row, branch]]], atol=1e-4, rtol=0
        )
        focus = reference.focus_after(tokenizer, results[row].token_ids)
        block = [token for token, images in zip(results[row].token_ids, focus, strict=True) if images == [branch + 1]]
        assert block[: len(tokens)] == tokens


@both_ways
def test_a_static_cache_compiles_to_one_graph_whatever_the_focus(run):
    model, processor = tiny.build("qwen3_vl")
    inputs, graphs = prepared(processor, config=SWEEP), []
    _, (expected,) = run(model, processor, inputs, SWEEP)

    def backend(graph, example_inputs):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    compiling = tf.CompileConfig(backend=backend, mode=None, fullgraph=True, dynamic=False)
    compiling._compile_all_devices = True  # noqa: SLF001
    for _ in range(2):  # each reply has a hook and a gate of its own
        _, (result,) = run(model, processor, inputs, SWEEP, cache_implementation="static", compile_config=compiling)
        assert result.token_ids == expected.token_ids
    assert len(graphs) == 1


def test_the_hot_path_rebuilds_no_bias_and_decodes_no_text(vlm, monkeypatch):

    model, processor = vlm
    inputs, config = prepared(processor, config=SWEEP), SWEEP.replace(focus_budget=20, one_sentence=False, recall=False)
    by_processor(model, processor, inputs, config)
    builds, decodes, build, decode = [], [], Gate.prompt_bias, processor.tokenizer.decode
    pulse = hf_pulse.PulseFocusLogitsProcessor(model, processor, inputs, config, max_new_tokens=300)
    monkeypatch.setattr(Gate, "prompt_bias", lambda *args: builds.append(1) or build(*args))
    monkeypatch.setattr(
        processor.tokenizer, "decode", lambda *args, **keywords: decodes.append(1) or decode(*args, **keywords)
    )
    model.generate(**inputs, logits_processor=[pulse], max_new_tokens=300)
    assert (len(builds), len(decodes)) == (3, 0)
