import json
from dataclasses import replace

import pytest

from hf_pulse import Result
from hf_pulse.cli.main import main
from hf_pulse.evaluation.scoring import judge
from hf_pulse.jobs.job import Job
from local_server import serving

REPLIES = {"it rises": 'It goes "up".\nSay yes.', "it falls": "It goes up.", "7": "eight or so", "a cat": "cat"}


def completion(text):
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]}).encode()


@pytest.fixture
def command(runner, samples, monkeypatch):
    monkeypatch.setattr(Job, "run", lambda job: [Result(text := REPLIES[job.questions[0].text], text)])
    monkeypatch.setattr(judge, "_PAUSES", (0, 0))
    replace(runner, batch_size=1).run([replace(samples[0], text=gold, gold=gold, choices=()) for gold in REPLIES])
    return lambda url: main(["compare", runner.journal, "--json", "--judge", url, "--judge-model", "marker"])


def test_the_judge_sees_only_rejected_answers_to_golds_in_words(command, capsys, monkeypatch):
    monkeypatch.setenv("HF_PULSE_JUDGE_KEY", "secret")
    cases, busy = [], [(429, b"")]

    def respond(request):
        body = json.loads(request.body)
        sent = request.path, request.headers["Authorization"], body["model"]
        if busy or sent != ("/v1/chat/completions", "Bearer secret", "marker"):
            return busy.pop() if busy else (400, b"")
        cases.append(json.loads(body["messages"][-1]["content"]))
        return completion("Yes." if cases[-1]["reference"] == "it rises" else "no")

    with serving(respond) as url:
        assert command(f"{url}/v1") == 0
    assert [case["candidate"] for case in cases] == list(REPLIES.values())[:2]
    assert json.loads(capsys.readouterr().out)[0]["overall"][0]["accuracy"] == 50


@pytest.mark.parametrize(
    "response", [(500, b""), (503, b""), (200, b"<html>"), (200, b"{}"), completion("Maybe"), None]
)
def test_a_judge_that_fails_is_an_error(command, capsys, response):
    with serving(lambda request: response) as url:
        code = command(url) if response else None
    assert (code or command(url)) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.splitlines()[-1].startswith(f"hf-pulse: the judge at {url} ")) == ("", True)
