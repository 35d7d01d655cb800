"""A capable model writes the plan, and code checks it."""

import pytest

from fakes import FakeEngine, FakePages
from hf_pulse import PulseFocusConfig
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.protocol import JsonReply
from hf_pulse.measuring.running.pipeline import measure
from hf_pulse.methods.measured.tasks import task_for

PHOTOS = ["a.jpg", "b.jpg", "c.jpg"]
CAT = {"name": "chat", "type": "bool", "question": "Does this image show a cat?", "options": []}
CATS = {"way": "query", "images": [], "columns": [CAT], "per": "file", "sql": "SELECT image FROM files WHERE chat"}


class Plans(FakeEngine):
    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    def write_json(self, requests):
        self.prompts.append(requests[0].parts[0])
        return [JsonReply(self.replies.pop(0), failure="no JSON")]

    def check(self, question, subjects):
        return [6.0 if number != 2 else -6.0 for number in subjects]


def task(question, engine, sources=PHOTOS, **config):
    asked = TextQuestion(range(1, len(sources) + 1), question=question, sources=sources)
    return task_for(asked, None, FakePages(), engine, PulseFocusConfig.measured(**{"capable": True} | config))


def test_no_word_list_has_a_veto():
    french = task("Quelles photos montrent un chat ?", engine := Plans(CATS))
    assert (
        measure([french], engine, FakePages(), PulseFocusConfig.measured(capable=True))[0].answer == "Image 1, Image 3"
    )


def test_the_model_is_told_what_the_files_are():
    sources = ["x/a.jpg", "x/r.pdf#page=1", "x/r.pdf#page=2", "x/v.mp4#t=0", "x/v.mp4#t=1"]
    task("Why is r.pdf late?", engine := Plans(CATS), sources)
    assert "1 picture, 1 document, 1 video." in engine.prompts[0]
    assert 'Images 2 to 3: a document called "r.pdf"\nImages 4 to 5: a video\n' in engine.prompts[0]
    assert "a.jpg" not in engine.prompts[0] and "v.mp4" not in engine.prompts[0]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (CATS | {"sql": "SELECT image FROM files WHERE dog"}, '"dog" not found'),
        (CATS | {"sql": "SELECT * FROM glob('*')"}, "only the table files"),
        (CATS | {"images": [9]}, "no image 9"),
        (CATS | {"columns": [CAT, CAT]}, "already has a column"),
        ({"way": "query"}, "lacks 'sql'"),
        (None, "no JSON"),
    ],
)
def test_an_error_is_sent_back_once(wrong, cause):
    assert task("Which?", engine := Plans(wrong, CATS)).planned.plan.sql == CATS["sql"]
    assert cause in engine.prompts[1] and cause not in engine.prompts[0]
    refused = task("Which?", Plans(wrong, wrong), planner="model").planned
    assert (refused.plan, refused.is_refused, cause in refused.reason) == (None, True, True)


def test_the_rules_plan_for_a_small_model_and_after_two_failures():
    assert task("Which photos show a cat?", Plans(), capable=False).planned.plan.operator == "list"
    assert task("Which photos show a cat?", Plans(), planner="reader").planned.plan.operator == "list"
    assert task("Which photos show a cat?", Plans(None, None)).planned.plan.operator == "list"


def test_it_may_look_or_search():
    assert [task("Why?", Plans({"way": way})).planned[:2] for way in ("look", "explain")] == [
        (None, False),
        (None, True),
    ]
    refused = task("Which photos show a cat?", Plans({"way": "cannot", "reason": "there is no sound"})).planned
    assert (refused.is_refused, refused.reason) == (True, "there is no sound")
    assert task("Why?", Plans({"way": "look", "images": [1, 3]})).planned.plan.among == (1, 3)
    pages = ["a.pdf#page=1", "b.pdf#page=1", "b.pdf#page=2"]
    found = task("Who signed b.pdf?", Plans({"way": "search", "images": [2]}), pages).planned.plan
    assert (found.operator, found.among, found.value.question) == ("find", (2, 3), "Who signed b.pdf?")
