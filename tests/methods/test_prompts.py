"""What each method tells the model. Scores of different releases compare only while this stays the same."""

import re
from pathlib import Path

import pytest
import transformers

import hf_pulse
import tiny
from hf_pulse.methods.table import METHODS
from running import QUICK

QUESTION = "What differs?\nChoices:\nA. size\nB. hue\n"
REASON = "Think step by step, then give the letter in <answer></answer>."
FORMAT = (
    "Look at the images (I1, I2) one step at a time, and reply in exactly this form:\n"
    "<plan>What to check next. Next focus: I1</plan>\n<focus:I1>What you see in that image.</focus>\n"
    "Repeat these two blocks as often as you need. To compare two images, name both, separated by a comma. "
    "Then finish:\n<plan>Why that is enough. END</plan>\nSummary: what you found.\n<answer>the letter</answer>"
)
INSTRUCTIONS = {
    "direct": "Answer with the letter.",
    **dict.fromkeys(["cot", "cross_non_causal", "delimiter_scaling", "satm"], REASON),
    **dict.fromkeys(["pulse", "plan_focus"], FORMAT),
    "pulse_grounded": "Describe each image, then answer the question.",
}


def streamed(vlm, question, method, choices, **options):
    """The result, and the text of the prompt and the reply without control tokens."""
    streamer = transformers.TextIteratorStreamer(vlm[1].tokenizer, skip_special_tokens=True)
    result = hf_pulse.ask(*vlm, tiny.pictures(2), question, method, choices, True, streamer=streamer, **options)
    return result, "".join(streamer)


@pytest.mark.parametrize("method", INSTRUCTIONS)
def test_a_method_labels_the_images_and_adds_only_its_instruction(vlm, method):
    result, text = streamed(vlm, "What differs?", method, ["size", "hue"], **QUICK[method])
    assert re.search(rf"Image 1:\s*Image 2:\s*{re.escape(QUESTION + INSTRUCTIONS[method])}\s*assistant", text)
    assert (result.trace.question, result.trace.numbers) == (QUESTION.strip(), [1, 2])


def test_the_method_of_the_extending_page_runs(vlm, monkeypatch):
    page, names = (Path(__file__).parents[2] / "docs/extending.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    monkeypatch.setitem(METHODS, "describe_first", names["row"]["describe_first"])
    result, text = streamed(vlm, "Which?", "describe_first", ["x", "y"], max_new_tokens=30)
    assert "B. y\nDescribe each image, then answer." in text
    assert result.answer in ("A", "B")
    assert (result.trace.method, result.trace.text) == ("describe_first", result.text)
