"""Order and scenes in three filmed clips: python benchmarks/accuracy/filmed.py FOLDER

FOLDER holds the clips of intel-iot-devkit/sample-videos that are named below. The answers and the events are
model-labelled. An event is told if a scene that overlaps it has one of its words in the caption.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import hf_pulse
from hf_pulse.inputs.questions.clips import read_times

CAR, HAND, PERSON = "car|vehicle|suv", "hand|person|someone", "person|man|woman|girl|boy"
# For each clip: frames a second, questions with their answers, and events as (start, end, words).
CLIPS = {
    "car-detection.mp4": (
        0.5,
        {
            "Does the white car come before the red car?": "yes",
            "Does the red car appear before the white car?": "no",
            "Which comes first, the red car or the white car?": "the white car",
            "Does the red car arrive after the white car?": "yes",
        },
        [(5, 8, CAR), (15, 18, CAR), (26, 27, CAR)],
    ),
    "bottle-detection.mp4": (
        0.5,
        {
            "Does a hand appear before a bottle?": "no",
            "Which is seen first, a hand or a bottle?": "a bottle",
        },
        [(6, 6, HAND), (12, 13, HAND), (16, 17, HAND), (23, 24, HAND), (36, 36, HAND)],
    ),
    "one-by-one-person-detection.mp4": (
        0.125,
        {
            "Does a woman appear before a man?": "yes",
            "Who comes first, a man or a woman?": "a woman",
            "Does a man in black come before a man in a grey shirt?": "yes",
            "Does a woman with black hair come before a woman with blond hair?": "no",
            "Does a person appear before the table?": "no",
            "Does a man in a grey shirt appear before a woman?": "no",
        },
        [(8, 16, PERSON), (24, 44, PERSON), (52, 68, PERSON), (76, 84, PERSON), (96, 116, PERSON), (124, 132, PERSON)],
    ),
}


def is_told(event, rows):
    start, end, words = event
    scenes = ((read_times(row["time"]), row["caption"]) for row in rows)
    return any(at[0] <= end and start <= at[-1] and re.search(rf"(?i)\b({words})s?\b", text) for at, text in scenes)


def main(folder):
    pulse, answers, told = hf_pulse.load(), [], []
    for name, (fps, questions, events) in CLIPS.items():
        *results, scenes = pulse.ask(Path(folder, name), [*questions, "What happens in this video?"], fps=fps)
        for (question, gold), result in zip(questions.items(), results, strict=True):
            answers.append("right" if result.answer == gold else "wrong" if result.answer else "unanswered")
            print(f"{question} {result.answer} ({answers[-1]}) {result.notes}")
        told += [is_told(event, scenes.rows) for event in events]
        print(scenes.answer, flush=True)
    print(f"Order: {dict(Counter(answers))}. Events told: {sum(told)} of {len(told)}")


if __name__ == "__main__":
    main(sys.argv[1])
