"""How many of the prices and names of line items are right, on WildReceipt. No model runs.

python benchmarks/tables/items.py FOLDER [--develop]

The reader was developed on the even rows of labels.jsonl, and is reported on the odd ones.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from rapidfuzz import fuzz

from hf_pulse.measuring.reading.passages import Placed
from hf_pulse.measuring.sources.texts import Texts
from hf_pulse.measuring.tables.items import doubt_about, items_in
from hf_pulse.storage.cache import user_cache


def digits(price: str) -> str:
    """The labels keep each receipt's own marks, so prices are compared without marks, signs or outer zeros."""
    return re.sub(r"\D", "", (re.findall(r"[\d.,]*\d", price) or [""])[0]).strip("0")


def letters(name: str) -> str:
    return re.sub(r"\W", "", name).casefold()


if __name__ == "__main__":
    folder, cache = Path(sys.argv[1]), user_cache()
    labels = list(map(json.loads, (folder / "labels.jsonl").read_text().splitlines()))["--develop" not in sys.argv :: 2]
    texts = Texts({at: str(folder / label["image"]) for at, label in enumerate(labels, 1)}, cache)
    found, right, named = Counter(), Counter(), Counter()
    for at, label in enumerate(labels, 1):
        items = items_in(lines := [Placed(at, line) for line in texts.lines(at)])
        group = "marked" if doubt_about([item["price"] for item in items], lines) else "confirmed"
        prices = Counter(digits(f"{item['price'].quantity.amount:f}") for item in items)
        found[group] += len(items)
        right[group] += (prices & Counter(map(digits, label["prices"]))).total()
        for name in (letters(item["name"].shown) for item in items if "name" in item):
            named[group] += any(fuzz.ratio(name, letters(other)) >= 90 for other in label["items"])
        cache.flush()
    wanted = sum(len(label["prices"]) for label in labels)
    score = 2 * right.total() / (found.total() + wanted)
    print(f"{len(labels)} receipts, {wanted} prices: {found.total()} found, {right.total()} right, F1 {score:.3f}")
    for group, count in found.items():
        print(f"{group}: {count} items, {right[group]} prices and {named[group]} names right")
