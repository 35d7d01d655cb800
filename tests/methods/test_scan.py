import gc
import itertools
import math
import weakref

import pytest
import torch

import hf_pulse
import reference
import tiny
from hf_pulse import ImageCache, ScanConfig, rank_images
from hf_pulse.inputs.questions.chat import labelled
from hf_pulse.methods.options import configure
from hf_pulse.methods.scan import method as scanning
from hf_pulse.models.prompting.prompts import Prompts
from running import SHORT

CAT = "Which image shows a cat?"
PROBE = ScanConfig(probe="Is it red?", chunk_size=2)


@pytest.fixture
def scored(monkeypatch):
    """Stands in for the model's judgement, so that what `scan` does with it can be checked."""

    def install(scores):
        monkeypatch.setattr(
            scanning, "score_images", lambda engine, *_: [dict(zip(engine.sources, scores, strict=True))]
        )

    return install


def prompt_of(vlm, *arguments, **keywords):
    model, processor = vlm
    seen = []
    with model.register_forward_pre_hook(lambda _, args, kwargs: seen.append(kwargs["input_ids"]), with_kwargs=True):
        result = hf_pulse.ask(model, processor, *arguments, **keywords)
    return result, processor.tokenizer.decode(max(seen, key=lambda ids: ids.shape[1])[0], skip_special_tokens=True)


@pytest.mark.parametrize("name", [*tiny.FAMILIES, "gemma3_narrow"])
def test_each_image_alone_scores_as_in_a_plain_forward_pass(name):
    model, processor = tiny.shared(name, "sdpa")
    scores = rank_images(model, processor, tiny.pictures(3), "Which?", PROBE, cache=ImageCache())
    for score, image in zip(scores, tiny.pictures(3), strict=True):
        logits = reference.alone(model, processor, image, "Is it red? Answer yes or no.")
        assert score == pytest.approx(float(reference.yes_minus_no(processor, logits)), abs=1e-4)


@pytest.mark.parametrize("name", [*tiny.FAMILIES, "gemma3_narrow"])
def test_a_shared_prefill_scores_as_one_gated_pass_for_each_image(name):
    model, processor = tiny.shared(name, "sdpa")
    images, config = tiny.pictures(3), PROBE.replace(shared_prefill=True, chunk_size=3, gate_strength=3.0)
    parts = [
        part for number, image in enumerate(images, 1) for part in labelled(number, {"type": "image", "image": image})
    ]
    head, tail = (
        Prompts(processor)
        .render([[{"role": "user", "content": [*parts, {"type": "text", "text": "§"}]}]])[0]
        .split("§")
    )
    inputs = processor(text=[head], images=[images], return_tensors="pt")
    start, spans = inputs["input_ids"].shape[1], reference.image_positions(model, processor, inputs, images)
    for index, score in enumerate(rank_images(model, processor, images, "Which?", config, cache=ImageCache())):
        tokens = processor.tokenizer.encode(f"Look at image {index + 1}. Is it red? Answer yes or no.{tail}")
        bias = torch.zeros(start + len(tokens), start + len(tokens))
        bias[start:, torch.cat(spans[:index] + spans[index + 1 :])] = -3.0
        logits = reference.logits(model, inputs, [*tokens, 0], lambda mask, bias=bias: mask + bias)[-1]
        assert score == pytest.approx(float(reference.yes_minus_no(processor, logits)), abs=1e-4)


def test_an_image_is_encoded_once_and_again_when_the_weights_change():
    model, processor = tiny.build("internvl")
    runs = []
    model.model.vision_tower.register_forward_hook(lambda *_: runs.append(1))
    first = rank_images(model, processor, tiny.pictures(4), "Which shows a cat?")
    rank_images(model, processor, tiny.pictures(4)[::-1], "Is there a dog?")
    assert len(runs) == 4
    with torch.no_grad():
        model.model.multi_modal_projector.linear_2.weight.mul_(3)
    assert rank_images(model, processor, tiny.pictures(4), "Which shows a cat?") != first


def test_a_cache_frees_tensors_past_its_bound_and_keeps_what_came_first(vlm):
    model, processor = vlm
    states, bound, passes = [], 40_000, itertools.count()

    def note_prefill(module, args, output):
        layers = (output.get("past_key_values") or output["cache"]).layers
        if next(passes) % 2 == 0:  # every other pass is a check
            states.extend((weakref.ref(one), one.nbytes) for layer in layers for one in (layer.keys, layer.values))

    cache = ImageCache(bound)
    with model.register_forward_hook(note_prefill):
        rank_images(model, processor, tiny.pictures(12), "Which?", PROBE, cache=cache, batch_size=1)
        gc.collect()
        assert (
            bound / 3
            < sum(size for state, size in states if state() is not None)
            <= bound
            < sum(size for _, size in states) / 2
        )
        rank_images(model, processor, tiny.pictures(2), "Which?", PROBE.replace(probe="Blue?"), cache=cache)
    assert next(passes) == 2 * 12 + 1


@pytest.mark.parametrize("shared", [False, True])
def test_a_folder_larger_than_the_context_is_streamed_and_bad_files_are_reported(tmp_path, shared):
    model, processor = tiny.build("internvl")
    model.config.text_config.max_position_embeddings = 330
    for seed in range(40):
        tiny.picture(seed).save(tmp_path / f"{seed + 1}.png")
    (tmp_path / "7.png").write_bytes(b"not an image")
    config = PROBE.replace(shared_prefill=shared, chunk_size=20, shortlist=30, threshold=-99.0)
    with pytest.warns(UserWarning, match=r"image 7: .*7\.png"):
        result = hf_pulse.ask(model, processor, tmp_path, "Which?", "scan", config=config, max_new_tokens=2)
    assert (len(result.scores), result.scores[6]) == (40, -math.inf)
    assert "7.png" in result.notes[0]
    best = sorted(range(1, 41), key=lambda number: -result.scores[number - 1])
    assert result.shortlist == sorted(best[: len(result.shortlist)])
    assert len(result.shortlist) < 30


def test_the_shortlist_keeps_the_users_numbers_and_letters(vlm, scored):
    scored([-1, 2, -3, 5])
    result, prompt = prompt_of(vlm, tiny.pictures(4), CAT, "scan", ["<image>"] * 4 + ["none"])
    assert result.shortlist == [2, 4]
    assert [line for line in prompt.splitlines() if line[1:2] == "."] == ["B. Image 2:", "D. Image 4:", "E. none"]
    assert "Of the 4 images, 2 show a cat: Image 2, Image 4." in prompt
    assert result.answer in ("B", "D", "E")


def test_without_a_match_the_best_image_stays(vlm, scored):
    scored([-3, -1, -2])
    result, prompt = prompt_of(vlm, tiny.pictures(3), CAT, "scan", ["Image 1", "image 2", "Image 3"])
    assert (result.shortlist, result.answer) == ([2], "B")
    assert "No image shows a cat." in prompt


def test_another_method_can_answer_under_the_original_numbers(vlm, scored):
    scored([-1] * 10 + [1, -1, 1])
    config = {"answer_with": "pulse", **vars(SHORT), "sweep": True}
    result = hf_pulse.ask(*vlm, tiny.pictures(13), CAT, "scan", config=config, trace=True)
    assert [block.images for block in result.blocks if block.kind == "focus"] == [(11,), (13,)]
    assert result.trace.numbers == [11, 13]


@pytest.mark.parametrize(
    ("question", "choices"),
    [
        ("Which two are the same?", None),
        ("Is there a cat in image 2?", None),
        ("Which has no cat?", None),
        ("Does every image have a dog?", None),
        ("Is there a change over time?", None),
        ("Which matches <image>?", ["<image>"] * 3),
    ],
)
def test_a_question_that_needs_all_images_is_answered_exactly_as_without_scan(vlm, question, choices):
    scanned, direct = (
        hf_pulse.ask(*vlm, tiny.pictures(4), question, name, choices, max_new_tokens=24) for name in ("scan", "direct")
    )
    assert (scanned.token_ids, scanned.shortlist) == (direct.token_ids, [1, 2, 3, 4])
    assert "every image was kept" in scanned.notes[0]


def test_a_ranking_follows_the_questions_conditions(vlm):
    def ranked(question="?", **fields):
        return torch.tensor(rank_images(*vlm, tiny.pictures(3), question, ScanConfig(**fields)))

    cat, dog = (ranked(probe=f"Does this image show a {name}?") for name in ("cat", "dog"))
    torch.testing.assert_close(ranked("Which has a cat but not a dog?"), torch.minimum(cat, -dog))
    torch.testing.assert_close(ranked("Which images show a cat or a dog?"), torch.maximum(cat, dog))
    torch.testing.assert_close(ranked("a cat"), cat)


def test_measured_focus_can_answer_on_the_shortlist(vlm, scored):
    scored([-1, 2, -3, 5])
    result = hf_pulse.ask(*vlm, tiny.pictures(4), CAT, "scan", config={"answer_with": "pulse_measured"}, trace=True)
    assert list(map(bool, result.evidence)) == [False, True, False, True]
    assert result.trace.numbers == [2, 4]


def test_an_option_that_both_methods_have_goes_to_the_one_that_is_named(tmp_path):
    method = configure(
        "scan", {"answer_with": "pulse", "gate_strength": 1.0, "pulse.gate_strength": 3.0, "sweep": True}
    )
    assert (method.config.gate_strength, method.inner.config) == (1.0, hf_pulse.PulseFocusConfig(3.0, sweep=True))
    assert configure("scan", {"answer_with": "pulse", "scan.gate_strength": 1.0}).inner.config.gate_strength == 2.0
    method.config.save(tmp_path / "scan.json")
    assert configure("scan", ScanConfig.load(tmp_path / "scan.json")) == method
    with pytest.raises(ValueError, match=r"satm\.momentum"):
        configure("scan", {"answer_with": "pulse", "satm.momentum": 0.5})


def test_rank_images_takes_changed_fields(vlm):
    asked = tiny.pictures(2), "Which image shows a cat?"
    by_fields = hf_pulse.rank_images(*vlm, *asked, {"probe": "Red?"})
    assert by_fields == hf_pulse.rank_images(*vlm, *asked, hf_pulse.ScanConfig(probe="Red?"))
    assert by_fields != hf_pulse.rank_images(*vlm, *asked)
