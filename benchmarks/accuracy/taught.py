"""What teaching the format is worth, against `direct` and two controls. A rerun resumes from the journal.

python benchmarks/accuracy/taught.py control PHOTOS --output runs/control
python benchmarks/accuracy/taught.py compare COCO --adapter ADAPTER --control runs/control --ungated ADAPTER
python benchmarks/accuracy/taught.py attention COCO --adapter ADAPTER --output docs/taught_attention.png
"""

import argparse
import functools
import random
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
from lmms_tasks.kinds.coco import Photographs
from lmms_tasks.kinds.drawing import WITH_CHOICES, with_article
from lmms_tasks.kinds.samples import phrasings, questions
from position_bias import rotations

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
UNTAUGHT, MANY = ["list_without", "either", "any", "needle", "odd"], 8
DEVELOPED_ON = 12  # the first questions of each kind


def control(arguments):
    """The same questions and steps as `teach`, with the bare answer as the reply."""
    backend, config = Backend(*load_for_command(MODEL), user_cache(2**31)), TeachingConfig()

    def example(worked):
        tokens = [*backend.vocabulary.spell(f" {worked.reply.answer}"), backend.end_tokens[0]]
        return Example(
            worked.question, briefly(worked.question), Spelt(tokens, [True] * len(tokens), [()] * len(tokens))
        )

    sets = worked_sets(backend, list_images(arguments.folder), config, (), True)
    train_into(arguments.output, backend, [list(map(example, one)) for one in sets], config, True)


def share_features():
    """No adapter touches the vision tower, so all the runs can use one encoding of each picture."""
    encode, plain = reuse.cached_features, Backend(*load_for_command(MODEL), user_cache())
    reuse.cached_features = lambda _, *rest: encode(plain, *rest)


def among_many(folder, split, count=16):
    """ "Which" among more images than any lesson had, with the answer at each position in turn."""
    photographs, chance, wordings = Photographs(folder, split), random.Random(0), phrasings(split)["en"]["which"]
    pairs = [(key, name) for key in photographs.chosen for name in photographs.showing(key)]
    for turn, (key, name) in enumerate(chance.sample(pairs, count)):
        keys = chance.sample(sorted(photographs.without(name)), MANY - 1)
        keys.insert(turn % MANY, key)
        text = wordings[turn % len(wordings)].format(noun=name, x=with_article(name), xs=f"{name}s")
        choices, paths = [f"Image {at}" for at in range(1, MANY + 1)], [photographs.paths[one] for one in keys]
        yield Sample("pulse_kinds", f"many/{turn}", text, paths.copy, "ABCDEFGH"[turn % MANY], choices, "many")


def run(samples, arguments, method, adapter=None, changes=None, trace=False):
    backend = Backend(*load_for_command(MODEL, adapter=adapter), hf_pulse.ImageCache(2**30))
    configured = configure(*with_adapter(method, changes, adapter))
    return Runner(backend, configured, arguments.journal, 1 if trace else 6, trace, started=now()).run(samples)


def compare(arguments):
    ask = functools.partial(questions, arguments.folder, split=arguments.split)
    fresh = ask(each=DEVELOPED_ON + arguments.each, chosen=WITH_CHOICES)[DEVELOPED_ON * len(WITH_CHOICES) :]
    samples = sorted(fresh, key=lambda one: WITH_CHOICES.index(one.group))
    further = [
        *sorted(ask(each=6, chosen=UNTAUGHT), key=lambda one: one.group),
        *among_many(arguments.folder, arguments.split),
    ]
    ways = {
        "direct": ("direct",),
        "taught": ("pulse", arguments.adapter),
        "control": ("direct", arguments.control),
        "ungated": ("pulse", arguments.ungated),
        "teacher": ("pulse_measured",),
    }
    records = {
        way: run(samples + further * (way != "ungated" and not arguments.only_ten), arguments, *ways[way])
        for way in arguments.ways
    }
    groups = {kind: [kind] for kind in WITH_CHOICES} | {"the ten": WITH_CHOICES}
    groups |= {kind: [kind] for kind in UNTAUGHT} | {"untaught kinds": UNTAUGHT, f"{MANY} images": ["many"]}
    right = {
        name: {
            way: marks for way, its in records.items() if (marks := [one.correct for one in its if one.group in kinds])
        }
        for name, kinds in groups.items()
    }
    rows = [
        [name, *(f"{sum(its[way])}/{len(its[way])}" if way in its else "" for way in records)]
        for name, its in right.items()
    ]
    print(markdown_table(["kind", *records], rows))
    for name in ("the ten", "untaught kinds", f"{MANY} images"):
        for way in right[name].keys() - {"taught"} if "taught" in right[name] else ():
            print(f"{name}: taught over {way}: {paired(right[name][way], right[name]['taught'])}")
    for way in records.keys() & {"taught", "ungated"}:
        whole = [not one.notes and not one.truncated and not one.error for one in records[way][: len(samples)]]
        print(f"{way}: {sum(whole)} of {len(whole)} replies end with no forced closing")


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
    for name in ("adapter", "control", "ungated", "output"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--ways", nargs="+", default=["direct", "taught", "control", "ungated", "teacher"])
    parser.add_argument("--each", type=int, default=12)
    parser.add_argument("--only-ten", action="store_true")
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    parser.add_argument("--journal", default="runs/taught")
    given = parser.parse_args()
    if given.what != "control":
        share_features()
    {"control": control, "compare": compare, "attention": attention}[given.what](given)
