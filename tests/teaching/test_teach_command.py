"""`hf-pulse teach`, and its adapter in `ask`, `load`, the harnesses and the demo."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from peft import PeftModel
from safetensors.torch import load_file

import hf_pulse
import pupils
import tiny
from forcing import REPLIES, lesson_for
from hf_pulse.cli.main import main
from hf_pulse.evaluation.runner import Protocol
from hf_pulse.generation.focus.taught import config_for, mismatches
from hf_pulse.harness.arguments import ModelArguments
from hf_pulse.models.backend import Backend
from hf_pulse.models.published import INTERNVL
from hf_pulse.teaching import training
from hf_pulse.teaching.config import TeachingConfig
from hf_pulse.teaching.course import teach, train_into

EXAMPLES = Path(__file__).parents[2] / "examples"
LAUNCHED = """
import json, os, pathlib, sys, pytest, pupils
from hf_pulse.cli.main import main
from hf_pulse.teaching import course

def survey(engine, numbers, done, survey=course.survey):
    pathlib.Path(os.environ["RANK"] + ".json").write_text(json.dumps(numbers))
    return survey(engine, numbers, done)

course.survey = survey
pupils.write_album("photos", pytest.MonkeyPatch(), 0)
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def adapter(saved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    with pytest.MonkeyPatch.context() as monkeypatch:
        pupils.write_album(folder / "photos", monkeypatch)
        words = ["teach", str(folder / "photos"), "--output", str(folder / "adapter"), "--model", "./model-idefics3"]
        monkeypatch.chdir(Path(saved("idefics3")).parent)  # the tests then use the adapter from another folder
        assert main([*words, "--steps", "3", "--gate-strength", "3", "--no-cache"]) == 0
    return folder / "adapter"


def test_the_output_is_a_plain_peft_folder_with_its_config(adapter):
    assert sorted(path.name for path in adapter.parent.iterdir()) == ["adapter", "photos"]
    assert hf_pulse.PulseFocusConfig.load(adapter / "pulse_config.json").gate_strength == 3
    model, processor = tiny.build("idefics3")
    inputs = tiny.plain_inputs(processor, [tiny.chat(tiny.pictures(1))])
    with torch.no_grad():
        before, after = model(**inputs).logits, PeftModel.from_pretrained(model, adapter)(**inputs).logits
        torch.testing.assert_close(hf_pulse.load(adapter=adapter).model(**inputs).logits, after, atol=1e-4, rtol=1e-4)
    assert (before - after).abs().max() > 0.01


def test_an_adapter_that_peft_loads_brings_its_config_too(adapter):
    model, processor = tiny.build("idefics3")
    backend = Backend(PeftModel.from_pretrained(model, adapter), processor)
    assert config_for(backend, hf_pulse.PulseFocusConfig()) == TeachingConfig(gate_strength=3).pulse
    assert "gate_strength=3" in mismatches(backend, TeachingConfig(gate_strength=2).pulse)[0]


def test_an_adapter_brings_its_model_method_and_config(adapter, capsys):
    pictures = [str(adapter.parent / "photos" / name) for name in ("1.jpg", "2.jpg")]
    assert main(["ask", *pictures, "-q", "Why?", "--adapter", str(adapter), "--max-new-tokens", "90", "--json"]) == 0
    printed = capsys.readouterr()
    result = hf_pulse.load(adapter=adapter).ask(pictures, "Why?", max_new_tokens=90)
    assert "Running pulse;" in printed.err and json.loads(printed.out)["text"] == result.text
    assert any("code closed them" in note for note in result.notes)
    runner = ModelArguments({"adapter": str(adapter), "plan_budget": "7"}).runner()
    assert runner.method.config == TeachingConfig(gate_strength=3).pulse.replace(plan_budget=7)


def test_the_harness_keeps_the_image_settings_and_the_prompt_of_teaching(tmp_path, saved):
    taught_into(tmp_path / "adapter", "internvl", 1)
    given = {"pretrained": saved("internvl"), "adapter": str(tmp_path / "adapter")}
    published = replace(INTERNVL, system_prompt="Be helpful.")
    kept, asked_for = (ModelArguments(given | more, published).runner() for more in ({}, {"published": "true"}))
    assert (kept.backend.processor.image_processor.max_patches, kept.protocol) == (3, Protocol())
    assert asked_for.backend.processor.image_processor.max_patches == 12


def test_teaching_leaves_images_whole_on_any_device_and_the_adapter_says_so(tmp_path, monkeypatch):
    model, processor = tiny.build("idefics3", "sdpa")
    assert processor.image_processor.do_image_splitting
    album = pupils.write_album(tmp_path / "photos", monkeypatch)
    teach(Backend(model, processor, hf_pulse.ImageCache()), album, tmp_path / "adapter", TeachingConfig(1))
    assert json.loads((tmp_path / "adapter/image_settings.json").read_text())["do_image_splitting"] is False


def test_training_stays_on_the_gpu_that_the_model_is_on(tmp_path, monkeypatch):
    chosen, backend = [], SimpleNamespace(device=torch.device("cuda:1"), model=SimpleNamespace(dtype=torch.float32))
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    try:
        arguments = training.arguments_for(backend, TeachingConfig(), 1, tmp_path, False)
        assert [arguments.device, Accelerator().device, chosen[-1]] == [backend.device] * 3
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)  # noqa: SLF001


def test_an_adapter_for_another_model_is_refused(adapter, saved):
    with pytest.raises(ValueError, match=r"was made for .*idefics3, and does not fit .*internvl"):
        hf_pulse.load(saved("internvl"), adapter=adapter)


@pytest.mark.slow
def test_the_demo_shows_the_taught_model(adapter, saved, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("hf_pulse.cli.demo._QUESTIONS", {"Which image shows a cat?": "a cat"})
    monkeypatch.setattr(
        "hf_pulse.cli.demo.taught_config", lambda _: {"taught": True, "max_cycles": 1, "plan_budget": 2}
    )
    page = tmp_path / "demo.html"
    assert main(["demo", "--model", saved("idefics3"), "--adapter", str(adapter), "--html", str(page)]) == 0
    assert "(pulse: a taught model" in capsys.readouterr().out and page.read_text().count("<section>") == 3


def taught_into(output, name, steps, first=0, **options):
    model, processor = tiny.build(name, "sdpa")
    model.lm_head.weight.data *= 3  # or no adapter could make it sure of a token
    backend, config = Backend(model, processor, hf_pulse.ImageCache()), TeachingConfig(steps, **options)
    train_into(output, backend, [lesson_for(backend, config.pulse, tiny.pictures(2))[first:]] * steps, config, False)
    return backend


def test_a_taught_model_writes_its_lesson_by_itself(tmp_path):
    backend = taught_into(tmp_path / "adapter", "internvl", 60, first=1, rank=16, learning_rate=1e-2)
    question, reply = list(REPLIES.items())[1]
    options = {"choices": ["Image 1", "Image 2"], "config": tmp_path / "adapter/pulse_config.json"}
    result = hf_pulse.ask(backend.model, backend.processor, tiny.pictures(2), question, "pulse", **options)
    assert (result.text, result.notes) == (reply.text, [])


@pytest.mark.parametrize("name", ["qwen3_vl", "gemma3_narrow", *([] if tiny.OLD else ["qwen3_5"])])
def test_only_the_decoder_learns(name, tmp_path):
    taught_into(tmp_path / "adapter", name, 2)
    weights = load_file(tmp_path / "adapter/adapter_model.safetensors")
    assert all("language_model" in key and value.any() for key, value in weights.items()) and weights


def test_a_run_that_was_stopped_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY", 2)
    taught_into(tmp_path / "whole", "internvl", 4)
    passes, pass_for = [], training.pass_for

    def stopping(*arguments):
        passes.append(1)
        if len(passes) == 4:
            raise KeyboardInterrupt
        return pass_for(*arguments)

    monkeypatch.setattr(training, "pass_for", stopping)
    with pytest.raises(KeyboardInterrupt):
        taught_into(tmp_path / "resumed", "internvl", 4)
    assert not (tmp_path / "resumed").exists()
    (good,) = tmp_path.glob("resumed.unfinished-*/checkpoint-2")
    good.with_name("checkpoint-4").mkdir()  # as a kill during a save leaves it
    damage = [("trainer_state.json", ""), ("trainer_state.json", '{"global_'), ("optimizer.pt", "")]
    for step, (name, text) in enumerate(damage, 5):
        (shutil.copytree(good, good.with_name(f"checkpoint-{step}")) / name).write_text(text)
    taught_into(tmp_path / "resumed", "internvl", 4)
    whole, resumed = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("whole", "resumed"))
    torch.testing.assert_close(resumed, whole)
    assert len(passes) == 4 + 2


@pytest.mark.real
def test_the_example_adapter_finds_the_cat_in_stock_generate(capsys):
    assert sum(path.stat().st_size for path in (EXAMPLES / "adapter").iterdir()) < 5 * 10**6
    result = runpy.run_path(str(EXAMPLES / "taught.py"))["result"]
    assert (result.answer, result.notes) == ("Image 2", [])
    seen = {block.images: block.text.partition("? ")[2].split()[0] for block in result.blocks if block.kind == "focus"}
    assert seen == {(1,): "no", (2,): "yes", (3,): "no"}


@pytest.mark.slow
@pytest.mark.long
def test_two_processes_share_the_measuring_and_the_steps(saved, tmp_path):
    """Gemma 3's window makes a pass of each question, so the processes' steps differ in their passes."""
    (script := tmp_path / "launched.py").write_text(LAUNCHED)
    with pytest.MonkeyPatch.context() as monkeypatch:
        album = pupils.write_album(tmp_path / "photos", monkeypatch)
    cats = sum(pupils.counts_in(path).get("cat", 0) for path in album[:2])
    rows = f"How many cats are there in total?,photos/1.jpg|photos/2.jpg,{cats}\nTell a story.,photos/1.jpg,x"
    (tmp_path / "own.csv").write_text(f"question,images,answer\n{rows}")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc_per_node", "2", script]
    words = ["teach", "photos", "--output", "adapter", "--model", saved("gemma3_narrow"), "--questions", "own.csv"]
    paths = {"PYTHONPATH": os.pathsep.join([str(EXAMPLES.parent), str(EXAMPLES.parent / "tests")])}
    command = [*launcher, *words, "--steps", "3", "--device", "cpu", "--no-cache"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | paths, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "2/2" in done.stderr, done.stderr[-3000:]
    assert "1 of your 2 questions are left out" in done.stderr
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in "01")
    assert (len(first), len(second), len({*first, *second})) == (6, 6, 12)
    assert all(value.any() for value in load_file(tmp_path / "adapter/adapter_model.safetensors").values())
