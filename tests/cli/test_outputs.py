import os
import shutil
from pathlib import Path

import pytest

import tiny
from hf_pulse.cli.main import main
from hf_pulse.cli.outputs import require_writable, require_writable_folder

FORMATS = Path(__file__).parents[1] / "formats"
FILES = {"config": "config-1.json", "trace": "trace-2.json", "journal": "pulse-b9ea8dc6cd4329b7.0.jsonl"}


@pytest.mark.parametrize("kind", ["config", "trace", "report", "table", "figure"])
def test_only_a_file_of_the_same_kind_is_replaced(kind):
    for its_kind, name in FILES.items():
        if its_kind == kind:
            require_writable(**{kind: FORMATS / name})
        else:
            with pytest.raises(ValueError, match="will not overwrite"):
                require_writable(**{kind: FORMATS / name})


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


def test_analyze_replaces_only_its_own_figures(tmp_path, capsys):
    command = ["analyze", shutil.copy(FORMATS / "trace-1.json", tmp_path), "--output", str(tmp_path)]
    assert (main(command), main(command)) == (0, 0)
    tiny.picture(1).save(photo := next(tmp_path.glob("position_*.png")))
    before = photo.read_bytes()
    assert (main(command), photo.read_bytes()) == (1, before)
    assert "will not overwrite" in capsys.readouterr().err
