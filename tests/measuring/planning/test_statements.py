"""Statements about two pictures. Each plan's query is run on every small pair, against the statement in Python."""

import itertools
import re
from collections import namedtuple

import duckdb
import pytest

from fakes import FakeEngine, result_of
from hf_pulse import Clause
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.measuring.plans.checks import COMPARISONS
from hf_pulse.measuring.plans.templates import as_query

Picture = namedtuple("Picture", "cat dog")
PAIRS = list(itertools.product(itertools.starmap(Picture, itertools.product(range(3), range(2))), repeat=2))
STATEMENTS = {
    "The left image shows a cat and the right image shows a dog": lambda a, b: a.cat and b.dog,
    "Is this statement true? Exactly one of the two images contains a cat": lambda a, b: bool(a.cat) != bool(b.cat),
    "Exactly one of the images has a cat.": lambda a, b: bool(a.cat) != bool(b.cat),
    "Is it true that just one of the pair has a cat in it?": lambda a, b: bool(a.cat) != bool(b.cat),
    "True or false: both images contain a dog.": lambda a, b: a.dog and b.dog,
    "Neither image shows a cat. Is that correct?": lambda a, b: not a.cat and not b.cat,
    'Is this claim true? "There is a cat in the left image but not in the right."': lambda a, b: a.cat and not b.cat,
    "There is no cat in either image.": lambda a, b: not a.cat and not b.cat,
    "Not both images show a cat.": lambda a, b: not (a.cat and b.cat),
    "Only the right image contains a dog.": lambda a, b: b.dog and not a.dog,
    "One image shows a dog and the other shows a cat.": lambda a, b: (a.dog and b.cat) or (b.dog and a.cat),
    "One image contains a dog while the other does not.": lambda a, b: a.dog != b.dog,
    "The left image contains a cat or the right image contains a dog.": lambda a, b: a.cat or b.dog,
    "Both images show a cat, but only one shows a dog.": lambda a, b: a.cat and b.cat and a.dog != b.dog,
    "No image contains both a cat and a dog.": lambda a, b: not (a.cat and a.dog) and not (b.cat and b.dog),
    "There are two cats in the left image and one dog in the right image.": lambda a, b: a.cat == 2 and b.dog == 1,
    "There are exactly two cats.": lambda a, b: a.cat + b.cat == 2,
    "The left and right image contains a total of three cats.": lambda a, b: a.cat + b.cat == 3,
    "There are at least two cats in each image.": lambda a, b: min(a.cat, b.cat) >= 2,
    "Are there more cats than dogs?": lambda a, b: a.cat + b.cat > a.dog + b.dog,
    "Are there more cats in the second image than in the first?": lambda a, b: b.cat > a.cat,
    "There are fewer cats in the image on the right.": lambda a, b: b.cat < a.cat,
    "The right image has at least as many cats as the left image.": lambda a, b: b.cat >= a.cat,
    "The left image has twice as many cats as the right image.": lambda a, b: a.cat == 2 * b.cat,
    "There are as many cats in the left image as in the right.": lambda a, b: a.cat == b.cat,
    "One of the images has more cats than the other.": lambda a, b: a.cat != b.cat,
    "The total number of cats is three.": lambda a, b: a.cat + b.cat == 3,
    "Across both images there are exactly three cats.": lambda a, b: a.cat + b.cat == 3,
    "There are two cats with more than one toy.": lambda a, b: a.cat + b.cat == 2,
    "The left image has a cat, but the right image doesn't have one.": lambda a, b: a.cat and not b.cat,
    "The left image has a cat but the right has none.": lambda a, b: a.cat and not b.cat,
    "The left image doesn't have a cat and neither does the right.": lambda a, b: not a.cat and not b.cat,
    "The left image has two cats but the right has none.": lambda a, b: a.cat == 2 and not b.cat,
    "One image contains two cats and the other contains none.": lambda a, b: {a.cat, b.cat} == {0, 2},
    "Counting both images, there are less than two cats.": lambda a, b: a.cat + b.cat < 2,
    "One or both of the photos include a cat.": lambda a, b: a.cat or b.cat,
    "The left image has more cats than dogs.": lambda a, b: a.cat > a.dog,
    "The left and right image contain the same number of cats.": lambda a, b: a.cat == b.cat,
}


def planned(statement, choices=()):
    return plan_for(TextQuestion([1, 2], dict(zip("AB", choices, strict=False)), statement)).plan


def cell(column, picture):
    if isinstance(column, Clause):
        return (any if column.either else all)(cell(one, picture) for one in column.checks) != column.negated
    count = getattr(picture, re.search("cat|dog", column.question)[0])
    if column.kind == "count" and not column.compare:
        return count
    return bool(COMPARISONS[column.compare](count, column.bound) if column.compare else count) != column.negated


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_is_true_exactly_where_it_holds(statement):
    plan = planned(statement, ["True", "False"])
    assert planned(statement) == plan
    query = as_query(plan, [None, None], False)
    names = ", ".join(["image", *(column.name for column in query.columns)])
    with duckdb.connect() as database:
        for pair in PAIRS:
            rows = [(at, *(cell(one, pair[at - 1]) for one in query.columns)) for at in query.among or (1, 2)]
            files = f"WITH files({names}) AS (VALUES {', '.join(map(str, rows))})"
            assert database.sql(f"{files} {query.sql}").fetchall()[0][0] == bool(STATEMENTS[statement](*pair)), pair


@pytest.mark.parametrize(
    "statement",
    [
        "All the animals are on four legs.",
        "The only animals in both images are zebras.",
        "A cat and a dog appear in different images.",
        "If the left image has a cat then the right has a dog.",
        "One image has two dogs and the other has one.",
        "Between them, the two images show a cat and a dog.",
        "The two dogs are the same breed.",
        "One sled team is moving and one is not.",
        "Is this statement false? Both images contain a dog.",
        "The left image has a cat and the right image has a dog, or both images have a bird.",
    ],
)
def test_what_no_check_of_one_image_can_tell_is_declined(statement):
    assert planned(statement, ["True", "False"]) is None


def test_a_description_stays_whole_around_its_scope():
    plan = planned("The panda in one image is opening its mouth", ["True", "False"])
    assert [check.question for check in plan.checks] == ['Does this image show "The panda is opening its mouth"?']


class Counter(FakeEngine):
    def check(self, question, numbers):
        return [6.0] * len(numbers)

    def count(self, question, numbers):
        return [{number: 1.0} for number in numbers]


def test_the_answer_is_yes_or_no_or_the_choice_that_says_so():
    asked = TextQuestion([1, 2], question="Are there more bottles in the second image than in the first?")
    assert result_of(asked, Counter()).answer == "yes"
    assert result_of(asked._replace(choices={"A": "False", "B": "True"}), Counter()).answer == "B"
