"""Seeded multi-image questions from a COCO-format folder."""

import json
import random
from collections import defaultdict
from pathlib import Path

PHRASINGS = {
    "which": [
        "Which image shows {x}?",
        "In which picture can you see {x}?",
        "Find the photo with {x} in it.",
        "Where does {x} appear?",
    ],
    "exists": [
        "Is there an image with {x}?",
        "Does any of these photos show {x}?",
        "Can {x} be seen in one of the pictures?",
    ],
    "needle": [
        "In the image with {x}, is there {y}?",
        "For the picture that has {x}, is {y} present?",
        "Does the photo with {x} also show {y}?",
    ],
    "count": [
        "How many images show {x}?",
        "How many of these pictures contain {x}?",
        "In how many photos is there {x}?",
    ],
}
SMALLEST = 0.02  # of the picture's area, for an object to be asked about
SEED = 2  # lower seeds were seen during development


class Photographs:
    """Two of every five photographs, in order of id, are for development. The others are for reporting."""

    def __init__(self, folder, split):
        annotations = next(Path(folder).rglob("instances_*.json"))
        data = json.loads(annotations.read_bytes())
        files = {path.name: path for path in Path(folder).rglob("*") if path.is_file()}
        images = {image["id"]: image for image in data["images"] if Path(image["file_name"]).name in files}
        names = {category["id"]: category["name"] for category in data["categories"]}
        self.areas = {key: defaultdict(float) for key in sorted(images)}
        self.sizes = {key: defaultdict(list) for key in images}
        for label in data["annotations"]:
            if image := images.get(label["image_id"]):
                areas, name = self.areas[image["id"]], names[label["category_id"]]
                self.sizes[image["id"]][name].append(label["area"] / image["width"] / image["height"])
                areas[name] = max(self.sizes[image["id"]][name])
        self.paths = {key: str(files[Path(image["file_name"]).name]) for key, image in images.items()}
        self.chosen = [key for index, key in enumerate(self.areas) if (index % 5 < 2) == (split == "dev")]

    def showing(self, key):
        return sorted(name for name, area in self.areas[key].items() if area >= SMALLEST)

    def without(self, name, everywhere=False):
        """Photographs with no such object labelled, however small."""
        return [key for key in (self.areas if everywhere else self.chosen) if name not in self.areas[key]]


def build(photographs, kind, size, count, seed):
    """The first questions do not depend on `count`. Positions, phrasings, formats and answers go round in turn."""
    chance = random.Random(f"{seed} {kind} {size}")
    everywhere = size > len(photographs.chosen)
    pairs = [
        (key, name)
        for key in photographs.chosen
        for name in photographs.showing(key)
        if len(photographs.without(name, everywhere)) >= size - (kind in ("which", "needle"))
    ]
    chance.shuffle(pairs)
    names = sorted({name for key in photographs.chosen for name in photographs.showing(key)})
    for index in range(count):
        needles = {"exists": index % 2, "count": index % 4}.get(kind, 1)
        fitting = [
            (key, name)
            for key, name in pairs
            if sum(other == name for _, other in pairs) >= needles
            and (kind != "needle" or len(photographs.showing(key)) > 1)
        ]
        key, name = fitting[index % len(fitting)]
        found = [
            key,
            *chance.sample([other for other, shown in pairs if shown == name and other != key], max(needles - 1, 0)),
        ][:needles]
        keys = chance.sample(photographs.without(name, everywhere), size - needles)
        for offset, needle in enumerate(found):
            keys.insert(index % size if offset == 0 else chance.randrange(len(keys) + 1), needle)
        second, choices, gold = "", None, str(needles)
        if kind == "which":
            choices = [[f"Image {number + 1}" for number in range(size)], None, ["<image>"] * size][
                index % 3 if size <= 26 else 1
            ]
            gold = chr(ord("A") + index % size) if choices else str(index % size + 1)
        elif kind == "exists":
            gold = "yes" if needles else "no"
        elif kind == "needle":
            present = [other for other in photographs.showing(key) if other != name]
            absent = [other for other in names if other not in photographs.areas[key]]
            second, gold = (chance.choice(present), "yes") if index % 2 else (chance.choice(absent), "no")
        question = PHRASINGS[kind][index % len(PHRASINGS[kind])].format(x=with_article(name), y=with_article(second))
        yield {
            "id": f"{kind}-{size}-{index}",
            "kind": kind,
            "size": size,
            "position": index % size + 1,
            "images": [photographs.paths[key] for key in keys],
            "question": question + " Give its number." * (kind == "which" and not choices),
            "choices": choices,
            "gold": gold,
        }


def with_article(name):
    return f"{'an' if name[:1] in 'aeiou' else 'a'} {name}"
