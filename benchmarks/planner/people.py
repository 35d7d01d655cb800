"""How many of people's questions get a plan, and how many of those plans drop a word.

python benchmarks/planner/people.py FOLDER dev|report [--show]

FOLDER holds .jsonl files with `question`, `choices` and `n_images`. A question's checksum puts it in one split. The
count does not use the planner's lexicon: a word is dropped unless it stands in the plan's checks, is one of the common
words below, or names what the plan's operator does. `--show` prints every plan, to be judged by reading.
"""

import json
import re
import sys
import zlib
from collections import Counter
from pathlib import Path

from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.planning.planner import plan_for

COMMON = """a an the of in on at to for from with by is are was were be been do does did has have had can could there
it its this that these those they them i we you our my what which and s image images picture pictures photo photos pic
pics video show shows showing shown contain contains containing feature features featuring include includes depict
depicts pictured visible seen find list identify please but""".split()
# Words that an operator, a negation or a choice of images stands for.
OF_OPERATORS = {
    "any": "one least some any",
    "all": "all each every both",
    "count": "how many number",
    "times": "how many times",
    "sum": "how many number total",
    "each": "each",
    "query": """left right hand both each every all one other pair only exactly least most more less fewer than
        same equal number total combined no not neither while or two three four five six seven eight nine ten""",
}
OF_PLACES = "left right hand first last second beginning start middle end near towards part"
NEGATIONS, BOUNDS = "no not without", "exactly only least most more less fewer than no or"
NUMBERS = "zero one two three four five six seven eight nine ten".split()


def dropped(question, plan):
    if plan.operator == "answer":  # the model is given the whole question
        return []
    known = f"{plan} {OF_OPERATORS.get(plan.operator, '')} {OF_PLACES * bool(plan.among)} {'or' * plan.either}"
    for check in plan.conditions:
        is_small = check.compare and check.bound in range(len(NUMBERS))
        known += f" {NEGATIONS * check.negated} {BOUNDS * bool(check.compare)}"
        known += f" {NUMBERS[int(check.bound)]}" if is_small else ""
    stems = {word.removesuffix("s") for word in [*re.findall(r"\w+", known.lower()), *COMMON]}
    return [word for word in re.findall(r"\w+", question.lower()) if word.removesuffix("s") not in stems]


def asked_of(row, is_video):
    numbers = range(1, (20 if is_video else row["n_images"] or 10) + 1)
    sources = [f"a.mp4#t={number - 1}" for number in numbers] if is_video else ()
    return TextQuestion(
        numbers, dict(zip("ABCDE", row["choices"] or (), strict=False)), row["question"], sources=sources
    )


def main(folder, split, show):
    counts = {}
    for path in sorted(Path(folder).glob("*.jsonl")):
        counts[path.stem] = count = Counter()
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            if zlib.crc32(row["question"].encode()) % 2 == (split == "report"):
                plan = plan_for(asked_of(row, path.stem == "nextqa")).plan
                lost = dropped(row["question"], plan) if plan else []
                count.update(questions=1, planned=plan is not None, dropping=bool(lost))
                if show and plan and plan.operator != "answer":
                    print(f"{row['question']}\n    {plan}{f'  DROPS {lost}' * bool(lost)}")
    for name, count in {**counts, "all": sum(counts.values(), Counter())}.items():
        print(f"{name}: {count['questions']} questions, {count['planned']} planned, {count['dropping']} drop a word")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], "--show" in sys.argv)
