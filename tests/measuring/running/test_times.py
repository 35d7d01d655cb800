"""Questions about clips, through their plans, to answers. A script of what each frame holds stands in for the model."""

import math
import random
import re

import pytest

import hf_pulse
import media
from fakes import FakeEngine, result_of
from hf_pulse import Plan
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.inputs.questions.clips import clock, read_times
from hf_pulse.measuring.engines.protocol import Written
from hf_pulse.measuring.planning.planner import plan_for

LETTERS = {"cat": "c", "dog": "d", "sofa": "s", "giraffe": "g"}


def clip(name, script, fps=1):
    """Each word of `script` is a frame, with a letter for each thing in it."""
    return {f"{name}#t={at / fps:g}": things for at, things in enumerate(script.split())}


#                  0 1 2 3  4   5   6  7  8 9  10 11 12 13
A = clip("a.mp4", "s s s sc scc scc sc sc s sd sd s sc s")
B = clip("trip/b.mp4", "d d ccc . . d", fps=2)
MIXED = A | B | {"one.jpg": "c", "two.jpg": "d"}


class Script(FakeEngine):
    def __init__(self, contents):
        self.images = dict(enumerate(contents, 1))

    def _count(self, question, number):
        (name,) = (name for name in LETTERS if name in question.lower())
        return self.images[number].count(LETTERS[name])

    def check(self, question, numbers):
        return [6.0 if "total" in question or self._count(question, number) else -6.0 for number in numbers]

    def count(self, question, numbers):
        return [{self._count(question, number): 1.0} for number in numbers]

    def read(self, question, numbers, budget):
        return [Written(self.images[number], 0.9, True) for number in numbers]


def answered(question, world=A, choices=(), plan=None, **more):
    asked = TextQuestion(
        range(1, len(world) + 1), dict(zip("ABCD", choices, strict=False)), question, sources=list(world)
    )
    return result_of(asked._replace(**more), Script(world.values()), plan)


@pytest.mark.parametrize(
    ("question", "answer", "seconds"),
    [
        ("When does a cat appear?", "0:03 to 0:07, 0:12", [3, 4, 5, 6, 7, 12]),
        ("Which frames show a dog?", "0:09 to 0:10", [9, 10]),
        ("When does a giraffe appear?", "none", []),
        ("When is the cat absent?", "0:00 to 0:02, 0:08 to 0:11, 0:13", [0, 1, 2, 8, 9, 10, 11, 13]),
        ("When does a cat first appear?", "0:03", [3]),
        ("When is the cat last seen?", "0:12", [12]),
        ("When does the cat disappear?", "0:08, 0:13", [8, 13]),
        ("When does the sofa disappear?", "none", []),
        ("How long is the cat visible?", "6 seconds", [3, 4, 5, 6, 7, 12]),
        ("How many times does a cat appear?", "2", [3, 4, 5, 6, 7, 12]),
        ("When does a cat appear after 0:09?", "0:12", [12]),
        ("Does a dog ever appear?", "yes", [9, 10]),
        ("Does a giraffe ever appear?", "no", []),
        ("Is there a dog in the first 9 seconds?", "no", []),
        ("Is there a dog in the last 4 seconds?", "yes", [10]),
        ("Is there a cat at the end?", "no", []),
        ("Is there always a sofa?", "yes", None),
        ("Is there always a cat?", "no", None),
        ("Is the cat visible the whole time between 0:03 and 0:07?", "yes", None),
        ("What happens at 0:05?", "scc", [5]),
        ("What happens at 8.8 seconds?", "sd", [9]),
        ("How many cats are there?", "2", None),
        ("When are there the most cats?", "0:04 to 0:05", [4, 5]),
        ("Wann ist ein Sofa zu sehen?", "0:00 to 0:13", list(range(14))),
        ("¿Cuántas veces aparece un sofa?", "1", list(range(14))),
    ],
)
def test_one_clip(question, answer, seconds):
    result = answered(question)
    assert (result.answer, result.images) == (answer, seconds and [second + 1 for second in seconds])
    assert 0.3 < result.confidence <= 1


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("When does a dog appear?", "a.mp4: 0:09 to 0:10; b.mp4: 0:00 to 0:00.5, 0:02.5; Image 22"),
        ("When does a cat appear in b.mp4?", "b.mp4: 0:01"),
        ("When does a dog appear in the first video?", "a.mp4: 0:09 to 0:10"),
        ("When does a cat first appear?", "a.mp4: 0:03; b.mp4: 0:01"),
        ("How long is a dog visible?", "3.5 seconds (a.mp4: 2 seconds; b.mp4: 1.5 seconds)"),
        ("Which video shows a sofa?", "a.mp4"),
        ("Which video shows a giraffe?", "none"),
        ("Which videos have no sofa?", "b.mp4"),
        ("Which videos have no cat?", "none"),
        ("Which videos show a cat and a dog?", "a.mp4, b.mp4"),
        ("Which video has the most cats?", "b.mp4: 0:01"),
        ("How many videos show a cat?", "2"),
        ("Does every video show a dog?", "yes"),
        ("Does every video show a sofa?", "no"),
        ("Is there a sofa in trip/b.mp4?", "no"),
        ("How many cats are there in total?", "6"),
        ("What is in two.jpg?", "d"),
    ],
)
def test_clips_and_photographs(question, answer):
    assert answered(question, MIXED).answer == answer


@pytest.mark.parametrize(
    ("question", "choices", "answer"),
    [
        ("When does a dog appear?", ["0:00 to 0:04", "0:04 to 0:09", "0:09 to 0:13"], "C"),
        ("When does a dog appear?", ["8-11 s", "0-3 s", "4-7 s"], "A"),
        ("When does a dog appear?", ["0:10", "0:09", "0:02"], "B"),
        ("When does a cat first appear?", ["at 12 seconds", "at 3 seconds"], "B"),
        ("When is the cat last seen?", ["At the beginning", "In the middle", "At the end"], "C"),
        ("When is the sofa visible?", ["In the first half", "Throughout the video", "Never"], "B"),
        ("When does a giraffe appear?", ["0:03", "0:09", "Never"], "C"),
        ("How long is the cat visible?", ["2 seconds", "6 seconds", "1 minute"], "B"),
        ("How long is the dog visible?", ["More than 5 seconds", "Less than 5 seconds"], "B"),
        ("How many times does a cat appear?", ["once", "twice", "3 times"], "B"),
        ("Does a dog ever appear?", ["No", "Yes"], "B"),
        ("Does the sofa ever disappear?", ["Yes", "No"], "B"),
        ("Which video shows a sofa?", ["b.mp4", "a.mp4"], "B"),
        ("Which video has no sofa?", ["Video 1", "the second video"], "B"),
    ],
)
def test_choices(question, choices, answer):
    result = answered(question, A | B if question.startswith("Which") else A, choices)
    assert (result.answer, result.notes) == (answer, [])


def test_several_choices_and_a_nearest_one():
    assert answered("When does a cat appear?", A, ["0-3 s", "3-8 s", "8-12 s", "12-14 s"], several=True).answer == "BD"
    result = answered("When does a dog appear?", A, ["0:01", "0:07"])
    assert (result.answer, "nearest was taken" in result.notes[0]) == ("B", True)


@pytest.mark.parametrize(
    ("logits", "answer"),
    [
        ({2: 1.0, 5: 3.0}, "B"),
        ({1: 0.8, 2: 0.8, 3: 0.8, 5: 2.5}, "B"),  # a long doubtful scene, and a short clear one
        ({1: 3.5, 2: 3.5, 3: 3.5, 5: 40.0}, "A"),  # both are clear, so the longer counts
    ],
)
def test_of_two_choices_that_fit_the_surer_is_taken(monkeypatch, logits, answer):
    monkeypatch.setattr(Script, "check", lambda _, __, numbers: [logits.get(one, -6.0) for one in numbers])
    assert answered("When does a cat appear?", A, ["0-2 s", "3-5 s"]).answer == answer


def test_operators_agree_with_a_search_of_the_script():
    chance = random.Random(0)
    for _ in range(40):
        text = "".join(chance.choices("c.", k=chance.randint(1, 9)))
        frames = list(clip("a.mp4", " ".join(text)).items())
        chance.shuffle(frames)  # a caller may list frames in any order
        runs = [run.span() for run in re.finditer("c+", text)]
        expected = {
            "when": ", ".join(f"0:0{start}" + f" to 0:0{end - 1}" * (end > start + 1) for start, end in runs),
            "first": f"0:0{text.find('c')}" if runs else "",
            "last": f"0:0{text.rfind('c')}" if runs else "",
            "gone": ", ".join(f"0:0{end}" for _, end in runs if end < len(text)),
            "duration": f"{text.count('c')} seconds".replace("1 seconds", "1 second"),
            "times": str(len(runs)),
        }
        for operator, answer in expected.items():
            assert answered("?", dict(frames), plan=Plan(operator, "cat?")).answer == (answer or "none")


def test_a_number_that_stays_in_view_is_added_once():
    result = answered("How much did I spend altogether?", clip("a.mp4", "$2.00 $2.00 $3.50 $3.50") | {"x.jpg": "$2.00"})
    assert (result.answer, "added once" in result.notes[0]) == ("$7.50", True)


def test_a_follow_up_keeps_the_question_or_its_subject():
    earlier = [("When does a cat appear?", "<answer>0:03</answer>")]
    assert answered("And a dog?", earlier=earlier).answer == "0:09 to 0:10"
    assert answered("When does it disappear?", earlier=earlier).answer == "0:08, 0:13"


def test_a_stretch_is_shown_to_the_model_from_its_start_to_its_end():
    images = answered("Describe what happens between 0:01 and 0:12.").images
    assert (len(images), images[0], images[-1]) == (8, 2, 13)


@pytest.mark.parametrize(
    ("question", "choices", "reason"),
    [
        ("What happens at 0:50?", (), "past the end, at 0:14"),
        ("When does a cat appear in gone.mp4?", (), "no image is known by the name"),
        ("When does a cat appear in video 3?", (), "not one of the 1 videos"),
        ("Why does the cat leave?", (), "not understood: 'Why'"),
        ("When does the cat appear?", ["after the dog leaves", "while it rains"], ""),
    ],
)
def test_no_plan_fits(question, choices, reason):
    result = answered(question, A, choices)
    assert result.plan is None
    assert reason in result.notes[0]


def test_when_is_a_date_among_receipts_with_or_without_a_clip():
    for sources in (["x.jpg", "y.jpg"], ["x.jpg", *A]):
        asked = TextQuestion(range(1, len(sources) + 1), question="When was I at Hema?", sources=sources)
        assert plan_for(asked).plan.value.kind == "date"


def test_clips_of_one_name_are_told_apart_and_times_need_a_clip():
    world = clip("x/a.mp4", "c .") | clip("y/a.mp4", ". c")
    assert answered("When does a cat appear?", world).answer == "x/a.mp4: 0:00; y/a.mp4: 0:01"
    with pytest.raises(ValueError, match="give its folder too"):
        answered("When does a cat appear in a.mp4?", world)
    with pytest.raises(ValueError, match="needs a video"):
        answered("?", {"x.jpg": "c", "y.jpg": "d"}, plan=Plan("when", "cat?"))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("at 1:02:03.5", [3723.5]),
        ("00:03-00:07", [3, 7]),
        ("3s to 7s", [3, 7]),
        ("between 1 and 2 minutes", [60, 120]),
        ("1 minute and 5 seconds in", [65]),
        ("between 1 minute and 90 seconds", [60, 90]),
        ("the first twenty five seconds", [25]),
        ("the 5-second mark", [5]),
        ("the last minute", [60]),
        ("half a minute in", [30]),
        ("nach 2,5 Sekunden", [2.5]),
        ("en el minuto tres", [180]),
        ("the cat's toy", []),
    ],
)
def test_times_as_they_are_written(text, seconds):
    assert read_times(text) == seconds


def test_a_clock_rounds_up_into_the_next_minute():
    assert [clock(time) for time in (0, 10, 59.999, 600.25, 3661)] == ["0:00", "0:10", "1:00", "10:00.25", "1:01:01"]


def test_ask_answers_with_the_times_whose_checks_hold_and_traces_every_frame(vlm, tmp_path):
    path = media.write_video(tmp_path / "clip.mp4", [media.numbered(37 * at % 256) for at in range(40)], rate=1)
    question, cache = "When does a cat appear?", hf_pulse.ImageCache()
    chances = [next(iter(taken.values())) for taken in hf_pulse.ask(*vlm, path, question, cache=cache).evidence]
    low, high = max(zip(sorted(chances)[9:30], sorted(chances)[10:], strict=False), key=lambda two: two[1] - two[0])
    config = {"threshold": math.log((low + high) / (2 - low - high)), "max_cycles": 2}
    result = hf_pulse.ask(*vlm, path, question, config=config, cache=cache, trace=True)
    seconds = [at for at, chance in enumerate(chances) if chance >= high]
    spans = re.findall(r"0:(\d\d)(?: to 0:(\d\d))?", result.answer)
    assert [at for start, end in spans for at in range(int(start), int(end or start) + 1)] == seconds
    assert f"<answer>{result.answer}</answer>" in result.text
    result.trace.save(tmp_path / "trace.json")
    (timeline,) = hf_pulse.Trace.load(tmp_path / "trace.json").timeline
    assert (timeline["times"], timeline["marked"], len(result.trace.numbers)) == (list(range(40)), result.images, 2)
    assert list(timeline["checks"].values()) == [pytest.approx(chances)]
