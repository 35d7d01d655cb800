"""Tables from the results of run.py: python benchmarks/accuracy/report.py runs/accuracy*.jsonl"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from hf_pulse.evaluation.comparison import markdown_table
from hf_pulse.evaluation.statistics import paired

HEAD = ["", "n", "right", "direct", "gain [95% CI]", "p", "unanswered", "tokens", "CPU seconds"]


def line(label, rows, direct):
    """Against `direct` on the same questions."""
    ours, theirs = [row["correct"] for row in rows], [direct[row["id"]]["correct"] for row in rows]
    gain, unanswered = paired(theirs, ours), sum(row["answer"] is None for row in rows)
    costs = (f"{fmean(row[name] for row in rows):.1f}" for name in ("tokens", "cpu_seconds"))
    return [label, len(rows), sum(ours), sum(theirs), gain, f"{gain.p:.2g}", unanswered, *costs]


def main(paths):
    by_method, sets = defaultdict(dict), defaultdict(list)
    for row in (json.loads(text) for path in paths for text in Path(path).read_text().splitlines()):
        by_method[row["method"]][row["id"]] = row
    direct, common = by_method["direct"], set.intersection(*map(set, by_method.values()))
    if common:
        lines = [line(method, [rows[key] for key in common], direct) for method, rows in by_method.items()]
        print("On the questions that every method answered:", markdown_table(HEAD, lines), sep="\n")
    for row in (row for rows in by_method.values() for row in rows.values()):
        sets[row["method"], row["kind"], row["size"]].append(row)
        sets[row["method"], "all", row["size"]] += [row] * (row["kind"] != "moved")
    pairs = {name: [row for row in rows if row["id"] in direct] for name, rows in sorted(sets.items())}
    print(
        "",
        markdown_table(
            HEAD, [line("{}, {}, {} images".format(*name), rows, direct) for name, rows in pairs.items() if rows]
        ),
        sep="\n",
    )
    for (method, kind, size), rows in sets.items():
        if kind in ("which", "moved") and size == 5:
            places = ([row["correct"] for row in rows if row["position"] == place] for place in range(1, 6))
            print(f"{method}, {kind}, right by the needle's position:", *(f"{sum(one)}/{len(one)}" for one in places))


if __name__ == "__main__":
    main(sys.argv[1:])
