import math

import pytest

from hf_pulse.measuring.engines.served.completions import Completion, count_in, verdict_in


def reply(*places):
    """Each place maps its tokens to their probabilities, with the one that was written first."""
    entries = [
        [{"token": token, "logprob": math.log(chance) if chance else -9999.0} for token, chance in place.items()]
        for place in places
    ]
    logprobs = {"content": [{**rivals[0], "top_logprobs": rivals} for rivals in entries]}
    message = {"content": "".join(next(iter(place)) for place in places)}
    return Completion.of({"choices": [{"message": message, "logprobs": logprobs, "finish_reason": "stop"}]}).value()


@pytest.mark.parametrize(
    ("places", "odds"),
    [
        ([{"No": 0.4, " Yes": 0.3, "yes": 0.3}], 1.5),
        ([{"**": 0.9, "No": 0.1}, {"Yes": 0.8, "No": 0.2}], 4),
        ([{"Yes": 0.9, "The": 0.01}], 90),
        ([{"No": 0.8}], 0.25),
        ([{"The": 0.7, "Yes": 0.1, "No": 0.2}, {" cat": 0.9}], 0.5),
    ],
)
def test_a_verdict_adds_up_spellings_and_bounds_a_missing_one(places, odds):
    assert verdict_in(reply(*places)) == (pytest.approx(math.log(odds)), True)


def test_probabilities_that_greedy_sampling_flattened_are_not_used():
    assert verdict_in(reply({"Yes": 1.0, "No": 0.0})) == (math.inf, False)


def test_a_word_in_passing_is_no_verdict():
    assert verdict_in(reply({"A": 0.9}, {" no": 0.9}, {" entry": 0.9}, {" sign": 0.9})) is None
    assert verdict_in(reply({"A": 0.9}, {" no": 0.9})._replace(ended=False)) is None


def test_a_count_is_found_in_a_sentence_or_as_a_word():
    odds, _ = count_in(reply({"I": 0.9}, {" see": 0.9}, {" three": 0.6, " 3": 0.15, " two": 0.25}))
    assert dict(odds) == pytest.approx({3: 0.75, 2: 0.25})
    assert count_in(reply({"None": 0.8})) == ([(0, pytest.approx(0.8))], True)
    assert count_in(reply({"Many": 0.8})) is None
