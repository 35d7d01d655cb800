"""How often a server's checks agree with the local engine's, on the same weights.

python benchmarks/servers/agreement.py PHOTOS --server http://127.0.0.1:8000/v1

PHOTOS holds `images/` and a `labels.jsonl` that counts each one's objects. Every photograph is asked about up to three
things that it shows and as many that it does not, and for one count. The local values are cached between runs.
"""

import argparse
import json
import random
import statistics
from pathlib import Path

import hf_pulse
from hf_pulse.measuring.engines.local.engine import LocalEngine
from hf_pulse.measuring.engines.served.engine import ServedEngine
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import set_images


def questions(folder, count):
    """Each photograph's file, the things to check in it, and the thing to count."""
    rows = [json.loads(line) for line in Path(folder, "labels.jsonl").read_text().splitlines()]
    things, chance = sorted({thing for row in rows for thing in row["counts"]}), random.Random(0)
    for row in chance.sample([row for row in rows if row["counts"]], count):
        shown = sorted(row["counts"], key=row["counts"].get, reverse=True)[:3]
        absent = chance.sample([thing for thing in things if thing not in row["counts"]], len(shown))
        yield str(Path(folder, row["image"])), shown + absent, shown[0]


def values(engine, cases):
    logits, counts = [], []
    for number, (_, things, counted) in enumerate(cases, 1):
        logits += [engine.check(f"Does this image show a {thing}?", [number])[0] for thing in things]
        odds = engine.count(f"How many {counted} objects are in this image?", [number])[0]
        counts.append(max(odds, key=odds.get))
    return logits, counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("photos")
    parser.add_argument("--server", required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="served under its last part")
    parser.add_argument("--count", type=int, default=20, help="photographs")
    parser.add_argument("--tiled", type=int, help="the longest side that the server cuts into tiles, if it does")
    arguments = parser.parse_args()
    cases = list(questions(arguments.photos, arguments.count))
    sources = {number: case[0] for number, case in enumerate(cases, 1)}
    served = hf_pulse.load(Path(arguments.model).name, server=arguments.server)
    theirs, their_counts = values(engine := ServedEngine(served.model, sources, served.cache), cases)
    served.cache.flush()
    local = hf_pulse.load(arguments.model, device="cpu", dtype="float32")
    if arguments.tiled:
        set_images(local.processor, {"do_image_splitting": True, "longest_edge": arguments.tiled})
    ours, our_counts = values(LocalEngine(Backend(local.model, local.processor, local.cache), sources).cached(), cases)
    local.cache.flush()
    differing = [one for one, other in zip(ours, theirs, strict=True) if (one > 0) != (other > 0)]
    print(f"checks that agree: {len(ours) - len(differing)} of {len(ours)}, on {len(cases)} photographs")
    print(f"the local engine says yes to {sum(one > 0 for one in ours)}")
    print(f"its logits where the server differs: {[round(one, 2) for one in differing]}")
    print(f"counts that agree: {sum(map(int.__eq__, our_counts, their_counts))} of {len(cases)}")
    print(f"left out: {list(engine.pictures.skipped.values())}")
    if engine.gives_probabilities:
        gaps = [abs(one - other) for one, other in zip(ours, theirs, strict=True)]
        print(f"difference in logits: median {statistics.median(gaps):.2f}, largest {max(gaps):.2f}")
