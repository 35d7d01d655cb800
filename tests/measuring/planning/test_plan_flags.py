"""The plan line, `--plan-only` and `--plan`."""

import json
from pathlib import Path

import pytest
from PIL import Image

from hf_pulse.cli.main import main


@pytest.fixture
def ask(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, grey in {"a.png": 200, "b.png": 40, "c.png": 120}.items():
        Image.new("RGB", (48, 48), (grey,) * 3).save(name)

    def ask(*flags):
        status = main(["ask", "a.png", "b.png", "c.png", "--no-cache", *flags])
        return status, *capsys.readouterr()

    return ask


def test_a_plan_is_printed_edited_and_run(ask, vlm, tmp_path):
    status, out, error = ask("-q", "Which is the brightest?", "--plan-only", "--model", "not/loaded")
    assert (status, error) == (0, "Plan: Value: What is its brightness? Name the image with the largest value.\n")
    written = json.loads(out)
    assert (written["format_version"], written["columns"][0]["kind"]) == (2, "brightness")
    Path("plan.json").write_text(json.dumps(written | {"sql": written["sql"] + " OFFSET 1"}))
    for part in vlm:
        part.save_pretrained(tmp_path / "model")
    status, out, error = ask("-q", "Which?", "--plan", "plan.json", "--json", "--model", "model")
    assert (status, json.loads(out)["answer"]) == (0, "Image 3")
    assert "LIMIT 1 OFFSET 1" in error


def test_several_questions_take_a_line_each(ask):
    _, out, error = ask("-q", "Which show a cat?", "-q", "Is a cat in any of them?", "--plan-only")
    assert [json.loads(line)["sql"].split()[1] for line in out.splitlines()] == ["image", "bool_or(fits),"]
    assert error.count("Plan: Check: Does this image show a cat?") == 2


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ('{"operator": "explode"}', [], "plan.json is not a plan"),
        ('{"checks": ["A cat?"]}', [], "plan.json is not a plan"),
        ('{"operator": "list", "checks": [{"question": "A cat?", "negated": "false"}]}', [], "negated must be true or"),
        ('{"operator": "list", "checks": ["A cat?"], "threshold": "0.5"}', [], "threshold must be a number"),
        ('{"format_version": 3, "operator": "odd"}', [], "upgrade it"),
        ('{"operator": "query", "sql": "SELECT total FROM files"}', [], '"total" not found'),
        ('{"operator": "odd"}', ["-q", "And?"], "goes with one question"),
        ('{"operator": "odd"}', ["--method", "direct"], "only measured focus"),
    ],
)
def test_a_bad_plan_is_refused_before_the_model_loads(ask, text, flags, message):
    Path("plan.json").write_text(text)
    status, _, error = ask("-q", "Which?", "--plan", "plan.json", "--model", "not/loaded", *flags)
    assert (status, message in error) == (1, True)
