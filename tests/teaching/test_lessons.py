"""The questions that `teach` draws, and the teacher's replies, against the labels of a made-up album."""

import itertools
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
from hf_pulse.teaching.drawing import KINDS
from hf_pulse.teaching.training import Labelled


@pytest.fixture
def album(tmp_path, monkeypatch):
    return pupils.write_album(tmp_path, monkeypatch)


@pytest.fixture
def backend(vlm):
    return Backend(*vlm, ImageCache())


def drawn(backend, album, steps, own=(), seed=0):
    return [one for its in worked_sets(backend, album, TeachingConfig(steps, seed=seed), own, False) for one in its]


def true_answer(kind, question):
    """From the question's words and the labels alone."""
    counts, words = {n: pupils.counts_in(path) for n, path in question.images.items()}, question.text.lower()
    named = [one for one in pupils.THINGS if re.search(rf"\b({one}|{pupils.PLURALS.get(one, one + 's')})\b", words)]
    having = [number for number in counts if all(thing in counts[number] for thing in named)]
    if kind in ("place", "common"):
        ordinal = [at for at, word in enumerate(["first", "second", "third", "fourth", "fifth"], 1) if word in words]
        among = counts if kind == "common" else ordinal or [int(re.search(r"\d", words)[0])]
        (answer,) = [text for text in question.choices.values() if all(text.split()[1] in counts[n] for n in among)]
        return answer
    if kind in ("total", "count", "every"):
        total = sum(counts[number][named[0]] for number in having)
        return {"total": str(total), "count": str(len(having)), "every": "yes" if having == list(counts) else "no"}[
            kind
        ]
    if kind == "most":
        most = max(counts[number][named[0]] for number in having)
        having = [number for number in having if counts[number][named[0]] == most]
    elif kind == "lacks":
        having = [number for number in counts if number not in having]
    elif kind == "caption":
        having = [n for n, path in question.images.items() if re.search(rf"Picture {Path(path).stem}\b", question.text)]
    elif kind == "reference":
        having = [number for number in counts if number > 1 and next(iter(counts[1])) in counts[number]]
    assert kind == "list" or len(having) < 2, "the question has two right answers"
    return ", ".join(f"Image {number}" for number in having) or "none"


def test_every_kind_is_drawn_and_each_reply_is_true(backend, album):
    worked = drawn(backend, album, 40)
    assert min(Counter(one.kind for one in worked)[kind] for kind in KINDS) >= 3
    for kind, question, reply in worked:
        said = question.choices.get(reply.answer, reply.answer)
        said = "none" if re.match("None|No image", said) else said
        assert said.lower() == true_answer(kind, question).lower(), (question.text, reply.text)
        assert not re.search(r"[\[\]{}|]", question.text)
        assert example_of(backend, worked[0]._replace(question=question, reply=reply), TeachingConfig().pulse)


def test_a_block_names_the_choices_that_it_sees_until_one_is_left(backend, album):
    worked = [one for one in drawn(backend, album, 20) if one.kind in ("place", "common")]
    assert {len(reply.steps) > 1 for _, _, reply in worked} == {True, False}
    for _, question, reply in worked:
        left = list(question.choices)
        for step in reply.steps:
            asked, seen = (re.findall(r"\((\w)\)", part) for part in step.seen.split("?"))
            assert asked == left and len(left) > 1
            left = [
                one for one in left if question.choices[one].split()[1] in pupils.counts_in(question.images[step.image])
            ]
            assert (seen, step.so_far) == (left, f"Left: {', '.join(left)}")
        assert left == [reply.answer]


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


def test_pictures_of_nothing_are_refused(backend, album, monkeypatch):
    monkeypatch.setattr(pupils.Knowing, "check", lambda self, question, numbers: [-1.0] * len(numbers))
    with pytest.raises(ValueError, match="sure of too little"):
        drawn(backend, album, 2)


def test_the_prompt_only_names_the_images_and_a_question_keeps_its_own_lines():
    told = instruction(TeachingConfig().pulse, [1, 2])
    assert told == "Look at I1, I2 in turn."
    assert without_instruction(f"Why?\nLook at the cat.\n{told}") == "Why?\nLook at the cat."
    assert without_instruction("Why?\nLook at the cat.") == "Why?\nLook at the cat."
