import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hf_pulse.cli.main import main
from hf_pulse.evaluation.runs import read_runs
from hf_pulse.evaluation.sample import Sample
from hf_pulse.harness.arguments import ModelArguments
from hf_pulse.measuring.engines.served.connection import ServerError
from mock_server import MODEL, pictures_of

QUESTION = "Which images show a red car?"


@pytest.mark.parametrize(("method", "answer"), [("pulse_measured", "Image 2, Image 4"), ("direct", "blue and red")])
def test_ask_prints_and_writes_every_form(start, photos, capsys, method, answer):
    words = ["ask", photos, "-q", QUESTION, "--server", start().url, "--model", MODEL, "--method", method]
    assert main([*words, "--csv", "t.csv", "--html", "t.html"]) == 0
    assert f"\nAnswer: {answer}" in capsys.readouterr().out
    assert answer in Path("t.html").read_text(encoding="utf-8")
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["answer"].startswith(answer)
    if method == "pulse_measured":
        assert Path("t.csv").read_text().count(".png") == 4
        assert (main([*words, "--paths"]), capsys.readouterr().out.split()) == (0, ["photos/2.png", "photos/4.png"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "field", "values"),
    [
        (["table", "-c", "Is it red?:bool"], "Is it red?", [False, True, False, True]),
        (["ask", "-q", QUESTION], "images", [[2, 4]]),
    ],
)
def test_the_commands_need_no_torch(start, photos, words, field, values):
    words = [*words, photos, "--json", "--server", start().url, "--model", MODEL]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-X", "importtime", "-m", "hf_pulse", *words]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert [json.loads(line)[field] for line in done.stdout.splitlines()] == values
    assert "openai" in done.stderr and "torch" not in done.stderr


def test_an_evaluation_stops_with_its_server_and_resumes(start, photos, monkeypatch):
    monkeypatch.setenv("HF_PULSE_SERVER_KEY", "made-up-key")
    mock, golds = start(), ["blue", "red", "green", "red"]
    samples = [
        Sample("colours", str(at), "Colour?", lambda at=at: [f"{photos}/{at}.png"], gold)
        for at, gold in enumerate(golds, 1)
    ]
    given = {"pretrained": MODEL, "server": mock.url, "method": "direct", "journal": "journal"}
    runner = ModelArguments(given).runner()
    mock.fault = lambda body: 503
    with pytest.raises(ServerError, match="503"):
        runner.run(samples)
    mock.fault = lambda body: 400 if pictures_of(body)[0].width == 43 else None
    assert [bool(record.correct) for record in runner.run(samples)] == [True, True, False, True]
    mock.fault = lambda body: None
    runner = ModelArguments(given).runner()
    mock.bodies.clear()
    assert (all(record.correct for record in runner.run(samples)), len(mock.bodies)) == (True, 1)
    assert {run.settings["server"] for run in read_runs(["journal"])} == {mock.url}
    assert not any("made-up-key" in path.read_text() for path in Path("journal").iterdir())


@pytest.mark.parametrize("given", [{"method": "pulse"}, {"trace": True}, {"dtype": "float32"}, {"max_pixels": 9}])
def test_an_evaluation_refuses_what_a_server_cannot_do(start, given):
    with pytest.raises(ValueError, match=f"{'pulse' if 'method' in given else min(given)}.* a server"):
        ModelArguments({"pretrained": MODEL, "server": start().url, **given})


@pytest.mark.parametrize("method", ["direct", "pulse_measured"])
def test_an_evaluation_counts_the_tokens_that_the_server_wrote(start, photos, method):
    mock = start()
    runner = ModelArguments({"pretrained": MODEL, "server": mock.url, "method": method}).runner()
    (record,) = runner.run([Sample("colours", "1", QUESTION, lambda: [photos], "red")])
    assert record.tokens == sum(mock.written) > 0
