"""A labelled album, and an engine that knows its labels, since a tiny random model can teach nothing."""

import random
from pathlib import Path
from types import SimpleNamespace

import tiny
from fakes import FakeEngine
from hf_pulse.measuring.engines.protocol import Written

THINGS = ["cat", "dog", "bus", "apple", "kite", "chair", "boat", "person"]
PLURALS = {"bus": "buses", "person": "people"}


def counts_in(source):
    """How many of each thing the picture of that name has."""
    chance = random.Random(Path(source).name)
    return {thing: chance.randint(1, 4) for thing in chance.sample(THINGS, 3)}


class Knowing(FakeEngine):
    """Stands in for `LocalEngine`. Like a small model it leans to no: a clear yes has a logit of only 1."""

    pictures = SimpleNamespace(skipped={})

    def __init__(self, backend, sources):
        self.sources = sources

    def cached(self):
        return self

    def check(self, question, numbers):
        def holds(source):
            names = [name for thing in counts_in(source) for name in (thing, PLURALS.get(thing, f"{thing}s"))]
            return f'"Picture {Path(source).stem}"' in question or question.split()[-1].rstrip("?") in names

        return [1.0 if holds(self.sources[number]) else -7.0 for number in numbers]

    def count(self, question, numbers):
        (thing,) = [one for one in THINGS if PLURALS.get(one, f"{one}s") in question.split()]
        return [{counts_in(self.sources[number])[thing]: 1.0} for number in numbers]

    def read(self, question, numbers, budget):
        place = 0 if "What object" in question else 1 if "largest" in question else 2
        texts = (
            f"Picture {Path(self.sources[one]).stem}."
            if "caption" in question
            else list(counts_in(self.sources[one]))[place]
            for one in numbers
        )
        return [Written(text.capitalize(), 0.9, True) for text in texts]


def write_album(folder, monkeypatch, count=12):
    """Returns the paths. From then on, the teacher knows what they show."""
    for module in ("course", "own_questions"):
        monkeypatch.setattr(f"hf_pulse.teaching.{module}.LocalEngine", Knowing)
    Path(folder).mkdir(exist_ok=True)
    paths = [str(Path(folder, f"{number}.jpg")) for number in range(1, count + 1)]
    for seed, path in enumerate(paths):
        tiny.picture(seed).save(path)
    return paths
