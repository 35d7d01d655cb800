import pytest
import torch
from transformers import StoppingCriteria, TextIteratorStreamer

import reference
import tiny
from hf_pulse import SATM, SATMConfig
from hf_pulse.models.prompting.prompts import Prompts
from hf_pulse.models.versions import accepts_features, misplaces_copies
from running import UNEVEN

# One caption prompt is longer than its image prompt and the other shorter, so either cache may be the one padded.
CAPTIONS = [["A long caption of a cat. " * 9], ["a", "b", "c"]]
BRIEF = [["a"], ["a", "b", "c"]]
KEEP = {"max_new_tokens": 8, "return_dict_in_generate": True, "output_scores": True}


def captioned(chats, captions):
    return [
        tiny.chat([], "".join(f"{text}\n" for text in row) + chat[0]["content"][-1]["text"])
        for chat, row in zip(chats, captions, strict=True)
    ]


@pytest.mark.parametrize(
    "options", [{}, {"repetition_penalty": 1.5}, {"do_sample": True, "top_k": 5, "num_return_sequences": 2}]
)
def test_a_weight_of_zero_is_plain_generation(family, options):
    model, processor = family
    inputs, strategy = (
        tiny.plain_inputs(processor, UNEVEN),
        SATM(processor, UNEVEN, SATMConfig(max_weight=0, caption_budget=3)),
    )
    if options.get("num_return_sequences") and misplaces_copies(model, inputs):
        with pytest.raises(ValueError, match="mixes up the images"):
            model.generate(**inputs, max_new_tokens=12, **options, custom_generate=strategy)
        return
    outputs = []
    for keywords in ({}, {"custom_generate": strategy}):
        torch.manual_seed(0)
        outputs.append(model.generate(**inputs, max_new_tokens=12, **options, **keywords).tolist())
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("captions", [CAPTIONS, BRIEF])
def test_a_weight_of_one_is_text_only_generation(family, captions):
    model, processor = family
    strategy = SATM(processor, UNEVEN, captions=captions, weight_rule=lambda *_: 1.0)
    ours = model.generate(**tiny.plain_inputs(processor, UNEVEN), custom_generate=strategy, max_new_tokens=12)
    stock = model.generate(**tiny.plain_inputs(processor, captioned(UNEVEN, captions)), max_new_tokens=12)
    assert ours[:, -12:].tolist() == stock[:, -12:].tolist()


@pytest.mark.parametrize("name", [*tiny.FAMILIES, "gemma3_narrow"])
@pytest.mark.parametrize("captions", [CAPTIONS, BRIEF])
def test_merged_distributions_match_the_reference(name, captions):
    model, processor = tiny.shared(name)
    strategy = SATM(processor, UNEVEN, SATMConfig(max_weight=0.8, momentum=0.6), captions)
    output = model.generate(**tiny.plain_inputs(processor, UNEVEN), custom_generate=strategy, **KEEP)
    for row, (result, chat, text_chat) in enumerate(
        zip(strategy.results(output), UNEVEN, captioned(UNEVEN, captions), strict=True)
    ):
        tokens, alone = result.token_ids, tiny.plain_inputs(processor, [chat])
        with_images = reference.logits(model, alone, tokens).softmax(-1)
        with_captions = reference.logits(model, tiny.plain_inputs(processor, [text_chat]), tokens).softmax(-1)
        attention = reference.eager_mass(model, processor, alone, tiny.images_of(chat), tokens, [0, 2, 3]).sum(-1)
        for step in range(len(tokens)):
            mean = attention[: step + 1].mean()
            raw = 0.8 * mean / (attention[step] + mean)
            weight = raw if step == 0 else 0.6 * weight + 0.4 * raw  # noqa: F821
            merged = (1 - weight) * with_images[step] + weight * with_captions[step]
            torch.testing.assert_close(output.scores[step][row], merged.log(), atol=1e-4, rtol=0)
            entropy = -(with_images[step] * with_images[step].log()).sum()
            kept = [
                getattr(result.merge, name)[step] for name in ("visual_attention", "raw_weight", "weight", "entropy")
            ]
            assert kept == pytest.approx(torch.stack([attention[step], raw, weight, entropy]).tolist(), abs=1e-4)
            assert result.merge.changed[step] == (merged.argmax() != with_images[step].argmax())


def test_captions_are_the_models_own_and_the_vision_tower_runs_once(family):
    model, processor = family
    config, runs = SATMConfig(caption_prompt="Say.", caption_budget=5), []
    strategy = SATM(processor, UNEVEN, config)
    tower = next(module for name, module in model.model.named_children() if name.startswith("vis"))
    with tower.register_forward_hook(lambda *_: runs.append(1)):
        output = model.generate(**tiny.plain_inputs(processor, UNEVEN), custom_generate=strategy, max_new_tokens=2)
    for result, chat in zip(strategy.results(output), UNEVEN, strict=True):
        for caption, image in zip(result.captions, tiny.images_of(chat), strict=True):
            inputs = Prompts(processor).encode([tiny.chat([image], "Say.")])
            stock = model.generate(**inputs, max_new_tokens=5)[0, inputs["input_ids"].shape[1] :]
            assert caption == processor.tokenizer.decode(stock, skip_special_tokens=True).strip()
    assert len(runs) == (1 if accepts_features(model) and model.config.model_type != "llava_onevision" else 2)


def test_both_pathways_share_one_pass_a_step(vlm):
    model, processor = vlm
    shapes = []
    with model.register_forward_pre_hook(
        lambda _, args, kwargs: shapes.append(tuple(kwargs["input_ids"].shape)), with_kwargs=True
    ):
        model.generate(
            **tiny.plain_inputs(processor, UNEVEN),
            custom_generate=SATM(processor, UNEVEN, captions=BRIEF),
            max_new_tokens=6,
        )
    assert shapes[2:] == [(4, 1)] * 5


def test_a_chat_without_images_is_plain_generation(family):
    model, processor = family
    for chats in ([tiny.chat([], "Hello")], [tiny.chat([], "Hello"), UNEVEN[1]]):
        inputs = tiny.plain_inputs(processor, chats)
        strategy = SATM(processor, chats, SATMConfig(caption_budget=2))
        ours = model.generate(**inputs, custom_generate=strategy, max_new_tokens=6)
        assert ours[0].tolist() == model.generate(**inputs, max_new_tokens=6)[0].tolist()
        assert strategy.results(ours)[0].captions == []


def test_end_tokens_padding_processors_and_criteria_act_as_in_generate(vlm):
    model, processor = vlm
    inputs = tiny.plain_inputs(processor, UNEVEN)
    start, plain = inputs["input_ids"].shape[1], model.generate(**inputs, max_new_tokens=9)

    class AfterSeven(StoppingCriteria):
        def __call__(self, input_ids, scores, **kwargs):
            return torch.full((len(input_ids),), input_ids.shape[1] >= start + 7)

    def ban(input_ids, scores):
        return scores.index_fill(1, plain[1, start + 1], -torch.inf)

    options = {
        "max_new_tokens": 9,
        "eos_token_id": int(plain[0, start + 2]),
        "logits_processor": [ban],
        "stopping_criteria": [AfterSeven()],
    }
    strategy = SATM(processor, UNEVEN, SATMConfig(max_weight=0), BRIEF)
    ours = model.generate(**inputs, custom_generate=strategy, **options)
    assert ours.tolist() == model.generate(**inputs, **options).tolist()
    lengths = (ours[:, start:] != processor.tokenizer.pad_token_id).sum(-1).tolist()
    assert [len(result.merge.weight) for result in strategy.results(ours)] == lengths
    assert lengths[0] <= 3


def test_streaming_and_any_attention_implementation():
    model, processor = tiny.shared("internvl", "eager")
    streamer = TextIteratorStreamer(processor.tokenizer, skip_prompt=True, skip_special_tokens=True, timeout=1)
    strategy = SATM(processor, UNEVEN[1], captions=BRIEF[1], streamer=streamer)
    output = model.generate(**tiny.plain_inputs(processor, UNEVEN[1:]), custom_generate=strategy, max_new_tokens=6)
    assert "".join(streamer) == strategy.results(output)[0].text != ""
    assert model.config.text_config._attn_implementation == "eager"


@pytest.mark.parametrize(
    ("strategy", "options", "named"),
    [
        ({}, {"num_beams": 2}, "beam search"),
        ({}, {"use_cache": False}, "use_cache"),
        ({}, {"output_hidden_states": True, "return_dict_in_generate": True}, "output_hidden_states"),
        ({"captions": ["one"]}, {}, "one text for each image"),
        ({"messages": UNEVEN[0], "captions": None}, {}, "messages given to SATM"),
        ({"weight_rule": lambda *_: 2.0}, {}, "from 0 to 1"),
    ],
)
def test_refusals_name_their_cause(vlm, strategy, options, named):
    model, processor = vlm
    with pytest.raises(ValueError, match=named):
        made = SATM(processor, **{"messages": UNEVEN, "captions": BRIEF, **strategy})
        model.generate(**tiny.plain_inputs(processor, UNEVEN), custom_generate=made, max_new_tokens=2, **options)
