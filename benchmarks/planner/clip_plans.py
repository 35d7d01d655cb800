"""How many questions about clips get the right plan: python benchmarks/planner/clip_plans.py dev|report [--show]

The questions in clips/ are model-written and model-labelled. Each is asked of a clip of 20 frames, one a second. A
heading names the right operators, `{cat}` is a word that one check must hold, `{-cat}` the same negated, and `=> 3 7`
the first and last second that the plan must keep to.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.measuring.plans.plan import IN_SEQUENCE

OF_THE_WHOLE = ("scenes", *IN_SEQUENCE)  # a summary or an order of events stands under "stock"
FRAMES = TextQuestion(range(1, 21), sources=[f"a.mp4#t={second}" for second in range(20)])


def is_right(plan, operators, words, seconds):
    if plan is None or operators == ["stock"]:
        return operators == ["stock"] and (plan is None or plan.operator in OF_THE_WHOLE)
    checks = [*plan.conditions, *([plan.value] if plan.value and plan.value.is_numeric else [])]
    among = plan.among or FRAMES.numbers
    return (
        plan.operator in operators
        and len(checks) == len(words)
        and all(any(word in one.question and one.negated == bool(minus) for one in checks) for minus, word in words)
        and [min(among) - 1, max(among) - 1] == seconds
    )


def main(split, show):
    right, asked = Counter(), Counter()
    for line in Path(__file__).with_name("clips").joinpath(f"{split}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            operators = line.strip("[]").split()
        elif not line.startswith("#"):
            marked, _, seconds = line.partition(" => ")
            plan = plan_for(FRAMES._replace(question=re.sub(r"\{-?|\}", "", marked))).plan
            good = is_right(
                plan, operators, re.findall(r"\{(-?)(\w+)\}", marked), [*map(int, seconds.split())] or [0, 19]
            )
            asked[operators[0]] += 1
            right[operators[0]] += good
            if show and not good:
                print(f"{line}\n    {plan}")
    print(", ".join(f"{name} {right[name]}/{count}" for name, count in asked.items()))
    print(f"{right.total()} of {asked.total()} plans are right")


if __name__ == "__main__":
    main(sys.argv[1], "--show" in sys.argv)
