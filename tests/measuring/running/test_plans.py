"""Questions, through their plans, to answers. A table of what each image holds stands in for the model."""

import itertools
import random
import re

import pytest

import hf_pulse
import tiny
from fakes import FakeEngine, outcome_of, result_of
from hf_pulse import Check, Plan, PulseFocusConfig
from hf_pulse.generation.adapters.opening import open_session
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.inputs.questions.question import Question
from hf_pulse.measuring.engines.protocol import Written
from hf_pulse.measuring.values.amounts import read_quantity
from hf_pulse.models.backend import Backend

WORLD = {
    "IMG_1.jpg": {"cat": 2, "sofa": 1, "lamp": 1},
    "IMG_2.jpg": {"dog": 1, "sofa": 1, "lamp": 1},
    "IMG_3.jpg": {"cat": 3, "dog": 1, "lamp": 1},
    "aldi.png": {"receipt": 1, "aldi": 1, "total": "$14.70"},
    "lidl.png": {"receipt": 1, "lidl": 1, "total": "$1,030.05"},
}
PHOTOS = list(WORLD)[:3]
IMAGES = ["Image 1", "Image 2", "Image 3"]
NO_CHOICE = "None of the choices provided"


class Table(FakeEngine):
    """Answers a check by the last word in it that names a thing of any image."""

    def __init__(self, contents):
        self.images = dict(enumerate(contents, 1))

    def _value(self, question, number):
        known = {"giraffe", "walmart"}.union(*WORLD.values())
        words = [word for word in re.findall(r"([a-z]+?)s?\b", question.lower()) if word in known]
        return self.images[number].get(words[-1] if words and "pay" not in question else "total", 0)

    def check(self, question, numbers):
        return [5.0 + number / 10 if self._value(question, number) else -5.0 for number in numbers]

    def count(self, question, numbers):
        return [{self._value(question, number): 0.9, 9: 0.1} for number in numbers]

    def read(self, question, numbers, budget):
        names = re.search("subject|object|What is in", question)
        texts = (list(self.images[n])[-("object" in question)] if names else self._value(question, n) for n in numbers)
        return [Written(str(text), 0.9, True) for text in texts]

    def compare(self, reference, numbers):
        return [len(self.images[reference].keys() & self.images[number].keys()) for number in numbers]


def answered(question, files=WORLD, choices=None, plan=None, earlier=(), contents=None):
    asked = Question.create(list(files), question, choices).asked()._replace(earlier=earlier)
    return result_of(asked, Table(contents or [WORLD[name] for name in files]), plan)


@pytest.mark.parametrize(
    ("question", "answer", "images"),
    [
        ("Which pictures show a cat?", "Image 1, Image 3", [1, 3]),
        ("List all pictures that show a dog.", "Image 2, Image 3", [2, 3]),
        ("Which pictures do not show a lamp?", "Image 4, Image 5", [4, 5]),
        ("Which picture shows a giraffe?", "none", []),
        ("Which image has both a cat and a dog?", "Image 3", [3]),
        ("Which image has a cat but no dog?", "Image 1", [1]),
        ("Which images show a cat or a sofa?", "Image 1, Image 2, Image 3", [1, 2, 3]),
        ("Is there a dog in any of them?", "yes", [2, 3]),
        ("Is there a lamp in every image?", "no", None),
        ("For all images with a dog, is there a sofa?", "no", None),
        ("For all images with a dog, is there a lamp?", "yes", None),
        ("In the image with a giraffe, is there a sofa?", "none", []),
        ("How many images show a sofa?", "2", [1, 2]),
        ("How many cats are there in total?", "5", None),
        ("Which image has the most cats?", "Image 3", [3]),
        ("Which image has the most giraffes?", "none", []),
        ("Which images have more than two cats?", "Image 3", [3]),
        ("Which receipt has the highest total?", "Image 5", [5]),
        ("Which receipt has the lowest total?", "Image 4", [4]),
        ("Which receipt has the lowest amount due?", "Image 4", [4]),
        ("How much did I spend altogether?", "$1044.75", None),
        ("What is the total on each receipt?", "Image 4: $14.70\nImage 5: $1,030.05", [4, 5]),
        ("Which receipts are under $100?", "Image 4", [4]),
        ("What did I pay at Aldi?", "$14.70", [4]),
        ("What did I pay at Walmart?", "none", []),
        ("What is in IMG_2.jpg?", "dog", [2]),
        ("What is in the third picture?", "cat", [3]),
        ("Is there a dog in image 1?", "no", []),
        ("Which image is most similar to image 4?", "Image 5", [5]),
        ("Welche Bilder zeigen kein Sofa?", "Image 3, Image 4, Image 5", [3, 4, 5]),
        ("¿Cuántas fotos tienen un sofa?", "2", [1, 2]),
    ],
)
def test_open_questions(question, answer, images):
    result = answered(question)
    assert (result.answer, result.images) == (answer, images)
    assert result.confidence is None or 0.5 < result.confidence <= 1


@pytest.mark.parametrize(
    ("question", "choices", "answer"),
    [
        ("Which image lacks a dog?", IMAGES, "A"),
        ("Which image lacks a dog?", ["<image>"] * 3, "A"),
        ("Which image lacks a cat?\nA. Image 3\nB. Image 2\nAnswer with the option's letter.", None, "B"),
        ("<image><image><image>\nWhich image lacks a sofa?", ["the third image", "the first image"], "A"),
        ("Which image shows a giraffe?", [*IMAGES, NO_CHOICE], "D"),
        ("Which image shows a sofa?", ["Image 3", "None of the above"], "B"),
        ("Which images show a cat?", ["Images 1 and 2", "Images 1 and 3", NO_CHOICE], "B"),
        ("Which file shows a cat but no sofa?", PHOTOS[::-1], "A"),
        ("How many cats are there in total?", ["two", "five", "3"], "B"),
        ("How many cats are there in total?", ["1", "2", NO_CHOICE], "C"),
        ("Is there a lamp in every image?", ["No", "Yes"], "B"),
        ("What do all the images have in common?", ["a cat", "a lamp", "a sofa"], "B"),
        ("What do all the images have in common?", ["a cat", "a dog", NO_CHOICE], "C"),
        ("What is in image 2?", ["a cat", "a giraffe", "a dog"], "C"),
        ('Which image fits the caption "a sleeping dog"?', IMAGES[:2], "B"),
    ],
)
def test_choices(question, choices, answer):
    assert answered(question, PHOTOS, choices).answer == answer


def test_what_is_common_and_the_odd_one_out_need_no_choices():
    assert answered("What do these have in common?", PHOTOS).answer == "lamp"
    assert answered("Which is the odd one out?", ["IMG_1.jpg", "aldi.png", "IMG_2.jpg"]).answer == "Image 2"


def test_a_choice_that_does_not_fit_is_taken_with_a_note_and_no_confidence():
    result = answered("How many cats are there in total?", PHOTOS, ["1", "4"])
    assert (result.answer, result.confidence < 0.5) == ("B", True)
    assert "no choice fits what was found (5)" in result.notes[0]


@pytest.mark.parametrize(
    ("second", "answer", "doubtful", "note"),
    [("€3.00", "$2.00 and 3.00 €", [], "different units"), ("smudged", "$2.00", [2], "no value could be read")],
)
def test_a_sum_says_what_it_could_not_add(second, answer, doubtful, note):
    result = answered("How much did I spend altogether?", "ab", contents=[{"total": "$2.00"}, {"total": second}])
    assert (result.answer, result.doubtful) == (answer, doubtful)
    assert note in result.notes[0]


@pytest.mark.parametrize(
    "question",
    [
        "What differs between these?",
        "Tell a story.",
        "Which is nicer?",
        "哪张图片有猫？",
        "What is in gone.jpg?",
        "a " * 200,
    ],
)
def test_no_plan_fits(question):
    result = answered(question)
    assert (result.plan, result.answer, result.images) == (None, None, None)
    assert "no plan fits" in result.notes[0]


@pytest.mark.parametrize(
    ("question", "answer"),
    [("What is in the other image?", "dog"), ("And a dog?", "Image 2"), ("Is there a sofa in that one?", "yes")],
)
def test_earlier_turns_count(question, answer):
    earlier = [("Which image shows a cat?", "<plan>END</plan>\nSummary:\n<answer>Image 1</answer>")]
    assert answered(question, PHOTOS[:2], earlier=earlier).answer == answer


def test_operators_agree_with_sets_on_random_worlds():
    chance, names = random.Random(0), ["cat", "dog", "sofa"]
    for either, negated in itertools.product([False, True] * 10, [False, True]):
        contents = [{name: 1 for name in names if chance.random() < 0.5} for _ in range(chance.randint(2, 6))]
        cats, dogs, sofas = ({at for at, held in enumerate(contents, 1) if name in held} for name in names)
        dogs = set(range(1, len(contents) + 1)) - dogs if negated else dogs
        fitting = sofas & (cats | dogs if either else cats & dogs)
        plans = (
            Plan(operator, ["cat?", Check("dog?", negated=negated)], either, ["sofa?"])
            for operator in ("list", "count", "best", "any", "all")
        )
        listed, count, best, some, every = (
            answered("?", "uvwxyz"[: len(contents)], plan=one, contents=contents) for one in plans
        )
        assert (listed.images, count.answer) == (sorted(fitting), str(len(fitting)))
        assert (len(best.images), set(best.images) <= fitting) == (min(len(fitting), 1), True)
        expected = ["yes" if holds else "no" for holds in (fitting, fitting == sofas)] if sofas else ["none"] * 2
        assert [some.answer, every.answer] == expected


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Total: $1,234.50.", "$1234.50"),
        ("12,50 €", "12.50 €"),
        ("1.234,5 kg", "1234.5 kg"),
        ("1,234", "1234"),
        ("-$3.20", "$-3.20"),
        ("twenty five", "25"),
        ("2k", "2000"),
        ("nothing here", "None"),
    ],
)
def test_numbers_as_they_are_written(text, written):
    assert str(read_quantity(text)) == written


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Plan("list"), "at least one check"),
        (lambda: Plan("sum", value=Check("Who?", "text")), "a count or a number"),
        (lambda: Plan("list", [Check("How many?", "count")]), "is no condition"),
        (lambda: Plan("like"), "a reference"),
        (lambda: Check("Red?", compare=">"), "only a count or a number"),
        (lambda: answered("What is in x.jpg?", ["a/x.jpg", "b/x.jpg"], contents=[{}, {}]), "give its folder too"),
    ],
)
def test_a_bad_plan_names_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("labelled", [False, True])
def test_a_conversation_is_read_back_from_its_tokens(family, labelled):
    model, processor = family
    config, last = PulseFocusConfig.measured(), "What animals are in the other image? ¿Sí?"
    chat = [
        {"role": "system", "content": [{"type": "text", "text": "Be kind."}]},
        *tiny.chat(tiny.pictures(2), "Which shows a cat?"),
        {"role": "assistant", "content": [{"type": "text", "text": "Image 1"}]},
        *tiny.chat([], last),
    ]
    chats = [chat, tiny.chat(tiny.pictures(1), "Why?")]
    inputs = hf_pulse.prepare_inputs(processor, chats, config) if labelled else tiny.plain_inputs(processor, chats)
    rows = map(open_session(Backend(model, processor), inputs, config, None, None, None, False).row, range(2))
    assert [(row.earlier, row.question) for row in rows] == [([("Which shows a cat?", "Image 1")], last), ([], "Why?")]


@pytest.mark.parametrize(
    ("question", "answer"),
    [("Which page of scan.pdf shows a cat?", "Image 100"), ("How many cats are there in scan.pdf?", "2")],
)
def test_a_named_document_keeps_a_plan_to_its_many_pages(question, answer):
    sources = ["a.jpg", *(f"scan.pdf#page={page}" for page in range(1, 151)), "b.jpg"]
    table = Table([{"cat": 2} if number in (1, 100, 152) else {} for number in range(1, 153)])
    asked = TextQuestion(range(1, 153), question=question, sources=sources)
    outcome = outcome_of(asked, table)
    assert (outcome.planned.plan.among, outcome.finding.answer) == (tuple(range(2, 152)), answer)
