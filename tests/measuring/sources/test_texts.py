"""Keeping a page's text, and reading it ahead."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hf_pulse import ImageCache
from hf_pulse.measuring.sources import ocr, texts, transcribing
from hf_pulse.measuring.sources.pictures import file_version
from hf_pulse.measuring.sources.texts import Texts
from paper import drawn, rows, typed, write_pdf


def settled(path):
    while file_version(path) is None:
        time.sleep(0.01)
    return str(path)


def test_a_page_is_read_again_only_when_its_file_or_the_way_of_reading_changes(tmp_path, monkeypatch):
    def text():
        return Texts({1: settled(path)}, cache).lines(1)[0].text

    path, cache, calls = tmp_path / "a.png", ImageCache(), []
    monkeypatch.setattr(transcribing, "recognise", lambda image: calls.append(image) or ocr.recognise(image))
    for total in ("Total 7.50", "Total 9.10"):
        drawn(rows(total), (150, 60)).save(path)
        assert text() == text() == total
    assert len(calls) == 2
    monkeypatch.setattr(texts, "_REVISION", -1)
    assert (text(), len(calls)) == ("Total 9.10", 2)
    monkeypatch.setattr(ocr, "_REVISION", -1)
    assert (text(), len(calls)) == ("Total 9.10", 3)


def test_threads_read_each_page_once_and_a_bad_one_is_skipped_only_when_it_is_asked_for(tmp_path, monkeypatch):
    wanted = [f"The harbour office sends you sheet {page}" for page in range(12)]
    pdf = settled(write_pdf(tmp_path / "a.pdf", *(typed(rows(text)) for text in wanted)))
    pages = Texts({page: f"{pdf}#page={page + 1}" for page in range(13)}, None)
    read, layer_of, is_last = [], transcribing.layer_of, threading.Event()

    def counted(source):
        read.append(source)
        if source.endswith("=13"):
            is_last.set()
        return layer_of(source)

    monkeypatch.setattr(transcribing, "layer_of", counted)
    with pages.prefetching(range(13), threads=3), ThreadPoolExecutor(3) as pool:
        assert [lines[0].text for lines in pool.map(pages.lines, range(12))] == wanted
        assert is_last.wait(60)
    assert (len(read), pages.skipped) == (13, {})
    with pytest.warns(UserWarning, match="skipped image 12.*pages are 1 to 12"):
        assert pages.lines(12) == []
