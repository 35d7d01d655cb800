"""What the command does before it imports torch."""

import json
import os
import subprocess
import sys

import pytest
import torch

import tiny
from hf_pulse.cli.common import names
from hf_pulse.cli.main import build_parser
from hf_pulse.methods.table import METHODS
from hf_pulse.models.devices.cpu import has_int8
from hf_pulse.models.loading import pick_dtype

REFUSED = {
    "ask dog.jpg -q Why? --colour": "unrecognized arguments",
    "ask dog.jpg -q Why? --method best": "invalid choice",
    "ask gone.jpg -q Why?": "gone.jpg: no such file",
    "ask gone.mp4 -q Why?": "gone.mp4: no such file",
    "ask --trace dog.jpg dog.jpg -q Why?": "will not overwrite dog.jpg",
    "ask dog.jpg -q Why? --html no/report.html": "cannot write",
    "ask dog.jpg -q Why? --fps 0": "fps must be",
    "ask dog.jpg -q Why? --dtype float": "unknown dtype",
    "ask dog.jpg -q Why? --set blind": "FIELD=VALUE",
    "ask dog.jpg -q Why? --set blond=true": "blond",
    "ask dog.jpg -q Why? --method satm --set momentum=2": "momentum",
    "tune dog.jpg --try max_cycles=4,-1": "max_cycles",
    "tune dog.jpg --method direct": "invalid choice",
    "ask dog.jpg -q Why? --config gone.json": "gone.json",
    "ask dog.jpg -q Why? --model ./gone": "./gone does not exist",
    "ask dog.jpg -q Why? --max-new-tokens 0": "at least 1",
    "ask -q <image>?": "there are 0 images",
    "ask dog.jpg -q Why? -0 --json": "does not go with --json",
    "ask dog.jpg -q Why? --server localhost:8000": "must look like http://",
    "ask dog.jpg -q Why? --concurrency 4": "needs a server",
    "table dog.jpg": "at least one column",
    "table dog.jpg -c total:money": "unknown type 'money'",
    "table dog.jpg -c shop -c shop": "given twice",
    "table gone -c shop": "gone: no such file",
    "table dog.jpg -c shop --csv dog.jpg": "will not overwrite dog.jpg",
    "query dog.jpg -c total:money --sql SELECT(1)": "unknown type 'money'",
    "query dog.jpg -c shop --sql SELECT(total)FROM(files)": "the query is not valid",
    "demo --html dog.jpg": "will not overwrite dog.jpg",
    "teach dog.jpg --output adapter": "at least 8 pictures, but there are 1",
    "teach dog.jpg --output dog.jpg": "never overwritten",
    "teach dog.jpg --output adapter --steps 0": "steps must be at least 1",
    "teach dog.jpg --output adapter --dtype int8": "cannot be trained",
    "ask dog.jpg -q Why? --adapter gone": "gone is not an adapter's folder",
    "eval --adapter . --server http://localhost:8000/v1": "does not go with a server",
    "tune gone.csv": "gone.csv",
    "tune dog.jpg --output dog.jpg": "will not overwrite dog.jpg",
    "tune dog.jpg --journal dog.jpg": "not a folder",
    "eval --methods cot,best": "unknown method 'best'",
    "eval --questions gone.csv": "gone.csv",
    "eval --output dog.jpg/runs": "not a folder",
    "compare gone": "gone does not exist",
    "analyze gone.json": "gone.json",
    "analyze . --output dog.jpg": "not a folder",
}
SCRIPT = """
import contextlib, io, json, sys
import hf_pulse_command
outcomes = {}
for line in json.load(sys.stdin):
    sys.argv = ["hf-pulse", *line.split()]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors := io.StringIO()):
        try:
            code = hf_pulse_command.main()
        except SystemExit as exit:
            code = exit.code
    assert not {"torch", "transformers"} & set(sys.modules), line
    outcomes[line] = code, errors.getvalue()
print(json.dumps(outcomes))
"""


def python(*words, **keywords):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, env=environment, **keywords)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
def test_help_and_refusals_need_no_torch(tmp_path):
    tiny.picture(1).save(tmp_path / "dog.jpg")
    helps = [f"{command} --help" for command in ("", *build_parser()._subparsers._group_actions[0].choices)]
    outcomes = json.loads(python("-c", SCRIPT, input=json.dumps([*helps, *REFUSED]), cwd=tmp_path).stdout)
    assert [outcomes[line] for line in helps] == [[0, ""]] * len(helps)
    for line, message in REFUSED.items():
        code, errors = outcomes[line]
        assert (code != 0, errors.count("\n"), message in errors) == (True, 1, True), (line, errors)
    assert os.listdir(tmp_path) == ["dog.jpg"]


@pytest.mark.slow
def test_running_the_package_as_a_module_needs_no_torch_either():
    done = python("-X", "importtime", "-m", "hf_pulse", "ask", "--help")
    assert "--method" in done.stdout
    assert "numpy" in done.stderr and "torch" not in done.stderr


def test_the_names_that_help_shows_are_the_real_ones(monkeypatch):
    assert all(pick_dtype(torch.device("cpu"), name) for name in names.DTYPES if name != "int8" or has_int8())
    monkeypatch.setitem(METHODS, "mine", METHODS["direct"])
    assert build_parser().parse_args(["ask", "-q", "Why?", "--method", "mine"]).method == "mine"
