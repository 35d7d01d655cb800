"""True and false statements about two labelled photographs, in the forms of NLVR2.

python benchmarks/accuracy/statements.py COCO --each 6 [--method direct] [--split dev]

The wordings are model-written.
Each form is true as often as it is false, by COCO's labels.
"""

import argparse
import random
from collections import Counter

import hf_pulse
from lmms_tasks.kinds.coco import SMALLEST, Photographs
from lmms_tasks.kinds.drawing import with_article

# `x` and `y` hold the number of each thing in the left and the right photograph. `n` is a number in the statement.
FORMS = {
    "The picture on the left has {x} in it.": lambda x, y, n: x[0],
    "You can see {x} in the right image.": lambda x, y, n: x[1],
    "There is {x} in both of the photos.": lambda x, y, n: all(x),
    "In at least one image there is {x}.": lambda x, y, n: any(x),
    "Neither of the images depicts {x}.": lambda x, y, n: not any(x),
    "Just one of the two images includes {x}.": lambda x, y, n: bool(x[0]) != bool(x[1]),
    "The left image features {x}, while the image on the right features {y}.": lambda x, y, n: x[0] and y[1],
    "One of the images shows {x}, and the other image shows {y}.": lambda x, y, n: (x[0] and y[1]) or (x[1] and y[0]),
    "The left image includes {x}, but the right image doesn't have one.": lambda x, y, n: x[0] and not x[1],
    "In one of the images there is {x} and {y}.": lambda x, y, n: (x[0] and y[0]) or (x[1] and y[1]),
    "There are more {xs} in the right image than there are in the left.": lambda x, y, n: x[1] > x[0],
    "The left and right image contains a total of at least {n} {xs}.": lambda x, y, n: sum(x) >= n,
    "No more than {n} {xs} are in the left image.": lambda x, y, n: x[0] <= n,
    "The image on the right contains exactly {n} {xs}.": lambda x, y, n: x[1] == n,
}
NUMBERS = {2: "two", 3: "three"}


def plural(name):
    return {"person": "people", "sheep": "sheep"}.get(name, name + ("es" if name.endswith(("s", "ch")) else "s"))


def draw(photographs, form, truth, chance):
    """Give two photographs and a statement. Its things are all large enough to be counted, or are absent."""
    names = sorted({name for key in photographs.chosen for name in photographs.showing(key)})
    while True:
        keys, bound = chance.sample(photographs.chosen, 2), chance.choice(list(NUMBERS))
        pool = [name for key in keys for name in photographs.showing(key)] + chance.sample(names, 1)
        first, second = chance.choice(pool), chance.choice(pool)
        sizes = [[photographs.sizes[key].get(name, []) for key in keys] for name in (first, second)]
        is_clear = all(area >= SMALLEST for thing in sizes for areas in thing for area in areas)
        if first != second and is_clear and bool(FORMS[form](*([*map(len, one)] for one in sizes), bound)) == truth:
            words = {"x": with_article(first), "y": with_article(second), "xs": plural(first), "n": NUMBERS[bound]}
            return [photographs.paths[key] for key in keys], form.format(**words)


def main(arguments):
    photographs, pulse, right = Photographs(arguments.folder, arguments.split), hf_pulse.load(), Counter()
    for at, form in enumerate(FORMS):
        for turn in range(arguments.each):
            paths, statement = draw(photographs, form, turn % 2 == 0, random.Random(f"{at} {turn}"))
            result = pulse.ask(paths, statement, method=arguments.method, choices=["True", "False"])
            right[form] += result.answer == "AB"[turn % 2]
        print(f"{right[form]}/{arguments.each} {form}", flush=True)
    print(f"{right.total()} of {len(FORMS) * arguments.each} are right")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--each", type=int, default=6, help="statements of each form")
    parser.add_argument("--method", default="pulse_measured")
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    main(parser.parse_args())
