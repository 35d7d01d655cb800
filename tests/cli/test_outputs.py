import os
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin

import tiny
from hf_pulse.cli.common.outputs import replacing, require_writable, require_writable_folder
from hf_pulse.cli.main import main

FORMATS = Path(__file__).parents[1] / "formats"
FILES = {"config": "config-1.json", "trace": "trace-2.json", "journal": "pulse-b9ea8dc6cd4329b7.0.jsonl"}


@pytest.mark.parametrize("kind", ["config", "trace", "report", "table", "figure"])
def test_a_file_of_another_kind_or_from_elsewhere_is_not_replaced(kind):
    for its_kind, name in FILES.items():
        with pytest.raises(ValueError, match="was not written there" if its_kind == kind else "is not an hf-pulse"):
            require_writable(**{kind: FORMATS / name})


@pytest.mark.parametrize("has_attributes", [True, False])
@pytest.mark.parametrize("kind", ["config", "trace"])
def test_a_file_is_replaced_until_it_is_edited(kind, has_attributes, tmp_path, monkeypatch):
    def write():
        with replacing(kind, path) as draft:
            draft.write_bytes(written)

    if not has_attributes:
        monkeypatch.setattr(sys, "platform", "darwin")
    path, written = tmp_path / "out.json", (FORMATS / FILES[kind]).read_bytes()
    write()
    write()
    path.write_bytes(edited := written.replace(b"0", b"1"))
    with pytest.raises(ValueError, match=r"was edited.* is in .*out\.new\.json"):
        write()
    assert (path.read_bytes(), (tmp_path / "out.new.json").read_bytes()) == (edited, written)


@pytest.mark.parametrize("name", ["new.JPG", "new.pdf", "empty.mp4"])
def test_an_output_is_never_named_as_an_input_is(tmp_path, name):
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(ValueError, match="named as a picture"):
        require_writable(trace=tmp_path / name)


def test_a_read_only_place_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # modes do not bind root
    with pytest.raises(ValueError, match="read-only"):
        require_writable(report=tmp_path / "r.html")
    with pytest.raises(ValueError, match="read-only"):
        require_writable_folder(tmp_path / "new" / "runs")


def annotate(path):
    """As an editor does that keeps a picture's metadata."""
    figure, texts = Image.open(path), PngImagePlugin.PngInfo()
    texts.add_text("Software", figure.text["Software"])
    figure.paste("red", (0, 0, 9, 9))
    figure.save(path, pnginfo=texts)


@pytest.mark.parametrize("change", [annotate, tiny.picture(1).save], ids=["edited", "unrelated"])
def test_analyze_replaces_only_its_own_figures(tmp_path, capsys, change):
    command = ["analyze", shutil.copy(FORMATS / "trace-1.json", tmp_path), "--output", str(tmp_path)]
    assert (main(command), main(command)) == (0, 0)
    change(photo := next(tmp_path.glob("position_*.png")))
    before = photo.read_bytes()
    assert (main(command), photo.read_bytes()) == (1, before)
    assert "will not overwrite" in capsys.readouterr().err
