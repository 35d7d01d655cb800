"""`ask` over the method table, and the baselines against their references."""

import json

import pytest
import torch

import hf_pulse
import reference
import tiny
from hf_pulse import PulseFocusConfig, SATMConfig, ScanConfig
from hf_pulse.generation.jobs.job import Job
from hf_pulse.inputs.questions.question import Question
from hf_pulse.methods.options import configure
from hf_pulse.methods.table import METHODS
from hf_pulse.models.backend import Backend
from hf_pulse.models.layers import decoder_layers
from hf_pulse.models.versions import accepts_features
from running import QUICK, Prefers


def spy(model, monkeypatch):
    """Records the inputs and the raw logits of each `generate` call."""
    calls, generate = [], model.generate

    def recorded(**keywords):
        output = generate(**{**keywords, "return_dict_in_generate": True, "output_logits": True})
        inputs = {name: value for name, value in keywords.items() if isinstance(value, torch.Tensor)}
        calls.append((inputs, torch.cat(output.logits)))
        return output

    monkeypatch.setattr(model, "generate", recorded)
    return calls


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", tiny.FAMILIES)
def test_every_method_answers_in_a_batch_as_alone_and_leaves_the_model_as_it_was(name, method):
    model, processor = tiny.shared(name, "sdpa")
    asked = [
        (tiny.pictures(3), "Which?", ["<image>", "b", "<image>"]),
        (tiny.pictures(1, first=3), "What, in all, is it?", None),
    ]
    alone = [
        hf_pulse.ask(model, processor, images, text, method, choices, **QUICK[method])
        for images, text, choices in asked
    ]
    options = dict(QUICK[method])
    configured = configure(method, options.pop("config", None))
    together = Job.create(
        Backend(model, processor), configured, [Question.create(*one) for one in asked], options=options
    ).run()
    assert [result.token_ids for result in together] == [result.token_ids for result in alone]
    assert alone[0].answer in ("A", "B", "C")
    assert json.loads(json.dumps(alone[0].to_dict()))["text"] == alone[0].text
    assert model.config.get_text_config()._attn_implementation == "sdpa"
    assert not any(module._forward_pre_hooks for module in model.modules())


@pytest.mark.parametrize("method", ["direct", "cot"])
def test_a_baseline_is_stock_generation_until_it_must_answer(family, method, monkeypatch):
    model, processor = family
    calls = spy(model, monkeypatch)
    result = hf_pulse.ask(model, processor, tiny.pictures(2), "Which?", method, ["x", "y"], max_new_tokens=30)
    monkeypatch.undo()
    stock = model.generate(**calls[0][0], max_new_tokens=15)[0, calls[0][0]["input_ids"].shape[1] :].tolist()
    assert result.token_ids[:15] == stock
    assert result.text.endswith(f"<answer>{result.answer}</answer>")
    assert len(result.token_ids) <= 30
    assert "asked for one" in result.notes[0]


@pytest.mark.parametrize(("reply", "prompted"), [("The answer is (B).", False), ("A cat sits here.", True)])
def test_a_reply_is_prompted_only_if_it_has_no_answer(vlm, reply, prompted):
    tokenizer = vlm[1].tokenizer
    wishes = Prefers(tokenizer.encode(reply), then=tokenizer.eos_token_id)
    result = hf_pulse.ask(*vlm, tiny.pictures(1), "Which?", "cot", ["x", "y"], logits_processor=[wishes])
    assert result.text == reply + prompted * f"\n<answer>{result.answer}</answer>"
    assert bool(result.notes) == prompted


def test_cross_non_causal_matches_an_explicit_mask(family, monkeypatch):
    model, processor = family
    calls = spy(model, monkeypatch)
    tokens = hf_pulse.ask(model, processor, tiny.pictures(3), "Which?", "cross_non_causal", max_new_tokens=5).token_ids
    inputs, logits = calls[0]
    visual = torch.nn.functional.pad(inputs["input_ids"][0] == model.config.image_token_id, (0, len(tokens) - 1))
    expected = reference.logits(model, inputs, tokens, lambda mask: mask.masked_fill(visual[:, None] & visual, 0))
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=0)
    assert (logits - reference.logits(model, inputs, tokens)).abs().max() > 1e-3


def test_delimiter_scaling_matches_scaling_the_next_layers_input(family, monkeypatch):
    model, processor = family
    calls = spy(model, monkeypatch)
    config = {"scale": 5.0, "layers": 2}
    tokens = hf_pulse.ask(
        model, processor, tiny.pictures(3), "Which?", "delimiter_scaling", config=config, max_new_tokens=5
    ).token_ids
    inputs, logits = calls[0]
    names = processor.tokenizer.convert_ids_to_tokens(inputs["input_ids"][0])
    marks = {
        "<img>",
        "</img>",
        "<|vision_start|>",
        "<|vision_end|>",
        "<fake_token_around_image>",
        "<start_of_image>",
        "<end_of_image>",
    }
    places = [at for at, name in enumerate(names) if name in marks]
    places = places or [int(span[-1]) for span in reference.image_positions(model, processor, inputs, tiny.pictures(3))]

    def scale(module, args):
        args[0][:, places] *= 5

    layers = decoder_layers(model)
    with layers[1].register_forward_pre_hook(scale), layers[2].register_forward_pre_hook(scale):
        expected = reference.logits(model, inputs, tokens)
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=0)
    assert (logits - reference.logits(model, inputs, tokens)).abs().max() > 1e-3


def test_plan_focus_is_never_gated_and_pulse_is(vlm):
    config = PulseFocusConfig(sweep=True, focus_budget=9, summary_budget=0, answer_budget=1, gate_strength=9)
    texts = [
        hf_pulse.ask(*vlm, tiny.pictures(3), "Which?", method, config=config.replace(gate_strength=strength)).text
        for method, strength in [("plan_focus", 9), ("pulse", 0), ("pulse", 9)]
    ]
    assert texts[0] == texts[1] != texts[2]


def test_recall_repeats_the_observations_and_the_question_then_maps_words_to_a_letter(vlm):
    result = hf_pulse.ask(
        *vlm, tiny.pictures(2), "Which one?", "pulse_grounded", ["<image>", "<image>"], config={"focus_budget": 3}
    )
    notes = [block.text for block in result.blocks if block.kind == "focus"]
    assert result.blocks[-2].text == "\n".join(
        [*notes, "Question: Which one?", f"Short answer: Image {'AB'.index(result.answer) + 1}."]
    )


def test_a_cache_changes_nothing_and_spares_the_vision_tower(family):
    model, processor = family
    cache, runs = hf_pulse.ImageCache(), []
    plain = [
        hf_pulse.ask(model, processor, tiny.pictures(count), "Which?", "cot", max_new_tokens=6) for count in (3, 1)
    ]
    tower = next(module for name, module in model.model.named_children() if name.startswith("vis"))
    for _ in range(2):
        runs.clear()
        with tower.register_forward_hook(lambda *_: runs.append(1)):
            assert plain == [
                hf_pulse.ask(model, processor, tiny.pictures(count), "Which?", "cot", cache=cache, max_new_tokens=6)
                for count in (3, 1)
            ]
    assert len(runs) == (0 if accepts_features(model) else 2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"question": "<image> <image> <image>"}, "3 <image> marks, but there are 2 images"),
        ({"question": " "}, "not empty"),
        ({"method": "puls"}, "did you mean 'pulse'"),
        ({"choices": "AB"}, "list of option texts"),
        ({"choices": ["x"] * 27}, "at most 26"),
        ({"config": SATMConfig()}, "does not fit the method 'pulse_measured'"),
        ({"config": {"gate_strenght": 1}}, "did you mean 'gate_strength'"),
        ({"images": ["nowhere.png"]}, r"nowhere\.png"),
        ({"images": [f"never opened {n}.png" for n in range(257)], "method": "direct"}, "limit of 256"),
        ({"question": "why " * 5000}, "context holds 4,096.*scan"),
        ({"method": "direct", "plan": hf_pulse.Plan("odd")}, "needs the method pulse_measured"),
        ({"max_new_tokens": 3, "question": "Which shows a cat?"}, "max_new_tokens=3 is too few"),
        ({"trace": {"layers": [4]}}, "layers must be .* below 4"),
        ({"num_return_sequences": 2}, "one result"),
        ({"method": "cot", "num_beams": 2}, "beam search"),
    ],
)
@pytest.mark.filterwarnings("ignore:skipped")
def test_bad_input_names_its_cause(vlm, keywords, message):
    with pytest.raises(ValueError, match=message):
        hf_pulse.ask(*vlm, **{"images": tiny.pictures(2), "question": "Which?", **keywords})


def test_too_many_image_tokens_are_refused_before_the_rest_are_read():
    model, processor = tiny.build("internvl")
    model.config.text_config.max_position_embeddings = 200
    with pytest.raises(ValueError, match="context holds 200"):
        hf_pulse.ask(model, processor, [*tiny.pictures(99), "never opened.png"], "Which?", "direct")


@pytest.mark.parametrize(
    "config",
    [
        PulseFocusConfig(),
        PulseFocusConfig.measured(threshold=1.0),
        PulseFocusConfig.grounded(),
        SATMConfig(momentum=0.5),
        ScanConfig(probe="Où?"),
    ],
)
def test_configs_round_trip(config, tmp_path):
    config.save(path := tmp_path / "config.json")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert type(config).load(path) == type(config).from_json(config.to_json()) == config


def test_the_default_config_is_the_papers():
    assert (
        vars(PulseFocusConfig()).items()
        >= {"gate_strength": 2.0, "plan_budget": 256, "focus_budget": 192, "max_cycles": 12}.items()
    )
    assert not any(value for value in vars(PulseFocusConfig()).values() if isinstance(value, bool))
    assert not PulseFocusConfig().lead_in


@pytest.mark.parametrize(
    "fields",
    [
        {"gate_strength": -1},
        {"gate_strength": float("nan")},
        {"focus_budget": 0},
        {"max_cycles": 1.5},
        {"blind": "no"},
        {"lead_in": "<b"},
        {"threshold": "high"},
    ],
)
def test_a_bad_config_value_is_named(fields):
    with pytest.raises(ValueError, match=f"{next(iter(fields))} must.*got"):
        PulseFocusConfig(**fields)


@pytest.mark.parametrize("method", ["cot", "pulse", "pulse_grounded"])
def test_several_letters_can_be_the_answer(vlm, method):
    def pushing(input_ids, scores):
        """Another letter, for as long as one is allowed."""
        return scores.index_fill(1, torch.tensor(vlm[1].tokenizer.encode(",")), 1e4)

    options = QUICK[method] | {"max_new_tokens": 200, "logits_processor": [pushing]}
    assert hf_pulse.ask(*vlm, tiny.pictures(2), "Which?", method, list("xyz"), several=True, **options).answer == "ABC"


def test_measured_focus_picks_every_option_that_holds(vlm):
    asked = tiny.pictures(3), "Which images show a cat?"
    options = {"choices": ["<image 3>", "None of these", "<image 1>"], "several": True}
    answers = [hf_pulse.ask(*vlm, *asked, config={"threshold": level}, **options).answer for level in (-99, 99)]
    assert answers == ["AC", "B"]


@pytest.mark.parametrize(
    ("method", "options", "truncated"),
    [
        ("cot", {"max_new_tokens": 40}, True),
        ("direct", {"max_new_tokens": 3}, True),
        ("direct", {"says": "B<|im_end|>"}, False),
        ("pulse", {"max_new_tokens": 70}, True),
        ("pulse", QUICK["pulse"], False),
        ("pulse_measured", {"max_new_tokens": 40}, False),
    ],
)
def test_a_reply_is_truncated_if_the_budget_stopped_the_model(vlm, method, options, truncated):
    if "says" in options:
        options = {"logits_processor": [Prefers(vlm[1].tokenizer.encode(options["says"]))]}
    result = hf_pulse.ask(*vlm, tiny.pictures(2), "Which image shows a cat?", method, ["<image>"] * 2, **options)
    assert result.truncated is truncated


def test_penalties_count_the_reply_and_not_the_prompt(vlm, monkeypatch):
    seen, calls = [], spy(vlm[0], monkeypatch)
    options = {"max_new_tokens": 8, "logits_processor": [lambda ids, scores: seen.append(scores[0]) or scores]}
    tokens = hf_pulse.ask(*vlm, None, "Why?", "direct", presence_penalty=1.5, frequency_penalty=-9, **options).token_ids
    assert len(set(tokens)) < len(tokens)
    for step, (scores, logits) in enumerate(zip(seen, calls[0][1], strict=True)):
        for token in set(tokens[:step]):
            logits[token] -= 1.5 - 9 * tokens[:step].count(token)
        torch.testing.assert_close(scores, logits)
