"""What goes wrong with a server, and where the key and the pictures go."""

import os
import traceback
from pathlib import Path

import pytest

import hf_pulse
from hf_pulse.cli.main import main
from local_server import serving
from mock_server import MODEL

KEY = "sk-" + "Made-Up-Key"


@pytest.fixture
def refusal(photos, capsys):
    """Runs `ask`, which has to fail, and gives its one line."""

    def run(url, *flags):
        assert main(["ask", photos, "-q", "Colours?", "--server", url, "--model", MODEL, *flags]) == 1
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        return printed.err

    return run


def test_a_dead_server(refusal):
    with serving(lambda request: None) as url:
        pass
    assert f"the server at {url}/v1 does not answer" in refusal(url)


@pytest.mark.parametrize("any_name", [False, True])
def test_a_wrong_model_name(start, refusal, any_name):
    assert f"has no model 'colors'; it lists: {MODEL}" in refusal(start(any_name=any_name).url, "--model", "colors")


@pytest.mark.parametrize("vision", ["refuses", "drops"])
def test_a_model_without_vision(start, refusal, vision):
    assert "must be a vision model" in refusal(start(vision=vision).url)


@pytest.mark.parametrize(("response", "cause"), [((200, b"<html>"), "not a chat"), ((404, b""), "no chat API")])
def test_a_server_of_something_else(refusal, response, cause):
    with serving(lambda request: response) as url:
        assert cause in refusal(url)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        *((f"--method {name}", f"{name!r} needs the model's attention") for name in ("pulse", "satm", "scan")),
        ("--trace t.json", "a trace needs"),
        ("--set shared_prefill=true", "shared_prefill needs"),
        ("--set measures=false", "does not measure"),
        ("--dtype float32", "dtype does not go with a server"),
        ("--concurrency 0", "from 1 to"),
    ],
)
def test_what_a_server_cannot_do_is_refused_before_any_request(start, refusal, flags, cause):
    mock = start()
    assert cause in refusal(mock.url, *flags.split())
    assert not mock.headers


@pytest.mark.parametrize("form", ["http://me:KEY@HOST", "http://HOST?key=KEY", "me:KEY@HOST"])
def test_a_key_in_the_url_is_refused_and_not_shown(start, refusal, form):
    line = refusal(form.replace("HOST", start().url.removeprefix("http://")).replace("KEY", KEY))
    assert "HF_PULSE_SERVER_KEY" in line and KEY not in line


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_server_is_asked_again(served, photos, status):
    mock, pulse = served()
    faults = [status] * 4
    mock.fault = lambda body: faults.pop() if faults else None
    assert (pulse.ask(f"{photos}/1.png", "Colour?", "direct").answer, faults) == ("blue", [])


def test_the_key_is_sent_and_never_written(served, photos, monkeypatch):
    monkeypatch.setenv("HF_PULSE_SERVER_KEY", KEY)
    mock, pulse = served()
    mock.fault = lambda body: f"My key is {KEY}"
    assert pulse.ask(photos, "Key?", "direct").text == "My key is ***"
    mock.fault = lambda body: 401
    with pytest.raises(OSError, match=r"401: fault for Bearer \*\*\*; the key comes from HF_PULSE_SERVER") as raised:
        pulse.ask(photos, "Colours?", "direct")
    assert {headers["Authorization"] for headers in mock.headers} == {f"Bearer {KEY}"}
    (stored,) = Path(os.environ["HF_PULSE_CACHE"]).iterdir()
    assert KEY.encode() not in stored.read_bytes() + "".join(traceback.format_exception(raised.value)).encode()


def test_nothing_meant_for_openai_or_a_proxy_goes_astray(start, photos, monkeypatch):
    mock, proxy = start(), start()
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {KEY}")
    for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert hf_pulse.load(MODEL, server=mock.url).ask(f"{photos}/1.png", "Colour?", "direct").answer == "blue"
    assert not proxy.headers and not any(KEY in str(headers) for headers in mock.headers)


def test_a_redirect_is_not_followed(start, refusal):
    other = start()

    def redirect(request):
        request.send_response(307)
        request.send_header("Location", other.url + request.path.removeprefix("/v1"))
        request.end_headers()

    with serving(redirect) as url:
        assert f"redirects to {other.url}" in refusal(url)
    assert not other.headers
