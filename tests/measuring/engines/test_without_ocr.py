"""A Python for which OCR has no build."""

import importlib.metadata
import sys

import pytest
from PIL import Image

from hf_pulse.measuring.sources.texts import Texts


def test_a_picture_has_no_text_and_a_warning_says_why(monkeypatch):
    def distribution(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setitem(sys.modules, "rapidocr", None)
    monkeypatch.setattr(importlib.metadata, "distribution", distribution)
    with pytest.warns(UserWarning, match="OCR needs Python"):
        assert Texts({1: Image.new("RGB", (200, 200))}, None).lines(1) == []
