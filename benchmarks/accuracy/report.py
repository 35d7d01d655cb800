"""Tables from the results of run.py: python benchmarks/accuracy/report.py runs/accuracy*.jsonl"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from hf_pulse.evaluation.comparison import markdown_table
from hf_pulse.evaluation.statistics import paired


def line(label, rows, direct):
    """Against `direct` on the same questions."""
    rows = [row for row in rows if row["id"] in direct]
    ours, theirs = [row["correct"] for row in rows], [direct[row["id"]]["correct"] for row in rows]
    gain = paired(theirs, ours)
    costs = (f"{fmean(row[name] for row in rows):.1f}" for name in ("tokens", "cpu_seconds"))
    unanswered = sum(row["answer"] is None for row in rows)
    return [label, len(rows), f"{100 * fmean(ours):.0f}", f"{100 * fmean(theirs):.0f}", gain, f"{gain.p:.2g}", unanswered, *costs]


def main(paths):
    by_method = defaultdict(dict)
    for row in (json.loads(text) for path in paths for text in Path(path).read_text().splitlines()):
        by_method[row["method"]][row["id"]] = row
    direct = by_method["direct"]
    head = ["", "n", "accuracy", "direct", "gain [95% CI]", "p", "unanswered", "tokens", "CPU seconds"]
    common = set.intersection(*map(set, by_method.values()))
    if common:
        print(markdown_table(head, [line(name, [rows[key] for key in common], direct) for name, rows in by_method.items()]), "\n")
    for method, rows in by_method.items():
        sets = defaultdict(list)
        for row in rows.values():
            sets[f"{method}: {row['kind']}, {row['size']} images"].append(row)
        sets[f"{method}: all"] = list(rows.values())
        print(markdown_table(head, [line(label, chosen, direct) for label, chosen in sets.items() if any(row["id"] in direct for row in chosen)]))
        which = [row for row in rows.values() if row["kind"] == "which"]
        positions = [[row["correct"] for row in which if (row["size"], row["position"]) == (5, place)] for place in range(1, 6)]
        print("Right by the needle's position, of 5:", *(f"{sum(found)}/{len(found)}" for found in positions))
        for size in sorted({row["size"] for row in which if row["scores"]}):
            scored = [row for row in which if row["size"] == size and row["scores"]]
            ranks = [sum(score > row["scores"][row["position"] - 1] for score in row["scores"]) for row in scored]
            kept = sum(row["position"] in row["shortlist"] for row in scored)
            print(f"Of {len(scored)} needles in {size} images: first {ranks.count(0)}, top five {sum(r < 5 for r in ranks)}, shortlisted {kept}")
        print()


if __name__ == "__main__":
    main(sys.argv[1:])
