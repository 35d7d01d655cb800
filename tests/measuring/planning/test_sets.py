"""Questions about the images as a set, and about a clip's scenes, from the words to the answer."""

import io
import random
from datetime import datetime

import pytest
from PIL import Image, ImageEnhance, ImageFilter

from fakes import FakeEngine, FakePages, result_of
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.protocol import Written


def photograph(seed):
    patches = Image.frombytes("RGB", (12, 9), random.Random(seed).randbytes(12 * 9 * 3))
    return patches.resize((240, 180), Image.Resampling.NEAREST)


class Seer(FakeEngine):
    """`contents` holds, for each image, the things in it with the logit of each."""

    def __init__(self, contents=()):
        self.contents, self.captioned = dict(enumerate(contents, 1)), []

    def check(self, question, numbers):
        return [
            max((logit for name, logit in self.contents[one].items() if name in question), default=-6.0)
            for one in numbers
        ]

    def read(self, question, numbers, budget):
        self.captioned += numbers
        return [Written(f"A {' and '.join(self.contents[one]) or 'road'}. It is nice.", 0.5, True) for one in numbers]


def answered(question, images=(), contents=(), sources=(), choices=(), **pages):
    numbers = range(1, max(len(images), len(contents)) + 1)
    asked = TextQuestion(numbers, dict(zip("AB", choices, strict=False)), question, sources=sources)
    return result_of(asked, Seer(contents), pages=FakePages(images=dict(enumerate(images, 1)), **pages))


@pytest.mark.parametrize(
    ("more", "less", "spoil"),
    [
        ("Which is brighter?", "darker one?", lambda image: ImageEnhance.Brightness(image).enhance(0.6)),
        ("Which photo is sharper?", "Which is more blurry?", lambda image: image.filter(ImageFilter.GaussianBlur(2))),
        ("Which is more colourful?", "Which is less saturated?", lambda image: ImageEnhance.Color(image).enhance(0.5)),
        (
            "Which has more contrast?",
            "Which has the lower contrast?",
            lambda one: ImageEnhance.Contrast(one).enhance(0.5),
        ),
    ],
)
def test_two_images_are_compared_by_a_score_for_each(more, less, spoil):
    pair = [photograph(0), spoil(photograph(0))]
    for images, answers in ((pair, ["A", "B"]), (pair[::-1], ["B", "A"])):
        assert [answered(text, images, choices=["Image 1", "Image 2"]).answer for text in (more, less)] == answers


def test_sorting_goes_in_the_direction_that_was_asked():
    images = [ImageEnhance.Brightness(photograph(0)).enhance(level) for level in (0.6, 1.0, 0.2)]
    assert answered("Sort these from darkest to brightest", images).answer == "Image 3, Image 1, Image 2"
    assert answered("Order them by brightness, brightest first", images).answer == "Image 2, Image 1, Image 3"
    assert answered("Which is the second darkest?", images).answer == "Image 1"


def test_copies_are_found_after_resizing_and_compression():
    photograph(1).resize((120, 90)).save(file := io.BytesIO(), "JPEG", quality=60)
    images = [photograph(1), photograph(2), Image.open(file), photograph(3), photograph(2)]
    assert answered("Are there any duplicates?", images).answer == "Image 1 = Image 3\nImage 2 = Image 5"
    assert answered("Are there any duplicates?", images[:2]).answer == "none"
    assert answered("Are any of these identical?", images, choices=["No", "Yes"]).answer == "B"


def test_bills_that_look_alike_are_copies_only_if_their_figures_are():
    texts = {1: "Total 12.50", 2: "Total 12.80", 3: "Total 12.50"}
    result = answered("Are there any duplicate receipts?", [Image.new("RGB", (60, 90), "white")] * 3, texts=texts)
    assert result.answer == "Image 1 = Image 3"


def test_groups_that_the_user_names():
    result = answered(
        "Group these by animals, people and places", contents=[{"people": 4}, {"animals": 4}, {}, {"people": 3}]
    )
    assert result.answer == "people: Image 1, Image 4\nanimals: Image 2\nother: Image 3"


def test_each_image_gets_one_caption():
    result = answered("Describe each photo", contents=[{"cat": 1}, {"dog": 1}])
    assert result.answer == "Image 1: A cat.\nImage 2: A dog."


def test_photographs_go_by_their_capture_dates():
    dates = {1: datetime(2021, 7, 1), 2: datetime(2019, 1, 5), 3: datetime(2021, 12, 24)}
    for question, answer in {
        "Which photo was taken first?": "Image 2",
        "Which photos did I take in summer 2021?": "Image 1",
        "Put the photos in chronological order": "Image 2, Image 1, Image 3",
        "How many photos per year?": "2019: 1\n2021: 2",
    }.items():
        assert answered(question, contents=[{}] * 3, dates=dates).answer == answer
    undated = answered("Which photos did I take last summer?", contents=[{}] * 3)
    assert (undated.answer, "capture date" in undated.cells[0].note) == (None, True)


STREET = [{"cyclist": 0.4}, {}, {"taxi": 1.0}, {"taxi": 5.0}, {}, {"cyclist": 5.0, "bus": 4.0}]
FRAMES = [f"street.mp4#t={second}" for second in range(6)]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Does the taxi come before the cyclist?", "yes"),
        ("Does the taxi appear after the cyclist?", "no"),
        ("Which comes first, the cyclist or the taxi?", "the taxi"),
        ("Which appears last, the taxi or the bus?", "the bus"),
        ("Does the bus come before the cyclist?", None),
        ("Does the tram come before the taxi?", "none"),
    ],
)
def test_which_comes_first_follows_from_the_two_times(question, answer):
    assert answered(question, contents=STREET, sources=FRAMES).answer == answer


def test_a_clip_is_told_scene_by_scene_from_one_frame_each():
    images = dict(enumerate(map(photograph, (1, 1, 1, 2, 2, 1)), 1))
    engine = Seer([{}, {}, {}, {"taxi": 1}, {"taxi": 1}, {}])
    result = result_of(
        TextQuestion(range(1, 7), question="What happens in this video?", sources=FRAMES),
        engine,
        pages=FakePages(images=images),
    )
    assert result.answer == "0:00 to 0:02: A road.\n0:03 to 0:04: A taxi.\n0:05: A road."
    assert len(engine.captioned) == 3
