"""When the text of pages is recognised: beside the model's work, or in turns with it."""

import threading
from types import SimpleNamespace

import pytest

from hf_pulse import PulseFocusConfig
from hf_pulse.measuring.running.pipeline import with_text_read
from hf_pulse.measuring.sources import transcribing
from hf_pulse.measuring.sources.texts import Texts
from paper import rows, typed, write_pdf

CHUNKS = [[1, 2], [3, 4]]


@pytest.fixture
def reading(tmp_path, monkeypatch):
    """Gives a function that starts on the chunks, the pages that were read so far, and an event for the last page."""
    pdf = write_pdf(tmp_path / "a.pdf", *(typed(rows(f"This is page {page} of a long report")) for page in range(4)))
    read, is_last = set(), threading.Event()

    def pieces(_, source):
        read.add(int(source[-1]))
        if len(read) == 4:
            is_last.set()
        return [], 1 + 1j

    def start(is_on_cpu):
        pages, run = Texts({page: f"{pdf}#page={page}" for page in range(1, 5)}, None), SimpleNamespace()
        run.reads_text, run.wanted = True, range(1, 5)
        return with_text_read(iter(CHUNKS), SimpleNamespace(is_on_cpu=is_on_cpu), pages, PulseFocusConfig(), [run])

    monkeypatch.setattr(transcribing.Transcriber, "pieces", pieces)
    return start, read, is_last


def test_a_model_on_the_cpu_has_the_cores_to_itself(reading):
    start, read, _ = reading
    assert [(chunk, sorted(read)) for chunk in start(True)] == [([1, 2], [1, 2]), ([3, 4], [1, 2, 3, 4])]


def test_later_pages_are_read_while_another_device_works_on_the_first(reading):
    start, _, is_last = reading
    chunks = start(False)
    assert next(chunks) == [1, 2] and is_last.wait(60)
    assert list(chunks) == [[3, 4]]
