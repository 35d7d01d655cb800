"""How often a column of choices is right, on WildReceipt. categories.json is model-labelled.

python benchmarks/tables/choices.py FOLDER
"""

import json
import sys
from collections import Counter
from pathlib import Path

import hf_pulse

if __name__ == "__main__":
    categories = json.loads(Path(__file__).with_name("categories.json").read_text())
    labels = {str(Path(sys.argv[1], "images", name)): one for one, names in categories.items() for name in names}
    rows = hf_pulse.load().table(list(labels), [f"category:{'|'.join(sorted(categories))}"]).rows
    groups = [("marked" if row["note"] else "unmarked", row["category"] == labels[row["source"]]) for row in rows]
    for group, count in Counter(group for group, _ in groups).items():
        print(f"{group}: {groups.count((group, True))} of {count} right")
