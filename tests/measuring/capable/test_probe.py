from types import SimpleNamespace

import pytest

from hf_pulse.measuring.capable.probe import is_capable
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.engines.protocol import JsonReply
from hf_pulse.models.backend import Backend

RIGHT = {"2015": None, "named": 2, "lease": 2034, "magasin": "C", "fruit": "Plums"}


@pytest.mark.parametrize(
    ("wrong", "capable", "asked"),
    [((), True, 5), (("fruit",), True, 5), (("fruit", "lease"), False, 5), (("2015",), False, 1)],
)
def test_the_first_task_and_three_more_must_be_right(wrong, capable, asked):
    seen = []

    def replies(requests):
        tasks = [next(word for word in RIGHT if word in request.parts[-1]) for request in requests]
        seen.extend(tasks)
        return [JsonReply({"answer": [1999] if task in wrong else RIGHT[task]}) for task in tasks]

    assert is_capable(SimpleNamespace(write_json=replies)) is capable
    assert len(seen) == asked


def test_an_untrained_model_is_not_capable(vlm):
    assert not is_capable(LocalEngine(Backend(*vlm), {}))
