"""The HTML report, as a browser shows it."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

import hf_pulse
import tiny
from browser import HOSTILE, inspect
from hf_pulse.generation.tracing.trace import timeline_of
from running import QUICK

FACTS = """question: all('h2').map(h => h.textContent),
  drawn: all('img').map(image => image.naturalWidth > 0), replies: all('.reply').map(reply => reply.textContent),
  tops: all('section').map(section => section.getBoundingClientRect().top),
  looks: new Set(all('figcaption').map(caption => getComputedStyle(caption).borderTop)).size,
  hover: all('.token')[0].title"""


@pytest.mark.slow
def test_twenty_images_and_a_hostile_question_in_chromium(vlm, tmp_path):
    first, second = (
        hf_pulse.ask(*vlm, tiny.pictures(20), HOSTILE, name, trace=True, **QUICK[name]).trace
        for name in ("cot", "pulse")
    )
    first.tokens, second.tokens = (
        [token if token.isprintable() else "?" for token in trace.tokens] for trace in (first, second)
    )
    first.tokens[1] = f"</span>{HOSTILE}"
    seen = inspect(first.to_html(second), tmp_path, FACTS)
    assert seen["question"] == [HOSTILE]
    assert seen["drawn"] == [True] * 20
    assert seen["replies"] == [first.text, second.text]
    assert seen["tops"][0] == seen["tops"][1]
    assert (seen["looks"], seen["hover"].count("Image ")) == (20, 20)


def test_a_token_takes_its_images_colour_or_grey_in_a_notebook():
    mass = np.array([[0.0, 0.5], [0.2, 0.2], [0.5, 0.0]])
    question = f"{HOSTILE}\nChoices:\nA. a<b\nB. {HOSTILE}"
    inline = hf_pulse.Trace(
        mass, ["<b>", "even", "one"], [1, 2, 3], [4, 9], [1, 1], [0], question=question, method=HOSTILE
    )._repr_html_()
    assert "<li>A. a&lt;b</li>" in inline
    spans = re.findall(r"<span (.*?)>(.*?)</span>", inline, re.DOTALL)
    assert [text for _, text in spans] == ["&lt;b&gt;", "even", "one"]
    assert 'data-image="9"' in spans[0][0]
    assert "diffuse" in spans[1][0]
    assert "Image 4: 0.5000" in spans[2][0]
    assert not re.search(r"<script|<html|https?:", inline)


def test_a_timeline_places_every_frame_marks_the_matches_and_escapes_its_text():
    sources = [f"{HOSTILE.replace('/', '')}.mp4#t={time}" for time in (0, 2, 4, 6)] + ["photo.jpg"]
    evidence = {1: {"A cat?": 0.25, HOSTILE: HOSTILE}, 2: {"A cat?": 1.0}, 4: {"A cat?": 0.5}, 5: {"A cat?": 0.9}}
    timeline = timeline_of([1, 2, 3, 4, 5], sources, evidence, [2, 5])
    page = hf_pulse.Trace(np.zeros((1, 1)), ["x"], [1], [2], [1], [0], timeline=timeline).to_html()
    assert not re.search("<script|<img", page)
    cats, texts = ElementTree.fromstring(re.search('<div class="timeline">.*?</div>', page)[0]).findall("svg")
    frames, width = cats.findall("g"), float(cats.get("viewBox").split()[2])
    hovers = ["0:00, Image 1: 0.25", "0:02, Image 2: 1.00", "0:04, Image 3: not checked", "0:06, Image 4: 0.50"]
    assert [frame.findtext("title") for frame in frames] == hovers
    assert [frame.get("class") for frame in frames] == [None, "match", None, None]
    assert [float(frame[2].get("x")) / width for frame in frames] == [0, 0.25, 0.5, 0.75]
    assert [float(frame[2].get("height")) / float(frame[1].get("height")) for frame in frames] == [0.25, 1, 0, 0.5]
    assert {label.text: float(label.get("x")) // (width / 8) for label in cats.findall("text")}["0:06"] == 6
    assert texts.findtext("g/title").endswith(HOSTILE)
