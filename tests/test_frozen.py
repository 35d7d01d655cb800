"""Every method's results on the tiny models, as released. To accept a deliberate change: python tests/test_frozen.py"""

import json
import re
import zlib
from pathlib import Path

import pytest
import transformers

import hf_pulse
import tiny
from hf_pulse.methods.table import METHODS
from running import QUICK

FROZEN = Path(__file__).with_name("frozen_results.json")
QUESTIONS = [("Which image shows a cat?", ["<image>", "<image>", "None of these"]), ("What differs?", None)]
EXACT = ("answer", "notes", "captions", "shortlist", "images")


def observed(family, method):
    model, processor = tiny.shared(family, "sdpa")
    options = {"config": {"threshold": -9}} if method == "pulse_measured" else QUICK[method]
    for question, choices in QUESTIONS:
        result = hf_pulse.ask(model, processor, tiny.pictures(2), question, method, choices, True, **options)
        trace = result.trace
        exact = {name: getattr(result, name) for name in EXACT if getattr(result, name) is not None}
        exact |= {"tokens": zlib.crc32(repr(result.token_ids).encode()), "trace": [trace.numbers, trace.question]}
        evidence = [value for values in result.evidence or () for value in values.values()]
        numbers = [*trace.mass.mean(0).tolist(), *(result.scores or ()), *evidence, result.confidence or 0]
        yield exact, [round(number, 4) for number in numbers]


@pytest.mark.skipif(not transformers.__version__.startswith("5.27"), reason="older processors give other tokens")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_results_are_as_released(family, method):
    frozen = json.loads(FROZEN.read_bytes())[f"{family} {method}"]
    for (exact, numbers), (was_exact, was_numbers) in zip(observed(family, method), frozen, strict=True):
        assert exact == was_exact
        assert numbers == pytest.approx(was_numbers, abs=5e-4)


def test_the_method_of_the_extending_page_runs(vlm, monkeypatch):
    page, names = (Path(__file__).parents[1] / "docs/extending.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    monkeypatch.setitem(METHODS, "describe_first", names["row"]["describe_first"])
    streamer = transformers.TextIteratorStreamer(vlm[1].tokenizer, skip_special_tokens=True)
    asked = tiny.pictures(2), "Which?", "describe_first", ["x", "y"], True
    result = hf_pulse.ask(*vlm, *asked, streamer=streamer, max_new_tokens=30)
    assert "B. y\nDescribe each image, then answer." in "".join(streamer)
    assert (result.answer in ("A", "B"), result.trace.method, result.trace.text) == (
        True,
        "describe_first",
        result.text,
    )


if __name__ == "__main__":
    cases = [(family, method) for family in tiny.FAMILIES for method in METHODS]
    lines = (f'"{family} {method}": {json.dumps(list(observed(family, method)))}' for family, method in cases)
    FROZEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
