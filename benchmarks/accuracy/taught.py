"""What teaching the format is worth, in wordings that no lesson can have. A rerun resumes from the journal.

python benchmarks/accuracy/taught.py compare COCO --ways direct pulse_measured taught=ADAPTER
python benchmarks/accuracy/taught.py control PHOTOS --output runs/control    # then add the way control=runs/control
python benchmarks/accuracy/taught.py attention COCO --adapter ADAPTER --output attention.png
"""

import argparse
import functools
import itertools
import operator
import random
import re
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

import hf_pulse
from hf_pulse.analysis import position_bias
from hf_pulse.baselines.instructions import briefly
from hf_pulse.evaluation.runner import Runner, now
from hf_pulse.evaluation.sample import Sample
from hf_pulse.evaluation.statistics import paired
from hf_pulse.evaluation.tables import markdown_table
from hf_pulse.inputs.files.listing import list_images
from hf_pulse.methods.options import configure, with_adapter
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import load_for_command
from hf_pulse.models.vision import feature_cache as reuse
from hf_pulse.storage.cache import user_cache
from hf_pulse.teaching.config import TeachingConfig
from hf_pulse.teaching.course import train_into, worked_sets
from hf_pulse.teaching.spelling import Spelt
from hf_pulse.teaching.training import Example
from hf_pulse.teaching.wordings import phrasings as taught_phrasings
from lmms_tasks.kinds.coco import Photographs
from lmms_tasks.kinds.drawing import WITH_CHOICES, with_article
from lmms_tasks.kinds.samples import phrasings, questions
from position_bias import rotations

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
UNTAUGHT, MANY = ["list_without", "either", "any", "needle", "odd"], 8
DEVELOPED_ON = 12  # the first questions of each kind
SLOTS = {"caption": ".+", "image": r"\w+", "images": r"\w+", "k": r"\d"}
LEAD_INS = ["Is this statement true?", "Does the following describe the pair?", "Fact check:", "True or false:"]
# Each form has its kind of lesson, its truth from whether the left and the right image show their things, and words.
STATEMENTS = [
    ("sides", operator.and_, "The left image has {x} in it, and the right image has {y} in it."),
    ("in_one", operator.ne, "Exactly one image of the pair has {x} in it."),
    ("in_both", operator.and_, "You can see {x} in both photographs."),
    ("in_neither", lambda *two: not any(two), "Neither of these two has {x} in it."),
    ("in_some", operator.or_, "In at least one image there is {x}."),
    ("side", lambda _, right: right, "The right-hand picture has {x} in it."),
    ("sides", operator.and_, "On the left we see {x}, and on the right {y}."),
    ("in_one", operator.ne, "You will find {x} in one of the photos, but not in both."),
    ("in_both", operator.and_, "The first picture shows {x}, and so does the second."),
]


def control(arguments):
    """The same questions and steps as `teach`, with the bare answer as the reply."""
    backend, config = Backend(*load_for_command(MODEL), user_cache(2**31)), TeachingConfig()

    def example(worked):
        tokens = [*backend.vocabulary.spell(f" {worked.reply.answer}"), backend.end_tokens[0]]
        return Example(
            worked.question, briefly(worked.question), Spelt(tokens, [True] * len(tokens), [()] * len(tokens))
        )

    sets = worked_sets(backend, list_images(arguments.folder), config, (), True)
    train_into(
        arguments.output, backend, [[example(one) for one in its if one.reply.answer] for its in sets], config, True
    )


def share_features():
    """No adapter touches the vision tower, so all the runs can use one encoding of each picture."""
    encode, plain = reuse.cached_features, Backend(*load_for_command(MODEL), user_cache())
    reuse.cached_features = lambda _, *rest: encode(plain, *rest)


@functools.cache
def pattern(section):
    """Matches all that teaching can draw from a section of its phrasings, about any thing."""

    def part(found):
        if name := found["section"]:
            return pattern(name)
        if slot := found["slot"]:
            return SLOTS.get(slot, r"(?:an? )?\w+(?: \w+)?")
        return {"[": "(?:", "]": ")", "|": "|", "?": r"\??", ".": r"\.?"}.get(found[0], re.escape(found[0]))

    parts = r"<(?P<section>.*?)>|\{(?P<slot>\w+)\}|."
    return f"(?:{'|'.join(re.sub(parts, part, line) for line in taught_phrasings()[section])})"


def is_apart(kind, text):
    """Tells whether no lesson can have that wording."""
    return kind not in taught_phrasings() or not re.fullmatch(pattern(kind), text, re.IGNORECASE)


def the_ten(folder, split, each):
    """The first questions of each kind were used in development, and are passed over."""
    drawn = questions(folder, each=DEVELOPED_ON + 6 * each, split=split, chosen=WITH_CHOICES)
    fresh = [one for one in drawn[DEVELOPED_ON * len(WITH_CHOICES) :] if is_apart(one.group, one.text)]
    return [one for kind in WITH_CHOICES for one in [one for one in fresh if one.group == kind][:each]]


def among_many(folder, split, count):
    """Asks which of eight images shows a thing, with the answer at each position in turn."""
    photographs, chance, wordings = Photographs(folder, split), random.Random(0), phrasings(split)["en"]["which"]
    wordings = [one for one in wordings if is_apart("which", one.format(noun="cat", x="a cat"))]
    pairs = [(key, name) for key in photographs.chosen for name in photographs.showing(key)]
    for turn, (key, name) in enumerate(chance.sample(pairs, count)):
        keys = chance.sample(sorted(photographs.without(name)), MANY - 1)
        keys.insert(turn % MANY, key)
        text = wordings[turn % len(wordings)].format(noun=name, x=with_article(name))
        choices, paths = [f"Image {at}" for at in range(1, MANY + 1)], [photographs.paths[one] for one in keys]
        yield Sample("pulse_kinds", f"many/{turn}", text, paths.copy, "ABCDEFGH"[turn % MANY], choices, "many")


def statements(folder, split, count):
    """Half of each form's statements are true."""
    photographs, chance = Photographs(folder, split), random.Random(0)
    names = sorted({name for key in photographs.chosen for name in photographs.showing(key)})
    for turn in range(count):
        (kind, holds, wording), is_true = STATEMENTS[turn // 2 % len(STATEMENTS)], turn % 2 == 0
        wanted = chance.choice([two for two in itertools.product((True, False), repeat=2) if holds(*two) == is_true])
        keys = []
        while len(set(keys)) < 2:
            things = chance.sample(names, 2) if "{y}" in wording else [chance.choice(names)] * 2
            pools = [
                [key for key in photographs.chosen if name in photographs.showing(key)]
                if shown
                else sorted(photographs.without(name))
                for name, shown in zip(things, wanted, strict=True)
            ]
            keys = [chance.choice(pool) for pool in pools if pool]
        text = wording.format(x=with_article(things[0]), y=with_article(things[1]))
        assert is_apart(kind, text), text
        paths, text = [photographs.paths[key] for key in keys], f"{LEAD_INS[turn // 2 % len(LEAD_INS)]} {text}"
        yield Sample("pulse_kinds", f"pair/{turn}", text, paths.copy, "BA"[is_true], ["True", "False"], "statement")


def run(samples, arguments, method, adapter=None, trace=False):
    backend = Backend(*load_for_command(MODEL, adapter=adapter), user_cache(2**28))
    configured, size = configure(*with_adapter(method, None, adapter)), 1 if trace else arguments.batch_size
    return Runner(backend, configured, arguments.journal, size, trace, started=now()).run(samples)


def compare(arguments):
    folder, split, each = arguments.folder, arguments.split, arguments.each
    sets = {
        "ten": the_ten(folder, split, each),
        "eight": list(among_many(folder, split, 2 * each)),
        "statements": list(statements(folder, split, 3 * each)),
        "untaught": questions(folder, each=each // 2, split=split, chosen=UNTAUGHT),
    }
    sets, records = {name: sets[name] for name in arguments.sets}, {}
    samples = [one for its in sets.values() for one in its]
    for way in arguments.ways:
        name, _, adapter = way.partition("=")
        method = "direct" if name == "control" else "pulse" if adapter else name
        records[name] = run(samples, arguments, method, adapter or None)
    groups = {kind: {one.key for one in samples if one.group == kind} for kind in (*WITH_CHOICES, *UNTAUGHT)}
    groups |= {name: {one.key for one in its} for name, its in sets.items()}
    right = {
        name: {way: [one.correct for one in its if one.key in keys] for way, its in records.items()}
        for name, keys in groups.items()
        if keys
    }
    rows = [[name, len(groups[name]), *map(sum, its.values())] for name, its in right.items()]
    print(markdown_table(["kind", "n", *records], rows))
    last = list(records)[-1]
    rows = [[way, *(paired(right[name][way], right[name][last]) for name in sets)] for way in list(records)[:-1]]
    print(markdown_table([f"{last}, in points over", *sets], rows))
    whole = [not one.notes and not one.truncated and not one.error for one in records[last]]
    print(f"{last}: {sum(whole)} of {len(whole)} replies end with no forced closing")


def attention(arguments):
    """Every question is asked in each rotation of its images, so content cancels out."""
    asked = questions(arguments.folder, each=1, chosen=["which", "lacks", "total", "most"])
    samples, figure = [one for sample in asked for one in rotations(sample)], Figure((8, 3), layout="constrained")
    ways = {"before: direct": ("direct", None), "after: taught pulse": ("pulse", arguments.adapter)}
    for panel, (title, way) in zip(figure.subplots(1, 2), ways.items(), strict=True):
        records = run([replace(one, group="all") for one in samples], arguments, *way, trace=True)
        mass = position_bias([hf_pulse.Trace.load(Path(arguments.journal, one.trace)) for one in records]).mean
        print(title, mass.round(4), (mass / mass.sum()).round(3))
        panel.bar([str(place) for place in range(1, len(mass) + 1)], mass / mass.sum())
        panel.set(title=title, xlabel="image position", ylabel="share of the attention to images", ylim=(0, 0.5))
    figure.savefig(arguments.output, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["control", "compare", "attention"])
    parser.add_argument("folder")
    for name in ("adapter", "output"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument(
        "--ways", nargs="+", default=["direct", "taught=examples/adapter"], metavar="METHOD|NAME=ADAPTER"
    )
    parser.add_argument("--sets", nargs="+", default=["ten", "eight", "statements", "untaught"])
    parser.add_argument("--batch-size", type=int, default=24)
    parser.add_argument("--each", type=int, default=12)
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    parser.add_argument("--journal", default="runs/taught")
    given = parser.parse_args()
    if given.what != "control":
        share_features()
    {"control": control, "compare": compare, "attention": attention}[given.what](given)
