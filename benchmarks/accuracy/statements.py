"""True and false statements about two labelled photographs, in the forms of NLVR2.

python benchmarks/accuracy/statements.py COCO --each 4 [--method direct] [--split dev]

The wordings were written by a model that had not seen the rules.
Each form is true as often as it is false, by COCO's labels.
"""

import argparse
import random

import hf_pulse
from lmms_tasks.kinds.coco import SMALLEST, Photographs
from lmms_tasks.kinds.drawing import with_article

# `x` and `y` hold the number of each thing in the left and the right photograph. `n` is a number in the statement.
FORMS = {
    "The photo on the left has {x} in it.": lambda x, y, n: x[0] > 0,
    "There are no {xs} to be seen in the right image.": lambda x, y, n: x[1] == 0,
    "Both pictures include {x}.": lambda x, y, n: all(x),
    "Neither photo has {x} or {y} in it.": lambda x, y, n: not any(x) and not any(y),
    "You can see {x} in at least one of the two images.": lambda x, y, n: any(x),
    "Exactly one of the pictures contains {x}.": lambda x, y, n: (x[0] > 0) != (x[1] > 0),
    "One image shows {x}, and the other shows {y}.": lambda x, y, n: (x[0] > 0 and y[1] > 0) or (x[1] > 0 and y[0] > 0),
    "The left image features {x} while the right image features {y}.": lambda x, y, n: x[0] > 0 and y[1] > 0,
    "There is {x} on the right but not on the left.": lambda x, y, n: x[1] > 0 and x[0] == 0,
    "At least one image has {x} and {y} together.": lambda x, y, n: (x[0] > 0 and y[0] > 0) or (x[1] > 0 and y[1] > 0),
    "Each of the images contains {x} as well as {y}.": lambda x, y, n: all(x) and all(y),
    "The left picture shows {x} and does not show {y}.": lambda x, y, n: x[0] > 0 and y[0] == 0,
    "At least one of the photos is without any {xs}.": lambda x, y, n: not all(x),
    "No image shows both {x} and {y}.": lambda x, y, n: not ((x[0] > 0 and y[0] > 0) or (x[1] > 0 and y[1] > 0)),
    "The right-hand image contains {x}, {y}, or both.": lambda x, y, n: x[1] > 0 or y[1] > 0,
    "One of the images has {x} in it and the other has none.": lambda x, y, n: (x[0] > 0) != (x[1] > 0),
    "Both images show {x}, but neither shows {y}.": lambda x, y, n: all(x) and not any(y),
    "In exactly one image, there is {x} along with {y}.": lambda x, y, n: (
        (x[0] > 0 and y[0] > 0) != (x[1] > 0 and y[1] > 0)
    ),
    "There are exactly {n} {xs} in the left image.": lambda x, y, n: x[0] == n,
    "The two pictures hold no more than {n} {xs} in total.": lambda x, y, n: x[0] + x[1] <= n,
    "The right image has more {xs} than the left one does.": lambda x, y, n: x[1] > x[0],
    "At least one of the photos shows {n} or more {xs}.": lambda x, y, n: max(x) >= n,
    "The left and right images contain the same number of {xs}.": lambda x, y, n: x[0] == x[1],
    "One image has exactly {n} {xs}, and the other has fewer than that.": lambda x, y, n: max(x) == n and min(x) < n,
}
NUMBERS = {2: "two", 3: "three"}


def plural(name):
    return {"person": "people", "sheep": "sheep"}.get(name, name + ("es" if name.endswith(("s", "ch")) else "s"))


def draw(photographs, form, truth, chance):
    """Give two photographs and a statement. Its things are all large enough to be counted, or are absent."""
    names = sorted({name for key in photographs.chosen for name in photographs.showing(key)})
    for _ in range(100_000):
        keys, bound = chance.sample(photographs.chosen, 2), chance.choice(list(NUMBERS))
        pool = [name for key in keys for name in photographs.showing(key)] + chance.sample(names, 2)
        first, second = chance.choice(pool), chance.choice(pool)
        sizes = [[photographs.sizes[key].get(name, []) for key in keys] for name in (first, second)]
        is_clear = all(area >= SMALLEST for thing in sizes for areas in thing for area in areas)
        if first != second and is_clear and bool(FORMS[form](*([*map(len, one)] for one in sizes), bound)) == truth:
            words = {"x": with_article(first), "y": with_article(second), "xs": plural(first), "n": NUMBERS[bound]}
            return [photographs.paths[key] for key in keys], form.format(**words)
    return None


def main(arguments):
    photographs, pulse, outcomes = Photographs(arguments.folder, arguments.split), hf_pulse.load(), []
    for at, form in enumerate(FORMS):
        chances = (random.Random(f"{at} {turn}") for turn in range(arguments.each))
        drawn = [draw(photographs, form, turn % 2 == 0, chance) for turn, chance in enumerate(chances)]
        if not all(drawn):
            print(f"the photographs cannot make this both true and false: {form}")
            continue
        results = [pulse.ask(*one, method=arguments.method, choices=["True", "False"]) for one in drawn]
        right = [result.answer == "AB"[turn % 2] for turn, result in enumerate(results)]
        print(f"{sum(right)}/{len(right)} {form}{' (no plan)' * (results[0].plan is None)}", flush=True)
        outcomes += right
    print(f"{sum(outcomes)} of {len(outcomes)} are right")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--each", type=int, default=4, help="statements of each form")
    parser.add_argument("--method", default="pulse_measured")
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    main(parser.parse_args())
