"""Yes-or-no columns about the 40 reported receipts, by default and from the picture alone.

python benchmarks/documents/verdicts.py RECEIPTS

The last three columns follow from SROIE's labels. The others are model-labelled, by each receipt's number.
"""

import argparse
import re
from pathlib import Path

import hf_pulse
from replies import of_split, rows_of

BY_CARD, NOT_STATED = {172, 180, 228}, {20, 108, 299}
RESTAURANTS = {20, 36, 44, 52, 140, 148, 156, 164, 188, 236, 244, 283, 287, 291, 295, 299}


def truths(label):
    number = int(Path(label["image"]).stem)
    return {
        "Was it paid by card?": None if number in NOT_STATED else number in BY_CARD,
        "Was a discount given?": number in (92, 228),
        "Is it from a restaurant?": number in RESTAURANTS,
        "Does it have a barcode?": number == 60,
        "Is the total more than 20?": float(re.sub(r"[^\d.]", "", label["total"])) > 20,
        "Is it from 2018?": bool(re.search(r"2018|\D18$", label["date"])),
        "Is the shop in Johor?": "JOHOR" in label["address"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    labels = of_split(rows_of(folder / "labels.jsonl"), "report")
    golds, paths = list(map(truths, labels)), [folder / label["image"] for label in labels]
    for detail in ("auto", "low"):
        rows = hf_pulse.load(detail=detail).table(paths, [f"{name}:bool" for name in golds[0]]).rows
        for name in golds[0]:
            pairs = [(row[name], gold[name]) for row, gold in zip(rows, golds, strict=True)]
            right, found = sum(said == gold for said, gold in pairs), sum(bool(said and gold) for said, gold in pairs)
            print(f"{detail}: {name} {right} of {len(pairs)} right;", end=" ")
            print(f"{found} of {sum(bool(gold) for _, gold in pairs)} found", flush=True)
