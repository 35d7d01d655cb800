"""The index, from a tiny SigLIP, and `ask` with it."""

import os
import re
import shutil
import socket
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import torch

import hf_pulse
import tiny
from counting import fill, work
from hf_pulse import ImageCache, Plan, index_images
from hf_pulse.cli.main import main
from hf_pulse.inputs.files.listing import list_images
from hf_pulse.measuring.engines.indexing import index_for
from hf_pulse.measuring.engines.local import answers
from hf_pulse.measuring.running import search
from hf_pulse.models.vision.encoder import Encoder

COUNT, CAT = 60, Plan("best", ["Does this image show a cat?"])
pytestmark = pytest.mark.usefixtures("encoder")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("photos"), COUNT)


@pytest.fixture
def encoded(monkeypatch):
    """The images that the encoder is given."""
    images, encode = [], Encoder.pictures
    monkeypatch.setattr(Encoder, "pictures", lambda self, new: images.extend(new) or encode(self, new))
    return images


@pytest.fixture
def ask(vlm, tmp_path, monkeypatch):
    """Each time with the cache opened anew, and with a model that says yes to everything."""
    monkeypatch.setattr(answers, "checks", lambda backend, question, batch, numbers: [9.0] * len(numbers))

    def asked(images, **keywords):
        cache = ImageCache(folder=tmp_path / "cache")
        return hf_pulse.ask(*vlm, images, "?", plan=CAT, cache=cache, max_new_tokens=40, **keywords)

    return asked


def cosines(phrases, images):
    model, pixels, tokenizer = tiny.siglip()
    ids = tokenizer(phrases, padding="max_length", max_length=64, return_tensors="pt")["input_ids"]
    with torch.no_grad():
        output = model(input_ids=ids, **pixels(images, return_tensors="pt"))
    return (output.image_embeds @ output.text_embeds.T).numpy()


def test_the_scores_of_whole_phrases_are_the_encoders_cosines(encoded):
    images = tiny.pictures(5)
    index = index_for(dict(enumerate(images, 1)), None)
    expected = cosines(["a dog on a sofa", "a sofa on a dog"], images)
    for numbers in ([4], [1, 2, 3, 4, 5]):
        scores = index(["A dog on a sofa", "a sofa on a dog"], numbers)
        assert np.allclose([scores[number] for number in numbers], expected[np.array(numbers) - 1], atol=1e-3)
    assert len(encoded) == 5


def test_a_large_folder_is_ranked_by_itself_and_only_once(vlm, photos, ask, encoded, tmp_path):
    with work(vlm[0]) as done:
        result = ask(photos)
    best = cosines(["a cat"], [hf_pulse.load_image(one) for one in list_images(photos)])[:, 0].argsort()[-8:] + 1
    assert [number for number, taken in enumerate(result.evidence, 1) if taken] == sorted(best)
    assert (len(encoded), done["tower"], result.checked) == (COUNT, 8, 8)
    with work(vlm[0]) as done:
        assert ask(photos).evidence == result.evidence
    assert (len(encoded), done) == (COUNT, {})
    ask(fill(shutil.copytree(photos, tmp_path / "copy"), 1, first=COUNT))
    assert len(encoded) == COUNT + 1


def test_a_small_folder_and_cached_checks_need_no_index(photos, ask, encoded, monkeypatch):
    few = list_images(photos)[:12]
    assert ask(few).checked == 12
    monkeypatch.setattr(search, "SMALL", 10)
    assert (ask(few).checked, encoded) == (12, [])
    assert (ask(list_images(photos)[:24], exhaustive=True).checked, encoded) == (24, [])


@pytest.mark.parametrize("indexed_first", [True, False])
def test_a_damaged_photograph_gives_the_matches_and_a_note(vlm, photos, ask, tmp_path, indexed_first):
    folder = shutil.copytree(photos, tmp_path / "copy")
    if indexed_first:
        index_images(*vlm, folder, ImageCache(folder=tmp_path / "cache"))
    (folder / "7.png").write_bytes((folder / "7.png").read_bytes()[:200])
    with pytest.warns(UserWarning, match="7.png") as warned:
        result = ask(folder)
    assert (len(result.images), result.skipped) == (1, [7])
    assert sum(one.category is UserWarning for one in warned) == 1  # older libraries add deprecations
    assert any("7.png" in note for note in result.notes)
    assert any(note.startswith(f"8 of {COUNT - 1} images") for note in result.notes)


def test_without_the_encoder_all_are_checked_and_a_note_says_why(vlm, photos, ask, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SMALL", 10)
    monkeypatch.setenv("HF_PULSE_ENCODER", "owner/encoder")
    with mock.patch("transformers.PretrainedConfig.get_config_dict", side_effect=OSError("offline.\nMore")):
        result = ask(list_images(photos)[:12])
        with pytest.raises(ValueError, match="owner/encoder could not be loaded"):
            index_images(*vlm, photos, ImageCache(folder=tmp_path))
    assert result.checked == 12
    assert (
        "every image was checked, since the index's encoder owner/encoder could not be loaded: offline" in result.notes
    )


def test_indexing_resumes_and_serves_every_model(vlm, tmp_path, encoded):
    folder, encode = fill(tmp_path / "photos", COUNT), Encoder.pictures

    def until_interrupted(self, images):
        if len(encoded) == 20:
            raise KeyboardInterrupt
        return encode(self, images)

    with mock.patch.object(Encoder, "pictures", until_interrupted), pytest.raises(KeyboardInterrupt):
        index_images(*vlm, folder, ImageCache(folder=tmp_path / "cache"))
    (folder / "bad.png").write_bytes(b"cut")
    with pytest.warns(UserWarning, match="bad.png"):
        total, added, notes = index_images(*tiny.shared("idefics3"), folder, ImageCache(folder=tmp_path / "cache"))
    assert (total, added, len(notes), len(encoded)) == (COUNT, COUNT - 20, 1, COUNT)


def test_the_encoder_takes_batches_and_halves_them_when_memory_runs_out(vlm, tmp_path, monkeypatch):
    sizes, encode = [], Encoder.pictures

    def limited(self, pixels):
        sizes.append(len(pixels))
        if len(pixels) > 8:
            raise torch.OutOfMemoryError
        return encode(self, pixels)

    monkeypatch.setattr(Encoder, "pictures", limited)
    images, cache = tiny.pictures(20), ImageCache(folder=tmp_path)
    assert index_images(*vlm, images, cache, batch_size=16).added == 20
    scores = index_for(dict(enumerate(images)), cache)(["a cat"], range(20))
    assert sizes == [16, 8, 8, 4]
    assert np.allclose([scores[number] for number in range(20)], cosines(["a cat"], images), atol=1e-3)


@pytest.mark.filterwarnings("ignore:cannot use the cache")
def test_an_index_that_cannot_be_kept_is_an_error(vlm, photos, tmp_path):
    for cache, message in (
        (ImageCache(), "needs a cache on disk"),
        (ImageCache(folder=photos / "1.png"), "cannot be saved"),
        (ImageCache(folder=tmp_path, max_disk_bytes=25_000), "do not fit"),
    ):
        with pytest.raises((ValueError, OSError), match=message):
            index_images(*vlm, photos, cache)


@pytest.mark.slow
def test_two_processes_share_the_files_and_only_one_opens_the_cache(saved, photos, tmp_path, capsys):
    command = ["index", str(photos), "--model", saved("internvl"), "--device", "cpu"]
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


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
