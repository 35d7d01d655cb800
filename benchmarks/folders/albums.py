"""The labelled photographs that the benchmarks here search, and the objects that they search for."""

import json
from pathlib import Path

from hf_pulse import Check
from lmms_tasks.kinds.coco import Photographs


def labelled(data):
    """The names of the objects in each photograph, however small.

    `data` holds `coco`, a folder in COCO's format, and `photos`, with lines of `image` and `counts` in `labels.jsonl`.
    """
    coco = Photographs(data / "coco", "report")
    names = {Path(path): set(coco.sizes[key]) for key, path in coco.paths.items()}
    rows = map(json.loads, (data / "photos" / "labels.jsonl").read_text().splitlines())
    return dict(sorted((names | {data / "photos" / row["image"]: set(row["counts"]) for row in rows}).items()))


def objects(photographs, split):
    """Every third name is for reporting. The search was developed on the others."""
    names = sorted(set().union(*photographs.values()))
    return [name for place, name in enumerate(names) if (place % 3 == 1) == (split == "report")]


def check_for(name):
    return Check(f"Does this image show {'an' if name[0] in 'aeiou' else 'a'} {name}?")
