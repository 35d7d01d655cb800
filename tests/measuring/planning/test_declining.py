"""What the rules do with questions that they could misread, and what they offer when they decline."""

import re
import shlex
import subprocess
import sys

import pytest

from fakes import FakePages
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.measuring.plans.columns import parse_columns
from hf_pulse.measuring.reading.survey import PageSurvey

CRATES = PageSurvey(FakePages({number: f"Viscosity {number}0\n{number}5 L" for number in (1, 2, 3)}))
IMAGES = {"A": "Image 1", "B": "Image 2", "C": "Image 3"}


def planned(question, survey=None, **more):
    return plan_for(TextQuestion([1, 2, 3], question=question, **more), survey)


@pytest.mark.parametrize(
    ("question", "check"),
    [
        ("Which image fits this description best: A dog lies on a rug.", 'show "A dog lies on a rug"?'),
        (
            "Caption: Two men take a picture of the first train. Which one?",
            '"Two men take a picture of the first train"',
        ),
        ("How many stop signs are there?", "How many stop signs are"),
        ("Which have the most shop windows?", "How many shop windows are"),
        ("Find the photos I could use as a passport picture", "I could use as a passport picture?"),
        ("Tag all my photos", "tags for this image"),
        ("Which invoices are due in April 2023?", "What is the due date? (= 2023-04)"),
    ],
)
def test_the_words_go_to_the_model_whole(question, check):
    plan = planned(question).plan
    assert [check in str(one) for one in (*plan.conditions, *plan.values)] == [True]


@pytest.mark.parametrize(
    ("question", "operator", "asked"),
    [
        ("What is the total volume of the crates?", "sum", "What is the volume? (yes)"),
        ("Which drum has the lowest viscosity?", "smallest", "What is the viscosity? (yes)"),
        ("Which crates hold more than 20 litres?", "list", "What is the volume? (> 20 l)"),
        ("Is any parcel heavier than 5 kg?", "any", "What is the weight? (> 5 kg)"),
        ("Which is the heaviest crate?", "largest", "What is the weight? (yes)"),
    ],
)
def test_any_noun_stands_for_the_pictures_and_any_quantity_is_read(question, operator, asked):
    plan = planned(question, CRATES).plan
    assert (plan.operator, [str(one) for one in (*plan.conditions, *plan.values)]) == (operator, [asked])


@pytest.mark.parametrize(
    "question",
    [
        "Which photo shows the average dog?",
        "Which show a table with more than two chairs?",
        "Which show a dog bigger than a cat?",
        "Which photo shows the highest tower?",
        "How many different animals are there?",
        "Is every dog on a leash?",
        "Pick the best shot",
        "Delete the blurry ones",
    ],
)
def test_no_comparison_aggregate_or_order_ends_up_in_a_description(question):
    plan = planned(question).plan
    assert plan is None or not any(check.kind in ("yes_no", "count") for check in (*plan.conditions, *plan.values))


def test_an_aside_is_passed_over_only_where_a_choice_has_to_be_made():
    question = "My aunt loves gardening. Which photo shows a rose?"
    assert planned(question).plan is None
    assert [one.question for one in planned(question, choices=IMAGES).plan.checks] == ["Does this image show a rose?"]
    assert planned("Pick the best shot", choices=IMAGES).plan is None


@pytest.mark.parametrize(("text", "is_refused"), [("Milk 2.00\nTotal $9.00\n", True), ("Exports\n10 20 30\n", False)])
def test_only_bills_are_kept_from_the_models_own_reply(text, is_refused):
    survey = PageSurvey(FakePages(dict.fromkeys((1, 2, 3), text * 8)))
    found = planned("What is the variance of the largest values?", survey)
    assert (found.plan, found.is_refused) == (None, is_refused)


def test_a_motion_is_not_a_disappearance():
    frames = [f"a.mp4#t={second}" for second in range(3)]
    found = planned("When does the car stop?", sources=frames)
    assert (found.plan, found.is_refused) == (None, True)
    assert planned("When does a bus stop appear?", sources=frames).plan.operator == "when"


@pytest.mark.parametrize(
    ("question", "columns"),
    [
        ("What is the variance of the tax per month?", ["date", "tax", "total"]),
        ("How much did I spend on food?", ["total", "fits"]),
        ("What is the ratio of Bob's cats to dogs?", ["count_1", "count_2"]),
    ],
)
def test_a_refusal_shows_a_command_to_start_from(question, columns):
    paths = ["-a.png", "b $(x).png", "it's.png"]
    words = shlex.split(re.search("`(.*)`", planned(question, sources=paths).reason)[1])
    assert words[:5] == ["hf-pulse", "query", "./-a.png", *paths[1:]]
    assert (set(words[5:-2:2]), words[-2]) == ({"-c"}, "--sql")
    assert [column.name for column in parse_columns(words[6:-2:2])] == columns


def test_the_rules_import_nothing_that_opens_a_file_or_runs_a_model():
    code = "import sys, hf_pulse.measuring.planning.planner; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(re.findall(r"hf_pulse\.measuring\.(\w+)", loaded)) == {"planning", "plans", "values"}
