import contextlib

import pytest
from PIL import Image

import hf_pulse
from mock_server import COLOURS, MODEL, Mock


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """A folder of a blue, a red, a green and another red picture."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    for number, colour in enumerate(["blue", "red", "green", "red"], 1):
        Image.new("RGB", (40 + number, 40), COLOURS[colour]).save(f"photos/{number}.png")
    return "photos"


@pytest.fixture
def start(monkeypatch):
    """Starts a `Mock` with the given habits."""
    monkeypatch.delenv("HF_PULSE_SERVER_KEY", raising=False)
    with contextlib.ExitStack() as stack:
        yield lambda **habits: stack.enter_context(Mock(**habits).running())


@pytest.fixture
def served(start):
    """Gives a `Mock` and the model that it serves. The requests that loading makes are forgotten."""

    def load(concurrency=None, capable=False, **habits):
        mock = start(**habits)
        pulse = hf_pulse.load(MODEL, server=mock.url, concurrency=concurrency, capable=capable)
        mock.bodies.clear()
        return mock, pulse

    return load
