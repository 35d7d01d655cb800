"""The page of `ask --html`."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hf_pulse
import tiny
from browser import HOSTILE, inspect
from hf_pulse import Result
from hf_pulse.cli.common.report import report
from hf_pulse.inputs.answers.cells import Cell
from media import write_video

BOX = (0.5, 0.7, 0.8, 0.72)
FACTS = """texts: ['h2', '.verdict', '.confidence', '.notes li', '.rows td', '.card.doubtful b', '.card b']
    .map(query => all(query).map(one => one.textContent)),
  tops: ['.verdict', '.rows', '.card', 'section svg'].map(query => all(query)[0].getBoundingClientRect().top),
  drawn: all('.card img').map(image => image.naturalWidth > 0),
  beside: all('.card').map(card => card.lastChild.getBoundingClientRect().left
    >= card.firstChild.getBoundingClientRect().right)"""


@pytest.fixture
def sheet(tmp_path):
    """White, but for a blue line at `BOX`."""
    image = Image.new("RGB", (1000, 2000), "white")
    image.paste("blue", (500, 1400, 800, 1440))
    image.save(path := tmp_path / f"{HOSTILE.replace('/', '')}.png")
    return str(path)


def pictures(page):
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall('base64,(.*?)"', page)]


@pytest.mark.slow
@pytest.mark.parametrize("width", [1100, 380])
def test_the_answer_comes_first_and_each_value_stands_beside_its_crop(sheet, tmp_path, width):
    cells = [Cell(1, "total", 12.5, "EUR", 0.9, HOSTILE, BOX), Cell(2, HOSTILE, HOSTILE, HOSTILE, note=HOSTILE)]
    trace = hf_pulse.Trace(np.ones((1, 1)), ["x"], [1], [1], [1], [0])
    fields = {"sources": [sheet] * 2, "rows": [{HOSTILE: HOSTILE, "total": 12.5}], "doubtful": [2], "cells": cells}
    result = Result("", HOSTILE, notes=[HOSTILE], trace=trace, confidence=0.5, **fields)
    seen, doubtful = inspect(report([HOSTILE], [result]), tmp_path, FACTS, width), f"{HOSTILE} {HOSTILE}"
    assert seen["texts"][:5] == [[HOSTILE], [HOSTILE], ["Confidence: 0.50"], [HOSTILE], [HOSTILE, "12.50"]]
    assert seen["texts"][5:] == [[doubtful], [doubtful, "12.50 EUR"]]
    assert (seen["tops"], seen["drawn"], seen["beside"]) == (sorted(seen["tops"]), [True] * 2, [width > 700] * 2)


def test_a_crop_holds_its_line_with_a_margin_and_any_box_gives_a_picture(sheet):
    boxes = [BOX, None, (0, 0, 0, 0), (1, 1, 1, 1), (2, 0.5, -1, 0.4)]
    cells = [Cell(1, "total", 1, box=box) for box in boxes]
    crop, whole, *others = pictures(report(["How much?"], [Result("", "1", sources=[sheet], cells=cells)]))
    assert (whole.size, len(others)) == ((100, 200), 3)
    assert crop.getpixel((crop.width // 2, crop.height // 2)) == pytest.approx((0, 0, 255), abs=8)
    assert 0.1 < (np.asarray(crop)[..., 0] < 60).mean() < 0.2


def test_thousands_of_files_make_a_small_page_with_the_doubtful_first(tmp_path):
    tiny.picture(1).save(path := str(tmp_path / "a.png"))
    numbers = range(1, 20_001)
    cells, rows = [Cell(one, "total", one) for one in numbers], [{"total": one} for one in numbers]
    answer = "\n".join(f"Image {one}: {one}" for one in numbers)
    page = report(["Each?"], [Result("", answer, sources=[path] * 20_000, cells=cells, rows=rows, doubtful=[19_999])])
    assert (len(page) < 3e6, len(pictures(page)), "18,000 more rows" in page) == (True, 150, True)
    assert re.search(r'class="card.*?Image (\d+)', page)[1] == "19999"


def test_no_answer_a_choice_and_a_name_that_is_not_unicode():
    results = [Result("", None, sources=["\udcff.png"], skipped=[1]), Result("", "B", sources=[None])]
    page = report(["Why?", "Which?"], results, choices=["x", "y"]).encode().decode()
    assert (re.findall('"verdict">(.*?)<', page), "it could not be read" in page) == (["cannot tell", "B. y"], True)


def test_a_video_has_its_timeline_without_a_trace(tmp_path):
    write_video(clip := tmp_path / "clip.mp4", [tiny.picture(1)] * 2, rate=1)
    sources, evidence = [f"{clip}#t=0", f"{clip}#t=1"], [{"Cat?": 0.1}, {"Cat?": 0.9}]
    page = report(["When?"], [Result("", "0:01", sources=sources, evidence=evidence, images=[2])])
    assert ('<g class="match"' in page, len(pictures(page))) == (True, 2)
    assert page.index("clip.mp4 at 0:01") < page.index("clip.mp4 at 0:00")


@pytest.mark.parametrize(
    ("method", "question", "is_replay"),
    [
        ("pulse_measured", "Which images show a cat?", True),
        ("pulse_measured", "What differs?", False),
        ("pulse", "Which images show a cat?", False),
    ],
)
def test_only_a_replay_is_called_one(vlm, method, question, is_replay):
    result = hf_pulse.ask(*vlm, tiny.pictures(2), question, method, trace=True, max_new_tokens=80)
    for page in (result.trace.to_html(), report([question], [result])):
        assert ("This is a replay" in page) == is_replay


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("formats/trace-*.json")), ids=lambda p: p.name)
def test_released_traces_are_shown(path):
    assert 'class="reply"' in hf_pulse.Trace.load(path).to_html()


def test_a_table_has_plain_headings_and_units_beside_amounts():
    rows = [{"What is the shop?": "Aldi", "What is the total?": 12.5, "What is the total?_unit": "€"}]
    page = report(["Per shop?"], [Result("", "Aldi: 12.50 €", rows=rows)], [], ())
    assert re.findall("<t[hd](?: [^>]*)?>(.*?)</t[hd]>", page) == ["shop", "total", "Aldi", "12.50 €"]
