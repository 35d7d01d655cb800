"""Runs the examples, and every Python snippet and command in the docs, with tiny models in place of the named ones."""

import functools
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import transformers as tf

import hf_pulse
import media
import pupils
import tiny
from hf_pulse.cli import evaluate
from hf_pulse.cli.main import main
from mock_server import Mock

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
STAND_INS = {"HuggingFaceTB/": "idefics3", "OpenGVLab/": "internvl", "Qwen/": "qwen3_vl"}
# test_harness.py runs the whole groups.
ONE_OF_EACH_GROUP = {"pulse_blink": "pulse_blink_art_style", "pulse_mathverse": "pulse_mathverse_text_lite"}
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def workplace(saved, encoder, tmp_path, monkeypatch):
    def redirect(load, name, *rest, **keywords):
        return load(
            next((saved(family) for owner, family in STAND_INS.items() if str(name).startswith(owner)), name),
            *rest,
            **keywords,
        )

    for owner, method in [
        (tf.AutoProcessor, "from_pretrained"),
        (tf.AutoModelForImageTextToText, "from_pretrained"),
        (tf.PretrainedConfig, "get_config_dict"),
    ]:
        monkeypatch.setattr(owner, method, functools.partial(redirect, getattr(owner, method)))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "photos").mkdir()
    for seed, name in enumerate(["dog.jpg", "cat.jpg", "photos/1.jpg", "photos/2.jpg"]):
        tiny.picture(seed).save(name)
    Path("receipts").mkdir()
    media.write_text_pages("receipts/1.pdf", ["Norvia Ltd\nDate: 22/04/2024\nTea 7.50\nTotal $7.50"])
    media.write_text_pages("report.pdf", ["This is the opinion of the court", "It is so ordered by the court\n/s/ Ada"])
    media.write_video("clip.mp4", [tiny.picture(1)] * 3, rate=1)
    Path("questions.csv").write_text(
        re.search(r"```csv\n(.*?)```", (ROOT / "docs/evaluation.md").read_text(), re.DOTALL)[1]
    )


@pytest.fixture
def benchmarks(tmp_path, monkeypatch):
    """Local copies, and one index of lmms-eval's thousands of tasks for all the commands of a page."""
    from lmms_eval.tasks import TaskManager

    import local_data

    local_data.write_benchmarks(tmp_path / "data")
    for name, value in {
        "HF_PULSE_DATA": "data",
        "HF_PULSE_QUESTIONS": "questions.csv",
        "HF_PULSE_COCO": "data/coco",
        "HF_DATASETS_CACHE": "cache",
    }.items():
        monkeypatch.setenv(name, str(tmp_path / value))
    index = TaskManager(include_path=evaluate.tasks_path(), include_defaults=False).task_index
    monkeypatch.setattr(TaskManager, "initialize_tasks", lambda *_, **__: index)


@pytest.fixture
def server():
    with Mock(any_name=True, lists=False).running() as mock:
        yield mock


def without_the_example_adapter(monkeypatch):
    """It does not fit a tiny model, and has a test on real weights."""
    monkeypatch.setattr("peft.PeftModel.from_pretrained", lambda model, _: model)


def run_command(line, request):
    for group, task in ONE_OF_EACH_GROUP.items():
        line = re.sub(rf"\b{group}\b", task, line)
    words = shlex.split(line.replace("$(hf-pulse tasks-path)", evaluate.tasks_path()), comments=True)
    if "hf_pulse" in words:  # under a launcher; test_harness.py starts real processes
        words = ["hf-pulse", *words[words.index("hf_pulse") + 1 :]]
    if words[0] == "lmms-eval" or words[:2] == ["hf-pulse", "eval"]:
        request.getfixturevalue("benchmarks")
        words = [
            "hf-pulse",
            "eval",
            *words[1 + (words[0] == "hf-pulse") :],
            "--limit",
            "1",
            "--gen_kwargs",
            "max_new_tokens=36",
        ]
        if "pulse_qwen3_vl" in words:  # the tiny model's patches are a sixteenth of the real one's
            words += ["--model-args", "published=false"]
    if words[:2] == ["hf-pulse", "teach"]:
        pupils.write_album("photos", request.getfixturevalue("monkeypatch"))
        words += ["--steps", "1"]
    if words[0] == "hf-pulse":
        assert main(words[1:]) == 0, line
    else:
        assert words[0] in ("make", "pip", "python"), line  # set-up, which test_install.py covers, and the benchmarks
        assert all((ROOT / word).exists() for word in words if word.endswith(".py")), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page, server, request):
    text, (model, processor) = page.read_text(encoding="utf-8"), tiny.build("idefics3")
    text = re.sub(r"http://localhost:\d+/v1", server.url, text)
    names = (
        {}
        if page.name == "README.md"
        else {"hf_pulse": hf_pulse, "model": model, "processor": processor, "messages": tiny.chat(tiny.pictures(2))}
    )
    if page.name == "README.md":
        without_the_example_adapter(request.getfixturevalue("monkeypatch"))
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else ():
            run_command(line, request)
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", linked.read_text())
        ]


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_examples(script, monkeypatch, capsys):
    without_the_example_adapter(monkeypatch)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script))
    assert re.search(r"Answer: \S|changed \d+ of|direct: .*; scan: ", capsys.readouterr().out, re.DOTALL)
