"""The plans that a served model writes for people's questions, printed to be judged.

python benchmarks/planner/by_model.py QUESTIONS dev|report --server URL --model NAME --each 14

QUESTIONS holds dochaystacks, multimodalqa, nextqa, nlvr2 and sembench as JSON Lines. They come without their images.
"""

import argparse
import json
import random
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hf_pulse
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.capable.planning import plan_by_model
from hf_pulse.measuring.engines.served.engine import ServedEngine
from hf_pulse.measuring.sources.lines import Line


class Pages:
    def __init__(self, are_print):
        self.text = [Line("print", (0, 0, 1, 1))] * 40 * are_print

    def lines(self, number):
        return self.text


def asked_of(row, name):
    count = row["n_images"] or (20 if name == "nextqa" else 100)
    sources = [f"a.mp4#t={at}" if name == "nextqa" else f"{at + 1}.jpg" for at in range(count)]
    choices = dict(zip("ABCDE", row["choices"] or (), strict=False))
    return TextQuestion(range(1, count + 1), choices, row["question"], sources=sources)


def main(arguments):
    pulse, work = hf_pulse.load(arguments.model, server=arguments.server, concurrency=100), []
    for path in sorted(Path(arguments.questions).glob("*.jsonl")):
        rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
        half = [row for row in rows if zlib.crc32(row["question"].encode()) % 2 == (arguments.split == "report")]
        work += [(path.stem, row) for row in random.Random(0).sample(half, min(len(half), arguments.each))]

    def planned(item):
        name, row = item
        engine = ServedEngine(pulse.model, {}, pulse.cache)
        return plan_by_model(asked_of(row, name), engine, Pages(name == "dochaystacks"))

    for (name, row), found in zip(work, ThreadPoolExecutor(100).map(planned, work), strict=True):
        print(f"{name}: {row['question']}\n    {found.line}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions")
    parser.add_argument("split", choices=["dev", "report"])
    parser.add_argument("--server", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--each", type=int, default=14)
    main(parser.parse_args())
