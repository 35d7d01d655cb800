"""The questions that `teach` draws, and the teacher's replies, against the labels of a made-up album."""

import itertools
import random
import re
from collections import Counter
from pathlib import Path

import pytest

import pupils
from hf_pulse import ImageCache
from hf_pulse.generation.focus.prompt import instruction, without_instruction
from hf_pulse.inputs.questions.question import Question
from hf_pulse.models.backend import Backend
from hf_pulse.teaching.config import TeachingConfig
from hf_pulse.teaching.course import example_of, worked_sets
from hf_pulse.teaching.drawing import KINDS, STATEMENTS
from hf_pulse.teaching.own_questions import measured_reply
from hf_pulse.teaching.replies import extreme, steps_of
from hf_pulse.teaching.teacher import graded, negated, together
from hf_pulse.teaching.training import Labelled
from hf_pulse.teaching.wordings import worded


@pytest.fixture
def album(tmp_path, monkeypatch):
    return pupils.write_album(tmp_path, monkeypatch)


@pytest.fixture
def backend(vlm):
    return Backend(*vlm, ImageCache())


def drawn(backend, album, steps, own=(), seed=0):
    return [one for its in worked_sets(backend, album, TeachingConfig(steps, seed=seed), own, False) for one in its]


ORDINALS = "first second third fourth fifth sixth seventh eighth".split()


def things_in(text):
    """In the order in which they are named."""
    names = {name: one for one in pupils.THINGS for name in (one, pupils.PLURALS.get(one, f"{one}s"))}
    return [names[word] for word in re.findall(r"\w+", text.lower()) if word in names]


def place_in(words):
    named = re.search(rf"\d|left|right(?! or|[:?])|{'|'.join(ORDINALS)}", words)[0]
    return int(named) if named.isdecimal() else {"left": 1, "right": 2}.get(named) or ORDINALS.index(named) + 1


def true_answer(kind, question):
    """From the question's words and the labels alone."""
    counts, words = {n: pupils.counts_in(path) for n, path in question.images.items()}, question.text.lower()
    named = things_in(words)
    is_either = re.search(rf"({'|'.join(pupils.THINGS)}|people)\w* or ", words)
    having = [n for n in counts if (any if is_either else all)(thing in counts[n] for thing in named)]
    if kind in ("lacks", "count_without", "every_without", "some_without"):
        having, kind = [number for number in counts if number not in having], kind.removesuffix("_without")
    if kind == "some":
        return bool(having)
    if kind == "shown":
        return place_in(words) in having
    if kind in ("place", "common"):
        among = counts if kind == "common" else [place_in(words)]
        (answer,) = [text for text in question.choices.values() if all(text.split()[1] in counts[n] for n in among)]
        return answer
    if kind in ("side", "sides"):
        order = [place_in(words), 3 - place_in(words)]
        return all(thing in counts[number] for thing, number in zip(named, order, strict=False))
    true_of = {"every": [len(counts)], "in_both": [2], "in_neither": [0], "in_some": [1, 2], "in_one": [1]}
    if kind in true_of:
        return len(having) in true_of[kind]
    if kind in ("total", "count"):
        return str(sum(counts[number][named[0]] if kind == "total" else 1 for number in having))
    if kind == "most":
        most = max(counts[number][named[0]] for number in having)
        having = [number for number in having if counts[number][named[0]] == most]
    elif kind == "caption":
        having = [n for n, path in question.images.items() if re.search(rf"Picture {Path(path).stem}\b", question.text)]
    elif kind == "reference":
        having = [number for number in counts if number > 1 and question.images[number] == question.images[1]]
    assert kind == "list" or len(having) < 2, "the question has two right answers"
    return having


def meant(kind, said):
    if said.lower() in ("yes", "true", "no", "false"):
        return said.lower() in ("yes", "true")
    if kind in ("place", "common", "total", "count", "count_without"):
        return said
    return [] if re.match("(?i)none|no image", said) else list(map(place_in, said.split(",")))


def test_every_kind_is_drawn_and_each_reply_is_true(backend, album):
    worked = [one for one in drawn(backend, album, 80) if one.reply.answer]
    assert min(Counter(one.kind for one in worked)[kind] for kind in KINDS) >= 3
    assert {len(one.question.images) for one in worked} >= {2, 3, 4, 8}
    assert set("FGH") <= {one.reply.answer for one in worked}
    for kind, question, reply in worked:
        said = question.choices.get(reply.answer, reply.answer)
        assert meant(kind, said) == true_answer(kind, question), (question.text, reply.text)
    assert all(example_of(backend, one, TeachingConfig().pulse) for one in {one.kind: one for one in worked}.values())


def test_a_drill_teaches_the_first_plan_as_a_whole_reply_has_it(backend, album):
    def shape(one):
        return one.kind, re.sub(r"(?:Find|Count) .*\. |\d", "", one.reply.opening)

    worked = drawn(backend, album, 60)
    drills = [one for one in worked if not one.reply.answer]
    assert set(map(shape, drills)) == {shape(one) for one in worked if one.reply.answer}
    for one in {one.kind: one for one in drills}.values():
        reply = example_of(backend, one, TeachingConfig().pulse).reply
        assert re.search(r"Next focus: I\d$", "".join(backend.vocabulary.texts(reply.tokens))) and not any(reply.focus)
    for _, question, reply in (one for one in drills if one.kind in ("which", "lacks", "both", "total", "sides")):
        assert things_in(reply.opening) == things_in(question.text)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_hundreds_of_wordings_with_nothing_left_to_fill(kind):
    words = dict.fromkeys("x xs noun y other caption k ordinal side far_side hand far_hand".split(), "it")
    chance = random.Random(0)
    texts = {worded(kind, kind in STATEMENTS, chance, **words) for _ in range(400)}
    assert len(texts) > 200 and not any(re.search(r"[\[\]{}|<>]", text) or " " not in text for text in texts)


def test_grades_find_the_likeliest_image_where_every_verdict_is_no():
    sights = {number: graded("It?", logit, -3) for number, logit in [(3, -9), (2, -3.5), (1, -6)]}
    assert [(step.seen, step.so_far) for step in steps_of(sights, extreme(True, 0))] == [
        ("It? no 1", "Most: 1 in I3"),
        ("It? no 4", "Most: 4 in I2"),
        ("It? no 2", "Most: 4 in I2"),
    ]
    assert (extreme(True, 4)(sights).answer, extreme(False, 5)(sights).answer) == ("none", "Image 3")


def test_every_condition_ends_in_a_verdict_and_a_grade():
    clear, faint = graded("Cat?", 9, 0), graded("Dog?", -2, 0)
    assert negated(faint) == ("Dog? no 3\nNot: yes 6", True, 6)
    assert together([clear, faint]) == ("Cat? yes 8\nDog? no 3\nBoth: no 3", False, 3)
    assert together([clear, faint], either=True) == ("Cat? yes 8\nDog? no 3\nEither: yes 8", True, 8)


def test_a_block_names_the_choices_that_it_sees_until_one_is_left(backend, album):
    worked = [one for one in drawn(backend, album, 30) if one.kind in ("place", "common") and one.reply.answer]
    assert {len(reply.steps) > 1 for _, _, reply in worked} == {True, False}
    for _, question, reply in worked:
        left = things_in(" ".join(question.choices.values()))
        for step in reply.steps:
            asked, seen = map(things_in, step.seen.split("?"))
            assert asked == left and len(left) > 1
            left = [thing for thing in left if thing in pupils.counts_in(question.images[step.image])]
            assert seen == things_in(step.so_far) == left
        assert left == things_in(question.choices[reply.answer])


def test_a_seed_fixes_the_questions(backend, album):
    first, again, other = ([one.reply.text for one in drawn(backend, album, 3, seed=seed)] for seed in (1, 1, 2))
    assert first == again != other


def test_own_questions_join_only_where_the_teacher_reaches_their_answers(backend, album):
    cats = [pupils.counts_in(path).get("cat", 0) for path in album[:5]]
    counting = Question.create(album[:5], "How many cats are there in total?")
    own = [
        Labelled(counting, str(sum(cats)).__eq__),
        Labelled(counting, "99".__eq__),
        Labelled(Question.create(album[:2], "Tell me a story about these."), bool),
    ]
    with pytest.warns(UserWarning, match="2 of your 3 questions are left out.*: 2, 3"):
        (reply,) = [one.reply for one in drawn(backend, album, 1, own) if one.kind == "own"]
    assert [step.image for step in reply.steps] == [5, 4, 3, 2, 1]
    assert [step.so_far for step in reply.steps] == [f"Sum: {so_far}" for so_far in itertools.accumulate(cats[::-1])]


@pytest.mark.parametrize(
    ("text", "opening", "ending"),
    [
        ("Which image shows a bus?", "Find a bus. Most: 0 in none", "Most: 8 in I{bus}"),
        ("Which image does not show a bus?", "Find not a bus. Most: 0 in none", "Most: 8 in I{other}"),
        ("Which images do not show a bus?", "Find not a bus. Found: none", "Found: I{other}"),
        ("Does every image show a bus?", "Find a bus. All: yes", "All: no"),
        ("Which image has the most buses?", "Count buses. Most: none", "Most: {count} in I{bus}"),
    ],
)
def test_own_questions_are_written_in_the_form_of_the_lessons(text, opening, ending, backend, album):
    with_bus, without = (next(one for one in album if ("bus" in pupils.counts_in(one)) == has) for has in (True, False))
    facts = {"bus": 1, "other": 2, "count": pupils.counts_in(with_bus)["bus"]}
    reply = measured_reply(backend, Question.create([with_bus, without], text), -3)
    assert (reply.opening, reply.steps[-1].so_far) == (opening, ending.format(**facts))


def test_an_own_question_about_what_all_show_strikes_out_its_choices(backend, album):
    question = Question.create(album[:2], "What do all the images have in common?", ["a dog", "a cat", "a bus"])
    reply = measured_reply(backend, question, -3)
    assert ([step.so_far for step in reply.steps], reply.answer) == (["Left: a dog, a cat", "Left: a cat"], "B")


def test_pictures_of_nothing_are_refused(backend, album, monkeypatch):
    monkeypatch.setattr(pupils.Knowing, "check", lambda self, question, numbers: [-1.0] * len(numbers))
    with pytest.raises(ValueError, match="sure of too little"):
        drawn(backend, album, 2)


def test_the_prompt_only_names_the_images_and_a_question_keeps_its_own_lines():
    told = instruction(TeachingConfig().pulse, [1, 2])
    assert told == "Look at I1, I2 in turn."
    assert without_instruction(f"Why?\nLook at the cat.\n{told}") == "Why?\nLook at the cat."
    assert without_instruction("Why?\nLook at the cat.") == "Why?\nLook at the cat."
