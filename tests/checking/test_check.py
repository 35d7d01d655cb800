"""`hf-pulse check`, and a sample of the census that has each kind of layout and attention."""

import re

import pytest
import torch
import transformers as tf

import tiny
from benchmarks.census import PAGE, classify
from hf_pulse.checking.checks import CHECKS
from hf_pulse.checking.findings import examine, faults
from hf_pulse.cli.main import main
from hf_pulse.generation.attention import function
from hf_pulse.generation.attention.gate import Gate
from hf_pulse.models.backend import Backend
from hf_pulse.models.passes import stepper
from hf_pulse.models.spans import ImageTokens

SAMPLE = {
    "qwen2_vl": "positions on three axes",
    "llava": "adjacent images of one size",
    "llava_next": "adjacent images of several sizes",
    "mistral3": "rows parted by break tokens",
    "idefics2": "tiles with no mark",
    "llama4": "chunked attention",
    "gemma4": "layers that share keys",
    "glm4v": "partial rotation",
    "qwen3_5": "linear layers",
    "lfm2_vl": "convolutions",
    "kimi_k25": "latent attention",
    "hy_v4_vl": "sinks and top-k keys",
    "minicpmv4_7": "numbered images",
    "mllama": "cross-attention",
    "paligemma": "no chat template",
    "florence2": "an encoder-decoder",
}


@pytest.mark.skipif(not tf.__version__.startswith("5.27"), reason="the recipes follow transformers 5.27")
@pytest.mark.parametrize("kind", SAMPLE)
def test_the_support_table_is_what_the_check_finds(kind):
    row = re.search(rf"(?m)^\| ([^|]+) \|[^|]*`{kind}`[^|]*\| ([^|]*) \|$", PAGE.read_text())
    assert classify(kind) == row.groups()
    assert row[1] != "FAULTY"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_command_passes_and_says_what_a_bug_report_needs(saved, dtype, capsys):
    assert main(["check", saved("qwen3_vl"), "--dtype", dtype]) == 0
    printed = capsys.readouterr().out
    assert all(fact in printed for fact in ("Qwen3VLForConditionalGeneration", dtype, tf.__version__, "Result: exact"))
    assert printed.count("\nok ") >= 13


def run_only(words, monkeypatch):
    monkeypatch.setattr("hf_pulse.checking.findings.CHECKS", [check for check in CHECKS if words in check.name])


def test_the_command_fails_on_a_mismatch(saved, monkeypatch, capsys):
    run_only("by the logits processor", monkeypatch)
    monkeypatch.setattr(Gate, "bias", lambda *_: None)
    assert main(["check", saved("internvl")]) == 1
    printed = capsys.readouterr()
    assert "MISMATCH pulse: the gate, by the logits processor" in printed.out
    assert "Result" not in printed.out
    assert "did not pass" in printed.err


BREAKS = {
    "which tokens": (ImageTokens, "owners", lambda owners: lambda *given: (3 - owners(*given)) % 3),
    "a padded batch": (stepper.Stepper, "_padding_mask", lambda _: lambda *_: None),
    "by the strategy": (stepper, "following_position", lambda right: lambda *given: right(*given) + 1),
    "a trace": (function.AttentionVariant, "weights", lambda right: lambda *given: right(*given).roll(1, -1)),
    "cross_non_causal": (function, "_both_ways", lambda _: lambda mask, *given: mask),
}


@pytest.mark.parametrize("check", BREAKS)
def test_each_kind_of_fault_is_found(check, monkeypatch):
    run_only(check, monkeypatch)
    owner, name, broken = BREAKS[check]
    monkeypatch.setattr(owner, name, broken(getattr(owner, name)))
    found = faults(examine(Backend(*tiny.shared("internvl", "sdpa")), 24))
    assert any(check in finding.check and finding.status == "MISMATCH" for finding in found)


def test_half_precision_still_tells_a_gate_from_none(monkeypatch):
    run_only("the gate", monkeypatch)
    model, processor = tiny.build("internvl", "sdpa")
    monkeypatch.setattr(Gate, "bias", lambda *_: None)
    found = faults(examine(Backend(model.to(torch.bfloat16), processor), 24))
    assert any("the gate" in finding.check for finding in found)
