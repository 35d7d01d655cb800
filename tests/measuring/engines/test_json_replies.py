import pytest
from PIL import Image

import devices
from hf_pulse.measuring.engines.json_requests import RawReply, json_replies, object_schema
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.engines.protocol import Excerpt, Request
from hf_pulse.models.backend import Backend
from hf_pulse.storage.cache import PassingCache
from hf_pulse.storage.scoped import ScopedCache

SCHEMA = object_schema(answer={"enum": ["red", "blue", None]}, sure={"type": "boolean"})


def write_json(vlm, requests, batch_size):
    sources = {1: Image.new("RGB", (64, 64), "red"), 2: Image.new("RGB", (96, 48), "blue"), 3: "missing.png"}
    return LocalEngine(Backend(*vlm, None, batch_size), sources).write_json(requests)


def test_a_local_model_keeps_to_the_schema_alone_and_in_a_batch(family):
    parts = [["Which?"], [1, "Which?"], ["A", 2, "and then B", 1, "Which?"], [Excerpt("Which?", 2)]]
    requests = [Request(one, SCHEMA, 60) for one in parts]
    alone, together = (write_json(family, requests, size) for size in (1, 4))
    for one, other in zip(alone, together, strict=True):
        assert one.value["answer"] in ("red", "blue", None)
        assert type(one.value["sure"]) is bool
        assert (one.value, one.tokens) == (other.value, other.tokens)
        assert one.certainty == pytest.approx(other.certainty, abs=1e-3)
    assert 0 < alone[0].certainty["sure"] < 1


def test_a_step_waits_for_the_device_equally_often_for_any_number_of_rows(vlm):
    def waits(count, budget):
        with devices.Waits() as counted, counted.excluding(vlm[0], "forward"):
            write_json(vlm, [Request([f"Which {at}?"], SCHEMA, budget) for at in range(count)], count)
        return counted.count

    assert [waits(count, 8) - waits(count, 3) for count in (2, 6)] == [2 * 5] * 2


def test_a_request_that_fails_costs_no_other_its_reply(vlm):
    backend = Backend(*vlm)
    requests = [
        Request(["a b " * backend.context_length], SCHEMA, 60),
        Request(["Which?"], SCHEMA, 60),
        Request(["Which?"], SCHEMA, 2),
        Request([3, "Which?"], SCHEMA, 60),
    ]
    with pytest.warns(UserWarning, match="skipped image 3"):
        long, good, cut, broken = write_json(vlm, requests, 4)
    assert set(good.value) == {"answer", "sure"}
    assert (long.value, cut.value, broken.value) == (None, None, None)
    assert "context holds" in long.failure
    assert "not a whole JSON object" in cut.failure
    assert "missing.png" in broken.failure


def test_replies_are_kept_unless_they_are_blank_or_failed():
    said = {"a": RawReply('```json\n{"answer": 1}\n```', 7), "b": RawReply("!!!!"), "c": "refused"}
    cache, sent = ScopedCache(PassingCache(), ""), []

    def write(requests):
        sent.extend(request.parts[0] for request in requests)
        return [said[request.parts[0]] for request in requests]

    for _ in range(2):
        replies = json_replies([Request([text], SCHEMA, 9) for text in "abca"], write, cache, str, "")
        assert [(reply.value, reply.tokens) for reply in replies[::3]] == [({"answer": 1}, 7)] * 2
        assert replies[2].failure == "refused"
    assert sent == list("abcbc")


def test_a_value_is_as_certain_as_its_least_likely_token():
    chances = [('{"a', 0.1), ('": "', 1), ("4", 0.9), ("2", 0.6), ('", ', 1), ('"b":', 0.2), (" null", 0.7), ("}", 0.3)]
    raw = RawReply("".join(text for text, _ in chances), 0, chances)
    (reply,) = json_replies([Request(["?"], SCHEMA, 9)], lambda _: [raw], ScopedCache(PassingCache(), ""), str, "")
    assert reply.certainty == {"a": 0.6, "b": 0.7}
