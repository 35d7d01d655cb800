"""What a search by the index finds, against checking every image. A rerun reuses the cache in WORK.

python benchmarks/folders/finding.py COCO WORK --split report
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from queries import queries

import hf_pulse
from albums import originals, written
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command


def compared(loaded, cache, files, query):
    def ask(operator, exhaustive):
        plan = hf_pulse.Plan(operator, [query.check])
        return hf_pulse.ask(*loaded, files, query.check.question, plan=plan, cache=cache, exhaustive=exhaustive)

    def right(result):
        return {number for number in result.images if files[number - 1].stem in query.right}

    everything, found, best = ask("list", True), ask("list", False), ask("best", False)
    return {
        "queries": 1,
        "first right, exhaustive": len(right(ask("best", True))),
        "first right, indexed": len(right(best)),
        "matches": len(everything.images),
        "matches found": len(found.images),
        "right matches": len(right(everything)),
        "right matches found": len(right(found)),
        "images": len(files),
        "checked for a list": found.checked,
        "checked for the best": best.checked,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=("dev", "report"), default="report")
    arguments = parser.parse_args()
    loaded, cache = load_for_command(DEFAULT_MODEL), hf_pulse.ImageCache(2**31, arguments.work / "cache")
    photographs, drawn = originals(arguments.coco), arguments.work / "written"
    pairs = (written(arguments.coco, drawn, split) for split in ("dev", "report"))
    with_text = [path for pair in pairs for files in pair for path in files.values()]
    hf_pulse.index_images(*loaded, photographs + with_text, cache, progress=True)
    rows = defaultdict(list)
    for query in queries(arguments.coco, drawn, arguments.split):
        row = compared(loaded, cache, with_text if query.kind == "text" else photographs, query)
        rows[query.kind].append(list(row.values()))
        print(query.check.question, *row.values(), flush=True)
    for kind, values in rows.items():
        print(f"{kind}, in all:", dict(zip(row, np.sum(values, 0).tolist(), strict=True)))
