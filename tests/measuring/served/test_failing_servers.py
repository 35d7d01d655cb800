"""Servers that change, break, filter or run out of room in the middle of the work."""

import itertools
import random

import pytest
from PIL import Image

import hf_pulse
from hf_pulse import Check, Plan
from hf_pulse.cli.main import main
from hf_pulse.measuring.engines.protocol import Excerpt, Request
from hf_pulse.measuring.engines.served.connection import ServerError
from hf_pulse.measuring.engines.served.engine import ServedEngine
from media import write_text_pages
from mock_server import COLOURS, MODEL, is_probe, parts_of, pictures_of

pytestmark = pytest.mark.filterwarnings("ignore:skipped")
RED = Plan("list", [Check("Is it red?")])
FILTERED = {"choices": [{"message": {"content": ""}, "finish_reason": "content_filter"}]}


def engine_of(pulse, folder):
    return ServedEngine(pulse.model, {number: f"{folder}/{number}.png" for number in range(1, 5)}, pulse.cache)


def asked_anew(mock, photos):
    """The requests about the user's pictures that a new run makes."""
    mock.bodies.clear()
    hf_pulse.load(MODEL, server=mock.url).ask(photos, "Which?", plan=RED)
    return len(mock.bodies)


@pytest.mark.parametrize(
    ("habits", "change"),
    [
        ({}, {"sure": 0.85}),
        ({"thinks": "tags"}, {"sure": 0.85}),
        ({"logprobs": False}, {"fault": lambda body: "No."}),
        ({"logprobs": False}, {"fault": lambda body: "Once" if "story" in parts_of(body, "text")[0] else None}),
    ],
)
def test_new_weights_behind_the_same_name_are_asked_again(start, photos, habits, change):
    mock = start(**habits)
    assert [asked_anew(mock, photos), asked_anew(mock, photos)] == [4, 0]
    vars(mock).update(change)
    assert [asked_anew(mock, photos), asked_anew(mock, photos)] == [4, 0]


def test_a_known_server_gets_only_the_two_fixed_questions(start, photos):
    asked_anew(mock := start(), photos)
    mock.probes.clear()
    hf_pulse.load(MODEL, server=mock.url)
    assert len(mock.probes) == 2
    mock.rejects = ("temperature", "logprobs")
    assert hf_pulse.load(MODEL, server=mock.url).ask(photos, "Which?", plan=RED).images == [2, 4]


def test_new_weights_are_noticed_by_a_model_that_is_loaded(served, photos):
    mock, pulse = served()
    assert pulse.ask(photos, "Which?", plan=RED).images == [2, 4]
    mock.fault = lambda body: "No."
    assert pulse.ask(photos, "Which?", plan=RED).images == []


def test_rounding_and_sampling_are_not_new_weights(start, photos):
    jittery, draw, stories = start(), random.Random(0), itertools.count()
    jittery.fault = lambda body: setattr(jittery, "sure", draw.uniform(0.895, 0.905))
    sampling = start(logprobs=False, fault=lambda body: f"Story {next(stories)}" if "story" in str(body) else None)
    assert [asked_anew(jittery, photos) for _ in range(3)] == [4, 0, 0]
    with pytest.warns(UserWarning, match="differently each time"):
        assert [asked_anew(sampling, photos) for _ in range(3)] == [4, 0, 0]
        sampling.fault = lambda body: f"Story {next(stories)}" if "story" in str(body) else "No."
        assert asked_anew(sampling, photos) == 4


@pytest.mark.parametrize(
    "fault",
    [400, 403, 413, 422, FILTERED, {"error": {"code": 400}}, "", "!!!!!!!!", "Sorry.", "Oops.\nTry later."],
    ids=str,
)
def test_a_server_that_starts_to_fail_stops_the_run_and_the_table_is_kept(start, tmp_path, capsys, fault):
    for number in range(8):
        Image.new("RGB", (40 + number, 40), COLOURS["red"]).save(tmp_path / f"{number}.png")
    mock, table = start(), tmp_path / "t.csv"
    words = ["table", str(tmp_path), "-c", "Is it red?:bool", "--csv", str(table), "--no-cache"]
    words += ["--server", mock.url, "--model", MODEL]
    assert main(words) == 0
    good, mock.bodies = table.read_bytes(), []
    mock.fault = lambda body: fault if len(mock.bodies) > 5 else None
    assert main(words) == 1
    assert "request now" in capsys.readouterr().err.splitlines()[-1]
    assert table.read_bytes() == good


def test_a_sentence_is_a_value_unless_the_server_gives_it_to_every_request(served, photos):
    mock, pulse = served(schema=False)
    mock.fault = lambda body: None if is_probe(body) else "A blue square on nothing"
    assert engine_of(pulse, photos).read("What?", [1], 16)[0].text == "A blue square on nothing"
    mock.fault = lambda body: "The service is down for now"
    with pytest.raises(ServerError, match="any request now"):
        engine_of(pulse, photos).read("What?", [2], 16)


def test_a_server_that_starts_to_refuse_all_but_the_fixed_questions_stops_the_run(served, photos):
    mock, pulse = served(concurrency=1)
    mock.fault = lambda body: 400 if mock.bodies[1:] and not is_probe(body) else None
    with pytest.raises(ServerError, match="refuses every request now"):
        engine_of(pulse, photos).read("Colour?", [1, 2, 3, 4], 8)


@pytest.mark.parametrize("noise", ["", " \n", "!!!!!!!!", " the" * 40])
@pytest.mark.parametrize("schema", [True, False])
def test_noise_is_named_and_asked_for_again(served, photos, noise, schema):
    mock, pulse = served(schema=schema and noise != " \n", fault=lambda body: None if is_probe(body) else noise)
    engine = engine_of(pulse, photos)
    assert engine.read("Colour?", [1], 8)[0].text == ""
    assert "1.png: the model was asked for a value" in engine.pictures.skipped[1]
    chat = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    assert pulse.model.reply(pulse.cache, chat, 30).is_noise
    mock.fault = lambda body: None
    assert engine_of(pulse, photos).read("Colour?", [1], 8)[0].text == "blue"
    assert pulse.model.reply(pulse.cache, chat, 30).text == "Hello."


@pytest.mark.parametrize("fault", [400, 403, 451, FILTERED, {"choices": []}, {"error": {"code": "403"}}], ids=str)
def test_a_text_that_a_filter_refuses_costs_only_its_page(served, photos, fault):
    _, pulse = served(fault=lambda body: fault if "poison" in parts_of(body, "text")[0] else None)
    engine, texts = engine_of(pulse, photos), [Excerpt("poison TOTAL 1.00", page=1), Excerpt("TOTAL 4.50", page=2)]
    assert [reply.text for reply in engine.read("Total?", texts, 8)] == ["", "4.50"]
    assert list(engine.pictures.skipped) == [1] and "1.png: the server" in engine.pictures.skipped[1]


def test_a_bill_that_a_filter_refuses_has_a_note_on_its_row(served, tmp_path):
    for name in ("bread", "poison"):
        write_text_pages(tmp_path / f"{name}.pdf", [f"Corner Shop\nItem {name}  3.00\nTotal  3.00\nThank you"])
    _, pulse = served(fault=lambda body: 400 if "poison" in str(parts_of(body, "text")) else "bread")
    pulse.detail = "text"
    bread, poison = pulse.table(tmp_path, ["What was bought?"]).rows
    assert (bread["What was bought?"], poison["What was bought?"]) == ("bread", None)
    assert "answered 400" in poison["note"]


@pytest.mark.parametrize("thinks", ["hidden", "counted", "refused"])
def test_hidden_thinking_costs_one_request_a_picture(served, photos, thinks):
    mock, pulse = served(thinks=thinks, logprobs=False, rejects=("temperature", "max_tokens"))
    assert (pulse.ask(photos, "Which?", plan=RED).images, len(mock.bodies)) == ([2, 4], 4)


@pytest.mark.parametrize("thinks", ["hidden", "refused"])
def test_thinking_that_the_probe_did_not_show_is_learnt_once(served, photos, thinks):
    mock, pulse = served(concurrency=1)
    mock.thinks = thinks
    assert [logit > 0 for logit in engine_of(pulse, photos).check("Is it red?", [1, 2, 3, 4])] == [0, 1, 0, 1]
    assert len(mock.bodies) == 5


@pytest.mark.parametrize("habits", [{}, {"thinks": "tags"}, {"thinks": "tags", "lists": False}], ids=str)
def test_a_short_context_gets_a_smaller_picture_and_budget(served, habits):
    mock, pulse = served(context=4096, **habits)
    engine = ServedEngine(pulse.model, {1: Image.new("RGB", (2048, 2048), COLOURS["blue"])}, pulse.cache)
    with pytest.warns(UserWarning, match="made smaller"):
        assert engine.read("Colour?", [Excerpt(number=1)], 8)[0].text == "blue"
    assert 1000 < pictures_of(mock.bodies[-1])[0].width < 1800
    assert engine.context_length == (4096 if mock.lists else 32_768)


def test_an_error_with_the_status_200_is_treated_as_its_code(served, photos):
    mock, pulse = served()
    faults = [{"error": {"code": 429}}, {"choices": [{"error": {"code": 502}}]}]
    mock.fault = lambda body: faults.pop() if faults else None
    assert (pulse.ask(f"{photos}/1.png", "Colour?", "direct").answer, faults) == ("blue", [])
    mock.fault = lambda body: {"error": {"code": 402, "message": "Insufficient credits"}}
    with pytest.raises(ServerError, match="answered 402: Insufficient credits"):
        pulse.ask(f"{photos}/2.png", "Colour?", "direct")


def test_a_wrong_key_is_named_by_the_chat(start):
    with pytest.raises(ServerError, match=r"401.*HF_PULSE_SERVER_KEY"):
        hf_pulse.load(MODEL, server=start(lists=401, fault=lambda body: 401).url)


def test_requests_for_json_fail_apart_and_count_their_tokens(served, photos):
    mock, pulse = served(context=500)
    engine, schema = engine_of(pulse, photos), {"type": "object"}
    shown = [["A", 1, "B", "C"], ["word " * 500], [Image.new("RGB", (9, 9), COLOURS["green"])]]
    blue, long, green = engine.write_json([Request(parts, schema, 32) for parts in shown])
    assert (blue.value, green.value, long.value) == ({"answer": "blue"}, {"answer": "green"}, None)
    assert "context length" in long.failure and not engine.pictures.skipped
    assert ["A", "BC"] in [parts_of(body, "text") for body in mock.bodies]
    assert (engine.written_tokens, blue.tokens) == (20, 13)  # {"answer": "blue"} is ten tokens of the mock's
