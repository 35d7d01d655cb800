"""Measured focus against `direct` on every kind of question. Results are appended as they come, and a rerun resumes.

python benchmarks/accuracy/measured.py COCO --out runs/kinds.jsonl --ways direct inferred given
python benchmarks/accuracy/measured_report.py runs/kinds.jsonl
"""

import argparse
import json
import re
from pathlib import Path

import hf_pulse
from hf_pulse.backend.loading import DEFAULT_MODEL, load_for_command
from hf_pulse.questions.numerals import read_place, read_quantity
from kinds import KINDS, Kinds

WAYS = {
    "direct": {"method": "direct"},
    "scan": {"method": "scan"},
    "inferred": {},
    "given": {},
    "shared": {"config": {"shared_prefill": True}},
    "ungated": {"config": {"gate_strength": 0}},
}
_NOTHING = re.compile(r"\W*(?:none|no|nothing|0|kein\w*|nein|ningun[oa]|nada)\b", re.IGNORECASE)


def is_right(answer, question):
    """An open answer may be in any form that a reader would take, so that `direct` loses nothing to its format."""
    gold, text = question["gold"], answer or ""
    if question["choices"]:
        return answer == "ABCDE"[gold]
    if isinstance(gold, bool):
        return bool(re.match(r"\W*(?:yes|ja|s[ií])\b" if gold else r"\W*(?:no|nein)\b", text, re.IGNORECASE))
    if not gold:
        return bool(_NOTHING.match(text))
    if isinstance(gold, float):
        return (quantity := read_quantity(text)) is not None and float(quantity.amount) == gold
    named = {int(number) for number in re.findall(r"\d+", text)} or {read_place(text, range(1, 6))}
    return named == set(gold)


def moved(question):
    """A "which" question with its needle at each position in turn."""
    others = list(question["images"])
    needle = others.pop(question["gold"])
    for at in range(4):
        images = [*others[:at], needle, *others[at:]]
        yield question | {"id": f"{question['id']}-at-{at}", "kind": "moved", "images": images, "gold": at}


def questions_for(arguments):
    kinds = Kinds(arguments.folder, arguments.split, arguments.language, arguments.out.parent / "drawn")
    for kind in arguments.kinds:
        for question in kinds.questions(kind.replace("moved", "which"), arguments.each):
            if kind != "moved":
                yield question
            elif question["gold"] < 4:
                yield from moved(question)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["direct", "inferred", "given"])
    parser.add_argument("--kinds", nargs="+", choices=[*KINDS, "moved"], default=KINDS)
    parser.add_argument("--each", type=int, default=12, help="questions of each kind")
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    parser.add_argument("--language", choices=["en", "de", "es"], default="en")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    questions = list(questions_for(arguments))
    arguments.out.touch()
    done = {(row["id"], row["way"]) for row in map(json.loads, arguments.out.read_text().splitlines())}
    (model, processor), cache = load_for_command(arguments.model), hf_pulse.ImageCache(2**31)
    for question in questions:
        result = None
        for way in [way for way in arguments.ways if (question["id"], way) not in done]:
            # The same plan gives the same answer.
            if not (way == "given" and result is not None and result.plan == question["plan"]):
                options = WAYS[way] | ({"plan": question["plan"]} if way == "given" else {})
                asked = question["images"], question["question"]
                result = hf_pulse.ask(model, processor, *asked, choices=question["choices"], cache=cache, **options)
            row = {
                **question,
                "way": way,
                "right": is_right(result.answer, question),
                "plan": result.plan and str(result.plan),
                **{name: getattr(result, name) for name in ("answer", "confidence", "evidence", "notes")},
            }
            with arguments.out.open("a") as file:
                print(json.dumps(row), file=file)


if __name__ == "__main__":
    main()
