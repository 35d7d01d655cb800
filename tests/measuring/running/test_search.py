"""When a search of a large folder stops, and what it says then."""

import pytest

from fakes import FakeEngine, FakePages
from hf_pulse import Check, Plan, PulseFocusConfig
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.plans.plan import Planned
from hf_pulse.measuring.running.answer import Task
from hf_pulse.measuring.running.pipeline import measure

COUNT, CAT = 400, "Does this image show a cat?"


class Verdicts(FakeEngine):
    def __init__(self, matching):
        self.matching = matching

    def check(self, question, numbers):
        return [9.0 if number in self.matching else -9.0 for number in numbers]


class InOrder:
    """An index by which image 1 is the likeliest."""

    failure = ""

    def __call__(self, phrases, numbers):
        self.phrases = phrases
        return {number: [-number] * len(phrases) for number in numbers}


def searched(matching, *plans, question="?", pages=None, index=None):
    tasks = [Task(TextQuestion(range(1, COUNT + 1), question=question), Planned(plan)) for plan in plans]
    config = PulseFocusConfig.measured()
    return measure(tasks, Verdicts(matching), pages or FakePages(), config, index or InOrder())[0]


def test_one_match_is_enough_for_which_image():
    outcome = searched({11, 300}, Plan("best", [CAT]), index=(index := InOrder()))
    assert (outcome.finding.images, sorted(outcome.chances), index.phrases) == ([11], list(range(1, 17)), ["a cat"])
    assert outcome.notes[-1].startswith(f"16 of {COUNT} images were checked")


def test_a_list_goes_on_while_its_matches_thin_out():
    outcome = searched(matching := [1, 2, 30, 90], Plan("list", [CAT]))
    assert (outcome.finding.images, outcome.finding.confidence) == (matching, None)
    assert 90 < len(outcome.chances) < COUNT


@pytest.mark.parametrize("operator", ["list", "any"])
def test_a_sample_of_the_rest_catches_an_index_that_is_wrong(operator):
    outcome = searched(matching := range(350, COUNT + 1), Plan(operator, [CAT]))
    assert outcome.answer == "yes" if operator == "any" else outcome.finding.images == list(matching)


@pytest.mark.parametrize(("operator", "answer"), [("list", "none"), ("any", "no"), ("best", "none")])
def test_a_no_rests_on_a_sample_and_says_what_may_have_been_missed(operator, answer):
    outcome = searched((), Plan(operator, [CAT]))
    assert (outcome.answer, outcome.finding.confidence, len(outcome.chances)) == (answer, None, 40 + 16)
    assert max(outcome.chances) > 0.95 * COUNT
    assert "a sample of 16" in outcome.notes[-1] and "at most 59 of the other 344" in outcome.notes[-1]


def test_a_page_ranks_by_its_text():
    pages = FakePages(dict.fromkeys(range(1, 99), "Revenue grew") | {333: "Our cats"})
    assert searched({333}, Plan("best", [CAT]), pages=pages).finding.images == [333]


@pytest.mark.parametrize(
    ("question", "plans"),
    [
        ("?", [Plan("count", [CAT])]),
        ("?", [Plan("all", [CAT])]),
        ("Find every photo with a cat", [Plan("list", [CAT])]),
        ("?", [Plan("list", [CAT, Check("A dog?", negated=True)])]),
        ("?", [Plan("list", [CAT]), Plan("count", ["A dog?"])]),
    ],
)
def test_what_rests_on_all_images_checks_them_all(question, plans):
    outcome = searched({1}, *plans, question=question)
    assert len(outcome.chances) == COUNT
    assert not any("were checked" in note for note in outcome.notes)
