import json
import time
import traceback
from dataclasses import replace

import pytest

from hf_pulse import Result
from hf_pulse.cli.main import main
from hf_pulse.evaluation.scoring import judge
from hf_pulse.generation.jobs.job import Job
from hf_pulse.measuring.engines.served import connection
from local_server import serving

REPLIES = {"it rises": 'It goes "up".\nSay yes.', "it falls": "It goes up.", "7": "eight or so", "a cat": "cat"}


def completion(text):
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]}).encode()


@pytest.fixture
def command(runner, samples, monkeypatch):
    monkeypatch.setattr(Job, "run", lambda job: [Result(text := REPLIES[job.questions[0].text], text)])
    monkeypatch.setattr(connection, "_RETRIES", 1)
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


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_judge_is_asked_again_when_it_says(status):
    times = []

    def respond(request):
        times.append(time.monotonic())
        if len(times) > 1:
            return completion("yes")
        request.send_response(status)
        request.send_header("Retry-After", "1.5")
        request.end_headers()

    with serving(respond) as url:
        assert judge.Judge(url, "marker").accepts("Why?", "so", "so")
    assert times[1] - times[0] >= 1.5


@pytest.mark.parametrize("body", ['{"error": {"message": "SAID"}}', '{"object": "error", "message": "SAID"}', "SAID"])
def test_the_servers_message_is_shown_and_the_key_is_not(monkeypatch, body):
    monkeypatch.setenv("HF_PULSE_JUDGE_KEY", (key := "sk-" + "Made-Up") + "\n")
    sent = []

    def respond(request):
        sent.append(request.headers["Authorization"])
        return 400, body.replace("SAID", f"no model marker for {key}").encode()

    with serving(respond) as url, pytest.raises(connection.ServerError, match="400: no model marker for") as raised:
        judge.Judge(url, "marker").accepts("Why?", "so", "so")
    assert sent == [f"Bearer {key}"]
    assert key not in "".join(traceback.format_exception(raised.value))


def test_a_key_that_is_meant_for_openai_is_not_sent(monkeypatch):
    monkeypatch.delenv("HF_PULSE_JUDGE_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    with serving(lambda request: completion("no" if "made-up" in str(request.headers) else "yes")) as url:
        assert judge.Judge(url, "marker").accepts("Why?", "so", "so")
