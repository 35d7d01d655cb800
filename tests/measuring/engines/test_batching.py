"""The local engine in batches: the same values as one subject at a time, in fewer passes."""

import contextlib
import gc
import threading
from unittest import mock

import pytest
import torch
import transformers as tf
from PIL import Image

import devices
import hf_pulse
import reference
import tiny
import zoo
from counting import fill, work
from hf_pulse import ImageCache, Plan
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.engines.protocol import Excerpt
from hf_pulse.models.backend import Backend
from hf_pulse.models.devices import batch_size as sizes
from hf_pulse.models.prompting.prompts import Prompts

RED = Plan("count", ["Red?"])
FAMILIES = [*tiny.FAMILIES, "gemma3_narrow", *["qwen3_5"] * hasattr(tf, "Qwen3_5Config")]


def engine_of(vlm, images, batch_size, cache=None):
    return LocalEngine(Backend(*vlm, cache, batch_size), dict(enumerate(images, 1)))


def checked(engine, *questions):
    """For each question, a value for each picture."""
    values = [[] for _ in questions]
    for chunk in engine.chunks(list(engine.sources), questions, lambda _: None):
        for question, own in zip(questions, values, strict=True):
            own += engine.check(question, chunk)
    return values


@contextlib.contextmanager
def shapes_of(model):
    """The rows and tokens of each pass."""
    seen = []
    with model.register_forward_pre_hook(lambda _, __, given: seen.append(given["input_ids"].shape), with_kwargs=True):
        yield seen


@pytest.mark.parametrize("cache", [None, ImageCache], ids=["pixels", "features"])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_batch_of_mixed_sizes_gives_what_each_picture_does_in_a_plain_forward_pass(name, cache):
    vlm, images = tiny.shared(name, "sdpa"), tiny.pictures(4)
    with work(vlm[0]) as done:
        (values,) = checked(engine_of(vlm, images, 4, cache and cache()), "Red?")
    assert (done["tower"], done["passes"]) == (1, 2)
    alone = [reference.yes_minus_no(vlm[1], reference.alone(*vlm, one, "Red? Answer yes or no.")) for one in images]
    assert values == pytest.approx(list(map(float, alone)), abs=2e-4)


@pytest.mark.parametrize("name", ["qwen3_vl", *FAMILIES[-2:]])
def test_counts_lines_and_likeness_do_not_depend_on_the_batch(name):
    texts = [Excerpt("Total 5"), Excerpt("A longer text, which has to be padded for."), Excerpt("Tax", 2), 3, 1, 3]

    def values(size):
        engine = engine_of(tiny.shared(name, "sdpa"), tiny.pictures(3), size, ImageCache())
        return engine.count("How many?", texts), engine.read("What?", texts, 4), engine.compare(2, [3, 1])

    (counts, lines, likeness), alone = values(8), values(1)
    assert counts == [pytest.approx(odds, abs=1e-4) for odds in alone[0]]
    assert lines == [(text, pytest.approx(sure, abs=1e-4), ended) for text, sure, ended in alone[1]]
    assert likeness == pytest.approx(alone[2], abs=1e-4)
    assert len({line.text for line in lines}) > 2


@pytest.mark.skipif(not tf.__version__.startswith("5.27"), reason="the recipes follow transformers 5.27")
@pytest.mark.parametrize("model_type", ["perception_lm", "mistral3", "lfm2_vl", "minicpmv4_6"])
def test_pixels_are_padded_only_for_a_model_that_can_tell(model_type):
    vlm, images = zoo.build(model_type), [tiny.picture(0).resize(size) for size in ((128, 64), (64, 64), (60, 130))]
    (together,), (alone,) = (checked(engine_of(vlm, images, size, ImageCache()), "Red?") for size in (4, 1))
    assert together == pytest.approx(alone, abs=1e-4)


def test_64_pictures_take_eight_passes_and_a_further_check_four(vlm, tmp_path):
    with work(vlm[0]) as done:
        result = hf_pulse.ask(*vlm, fill(tmp_path, 64), "?", plan=RED, batch_size=16)
    assert (done["passes"], done["tower"], done["decoded"], result.checked) == (8, 4, 64, 64)
    with work(vlm[0]) as done:
        checked(engine_of(vlm, sorted(tmp_path.iterdir()), 16), "Red?", "Blue?")
    assert (done["passes"], done["tower"]) == (12, 4)


@pytest.mark.parametrize("name", ["internvl", "qwen3_vl"])
def test_a_batch_waits_for_the_device_twice_beside_the_models_own_waits(name):
    model, _ = vlm = tiny.shared(name)
    engine = engine_of(vlm, tiny.pictures(8), 4, ImageCache())
    with (
        devices.Waits() as waits,
        waits.excluding(model, "forward"),
        waits.excluding(model.model, "get_image_features"),
    ):
        checked(engine, "Red?")
    assert waits.count == 2 * 2


def test_a_batchs_pixels_are_joined_ahead_and_any_part_of_it_can_still_be_asked():
    vlm, joins, cat = tiny.shared("qwen3_vl"), [], torch.cat
    (expected,) = checked(engine_of(vlm, tiny.pictures(4), 1), "Red?")

    def noting(tensors, *arguments, **keywords):
        if tensors[0].shape[1:] == (3 * 2 * 4 * 4,) and len(tensors) == 4:  # patches
            joins.append(threading.current_thread())
        return cat(tensors, *arguments, **keywords)

    for numbers in ([1, 2, 3, 4], [4, 2]):
        engine = engine_of(vlm, tiny.pictures(4), 4, ImageCache())
        with mock.patch.object(torch, "cat", noting):
            (values,) = [engine.check("Red?", numbers) for _ in engine.chunks([1, 2, 3, 4], [], lambda _: None)]
        assert values == pytest.approx([expected[number - 1] for number in numbers], abs=1e-4)
    assert len(joins) == 2 and threading.main_thread() not in joins


def test_the_tensors_and_pictures_in_memory_do_not_grow_with_the_folder(vlm, tmp_path):
    engine, alive = engine_of(vlm, sorted(fill(tmp_path, 24).iterdir()), 2, ImageCache(0)), []
    for chunk in engine.chunks(list(engine.sources), ["Red?"], lambda _: None):
        engine.check("Red?", chunk)
        gc.collect()
        alive.append(sum(issubclass(type(one), torch.Tensor | Image.Image) for one in gc.get_objects()))
    assert alive[-1] <= alive[0]


def test_cache_hits_are_left_out_of_a_batch(vlm):
    images, cache = tiny.pictures(6), ImageCache()
    known = hf_pulse.ask(*vlm, images[::2], "?", plan=RED, cache=cache).evidence
    with shapes_of(vlm[0]) as shapes:
        assert hf_pulse.ask(*vlm, images, "?", plan=RED, cache=cache, batch_size=8).evidence[::2] == known
    assert [rows for rows, _ in shapes] == [3, 3]


def test_rows_of_very_different_lengths_are_prefilled_apart_and_asked_together(vlm):
    texts = [Excerpt(letter * count) for letter, count in zip("qzjxv", (900, 5, 6, 890, 7), strict=True)]
    with shapes_of(vlm[0]) as shapes:
        engine_of(vlm, [], 8).check("Red?", texts)
    assert [(rows, length > 800) for rows, length in shapes] == [(3, False), (2, True), (5, False)]


def test_further_questions_about_a_text_cost_one_short_pass_each_until_others_take_its_room(vlm, monkeypatch):
    monkeypatch.setattr(sizes, "_ROW_TOKENS", 150)
    engine, texts = engine_of(vlm, [], 1), [Excerpt(letter * 100) for letter in "qzj"]
    with shapes_of(vlm[0]) as shapes:
        for at in (0, 0, 1, 0, 2, 0, 1):
            engine.check("Red?", [texts[at]])
    assert "".join("P" if length > 100 else "q" for _, length in shapes) == "Pq q Pq q Pq q Pq".replace(" ", "")


@pytest.mark.parametrize("place", ["tower", "prefill", "question"])
def test_running_out_of_memory_halves_the_batch_and_loses_nothing(vlm, place):
    model, images, rows = vlm[0], tiny.pictures(44)[1::4], []
    expected = checked(engine_of(vlm, images, 1), "Red?", "Blue?")

    def limited(_, args, given):
        count = len(given["pixel_values"] if place == "tower" else given["input_ids"])
        if place == "tower" or (place == "prefill") == (given["position_ids"].min() == 0):
            if count > 3:
                raise torch.OutOfMemoryError("no room")
            rows.append(count)

    module = model.model.vision_tower if place == "tower" else model
    with module.register_forward_pre_hook(limited, with_kwargs=True):
        values = checked(engine_of(vlm, images, 8, ImageCache()), "Red?", "Blue?")
    assert values == [pytest.approx(own, abs=1e-4) for own in expected]
    assert max(rows) == 2


@pytest.mark.parametrize(("error", "tries"), [(torch.OutOfMemoryError("no room"), 3), (RuntimeError("other"), 1)])
def test_other_errors_and_no_memory_for_one_picture_are_raised(vlm, error, tries):
    failing = mock.Mock(side_effect=error)
    with vlm[0].register_forward_pre_hook(failing), pytest.raises(type(error)):
        hf_pulse.ask(*vlm, tiny.pictures(4), "?", plan=RED, batch_size=4)
    assert failing.call_count == tries


@pytest.mark.parametrize(("gigabytes", "rows"), [(0.5, 1), (6, 4), (60, 32)])
def test_the_default_batch_follows_a_gpus_free_memory(monkeypatch, gigabytes, rows):
    config = tf.Qwen3Config(hidden_size=4096, num_hidden_layers=36, num_attention_heads=32, num_key_value_heads=8)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (int(gigabytes * 10**9), 0))
    model = mock.Mock(device=torch.device("cuda"), dtype=torch.bfloat16, config=config)
    assert sizes.BatchSize.for_decoder(model, None).rows == rows


@pytest.mark.parametrize("size", [0, -1, 2.0, "8", True])
def test_a_bad_batch_size_is_refused_by_name(vlm, size):
    with pytest.raises(ValueError, match="batch_size must be a whole number"):
        hf_pulse.ask(*vlm, tiny.pictures(1), "?", batch_size=size)
    with pytest.raises(ValueError, match="batch_size must be a whole number"):
        hf_pulse.load("no model is loaded", batch_size=size)


@pytest.mark.parametrize("seen_before", [False, True])
def test_the_next_batch_and_no_more_is_prepared_while_the_model_runs(vlm, tmp_path, monkeypatch, seen_before):
    files, cache = sorted(fill(tmp_path, 12).iterdir()), ImageCache()
    monkeypatch.setattr(Backend, "keeps_features", False)
    cache.shelves["prefills"] = ImageCache(0).shelves["prefills"]
    checked(engine_of(vlm, files if seen_before else tiny.pictures(1, first=20), 2, cache), "Blue?")
    prepared, progress, ahead, tokenize = [], threading.Condition(), [], Prompts.tokenize

    def noting(self, *arguments):
        inputs = tokenize(self, *arguments)
        with progress:
            prepared.append(inputs)
            progress.notify()
        return inputs

    def running(*_):
        """For files that are known, it takes two batches to find out that the cache has no answers."""
        wanted = 2 * (len(ahead) + 1) if seen_before and not ahead else min(2 * (len(ahead) + 2), 12)
        with progress:
            progress.wait_for(lambda: len(prepared) >= wanted, timeout=20)
            ahead.append(len(prepared))

    monkeypatch.setattr(Prompts, "tokenize", noting)
    with vlm[0].model.vision_tower.register_forward_hook(running):
        checked(engine_of(vlm, files, 2, cache), "Red?")
    assert ahead == [2 if seen_before else 4, 6, 8, 10, 12, 12]
