"""What is computed once, and what must be computed again."""

import os
import shutil

import pytest
import torch
from PIL import Image

import hf_pulse
import media
import tiny
from counting import fill, work
from hf_pulse import Check, ImageCache, Plan, rank_images
from hf_pulse.generation.jobs.job import Job
from hf_pulse.inputs.files.names import ImageError
from hf_pulse.inputs.questions.question import Question
from hf_pulse.methods.options import configure
from hf_pulse.models import ContextError
from hf_pulse.models.backend import Backend
from hf_pulse.models.vision.resolution import needed_size

CAT, DOG = "Which images show a cat?", "How many images show a dog?"
EVERYTHING = Plan("each", Check("How many?", "count", compare=">=", bound=0), value="What is it?")


@pytest.fixture
def photos(tmp_path):
    return fill(tmp_path / "photos", 3)


@pytest.fixture
def disk(tmp_path):
    """A new object each time, as another process would have."""
    return lambda *bound, **rest: ImageCache(*bound, folder=tmp_path / "cache", **rest)


def keeps_features(vlm):
    return Backend(*vlm).keeps_features


def assert_alike(results, expected):
    """A batch of another size rounds differently."""
    for result, other in zip(results, expected, strict=True):
        assert (result.answer, result.images, result.notes) == (other.answer, other.images, other.notes)
        assert result.evidence == (other.evidence and [pytest.approx(row, abs=1e-4) for row in other.evidence])


def test_a_repeated_question_costs_nothing_and_a_new_one_no_encoding(family, photos, disk):
    plain = [hf_pulse.ask(*family, photos, question) for question in (CAT, DOG)]
    assert hf_pulse.ask(*family, photos, CAT, cache=disk()) == plain[0]
    with work(family[0]) as done:
        assert hf_pulse.ask(*family, photos, CAT, cache=disk()) == plain[0]
        assert not done
        assert hf_pulse.ask(*family, photos, DOG, cache=disk()) == plain[1]
    assert (done["decoded"], done["tower"]) == ((0, 0) if keeps_features(family) else (3, 3))


@pytest.mark.parametrize("plan", [EVERYTHING, Plan("like", reference=2), Plan("lookup", "Red?", value="What?")])
def test_every_kind_of_measurement_comes_back_from_the_disk(vlm, photos, disk, plan):
    def ask(**keywords):
        return hf_pulse.ask(*vlm, photos, "?", plan=plan, config={"focus_budget": 3, "threshold": -99.0}, **keywords)

    assert ask(cache=disk()) == (plain := ask())
    with work(vlm[0]) as done:
        assert ask(cache=disk()) == plain
    assert not done


def test_captions_are_written_once_for_their_settings(vlm, photos, disk):
    def ask(budget, **keywords):
        with work(vlm[0]) as done:
            config = {"caption_budget": budget}
            return hf_pulse.ask(*vlm, photos, "?", "satm", config=config, max_new_tokens=2, **keywords), done["passes"]

    (plain, all_passes), (first, _), (second, passes) = ask(5), ask(5, cache=disk()), ask(5, cache=disk())
    assert (plain.captions, plain.text) == (first.captions, first.text) == (second.captions, second.text)
    assert passes == all_passes - 5
    assert ask(2, cache=disk())[0].captions == ask(2)[0].captions != plain.captions


def test_a_changed_file_is_read_again_though_its_size_and_time_are_the_same(vlm, tmp_path, disk):
    tiny.picture(0).save(path := tmp_path / "a.bmp")
    before, status = rank_images(*vlm, path, "a cat", cache=disk()), path.stat()
    tiny.picture(4).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    assert rank_images(*vlm, path, "a cat", cache=disk()) == rank_images(*vlm, tiny.picture(4), "a cat") != before


def test_a_moved_folder_is_decoded_once_and_pages_are_kept_apart(vlm, photos, disk, tmp_path):
    media.write_pages(photos / "fax.tif", tiny.pictures(2, first=5))
    scores = rank_images(*vlm, photos, "a cat", cache=disk())
    assert rank_images(*vlm, photos, "a cat", cache=disk()) == scores
    assert len(set(scores)) == 5
    (photos / "fax.tif").unlink()
    shutil.move(photos, tmp_path / "moved")
    for decoded in (3, 0):
        with work(vlm[0]) as done:
            assert rank_images(*vlm, tmp_path / "moved", "a cat", cache=disk()) == scores[:3]
        assert (done["decoded"], done["passes"]) == (decoded, 0)


def edit_one_value(model, processor):
    model.model.multi_modal_projector.linear_2.weight.data[3, 5] += 1


def fused_step(model, processor):
    weight = model.lm_head.weight
    weight.grad = torch.randn_like(weight)
    torch.optim.AdamW([weight], lr=0.1, fused=True).step()


CHANGES = [
    edit_one_value,
    fused_step,
    lambda model, _: model.lm_head.weight.data.copy_(model.lm_head.weight.data.flip(1)),
    lambda model, _: model.double(),
    lambda _, processor: setattr(processor.image_processor, "image_mean", (0.1, 0.1, 0.1)),
    lambda _, processor: setattr(processor, "chat_template", tiny.template("<IMG_CONTEXT>\n", opening="So")),
]


@pytest.mark.parametrize("change", CHANGES)
def test_no_cache_answers_for_other_weights_or_settings(photos, disk, change):
    vlm, cache = tiny.build("internvl"), disk()
    before = rank_images(*vlm, photos, "a cat", cache=cache)
    change(*vlm)
    assert rank_images(*vlm, photos, "a cat", cache=cache) == rank_images(*vlm, photos, "a cat", cache=ImageCache(0))
    assert rank_images(*vlm, photos, "a cat", cache=disk()) != before


def test_a_kept_backend_sees_new_weights_and_another_system_prompt(photos):
    vlm = tiny.build("internvl")
    backend = Backend(*vlm, ImageCache())

    def evidence(system=""):
        question = Question(CAT, dict(enumerate(photos.iterdir(), 1)), {}, system=system)
        return Job.create(backend, configure("pulse_measured"), [question]).run()[0].evidence

    first = evidence()
    assert evidence("Be kind.") != first == evidence()
    edit_one_value(*vlm)
    assert evidence() != first


def test_each_state_of_an_adapter_has_its_own_scores(photos, disk):
    peft = pytest.importorskip("peft", exc_type=ImportError)
    base, processor = tiny.build("internvl")
    config = peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False)
    model, cache, seen = peft.get_peft_model(base, config).eval(), disk(), []

    def note():
        seen.append(scores := rank_images(model, processor, photos, "a cat", cache=cache))
        assert scores == rank_images(model, processor, photos, "a cat", cache=ImageCache(0))

    model.add_adapter("other", config)
    note()
    with model.disable_adapter():
        note()
    model.set_adapter("other")
    note()
    model = model.merge_and_unload()
    note()
    assert seen[0] != seen[1] != seen[2] != seen[0]


def test_offloaded_weights_are_read_too(photos, disk):
    from accelerate import cpu_offload

    plain, changed = tiny.build("internvl"), tiny.build("internvl")
    edit_one_value(*changed)
    expected = [rank_images(*vlm, photos, "a cat", cache=ImageCache(0)) for vlm in (plain, changed)]
    for vlm, scores in zip((plain, changed), expected, strict=True):
        cpu_offload(vlm[0].model.multi_modal_projector, "cpu")
        assert rank_images(*vlm, photos, "a cat", cache=disk()) == scores


def test_a_cache_that_cannot_be_made_warns_once_and_changes_nothing(vlm, photos):
    with pytest.warns(UserWarning, match="going on without it") as warned:
        result = hf_pulse.ask(*vlm, photos, CAT, cache=ImageCache(folder=photos / "1.png" / "cache"))
    assert result == hf_pulse.ask(*vlm, photos, CAT)
    assert sum("cache" in str(one.message) for one in warned) == 1


def test_a_folder_larger_than_the_cache_gives_hits_in_proportion(vlm, tmp_path):
    images, encoded = tiny.pictures(80)[1::4], []  # of one size
    for bound in (16_000, 32_000):
        cache = ImageCache(bound)
        rank_images(*vlm, images, "a cat", cache=cache, batch_size=1)
        with work(vlm[0]) as done:
            rank_images(*vlm, images, "a dog", cache=cache)
        encoded.append(done["tower"])
    small, large = (len(images) - count for count in encoded)
    assert 0 < 2 * small <= large + 1 < len(images)


@pytest.mark.parametrize("method", ["pulse_measured", "scan"])
def test_several_questions_share_one_encoding_with_no_cache_at_all(vlm, tmp_path, method):
    folder, keywords = fill(tmp_path, 12), {"config": {"shortlist": 1} if method == "scan" else {"threshold": -99.0}}
    questions = [CAT, DOG, "Which image shows a bus?"]
    alone = [hf_pulse.ask(*vlm, folder, one, method, max_new_tokens=99, **keywords) for one in questions]
    with work(vlm[0]) as done:
        together = hf_pulse.ask(*vlm, folder, questions, method, cache=ImageCache(0), max_new_tokens=99, **keywords)
    assert_alike(together, alone)
    assert done["tower"] == done["decoded"] == 12 + (3 if method == "scan" else 0)  # then each shortlist
    assert [result.checked for result in together] == [12] * 3


def test_several_questions_to_a_stock_method(vlm, photos):
    alone = [hf_pulse.ask(*vlm, photos, one, "direct", max_new_tokens=3) for one in (CAT, DOG)]
    with work(vlm[0]) as done:
        assert hf_pulse.ask(*vlm, photos, [CAT, DOG], "direct", max_new_tokens=3) == alone
    assert done["tower"] == (3 if keeps_features(vlm) else 2)
    with pytest.raises(ValueError, match="empty"):
        hf_pulse.ask(*vlm, photos, [])


@pytest.mark.filterwarnings("ignore:skipped image")
@pytest.mark.parametrize(
    ("question", "method", "config"),
    [
        (CAT, "pulse_measured", {}),
        (CAT, "pulse_measured", {"shared_prefill": True}),
        ("Tell a story.", "pulse_measured", {}),
        (CAT, "scan", {}),
        ("Which has no cat?", "scan", {}),
    ],
)
def test_an_image_that_is_refused_or_unreadable_is_named_and_skipped(photos, question, method, config):
    Image.new("RGB", (1100, 5)).save(photos / "4.png")
    (photos / "5.png").write_bytes(b"cut")
    vlm = tiny.shared("qwen2_5_vl")
    result = hf_pulse.ask(*vlm, photos, question, method, config=config, max_new_tokens=40)
    assert result.skipped == [4, 5]
    assert [note.startswith("skipped 2 images") for note in result.notes if "4.png" in note and "5.png" in note] == [
        True
    ]
    with pytest.raises(ImageError, match=r"4\.png.*aspect ratio"):
        hf_pulse.ask(*vlm, [photos / "1.png", photos / "4.png"], question, "direct")


@pytest.mark.parametrize(
    "keywords",
    [
        {"question": "long " * 3000, "plan": Plan("list", "Red?")},
        {"question": "?", "plan": Plan("list", "long " * 3000)},
        {"question": "long " * 3000, "method": "scan", "config": {"probe": "Red?"}},
    ],
)
def test_a_question_too_long_is_refused_before_any_work(vlm, photos, keywords):
    with work(vlm[0]) as done, pytest.raises(ContextError):
        hf_pulse.ask(*vlm, photos, **keywords)
    assert not done


@pytest.mark.parametrize("method", ["pulse_measured", "direct"])
def test_a_large_photograph_is_reduced_and_an_ordinary_one_is_not(vlm, tmp_path, monkeypatch, method):
    for name, size in (("a", (4000, 3000)), ("b", (1600, 1100))):
        Image.new("RGB", size, "red").save(tmp_path / f"{name}.jpg")
    needed_size(Backend(*vlm))
    sizes, call = set(), type(vlm[1]).__call__

    def noted(self, images=None, **keywords):
        sizes.update(image.size for row in images or () for image in row)
        return call(self, images=images, **keywords)

    monkeypatch.setattr(type(vlm[1]), "__call__", noted)
    hf_pulse.ask(*vlm, tmp_path, CAT, method, max_new_tokens=40)
    assert {size for size in sizes if size[0] > 64} == {(1000, 750), (1600, 1100)}


def test_the_size_that_is_needed_follows_the_processor():
    backend = Backend(*tiny.build("gemma3"))
    backend.processor.image_processor.size = type(backend.processor.image_processor.size)(height=896, width=896)
    assert needed_size(backend) == 896
    backend.processor.image_processor.do_resize = False
    assert needed_size(backend) is None


def test_equal_images_are_checked_once(vlm):
    rows, (one, other) = [], tiny.pictures(2)
    with vlm[0].register_forward_hook(lambda *given: rows.append(len(given[2].logits))):
        scores = rank_images(*vlm, [one, other, one.copy(), one], "a cat", cache=ImageCache())
    assert (rows, scores) == (
        [2, 2] if keeps_features(vlm) else [1, 1, 2],
        [scores[0], scores[1], scores[0], scores[0]],
    )
    assert scores[0] != scores[1]
