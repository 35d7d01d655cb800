"""As a new user has it: installed from a wheel or a git URL, and run outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pillow_heif
import pytest

import tiny
from media import numbered, write_pages, write_video

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run(*command, **keywords):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **keywords)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_a_wheel_built_from_a_git_url_works_in_another_venv(saved, tmp_path):
    source, work = tmp_path / "source", tmp_path / "work"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "runs"))
    for words in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m all"):
        run("git", *words.split(), cwd=source)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{source.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = set(archive.namelist())
        metadata = archive.read(next(name for name in shipped if name.endswith("METADATA"))).decode()
    assert {
        *(path.relative_to(source).as_posix() for path in source.glob("hf_pulse/**/*") if path.is_file()),
        "lmms_tasks/kinds/report.json",
        "lmms_tasks/kinds/nouns.csv",
        *(path.relative_to(ROOT).as_posix() for path in ROOT.glob("lmms_tasks/**/*.yaml")),
    } <= shipped
    core = re.findall(r"(?m)^Requires-Dist: ([\w-]+)(?!.*extra ==).*$", metadata)
    assert " ".join(sorted(core)) == (
        "accelerate av babel charset-normalizer duckdb llguidance numpy onnxruntime openai pillow pillow-heif pint "
        "platformdirs pypdfium2 rapidfuzz rapidocr safetensors torch torchvision tqdm transformers xxhash"
    )

    # Installing torch again takes minutes, so the new venv borrows the dependencies, but not the checkout.
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    work.mkdir()
    place = {"cwd": work, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}
    for seed, name in enumerate(["dog.jpg", "cat.jpg"]):
        tiny.picture(seed).save(work / name)
    snippets = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    (work / "examples").symlink_to(source / "examples")
    snippets = re.sub(r"HuggingFaceTB/[\w-]+", saved("idefics3"), snippets)
    snippets = re.sub(r".*PeftModel\.from_pretrained.*", "", snippets)  # the example adapter does not fit a tiny model
    printed = run(python, "-c", snippets + "print(hf_pulse.__file__)", **place)
    assert "</answer>" in printed
    assert str(tmp_path / "venv") in printed
    assert "<focus:I5>" in run(python.with_name("hf-pulse"), "demo", "--model", saved("idefics3"), **place)
    assert (work / "demo.html").read_text().count("<section>") == 4
    (folder := work / "mixed").mkdir()
    tiny.picture(0).save(folder / "a.jpg")
    pillow_heif.from_pillow(tiny.picture(1)).save(folder / "b.heic")
    write_pages(folder / "c.pdf", tiny.pictures(2))
    write_video(folder / "d.mp4", [numbered(1), numbered(2)], rate=1)
    (folder / "notes.txt").touch()
    words = ["ask", "mixed", "-q", "Which images show a cat?", "--set", "threshold=-99", "--json"]
    result = json.loads(run(python.with_name("hf-pulse"), *words, "--model", saved("idefics3"), **place))
    names = "a.jpg b.heic c.pdf#page=1 c.pdf#page=2 d.mp4#t=0 d.mp4#t=1".split()
    assert result["sources"] == [f"mixed/{name}" for name in names]
    assert result["images"] in ([1, 2, 3, 5, 6], [1, 2, 4, 5, 6])  # a document is named once, by its likeliest page
    assert "1 file or folder was skipped: 1 .txt" in result["notes"]
    (tasks,) = tmp_path.glob("venv/lib/*/site-packages/lmms_tasks")
    options = (
        f"--model pulse_hf --model_args pretrained={saved('idefics3')},method=direct --tasks pulse_needles --limit 2"
    )
    place["env"]["PYTHONPATH"] = str(ROOT / "tests/quick_start")
    run(python, "-m", "lmms_eval", *options.split(), "--include_path", tasks, "--output_path", "out", **place)
    assert len(list(work.glob("out/**/*results*.json"))) == 1


def test_importing_changes_nothing_but_the_two_registrations():
    script = """
import logging, os, sys, warnings
import torch, transformers, transformers.generation, transformers.modeling_utils
from PIL import Image
from transformers import AttentionInterface, AttentionMaskInterface, GenerationMixin, PreTrainedModel
def state():
    logs = logging.root.level, list(logging.root.handlers)
    settings = dict(os.environ), list(warnings.filters), logs, Image.MAX_IMAGE_PIXELS
    return settings, torch.get_rng_state().tolist(), dict(vars(GenerationMixin)), dict(vars(PreTrainedModel))
before, modules = state(), set(sys.modules)
tables = [dict(table()) for table in (AttentionInterface, AttentionMaskInterface)]
import hf_pulse
assert state() == before
for old, table in zip(tables, (AttentionInterface, AttentionMaskInterface)):
    assert dict(table()) == {**old, "pulse_gated": table()["pulse_gated"]} != old
added = {name.partition(".")[0] for name in set(sys.modules) - modules}
print(sorted(added & {"lmms_eval", "lm_eval", "matplotlib", "datasets", "skimage", "math_verify"}))
"""
    assert run(sys.executable, "-c", script).strip() == "[]"
