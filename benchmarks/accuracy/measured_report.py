"""Tables from one results file of measured.py: python benchmarks/accuracy/measured_report.py runs/kinds.jsonl"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from hf_pulse.evaluation.comparison import markdown_table
from hf_pulse.evaluation.statistics import paired
from kinds import KINDS, OPEN, WITH_CHOICES

GROUPS = {kind: [kind] for kind in KINDS} | {"the ten with choices": WITH_CHOICES, "the open ones": OPEN, "all": KINDS}


def cell(rows, direct):
    """The number right, and the gain in points over `direct` on the same questions."""
    ours = [row["right"] for row in rows]
    if not rows or any(row["id"] not in direct or row["way"] == "direct" for row in rows):
        return f"{sum(ours)}/{len(ours)}"
    return f"{sum(ours)}/{len(ours)}, {paired([direct[row['id']] for row in rows], ours)}"


def main(path):
    ways = defaultdict(list)
    for row in map(json.loads, Path(path).read_text().splitlines()):
        ways[row["way"]].append(row)
    direct = {row["id"]: row["right"] for row in ways.get("direct", ())}
    lines = [
        [name, *(cell([row for row in rows if row["kind"] in kinds], direct) for rows in ways.values())]
        for name, kinds in GROUPS.items()
    ]
    print(markdown_table(["kind", *ways], lines))
    for way, rows in ways.items():
        if sure := [row["right"] for row in rows if row["kind"] != "moved" and (row["confidence"] or 0) > 0.9]:
            print(f"{way}: of {len(sure)} answers with a confidence over 0.9, {sum(sure)} are right")
        if moved := [row for row in rows if row["kind"] == "moved"]:
            places = (cell([row for row in moved if row["gold"] == at], {}) for at in range(4))
            print(f"{way}, by the needle's position:", *places)


if __name__ == "__main__":
    main(sys.argv[1])
