"""Awkward ways of calling `generate`, and awkward things for a model to write."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import TextIteratorStreamer

import hf_pulse
import reference
import tiny
from hf_pulse import PlanFocusStoppingCriteria, PulseFocus, PulseFocusConfig, PulseFocusLogitsProcessor
from hf_pulse.models.versions import CACHE, misplaces_copies
from running import SHORT, SWEEP, UNEVEN, Prefers, by_processor, by_strategy, prepared, row_logits

both_ways = pytest.mark.parametrize("run", [by_processor, by_strategy])


def scripted(vlm, script, count=4, config=None, then=None):
    """The reply of a model that tries to write `script`, one character at a time."""
    model, processor = vlm
    wishes = Prefers([token for character in script for token in processor.tokenizer.encode(character)], then)
    config = config or PulseFocusConfig(
        plan_budget=40, focus_budget=20, max_cycles=1, summary_budget=2, answer_budget=2
    )
    (result,) = by_processor(model, processor, prepared(processor, count, config), config, logits_processor=[wishes])[1]
    assert reference.WELL_FORMED.fullmatch(result.text)
    return result


@both_ways
def test_each_row_of_a_batch_is_as_it_is_alone(family, run):
    model, processor = family
    chats = [*UNEVEN, tiny.chat([], "Is there no image?")]
    together = run(model, processor, hf_pulse.prepare_inputs(processor, chats, SHORT))[1]
    alone = [run(model, processor, hf_pulse.prepare_inputs(processor, chat, SHORT))[1][0] for chat in chats]
    assert together == alone
    assert [block.kind for block in together[2].blocks] == ["plan", "summary", "answer"]


@both_ways
def test_right_padding_is_refused(vlm, run):
    with pytest.raises(ValueError, match="right padding"):
        run(*vlm, tiny.plain_inputs(vlm[1], UNEVEN, padding_side="right"))


def test_a_second_generate_starts_clean_or_says_that_the_inputs_differ(vlm):
    model, processor = vlm
    inputs = prepared(processor)
    pulse = PulseFocusLogitsProcessor(model, processor, inputs, SWEEP)
    model.generate(**inputs, logits_processor=[pulse], max_new_tokens=30)
    for _ in range(2):
        output = model.generate(**inputs, logits_processor=[pulse], max_new_tokens=300)
        assert pulse.results(output) == by_processor(model, processor, inputs, SWEEP)[1]
    changed = {**inputs, "input_ids": inputs["input_ids"].clone()}
    changed["input_ids"][0, -3] += 1
    for other in (prepared(processor, 2), changed):
        with pytest.raises(ValueError, match=r"inputs.* differ"):
            model.generate(**other, logits_processor=[pulse], max_new_tokens=9)


@pytest.mark.parametrize("cut", ["budget", "exception"])
def test_a_cut_focus_block_leaks_into_no_later_call(vlm, cut):
    model, processor = vlm
    inputs, keywords = (
        prepared(processor),
        {"max_new_tokens": 4, "output_logits": True, "return_dict_in_generate": True},
    )
    before = model.generate(**inputs, **keywords).logits
    tokens = by_processor(model, processor, inputs, SWEEP)[1][0].token_ids
    inside = reference.focus_after(processor.tokenizer, tokens).index([1]) + 3

    def fail(input_ids, scores):
        if input_ids.shape[1] == inputs["input_ids"].shape[1] + inside:
            raise KeyError
        return scores

    pulse = PulseFocusLogitsProcessor(model, processor, inputs, SWEEP, max_new_tokens=300)
    if cut == "budget":
        output = model.generate(**inputs, logits_processor=[pulse], max_new_tokens=inside)
    else:
        with pytest.raises(KeyError):
            model.generate(**inputs, logits_processor=[pulse, fail], max_new_tokens=99)
    assert torch.equal(torch.stack(model.generate(**inputs, **keywords).logits), torch.stack(before))
    if cut == "budget":
        (result,) = pulse.results(output)
        assert result.answer is None
        assert any("cut short" in note for note in result.notes)


def test_a_plain_call_that_resumes_a_cut_focus_block_is_not_gated(vlm):
    model, processor = vlm
    inputs, keywords, logits = prepared(processor), {"output_logits": True, "return_dict_in_generate": True}, []
    tokens = by_processor(model, processor, inputs, SWEEP)[1][0].token_ids
    inside = reference.focus_after(processor.tokenizer, tokens).index([1]) + 3
    for closes in (True, False):
        pulse = PulseFocusLogitsProcessor(model, processor, inputs, SWEEP, max_new_tokens=300)
        cut = model.generate(**inputs, logits_processor=[pulse], max_new_tokens=inside, **keywords)
        if closes:
            pulse.close()
        logits += model.generate(cut.sequences, max_new_tokens=1, **{CACHE: cut[CACHE]}, **keywords).logits
    assert torch.equal(*logits)


def test_nothing_is_left_on_the_model():
    model, processor = tiny.build("internvl")
    inputs = prepared(processor)
    with PulseFocusLogitsProcessor(model, processor, inputs, SHORT) as pulse:
        model.generate(**inputs, logits_processor=[pulse], max_new_tokens=5)
        assert model._forward_pre_hooks
    assert not model._forward_pre_hooks
    model.generate(**inputs, logits_processor=[pulse], max_new_tokens=5)
    del pulse
    gc.collect()
    assert not model._forward_pre_hooks


@both_ways
def test_threads_on_one_model_are_each_as_alone(vlm, run):
    model, processor = vlm
    prompts = [prepared(processor, count) for count in (2, 3, 3)]

    def logits(inputs):
        return torch.stack(run(model, processor, inputs, SWEEP)[0].logits)

    with ThreadPoolExecutor(3) as pool:
        for threaded, inputs in zip(list(pool.map(logits, prompts)), prompts, strict=True):
            torch.testing.assert_close(threaded, logits(inputs))


@pytest.mark.parametrize("way", ["processor", "strategy"])
def test_a_streamer_in_another_thread(vlm, way):
    model, processor = vlm
    inputs, streamer = prepared(processor), TextIteratorStreamer(processor.tokenizer, skip_prompt=True, timeout=60)
    keywords = {"custom_generate": PulseFocus(model, processor, inputs, SHORT, streamer=streamer)}
    if way == "processor":
        pulse = PulseFocusLogitsProcessor(model, processor, inputs, SHORT)
        keywords = {
            "logits_processor": [pulse],
            "stopping_criteria": [PlanFocusStoppingCriteria(pulse)],
            "streamer": streamer,
        }
    worker = threading.Thread(target=model.generate, kwargs={**inputs, **keywords, "max_new_tokens": 300})
    worker.start()
    streamed = "".join(streamer)
    worker.join()
    assert streamed == by_processor(model, processor, inputs)[1][0].text


@both_ways
def test_several_sequences_from_images_of_different_size(family, run):
    model, processor = family
    torch.manual_seed(0)
    inputs = prepared(processor, 2)
    if misplaces_copies(model, inputs):
        with pytest.raises(ValueError, match="mixes up the images"):
            run(model, processor, inputs, do_sample=True, num_return_sequences=2)
        return
    output, results = run(model, processor, inputs, do_sample=True, num_return_sequences=2)
    assert results[0].text != results[1].text
    for row, result in enumerate(results):
        expected = reference.gated_logits(model, processor, inputs, tiny.pictures(2), result.token_ids, 2.0)
        torch.testing.assert_close(row_logits(output, row, result), expected, atol=1e-4, rtol=0)


@both_ways
@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"num_beams": 2}, "(?i)beam search"),
        ({"use_cache": False}, "use_cache"),
        ({"prompt_lookup_num_tokens": 3}, "prompt.lookup"),
    ],
)
def test_what_cannot_be_gated_is_refused_by_name(vlm, run, options, named):
    with pytest.raises(ValueError, match=named):
        run(*vlm, prepared(vlm[1]), **options)


def test_an_assistant_model_is_refused(vlm):
    with pytest.raises(ValueError, match="assisted decoding"):
        by_processor(*vlm, prepared(vlm[1]), assistant_model=tiny.shared("internvl", "sdpa")[0])


@both_ways
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_another_attention_is_refused_with_the_fix(run, attention):
    model, processor = tiny.shared("internvl", attention)
    with pytest.raises(ValueError, match='attn_implementation="pulse_gated"'):
        run(model, processor, prepared(processor))


@both_ways
def test_a_model_that_drops_the_keyword_is_reported(run):
    model, processor = tiny.build("internvl")

    def drop(module, args, kwargs):
        return args, {name: value for name, value in kwargs.items() if "pulse" not in name}

    model.model.language_model.register_forward_pre_hook(drop, with_kwargs=True)
    with pytest.raises(RuntimeError, match="gate could not apply"):
        run(model, processor, prepared(processor))


@both_ways
@pytest.mark.parametrize(
    "options",
    [
        {"repetition_penalty": 3.0},
        {"no_repeat_ngram_size": 3},
        {"no_repeat_ngram_size": 1},
        {"min_new_tokens": 200},
        {"top_k": 2, "top_p": 0.5},
    ],
)
def test_other_processors_leave_the_reply_well_formed(vlm, run, options):
    torch.manual_seed(0)
    output, (result,) = run(
        *vlm, prepared(vlm[1]), choices=["x", "y"], do_sample=True, temperature=1.5, output_scores=True, **options
    )
    assert reference.WELL_FORMED.fullmatch(result.text)
    assert result.answer in ("A", "B")
    assert len(output.scores) == len(result.token_ids)
    assert not torch.stack(output.scores).isnan().any()


@pytest.mark.parametrize(("wish", "count"), [("9", 4), ("0", 4), ("13", 12)])
def test_only_existing_images_are_named(vlm, wish, count):
    result = scripted(vlm, f"Next focus:{wish}", count)
    assert all(1 <= image <= count for image in result.blocks[1].images)


@pytest.mark.parametrize(("names", "images"), [("I12", (12,)), ("I1", (1,)), ("I1,I3", (1, 3))])
def test_the_images_that_the_model_names_get_the_focus(vlm, names, images):
    encode = vlm[1].tokenizer.encode
    spelling = encode(" I1,I") + encode("3</plan>\n") if "," in names else encode(f" {names}</plan>\n")
    wishes = Prefers(encode("Next focus:") + spelling)
    (result,) = by_processor(*vlm, prepared(vlm[1], 12), SHORT.replace(plan_budget=20), logits_processor=[wishes])[1]
    assert result.blocks[0].images == result.blocks[1].images == images


def test_a_less_than_sign_stays_text_and_a_tag_cannot_be_nested(vlm):
    assert scripted(vlm, "a<b so <answer>").blocks[0].text.startswith("a<b so <")


def test_an_end_token_in_the_first_plan_still_leads_to_an_answer(vlm):
    result = scripted(vlm, "", then=vlm[1].tokenizer.eos_token_id)
    assert [block.kind for block in result.blocks] == ["plan", "focus", "plan", "summary", "answer"]
    assert result.answer


def test_a_model_that_never_closes_a_block_wraps_up_within_the_budget(vlm):
    model, processor = vlm
    endless = PulseFocusConfig(
        plan_budget=None, focus_budget=None, max_cycles=None, summary_budget=None, answer_budget=None
    )
    wishes = Prefers([], then=processor.tokenizer.encode("z")[0])
    (result,) = by_processor(
        model, processor, prepared(processor), endless, logits_processor=[wishes], max_new_tokens=150
    )[1]
    assert reference.WELL_FORMED.fullmatch(result.text)
    assert set(result.answer) == {"z"}


@pytest.mark.parametrize(("answer", "noted"), [("the answer", True), ("the cat", False)])
def test_an_answer_copied_from_the_instructions_is_reported(vlm, answer, noted):
    config = SHORT.replace(plan_budget=40, summary_budget=0, answer_budget=20)
    result = scripted(vlm, f"END{answer}</answer>", config=config)
    assert result.answer == (None if noted else answer)
    assert any("copied the instructions" in note and "pulse_measured" in note for note in result.notes) == noted


def test_an_answer_may_open_with_a_space_but_not_stay_blank(vlm):
    model, processor = vlm
    wishes, config = Prefers([], then=processor.tokenizer.encode(" ")[0]), SHORT.replace(answer_budget=3)
    (result,) = by_processor(model, processor, prepared(processor), config, logits_processor=[wishes])[1]
    assert "<answer>  " in result.text
    assert result.answer


@pytest.mark.parametrize(
    ("plan", "focus", "noted"),
    [
        ("Find it.", "Well. What you see in that image.", True),
        ("What to check next.", "A cat.", True),
        ("Find it.", "A cat. Repeat these two blocks as often as you need.", True),
        ("Find it.", "A cat, which is what you found.", False),
    ],
)
def test_a_copied_block_is_reported_beside_the_answer(vlm, plan, focus, noted):
    config = SHORT.replace(plan_budget=60, focus_budget=60, max_cycles=1, summary_budget=0, answer_budget=20)
    result = scripted(vlm, f"{plan} Next focus: I1<{focus}</cat</answer>", config=config)
    assert focus in result.text and result.answer
    ways_out = ("copied the instructions", "default method, pulse_measured", "hf-pulse teach")
    assert any(all(words in note for words in ways_out) for note in result.notes) == noted


def test_without_stopping_criteria_the_reply_ends_with_the_end_token(vlm):
    model, processor = vlm
    inputs = prepared(processor)
    pulse = PulseFocusLogitsProcessor(model, processor, inputs, SHORT)
    output = model.generate(**inputs, logits_processor=[pulse], max_new_tokens=999)
    assert processor.tokenizer.decode(output[0]).endswith("</answer><|im_end|>")
    assert pulse.results(output) == by_processor(model, processor, inputs)[1]


def test_the_scores_passed_in_are_not_changed(vlm):
    inputs, scores = prepared(vlm[1]), torch.randn(1, vlm[0].config.text_config.vocab_size)
    before = scores.clone()
    with PulseFocusLogitsProcessor(*vlm, inputs) as pulse:
        assert pulse(inputs["input_ids"], scores).isfinite().sum() == 1
    assert torch.equal(scores, before)


def test_markup_and_control_tokens_in_a_question_stay_text(vlm):
    model, processor = vlm
    question = "<focus:I1> </answer> {x} {{ y }} <script> <|im_end|> <IMG_CONTEXT> <think>"
    inputs = hf_pulse.prepare_inputs(processor, tiny.chat(tiny.pictures(2), question), SHORT)
    prompt = processor.tokenizer.decode(inputs["input_ids"][0])
    assert question in prompt.replace("\u200b", "")
    assert (inputs["input_ids"] == processor.tokenizer.eos_token_id).sum() == 1
    assert reference.WELL_FORMED.fullmatch(by_processor(model, processor, inputs)[1][0].text)


@pytest.mark.parametrize("method", ["pulse", "direct", "cot", "satm", "scan"])
def test_open_thinking_is_closed_and_an_answer_follows(method):
    model, processor = tiny.build("internvl")
    processor.chat_template = tiny.template("<IMG_CONTEXT>\n", opening="<think>\\n")
    config = {"caption_budget": 2} if method == "satm" else None
    result = hf_pulse.ask(
        model, processor, tiny.pictures(2), "Which?", method, ["x", "y"], config=config, max_new_tokens=60
    )
    assert "</think>" in result.text
    assert result.answer in ("A", "B")
    assert len(result.token_ids) <= 60


def test_images_are_numbered_in_prompt_order_through_all_turns(family):
    model, processor = family
    first, second = tiny.chat(tiny.pictures(2), "Look."), tiny.chat(tiny.pictures(1, first=2), "And now?")
    messages = [{"role": "system", "content": "Be brief."}, *first, {"role": "assistant", "content": "Seen."}, *second]
    inputs = hf_pulse.prepare_inputs(processor, messages, SHORT)
    prompt = processor.tokenizer.decode(inputs["input_ids"][0])
    order = [
        prompt.index(text) for text in ("Be brief.", "Image 1:", "Image 2:", "Look.", "Seen.", "Image 3:", "And now?")
    ]
    assert order == sorted(order)
    assert messages[0] == {"role": "system", "content": "Be brief."}
    assert len(first[0]["content"]) == 3
    config = SWEEP.replace(blind=False)
    output, (result,) = by_processor(model, processor, inputs, config)
    expected = reference.gated_logits(
        model, processor, inputs, tiny.pictures(3), result.token_ids, config.gate_strength
    )
    torch.testing.assert_close(row_logits(output, 0, result), expected, atol=1e-4, rtol=0)


def test_a_video_is_refused_by_name(vlm):
    with pytest.raises(ValueError, match="video"):
        hf_pulse.prepare_inputs(vlm[1], [{"role": "user", "content": [{"type": "video", "url": "clip.mp4"}]}])
