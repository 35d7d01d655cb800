"""How often our reading of a reply agrees with that of BLINK's and MathVision's authors.

python benchmarks/agreement.py --blink BLINK_Benchmark/eval/saved_outputs/OPUS --mathvision MATHVISION_FOLDER
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from hf_pulse import extract_answer, is_correct

_LATER_IMAGES = ["the second image", "the third image"]
# The saved replies come without their questions. Most subtasks have the same options in all of them.
BLINK_CHOICES = {
    "Art": _LATER_IMAGES,
    "Jigsaw": _LATER_IMAGES,
    "Similarity": _LATER_IMAGES,
    "Forensic": [f"the {place} image" for place in ("first", "second", "third", "fourth")],
    "Correspondence": [f"Point {letter}" for letter in "ABCD"],
    "IQ": [f"Picture {letter}" for letter in "ABCD"],
    "Multi": ["left", "right"],
    "Localization": ["Box A", "Box B"],
    "Depth": ["A is closer", "B is closer"],
    "Reflectance": ["A is darker", "B is darker", "About the same"],
    "Spatial": ["yes", "no"],
    "Counting": [""] * 4,
}


def blink(folder):
    """(ours, theirs) for each validation reply. None stands for no letter."""
    for path in sorted(Path(folder).glob("*.json")):
        choices = next(options for name, options in BLINK_CHOICES.items() if name in path.name)
        for row in json.loads(path.read_bytes())["val"]:
            theirs = row["prediction"].strip("()")
            yield extract_answer(row["full_prediction"], choices), theirs if theirs in list("ABCD") else None


def outcome(ours, theirs):
    if ours and theirs:
        return "the same letter" if ours == theirs else "another letter"
    if ours or theirs:
        return f"only {'ours' if ours else 'theirs'} has a letter"
    return "neither has a letter"


def mathvision(folder, parity):
    """(our verdict, theirs) for the questions with even or with odd ids."""
    questions, replies = (
        [*map(json.loads, Path(folder, name).read_bytes().splitlines())]
        for name in ("test.jsonl", "qwen_vl_max_cot.jsonl")
    )
    by_id = {question["id"]: question for question in questions}
    for reply in replies:
        if int(reply["id"]) % 2 == parity:
            gold, choices = (by_id[reply["id"]][name] for name in ("answer", "options"))
            answer = extract_answer(reply["response"], choices)
            yield is_correct(answer, gold, choices), reply["correct"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blink", nargs="+", default=[], help="a model's folder of saved outputs")
    parser.add_argument("--mathvision", help="a folder with test.jsonl and qwen_vl_max_cot.jsonl")
    arguments = parser.parse_args()
    for folder in arguments.blink:
        outcomes = Counter(outcome(ours, theirs) for ours, theirs in blink(folder))
        print(Path(folder).name, dict(outcomes))
    for parity, name in enumerate(("even ids", "odd ids")) if arguments.mathvision else ():
        pairs = Counter(mathvision(arguments.mathvision, parity))
        agreed = pairs[True, True] + pairs[False, False]
        print(
            f"MathVision, {name}: {agreed} of {pairs.total()} agree;",
            f"we alone accept {pairs[True, False]}, and reject {pairs[False, True]}",
        )
