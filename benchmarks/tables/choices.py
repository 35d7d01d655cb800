"""How often a column of choices is right, on WildReceipt. categories.json is model-labelled.

python benchmarks/tables/choices.py FOLDER
"""

import json
import sys
from pathlib import Path

import hf_pulse

if __name__ == "__main__":
    categories = json.loads(Path(__file__).with_name("categories.json").read_text())
    labels = {str(Path(sys.argv[1], "images", name)): one for one, names in categories.items() for name in names}
    rows = hf_pulse.load().table(list(labels), [f"category:{'|'.join(sorted(categories))}"]).rows
    for name, least, most in (("0.9 or more", 0.9, 2), ("0.5 to 0.9", 0.5, 0.9), ("under 0.5", 0, 0.5)):
        group = [row for row in rows if least <= (row["category_confidence"] or 0) < most]
        right = sum(row["category"] == labels[row["source"]] for row in group)
        print(f"confidence {name}: {right} of {len(group)} right")
