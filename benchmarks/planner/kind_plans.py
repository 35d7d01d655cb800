"""How many phrasings of `pulse_kinds` get the right plan: python benchmarks/planner/kind_plans.py SPLIT [--show]

SPLIT is dev, report or unseen. No model runs. A plan is right if it has the kind's operator, and checks that hold the
things asked about and no other word.
"""

import re
import sys

from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.planning.planner import plan_for
from lmms_tasks.kinds.drawing import NO_CHOICE
from lmms_tasks.kinds.samples import phrasings

THINGS = {
    "en": {"x": "a cat", "y": "a dog", "xs": "cats", "noun": "cat"},
    "de": {"x": "ein Pferd", "y": "ein Hund", "xs": "Pferde", "noun": "Pferd"},
    "es": {"x": "un gato", "y": "un perro", "xs": "gatos", "noun": "gato"},
}
SLOTS = {"caption": "A man riding a bike", "k": 2, "ordinal": "second", "shop": "Aldi", "amount": "$20"}
IMAGES, NAMES = [f"Image {number}" for number in range(1, 5)], ["a cat", "a dog"]
# Choices, operators, and what is checked: x and y are the things, "-" negates, and "#" counts.
RIGHT = {
    "which": (IMAGES, "best", "x"),
    "lacks": (IMAGES, "best", "-x"),
    "both": (IMAGES, "best", "x y"),
    "total": (["1", "2", "3", "4"], "sum", "#x"),
    "most": (IMAGES, "largest", "#x"),
    "every": (["Yes", "No"], "all", "x"),
    "caption": (IMAGES, "best", "caption"),
    "reference": (IMAGES[1:], "like", ""),
    "place": (NAMES, "lookup", ""),
    "common": (NAMES, "common", ""),
    "list": ([], "list", "x"),
    "list_without": ([], "list", "-x"),
    "either": ([], "list", "or x y"),
    "count": ([], "count", "x"),
    "any": ([], "any", "x"),
    "needle": ([], "any", "x y"),
    "odd": ([], "odd", ""),
    "largest": ([], "largest", "total"),
    "smallest": ([], "smallest", "total"),
    "sum": ([], "sum", "total"),
    "lookup": ([], "sum lookup", "Aldi total"),
    "threshold": ([], "list", "total>"),
}
WORDING = r'^(Does this image show|How many|Is the word|What is the) |"|( are| written)? in this image|\?'
ARTICLE = r"^(a|the|any|ein|das|un|el) "


def checked(plan, things):
    names = {things["noun"]: "x", things["xs"]: "x", things["y"].split()[1]: "y", SLOTS["caption"]: "caption"}
    found = ["or"] * plan.either
    for check in (*plan.conditions, *(value for value in plan.values if value.kind != "text")):
        words = re.sub(ARTICLE, "", re.sub(WORDING, "", check.question))
        found.append("-" * check.negated + "#" * (check.kind == "count") + names.get(words, words) + check.compare)
    return sorted(found)


def main(split, show):
    for language, kinds in phrasings(split).items():
        outcomes = []
        for kind, (choices, operators, wanted) in RIGHT.items():
            letters = dict(zip("ABCDE", [*choices, *[NO_CHOICE[language]] * (kind == "which")], strict=False))
            for text in kinds[kind]:
                question = text.format(**SLOTS, **THINGS[language]).replace("<image>", "Image 1")
                plan = plan_for(TextQuestion([1, 2, 3, 4], letters, question)).plan
                is_right = plan and plan.operator in operators.split()
                is_right = is_right and checked(plan, THINGS[language]) == sorted(wanted.split())
                outcomes.append("right" if is_right else "another plan" if plan else "no plan")
                if show and not is_right:
                    print(f"{question}\n    {plan}")
        counts = ", ".join(f"{outcomes.count(name)} {name}" for name in ("right", "another plan", "no plan"))
        print(f"{language}: {len(outcomes)} phrasings; {counts}")


if __name__ == "__main__":
    main(sys.argv[1], "--show" in sys.argv)
