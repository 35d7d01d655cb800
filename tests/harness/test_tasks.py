"""What each task makes of its benchmark's rows."""

import importlib
from collections import Counter
from pathlib import Path

import pytest

import local_data
import tiny
from hf_pulse import is_correct

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    local_data.write_benchmarks(folder := tmp_path_factory.mktemp("benchmarks"))
    return folder


@pytest.fixture
def samples(root, monkeypatch):
    monkeypatch.setenv("HF_PULSE_DATA", str(root))
    monkeypatch.setenv("HF_PULSE_COCO", str(root / "coco"))

    def load(task):
        config = local_data.task_configs()[f"pulse_{task}"]
        module, _, function = config["process_docs"].rpartition(".")
        return getattr(importlib.import_module(module), function)(config)

    return load


def layout(sample):
    return "".join(part.get("text", "#") for part in sample.question().chat()[0]["content"])


def test_images_stay_where_the_question_and_options_put_them(samples):
    matching = samples("muirbench")[0]
    assert layout(matching) == "Which matches Image 1:#\n?\nChoices:\nA. Image 2:#\nB. None\nC. Image 3:#\n"
    assert [image.tobytes() for image in matching.images()] == [image.tobytes() for image in tiny.pictures(3)]
    assert layout(samples("mathvision")[0]).startswith("Fold Image 1:#\n into . Which?")
    assert (
        layout(samples("blink_counting")[0])
        == "Image 1:#\nImage 2:#\nWhich?\nSelect from the following choices.\n(A) left\n(B) right"
    )


def test_mathvista_golds_are_option_texts_and_floats_have_a_precision(samples):
    choice, number = samples("mathvista")
    assert (choice.gold, number.precision) == ("B", 1)
    assert "cm" in number.text


def test_mathverse_versions(samples):
    assert [len(samples(f"mathverse_{name}")[0].choices) for name in ("text_dominant", "text_lite", "vision_only")] == [
        4,
        4,
        0,
    ]
    assert samples("mathverse_text_lite")[0].several
    assert "#" not in layout(samples("mathverse_text_only")[0])
    assert "question in the image" in layout(samples("mathverse_vision_only")[0])


def test_haystacks_are_shuffled_the_same_way_every_time(samples):
    orders = [
        [path.name for path in samples(f"visual_haystacks_single_{size}")[0].images()] for size in (2, 3, 5, 10, 2)
    ]
    assert orders[0] == orders[-1]
    assert len({order.index("0.jpg") for order in orders}) > 1


def test_needles_are_balanced(samples):
    assert Counter((sample.group, sample.gold) for sample in samples("needles")) == {
        **{("which", letter): 5 for letter in "ABCD"},
        **{("exists", letter): 10 for letter in "AB"},
    }


def test_kinds_are_built_from_any_coco_folder_and_their_golds_follow_its_labels(samples, tmp_path, caplog):
    labels, made = local_data.write_coco_labels(tmp_path), samples("kinds")
    assert "caption" in caplog.text
    assert {"which", "total", "list", "sum", "reference", "needle"} <= {sample.group for sample in made[:23]}
    assert [sample.key for sample in samples("kinds")] == [sample.key for sample in made]
    for sample in (sample for sample in made if sample.group in ("list", "count")):
        (kind,) = (index for index, name in enumerate(("dog", "fire hydrant", "glass")) if name in sample.text)
        having = {f"{label['image_id']}.jpg" for label in labels if label["category_id"] == kind}
        found = [number for number, path in enumerate(sample.images(), 1) if Path(path).name in having]
        assert is_correct(str(len(found)) if sample.group == "count" else ", ".join(map(str, found)), sample.gold)
    assert "Hund" in samples("kinds_de")[0].text


def test_a_folder_without_labels_is_named(samples, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_PULSE_COCO", str(tmp_path))
    with pytest.raises(ValueError, match="has no COCO-format JSON file"):
        samples("kinds")


def test_a_missing_local_copy_is_not_silently_replaced_by_the_hub(samples, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_PULSE_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="no folder MUIRBENCH"):
        samples("muirbench")


@pytest.mark.parametrize(("task", "name"), [("receipts", "labels.jsonl"), ("mmlongbench_doc", "questions.jsonl")])
def test_the_document_tasks_say_what_is_missing(samples, monkeypatch, tmp_path, task, name):
    monkeypatch.delenv("HF_PULSE_DATA")
    with pytest.raises(ValueError, match=f"set HF_PULSE_DATA to .*{name}"):
        samples(task)
    monkeypatch.setenv("HF_PULSE_DATA", str(tmp_path))
    row = '{"image": "a.jpg", "document": "a.pdf", "question": "Why?", "answer": 1, "format": "Int"}'
    for content, message in [(None, f"has no .*{name}"), ("\n{}", "line 2: expected"), (row, "a.* does not exist")]:
        if content:
            (tmp_path / name).write_text(content)
        with pytest.raises(ValueError, match=message):
            samples(task)
