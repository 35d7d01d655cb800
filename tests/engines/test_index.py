"""The index, and searching by it."""

import os
import re
import shutil
import socket
import subprocess
import sys
from functools import partial

import pytest
import torch

import hf_pulse
import reference
import tiny
from counting import fill, work
from hf_pulse import Check, ImageCache, Plan, index_images
from hf_pulse.cli.main import main
from hf_pulse.engines.indexing import ranked_by_index
from hf_pulse.engines.local.engine import LocalEngine
from hf_pulse.engines.local.looks import Apart
from hf_pulse.engines.local.reuse import recall_of
from hf_pulse.engines.pictures import digest
from hf_pulse.engines.words import INDEX, word_ids
from hf_pulse.measuring.search import Patience, _ranked
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import load_for_command
from hf_pulse.sources.images import list_images

CAT, COUNT = "Which images show a cat?", 40


def word_scores(model, processor, image):
    """By word, above the image's lowest: from one plain forward pass."""
    head, tail = processor.apply_chat_template(tiny.chat([image], "§"), add_generation_prompt=True).split("§")
    inputs, tokenizer = processor(text=[head], images=[[image]], return_tensors="pt"), processor.tokenizer
    added = tokenizer.encode(f"What is in the image?{tail}The image contains a")
    chances = reference.forward(model, inputs, added).logits[0].log_softmax(-1)
    scores = chances[reference.image_positions(model, processor, inputs, [image])[0]].amax(0) + chances[-1] / 2
    spellings = {}
    for token in range(len(tokenizer)):
        if (word := tokenizer.decode([token]).strip().lower()).isalnum():
            spellings.setdefault(word, []).append(float(scores[token]))
    means = {word: sum(values) / len(values) for word, values in spellings.items()}
    return {word: mean - min(means.values()) for word, mean in means.items()}


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    folder, cache = fill(tmp_path_factory.mktemp("photos"), COUNT), tmp_path_factory.mktemp("index")
    assert index_images(*tiny.shared("internvl"), folder, ImageCache(folder=cache)) == (COUNT, COUNT, [])
    return folder, cache


@pytest.fixture
def search(vlm, indexed, tmp_path, monkeypatch):
    """Asks with the model's verdicts replaced. Returns the result, and the images in the order of checking."""

    def ask(question, matching=(), images=indexed[0], **keywords):
        order = []

        def verdicts(self, question, numbers):
            order.extend(numbers)
            return [9.0 if number in matching else -9.0 for number in numbers]

        monkeypatch.setattr(Apart, "yes_against_no", verdicts)
        shutil.copytree(indexed[1], tmp_path / "cache", dirs_exist_ok=True)
        return hf_pulse.ask(*vlm, images, question, cache=ImageCache(folder=tmp_path / "cache"), **keywords), order

    return ask


def test_an_entry_holds_the_models_own_word_scores(family, tmp_path):
    image, cache = tiny.picture(1), ImageCache(folder=tmp_path)
    index_images(*family, [image], cache)
    backend, expected = Backend(*family, cache), word_scores(*family, image)
    ids = dict(zip((piece.strip().lower() for piece in backend.vocabulary.pieces), word_ids(backend), strict=True))
    found = recall_of(backend).get(INDEX, digest(image)).scores(torch.tensor([ids[word] for word in expected]).numpy())
    assert found.tolist() == pytest.approx(list(expected.values()), abs=max(expected.values()) / 120)


def test_checks_run_from_the_top_of_the_index_and_stop_after_the_matches(vlm, indexed, search):
    plan, scores = Plan("list", "Is there a 7?"), [word_scores(*vlm, image) for image in tiny.pictures(COUNT)]
    stream = LocalEngine(Backend(*vlm, ImageCache(folder=indexed[1])), dict(enumerate(list_images(indexed[0]), 1)))
    ranking = _ranked(partial(ranked_by_index, stream), plan, range(1, COUNT + 1))
    assert sorted(ranking) == list(range(1, COUNT + 1))
    steps = torch.tensor([scores[number - 1]["7"] for number in ranking]).diff()
    assert steps.max() < 0.1 < -steps.sum() / 10  # scores are rounded

    matching = [ranking[place] for place in (0, 6, 13)]
    result, order = search("?", [*matching, ranking[-1]], plan=plan)
    assert sorted(order) == sorted(ranking[:22])
    assert (result.images, result.checked, result.confidence) == (sorted(matching), 22, None)
    assert any(note.startswith(f"22 of {COUNT} images were checked") for note in result.notes)
    assert sum(map(bool, result.evidence)) == 22
    result = search("?", matching, plan=Plan("best", plan.checks))[0]
    assert (result.checked, result.images[0] in matching) == (8, True)
    assert search("?", [], plan=plan)[0].checked == 24


@pytest.mark.parametrize(
    ("question", "keywords"),
    [
        (CAT, {"exhaustive": True}),
        ("How many images show a cat?", {}),
        ("Which images have no cat?", {}),
        ("Does every image show a cat?", {}),
        ("Find every photo with a cat", {}),
        ("?", {"plan": Plan("list", ["A cat?", Check("A dog?", negated=True)])}),
        (CAT, {"choices": ["Image 1 and Image 2", "Image 39 and Image 40"]}),
    ],
)
def test_what_rests_on_all_images_checks_them_all(search, question, keywords):
    result, order = search(question, max_new_tokens=40, **keywords)
    assert (result.checked, len(set(order))) == (COUNT, COUNT)
    assert not any("were checked" in note for note in result.notes)


def test_a_new_image_is_always_checked_and_a_copied_one_is_still_indexed(search, indexed, tmp_path):
    folder = fill(shutil.copytree(indexed[0], tmp_path / "copy"), 1, first=COUNT)
    result, order = search(CAT, [COUNT + 1], folder, max_new_tokens=40)
    assert (result.images, order[0], result.checked) == ([COUNT + 1], COUNT + 1, 25)


def test_patience_grows_with_the_folder_the_matches_and_near_misses():
    def checked(count, chances):
        patience, done = Patience(count, False), 0
        while patience.left:
            patience.note(chances[done] if done < len(chances) else 1e-6)
            done += 1
        return done

    assert [checked(count, [0.9]) for count in (100, 90_000)] == [1 + 8, 1 + 100]
    assert checked(100, [0.9] * 40) == 40 + 20
    assert checked(100, [0.9] + [0.45] * 4) == 1 + 4 + 7


def test_indexing_resumes_and_outlasts_the_features(vlm, tmp_path):
    folder = fill(tmp_path / "photos", COUNT)

    def cache():
        return ImageCache(0, tmp_path / "cache", max_disk_bytes=110_000)

    def interrupt(*_):
        if done["tower"] > 20:
            raise KeyboardInterrupt

    with work(vlm[0]) as done, vlm[0].register_forward_hook(interrupt), pytest.raises(KeyboardInterrupt):
        index_images(*vlm, folder, cache())
    (folder / "bad.png").write_bytes(b"cut")
    with work(vlm[0]) as done, pytest.warns(UserWarning, match="bad.png"):
        total, added, notes = index_images(*vlm, folder, cache())
    assert (total, added, len(notes)) == (COUNT, COUNT - 20, 1)
    assert done["tower"] <= added
    usage = cache().store.usage()
    assert usage["index"][0] == COUNT
    assert usage.get("features", [0])[0] < 2 * COUNT  # an image has two such entries


@pytest.mark.filterwarnings("ignore:cannot use the cache")
def test_an_index_that_cannot_be_kept_is_an_error(vlm, indexed, tmp_path):
    for cache, message in (
        (ImageCache(), "needs a cache on disk"),
        (ImageCache(folder=indexed[0] / "1.png"), "cannot be saved"),
        (ImageCache(folder=tmp_path, max_disk_bytes=25_000), "do not fit"),
    ):
        with pytest.raises((ValueError, OSError), match=message):
            index_images(*vlm, indexed[0], cache)


@pytest.mark.slow
def test_two_processes_share_the_files_and_only_one_opens_the_cache(saved, indexed, tmp_path, capsys):
    command = ["index", str(indexed[0]), "--model", saved("internvl"), "--device", "cpu"]
    # As on two machines, of which the second has no use of the first one's cache.
    launch = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "hf_pulse", *command],
            env=os.environ | launch | {"RANK": str(rank)} | ({"HF_PULSE_CACHE": str(tmp_path)} if rank else {}),
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in (0, 1)
    ]
    printed = [process.communicate(timeout=300)[0] for process in processes]
    assert [re.findall(r"new: (\d+)", text) for text in printed] == [[str(COUNT)], []]
    assert [process.returncode for process in processes] == [0, 0]
    assert not os.listdir(tmp_path)
    assert main(command) == 0
    assert f"Indexed: {COUNT}, of which new: 0" in capsys.readouterr().out
    vlm, cache = load_for_command(saved("internvl"), "cpu"), ImageCache(folder=os.environ["HF_PULSE_CACHE"])
    with work(vlm[0]) as done:
        result = hf_pulse.ask(*vlm, indexed[0], CAT, cache=cache, config={"threshold": 99.0}, max_new_tokens=40)
    assert (result.checked, done["tower"], done["decoded"]) == (24, 0, 0)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
