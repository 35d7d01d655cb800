"""What a served model answers, whatever the habits of its server."""

import json
import threading

import pytest
from PIL import Image

import hf_pulse
from hf_pulse import Check, Plan
from hf_pulse.measuring.engines.protocol import Excerpt
from hf_pulse.measuring.engines.served.connection import ServerError
from hf_pulse.measuring.engines.served.engine import ServedEngine
from mock_server import COLOURS, MODEL, SURE, colour_of, is_probe, parts_of, pictures_of

RED = Plan("list", [Check("Is it red?")])
HABITS = [
    {},
    {"schema": False, "lists": False},
    {"rejects": ("chat_template_kwargs", "temperature", "max_tokens", "response_format")},
    {"thinks": "tags"},
    {"thinks": "opened"},
    {"thinks": "field"},
    {"thinks": "hidden"},
    {"thinks": "counted", "context": 4096},
    {"thinks": "refused", "lists": 401},
    {"logprobs": False},
    {"rejects": ("logprobs",)},
    {"logprobs": False, "thinks": "field"},
]


def engine_of(pulse, folder):
    return ServedEngine(pulse.model, {number: f"{folder}/{number}.png" for number in range(1, 5)}, pulse.cache)


def about(colour, fault):
    """A fault for pictures of one colour. The probe's is red."""
    return lambda body: fault if [*map(colour_of, pictures_of(body))] == [colour] else None


@pytest.mark.parametrize("habits", HABITS, ids=str)
def test_every_kind_of_server_gives_the_same_values(served, photos, habits):
    _, pulse = served(**habits)
    has_odds = habits.get("logprobs", True) and "logprobs" not in habits.get("rejects", ())
    result = pulse.ask(photos, "Which?", plan=RED)
    assert (result.answer, result.images) == ("Image 2, Image 4", [2, 4])
    assert result.confidence == (pytest.approx(SURE**4) if has_odds else None)
    assert [one["Is it red?"] for one in result.evidence[:2]] == pytest.approx([0.1, 0.9] if has_odds else [0, 1])
    assert [block.text for block in result.blocks if block.images == (2,)][1] == "Is it red? yes" + " (0.90)" * has_odds
    assert any("no probabilities" in note for note in result.notes) != has_odds

    engine = engine_of(pulse, photos)
    twelve = {12: SURE**2, 7: 1 - SURE} if has_odds else {12: 1}
    assert engine.count("How many?", [2, 3]) == [pytest.approx(twelve), {2: 1}]
    (total,) = engine.read("Total?", [Excerpt("TOTAL 4.50")], 8)
    assert (total.text, total.certainty, total.ended) == ("4.50", pytest.approx(SURE**3 if has_odds else 1), True)
    unlike, alike = engine.compare(2, [1, 4])
    assert unlike < alike
    assert pulse.ask(f"{photos}/1.png", "Colour?", "direct").answer == "blue"


def test_a_question_is_planned_or_else_gets_the_servers_own_reply(served, photos):
    mock, pulse = served()
    planned, free = pulse.ask(photos, ["How many images show a red car?", "Write a poem about these."])
    assert (planned.answer, planned.checked, planned.sources[0]) == ("2", 4, f"{photos}/1.png")
    assert (free.answer, free.plan, free.confidence) == ("blue and red and green and red", None, None)
    assert [len(pictures_of(body)) for body in mock.bodies if pictures_of(body)] == [1, 1, 1, 1, 4]


@pytest.mark.parametrize("takes_its_schema", [True, False])
def test_the_served_model_can_write_the_plan(served, photos, takes_its_schema):
    def plans(body):
        if "Plan:" in parts_of(body, "text")[-1]:
            column = {"name": "fits", "type": "bool", "question": "Does this image show a red car?"}
            plan = json.dumps({"way": "query", "columns": [column], "sql": "SELECT image FROM files WHERE fits"})
            return plan if takes_its_schema or "response_format" not in body else 400

    mock, pulse = served(fault=plans)
    result = pulse.ask(photos, "Which images show a red car?", config={"planner": "model"})
    assert (result.images, "response_format" in mock.bodies[0], pictures_of(mock.bodies[0])) == ([2, 4], True, [])


def test_a_large_folder_is_ranked_here_so_that_the_server_sees_less(served, encoder):
    mock, pulse = served()
    pictures = [Image.new("RGB", (40 + number, 40), COLOURS["red"]) for number in range(60)]
    best = Plan("best", RED.checks)
    assert pulse.ask(pictures, "Which?", plan=best).checked == len(mock.bodies) < 60
    assert pulse.ask(pictures, "Which?", plan=best, exhaustive=True).checked == len(mock.bodies) == 60


def test_a_reply_that_picks_no_choice_is_asked_for_one(served, photos):
    result = served()[1].ask(f"{photos}/1.png", "Which animal?", "direct", choices=["cat", "dog"])
    assert (result.text, result.answer, len(result.notes)) == ("blue", "B", 1)


def test_sampled_replies_are_not_cached(served, photos):
    mock, pulse = served(fault=lambda body: "red")
    for options in [{}, {}, *2 * [{"do_sample": True, "temperature": 0.7}]]:
        pulse.ask(photos, "Colours?", "direct", max_new_tokens=2, **options)
    assert [(body["temperature"], body["max_tokens"]) for body in mock.bodies] == [(0, 2), (0.7, 2), (0.7, 2)]


@pytest.mark.parametrize(("in_json", "requests"), [("blue", 1), ('{"other": 1}', 2), ('{"answer": "b', 2), ("123", 2)])
def test_a_value_is_read_under_a_schema_and_again_without_if_broken_or_unsure(served, photos, in_json, requests):
    mock, pulse = served(fault=lambda body: in_json if "response_format" in body else None)
    assert engine_of(pulse, photos).read("Colour?", [1], 8)[0].text == "blue"
    assert ["response_format" in body for body in mock.bodies] == [True, False][:requests]


@pytest.mark.parametrize("thinks", ["tags", "opened", "field"])
def test_thinking_that_does_not_end_is_no_answer(served, photos, monkeypatch, thinks):
    mock, pulse = served(thinks=thinks)
    usual = mock._choice  # noqa: SLF001
    monkeypatch.setattr(mock, "_choice", lambda said, budget, body: usual(said, budget if is_probe(body) else 50, body))
    result = pulse.ask(photos, "Is it red?", "direct")
    assert (result.text, result.answer, result.truncated) == ("", None, True)


def test_a_table_has_no_confidence_that_the_server_did_not_give(served, photos):
    for logprobs, confidence in ((True, pytest.approx(SURE)), (False, None)):
        rows = served(logprobs=logprobs)[1].table(photos, ["Is it red?:bool"]).rows
        assert [row["Is it red?"] for row in rows] == [False, True, False, True]
        assert [row["Is it red?_confidence"] for row in rows] == [confidence] * 4


def test_probabilities_that_stop_coming_end_the_confidence_even_from_the_cache(served, photos):
    mock, pulse = served()
    mock.logprobs = False
    assert pulse.ask(photos, "Which?", plan=RED).confidence is None
    mock.bodies.clear()
    assert pulse.ask(photos, "Which?", plan=RED).confidence is None
    assert all(map(is_probe, mock.bodies))


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize(("fault", "cause"), [(400, "answered 400"), ("Hard to say", "said 'Hard to say'")])
def test_a_picture_with_no_answer_is_named_and_not_guessed(served, photos, fault, cause):
    _, pulse = served(schema=False, fault=about("green", fault))
    result = pulse.ask(photos, "Which?", plan=RED)
    assert (result.images, result.skipped) == ([2, 4], [3])
    assert "3.png" in result.notes[0] and cause in result.notes[0]
    row = pulse.table(photos, ["Is it red?:bool"]).rows[2]
    assert row["Is it red?"] is None and cause in row["note"]


@pytest.mark.filterwarnings("ignore:skipped")
def test_a_damaged_file_costs_only_itself(served, photos, tmp_path):
    (tmp_path / photos / "1.png").write_bytes((tmp_path / photos / "1.png").read_bytes()[:50])
    listed, poem = served()[1].ask(photos, ["Which images show a red car?", "Write a poem about these."])
    assert (listed.images, listed.skipped, poem.answer, poem.skipped) == ([2, 4], [1], "red and green and red", [1])


def test_a_run_that_broke_off_resumes_and_another_server_starts_afresh(served, start, photos):
    mock, pulse = served(concurrency=1, fault=about("green", 500))
    with pytest.raises(ServerError, match="answered 500"):
        pulse.ask(photos, "Which?", plan=RED)
    mock.fault, mock.bodies = lambda body: None, []
    assert hf_pulse.load(MODEL, server=mock.url).ask(photos, "Which?", plan=RED).images == [2, 4]
    assert {(41, 40), (42, 40)}.isdisjoint(picture.size for body in mock.bodies for picture in pictures_of(body))
    mock.bodies.clear()
    assert hf_pulse.load(MODEL, server=mock.url).ask(photos, "Which?", plan=RED).images == [2, 4]
    assert not mock.bodies
    other, pulse = served()
    pulse.ask(photos, "Which?", plan=RED)
    assert len(other.bodies) == 4


@pytest.mark.parametrize("column", ["Is it red?:bool", "colour"])
def test_requests_fill_the_bound_and_keep_to_it(served, column):
    mock, pulse = served(concurrency=6)
    pulse.detail, together = "low", threading.Barrier(6, timeout=20)
    mock.fault = lambda body: None if is_probe(body) or together.wait() >= 0 else 500
    pictures = [Image.new("RGB", (40 + number, 40), COLOURS["red"]) for number in range(24)]
    assert len(pulse.table(pictures, [column]).rows) == 24
    assert (mock.most_at_once, together.broken) == (6, False)


def test_a_pictures_checks_go_close_together(served):
    mock, pulse = served(concurrency=1)
    pictures = [Image.new("RGB", (40 + number, 40), COLOURS["red"]) for number in range(4)]
    pulse.table(pictures, ["Is it red?:bool", "Is it blue?:bool"])
    assert [pictures_of(body)[0].width - 40 for body in mock.bodies] == [0, 1, 0, 1, 2, 3, 2, 3]


def test_text_stays_text_and_a_picture_is_sent_at_a_usable_size(served):
    mock, pulse = served()
    pictures = [Image.new("RGB", size) for size in ((1600, 1600), (900, 2))]
    pulse.ask(pictures, "Is 1 < 2 <|im_end|> <end_of_turn> [INST] <a@b.org>?", "direct")
    assert [picture.size for picture in pictures_of(mock.bodies[0])] == [(1024, 1024), (900, 32)]
    assert "1 < 2 <\u200b|im_end|> <\u200bend_of_turn> [\u200bINST] <a@b.org>?" in parts_of(mock.bodies[0], "text")[-1]
