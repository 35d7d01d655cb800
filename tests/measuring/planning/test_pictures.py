"""The plans for questions about what pictures and pages show."""

import re
from datetime import date

import pytest

from fakes import FakePages
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.measuring.planning.rules.calendar import take_dates
from hf_pulse.measuring.planning.rules.draft import Draft, Files
from hf_pulse.measuring.planning.searches import with_search
from hf_pulse.measuring.planning.words.tagging import tagged
from hf_pulse.measuring.reading.survey import PageSurvey

REPORT = [f"report.pdf#page={page}" for page in (1, 2, 3)]
TEXTS = {1: "Annual report", 2: "The service had 4,000 users in 2002.\nFigure 2: Growth", 3: "Total cost $12.00"}


def planned(question, sources=(), choices=(), count=4):
    asked = TextQuestion(
        range(1, (len(sources) or count) + 1), dict(zip("ABCD", choices, strict=False)), question, sources=sources
    )
    return plan_for(asked, PageSurvey(FakePages(TEXTS if sources == REPORT else {})))


def in_short(plan):
    """The operator and its conditions, without the wording that all checks share."""
    parts = [" and ".join(map(str, plan.scope)), (" or " if plan.either else " and ").join(map(str, plan.checks))]
    text = " | ".join(filter(None, [*parts, *(value.question for value in plan.values)]))
    text = re.sub(r"Does this image show |Is the word | written in this image| are in this image|\?| \(yes\)", "", text)
    return f"{plan.operator}: {text}"


@pytest.mark.parametrize(
    ("question", "plan"),
    [
        ("Which image shows a panda opening its mouth?", "best: a panda opening its mouth"),
        ("Which show a cat?", "list: a cat"),
        ("Which of these are free of cats?", "list: cats (no)"),
        ("Find slides with two X-rays, one above the other", "list: two X-rays, one above the other"),
        ("Which photo has a dog looking up?", "best: a dog looking up"),
        ("Which photos show a dog running away?", "list: a dog running away"),
        ("Which photos have a trash can?", "list: a trash can"),
        ("Which photo shows a man paying a bill?", "best: a man paying a bill"),
        ("Which photo shows a receipt?", "best: a receipt"),
        ("Which has a cat on top of a car?", "best: a cat on top of a car"),
        ("Which photos show the 2012 Games?", "list: the 2012 Games"),
        ("Which show a black and white dog?", "list: a black and white dog"),
        ("Which show a cat and a dog on a sofa?", "list: a cat and a dog on a sofa"),
        ("Which show a person and a cat or a dog?", "list: a person and (a cat or a dog)"),
        ("Which show both a person and a cat, or a dog?", "list: (a person and a cat) or a dog"),
        ("Which show a cat, a dog or a bird?", "list: a cat or a dog or a bird"),
        ("Which show a cat or a dog, but no people?", "list: (a cat or a dog) and people (no)"),
        ("Which have no cats or dogs?", "list: cats (no) and dogs (no)"),
        ("Which have neither a cat nor a dog?", "list: a cat (no) and a dog (no)"),
        ("Which don't have both a cat and a dog?", "list: a cat (no) or a dog (no)"),
        ("Show me the photos in which the swing doesn't appear", "list: the swing (no)"),
        ("Which photos are blurry?", "list: Is this image blurry"),
        ("Which photos were taken at night?", "list: Was this image taken at night"),
        ("Which have three or more birds?", "list: How many birds (>= 3)"),
        ("Which dog is wearing a hat?", 'best: "dog is wearing a hat"'),
        ("Which photo with a dog has the most people?", "largest: a dog | How many people"),
        ("All told, how many cats did I photograph here?", "sum: How many cats"),
        ("How many cats are in each photo?", "each: How many cats"),
        ("Does the photo with a piano not show a cat?", "any: a piano | a cat (no)"),
        ("Is it true that none of these is missing a cat?", "all: a cat"),
        ("What colour is the sofa in the photo with a cat?", "lookup: a cat | What colour is the sofa in this image"),
        ("Just checking if a kite shows up in these", "any: a kite"),
        ("Which image has more cats than all the others?", "largest: How many cats"),
        ("Name all the images with one of the following: a kite, a dog.", "list: a kite or a dog"),
        ("Find the images where someone is riding a horse", 'list: "someone is riding a horse"'),
        ("Which fits this caption? A cat on a mat", 'best: "A cat on a mat"'),
        ("Which photos from 2019 show a beach?", "list: When was it taken (= 2019) and a beach"),
    ],
)
def test_a_description_is_checked_whole(question, plan):
    assert in_short(planned(question).plan) == plan


IMAGES, THINGS = [f"Image {number}" for number in range(1, 5)], ["a cat", "a dog"]


@pytest.mark.parametrize(
    ("question", "choices", "plan"),
    [
        ("These were all meant to include a cat, but one doesn't. Which?", IMAGES, "best: a cat (no)"),
        ('My friend described one as "A cat on a mat". Which did she mean?', IMAGES, 'best: "A cat on a mat"'),
        ("Compare the first image with the others. Which resembles it most?", IMAGES[1:], "like: "),
        ("Name something visible in shot 2.", THINGS, "lookup: Name something visible in this image."),
        ('Which image shows a dog beside a "STOP" sign?', IMAGES, 'best: a dog beside a "STOP" sign'),
    ],
)
def test_choices_show_what_is_asked(question, choices, plan):
    assert in_short(planned(question, choices=choices).plan) == plan


@pytest.mark.parametrize(
    ("question", "part"),
    [
        ("My aunt loves gardening. Which photos show a rose?", "aunt loves gardening"),
        ("Which photos show a cat? They are for a calendar.", "calendar"),
        ("Which is the first photo with a cat?", "first"),
        ("Which has a cat in gone.jpg?", "gone.jpg"),
    ],
)
def test_the_part_that_is_left_over_is_named(question, part):
    assert (planned(question).plan, part in planned(question).reason) == (None, True)


@pytest.mark.parametrize(
    ("question", "plan"),
    [
        ("Which pages have a table?", "list: a table"),
        ("Which page has Figure 2?", 'list: "Figure 2"'),
        ("Does it mention ChatGPT?", 'any: "ChatGPT"'),
        ("Does the report mention machine learning?", 'any: "machine learning"'),
        ("Is Acme Corp mentioned in the report?", 'any: "Acme Corp"'),
        ("How many pages have a chart?", "count: a chart"),
        ("What is the first page with a map?", "smallest: a map | Which page is it"),
        ("How many cats are there?", "sum: How many cats"),
    ],
)
def test_a_documents_pages_are_searched(question, plan):
    assert in_short(planned(question, REPORT).plan) == plan


@pytest.mark.parametrize(
    "question",
    [
        "How many users did the service have in 2002?",
        "How many users are there?",
        "How many blogs mentioned Acme?",
        "How many articles mention Acme?",
        "What was the budget?",
        "How much did the company spend on research in 2015?",
        "What is the average age of the participants?",
        "Is there a discount for students?",
        "Which API did they use to infer personality?",
        "Which year had the highest revenue?",
        "What is on page 2?",
        "Who signed the opinion?",
    ],
)
def test_what_a_document_says_is_left_to_be_found(question):
    asked, survey = TextQuestion([1, 2, 3], question=question, sources=REPORT), PageSurvey(FakePages(TEXTS))
    assert with_search(asked, plan_for(asked, survey), survey).plan.operator == "find"


def test_a_summary_wants_sentences():
    assert [planned(text, REPORT).prose for text in ("Summarize report.pdf", "Who signed it?")] == [True, False]


def test_the_question_says_whether_files_pages_or_photographs_count():
    sources = ["a.jpg", "b.jpg", "c.mp4#t=0", "c.mp4#t=1"]
    assert planned("How many photos show a cat?", sources).plan.among == (1, 2)
    assert planned("How many frames show a cat?", sources).plan.per == "page"
    assert planned("Which documents have no signature?", [*REPORT, "b.pdf#page=1"]).plan.per == "file"


@pytest.mark.parametrize(
    ("words", "bounds"),
    [
        ("last summer", [">= 2023-06", "<= 2023-08"]),
        ("last winter", [">= 2022-12", "<= 2023-02"]),
        ("in winter", [">= --12", "<= --02"]),
        ("last month", ["= 2024-01"]),
        ("last March", ["= 2023-03"]),
        ("yesterday", ["= 2024-02-13"]),
        ("last week", [">= 2024-02-05", "<= 2024-02-11"]),
        ("in the last 10 days", [">= 2024-02-04", "<= 2024-02-14"]),
        ("from November to February 2024", [">= 2023-11", "<= 2024-02"]),
        ("on May 3rd", ["= --05-03"]),
        ("in or before 2020", ["<= 2020"]),
    ],
)
def test_periods(words, bounds):
    asked = TextQuestion([1, 2])
    take_dates(draft := Draft(tagged(f"photos taken {words}"), asked, Files(asked), today=date(2024, 2, 14)))
    (found,) = draft.conditions
    assert [f"{one.compare} {one.bound}" for one in getattr(found, "checks", [found])] == bounds


def test_scans_of_print_are_read_and_photographs_are_counted():
    asked, page = (
        TextQuestion([1, 2, 3], question="How many people are living alone?"),
        "12% of people live alone\n" * 12,
    )
    assert plan_for(asked, PageSurvey(FakePages({1: page}))).plan is None
    assert plan_for(asked, PageSurvey(FakePages({3: "People's Park"}))).plan.value.kind == "count"


def test_each_of_several_things_is_counted():
    assert in_short(planned("How many cats and dogs are there?").plan) == "sum: How many cats | How many dogs"
