"""What the model is fed under lmms-eval, against what lmms-eval's own wrappers feed it."""

import argparse
import importlib
import sys
import types
from importlib.resources import files

import pytest
import torch
import transformers as tf

import local_data
import tiny
from hf_pulse.cli.evaluate import tasks_path
from hf_pulse.evaluation.records import journal_files, read_records
from hf_pulse.harness import arguments
from hf_pulse.models.loading import load_model

pytestmark = pytest.mark.slow
TASKS = ["muirbench", "blink_art_style", "mmmu_val"]
# The chat wrapper resizes with qwen-vl-utils, to which it does not pass its own bounds.
UNBOUNDED = {"min_pixels": 4 * 32**2, "max_pixels": 16384 * 32**2}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    local_data.write_benchmarks(folder := tmp_path_factory.mktemp("published"))
    local_data.write_mmmu(folder)
    local_data.write_questions(folder, 2)
    config, processor = tiny.qwen3_vl()
    config.vision_config.patch_size = processor.image_processor.patch_size = 16
    for name, parts in [
        ("qwen3_vl", (tf.AutoModelForImageTextToText.from_config(config), processor)),
        ("internvl", tiny.build("internvl", "sdpa")),
    ]:
        for part in parts:
            part.save_pretrained(folder / name)
    return folder


@pytest.fixture
def fed(root, tmp_path, monkeypatch):
    """Evaluates with a wrapper class, and returns the keywords of each call to `generate`, in order of their text."""
    from lmms_eval.evaluator import simple_evaluate
    from lmms_eval.tasks import TaskManager

    monkeypatch.chdir(root)  # the hub's names resolve to the local copies
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", root / "cache")
    for name, value in {
        "HF_TOKEN": "unused",
        "HF_PULSE_DATA": root,
        "HF_PULSE_QUESTIONS": root / "questions.jsonl",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setitem(sys.modules, "decord", types.ModuleType("decord"))  # imported by a wrapper, for videos only
    folders = [tasks_path(), *(str(files("lmms_eval") / "tasks" / name) for name in ("muirbench", "blink", "mmmu"))]
    calls = []

    def generate(model, **keywords):
        calls.append(keywords)
        return torch.nn.functional.pad(keywords["input_ids"], (0, 1), value=model.config.get_text_config().eos_token_id)

    monkeypatch.setattr(tf.GenerationMixin, "generate", generate)

    def evaluate(name, path, family, tasks=TASKS, flags=None, **model_args):
        module, _, attribute = path.rpartition(".")
        own = {"method": "direct", "journal": str(tmp_path / str(len(list(tmp_path.iterdir()))))}
        model_args = (own if "pulse" in name else {"device_map": "cpu"}) | model_args
        model = getattr(importlib.import_module(module), attribute)(
            pretrained=str(root / family), device="cpu", **model_args
        )
        manager = TaskManager(include_path=folders, include_defaults=False, model_name=name)
        command = argparse.Namespace(process_with_media=False, output_path=None, **flags) if flags else None
        calls.clear()
        typed = (flags or {}).get("gen_kwargs")
        simple_evaluate(
            model,
            tasks=tasks,
            task_manager=manager,
            limit=2 if "muirbench" in tasks else 3,
            cli_args=command,
            gen_kwargs=typed,
            bootstrap_iters=0,
        )
        return sorted(calls, key=lambda call: (call["input_ids"].tolist(), call["pixel_values"].float().sum()))

    return evaluate


INTERNVL = "pulse_internvl", "hf_pulse.harness.lmms_model.PulseInternVL", "internvl"
QWEN = "pulse_qwen3_vl", "hf_pulse.harness.lmms_model.PulseQwen3VL", "qwen3_vl"


def text_of(call, root, family):
    return tf.AutoTokenizer.from_pretrained(root / family).decode(call["input_ids"][0])


@pytest.mark.parametrize("tasks", [TASKS[:2], TASKS[2:]], ids=["muirbench and blink", "mmmu"])
@pytest.mark.parametrize(
    ("ours", "theirs", "model_args"),
    [
        (INTERNVL, ("internvl_hf", "lmms_eval.models.chat.internvl_hf.InternVLHf"), {}),
        (QWEN, ("qwen3_vl", "lmms_eval.models.chat.qwen3_vl.Qwen3_VL"), UNBOUNDED),
    ],
    ids=["internvl", "qwen3_vl"],
)
def test_direct_feeds_the_text_and_images_that_the_familys_wrapper_does(fed, ours, theirs, model_args, tasks):
    expected, found = fed(*theirs, ours[2], tasks), fed(*ours, tasks, **model_args)
    assert len(found) == (3 if tasks == ["mmmu_val"] else 4)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["input_ids"].tolist() == theirs["input_ids"].tolist()
        assert ours["pixel_values"].shape == theirs["pixel_values"].shape
        assert (ours["pixel_values"] - theirs["pixel_values"]).abs().mean() < 0.02  # bfloat16, and another resampler


def test_qwen_has_the_bounds_of_the_wrapper_that_applies_them(fed):
    expected = fed("qwen3_vl", "lmms_eval.models.simple.qwen3_vl.Qwen3_VL", "qwen3_vl", ["blink_art_style"])
    found = fed(*QWEN, ["blink_art_style"])
    assert [call["image_grid_thw"].tolist() for call in found] == [call["image_grid_thw"].tolist() for call in expected]
    assert found[0]["image_grid_thw"].prod(-1).min() * 16**2 >= 200_704


def test_internvls_images_share_a_prompts_tiles(fed):
    def tiles(**model_args):
        return [len(call["pixel_values"]) for call in fed(*INTERNVL, ["pulse_local"], min_patches=4, **model_args)]

    assert tiles(total_patches=2) == [2, 2]
    assert min(tiles(total_patches="none")) >= 10


def test_budgets_fit_reasoning_unless_one_is_typed(fed, monkeypatch):
    def roomy(*given, **keywords):
        model, processor = load_model(*given, **keywords)
        model.config.text_config.max_position_embeddings = 2**15
        return model, processor

    def budget(task, method, **keywords):
        return fed(*INTERNVL, [task], method=method, **keywords)[0]["max_new_tokens"]

    monkeypatch.setattr(arguments, "load_model", roomy)
    assert [budget("muirbench", "cot"), budget("pulse_mathvision", "direct")] == [16384, 16384]
    assert [budget("muirbench", "direct"), budget("muirbench", "direct", stock_replies=True)] == [64, 16]
    assert budget("pulse_mathvision", "cot", flags={"gen_kwargs": "max_new_tokens=9"}) == 9


def test_sampling_and_a_system_instruction_are_applied(fed, root, tmp_path):
    flags = {"gen_kwargs": "temperature=0.7,presence_penalty=1.5", "system_instruction": "Be brief."}
    call, _ = fed(*QWEN, ["pulse_local"], flags)
    assert text_of(call, root, "qwen3_vl").startswith("<|im_start|>system\nBe brief.<|im_end|>")
    assert (call["do_sample"], call["temperature"], type(call["logits_processor"][0]).__name__) == (
        True,
        0.7,
        "Penalties",
    )
    assert next(read_records(journal_files([tmp_path]))).run["protocol"]["system_prompt"] == "Be brief."


def test_other_methods_label_each_image_that_a_numbered_mark_names(fed, root):
    texts = [text_of(call, root, "qwen3_vl") for call in fed(*QWEN, ["mmmu_val"], method="cot")]
    assert [text.count("<|vision_start|>") for text in texts].count(2) == 2
    for words in (
        "Is Image 2 brighter than Image 1?",
        "B. Image 2:<|vision_start|>",
        "What is in Image 1:<|vision_start|>",
    ):
        assert any(words in text for text in texts)
