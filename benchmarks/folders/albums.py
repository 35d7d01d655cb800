"""The folders that the benchmarks here ask about, drawn from a folder of COCO photographs."""

import itertools
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from lmms_tasks.kinds.coco import Photographs
from lmms_tasks.kinds.pictures import SHOPS, Receipt

SIGNS = {
    "dev": ["OPEN", "Danger", "Welcome", "SALE", "Berlin", "Platform 9", "No entry", "Zanzibar"],
    "report": [
        *["CLOSED", "Caution", "Happy Birthday", "EXIT", "Lisbon", "Gate 12"],
        *["For rent", "Kalamazoo", "Fresh paint", "Museum", "Thank you", "Quixote"],
    ],
}


def originals(coco):
    return sorted(map(Path, Photographs(coco, "dev").paths.values()))


def crops(coco, folder, count=500):
    """Each photograph, and then random crops of them in turn, every other one mirrored."""
    folder.mkdir(parents=True, exist_ok=True)
    paths, chance = originals(coco), random.Random(0)
    for number, path in zip(range(count), itertools.cycle(paths)):
        share = chance.uniform(0.6, 0.9) if number >= len(paths) else 1.0
        left, top, turn = chance.uniform(0, 1 - share), chance.uniform(0, 1 - share), number // len(paths)
        if not (target := folder / f"{path.stem}-{turn}.png").exists():
            image = Image.open(path).convert("RGB")
            edges = zip((left, top, left + share, top + share), image.size * 2, strict=True)
            box = [round(part * side) for part, side in edges]
            (ImageOps.mirror(image.crop(box)) if turn % 2 else image.crop(box)).save(target, compress_level=1)
    return folder


def written(coco, folder, split):
    """Receipts, and photographs with a sign in them. Returns the file for each shop, and for each sign."""
    folder.mkdir(parents=True, exist_ok=True)
    photographs, chance = Photographs(coco, split), random.Random(split)
    shops = {shop: folder / f"{split}-receipt-{number}.png" for number, shop in enumerate(SHOPS[split])}
    signs = {text: folder / f"{split}-sign-{number}.png" for number, text in enumerate(SIGNS[split])}
    for shop, path in shops.items():
        _save_once(Receipt(shop).draw(), path)
    for (text, path), key in zip(signs.items(), photographs.chosen, strict=False):
        image = Image.open(photographs.paths[key]).convert("RGB")
        pen, font = ImageDraw.Draw(image), ImageFont.load_default(image.width // 16)
        place = chance.uniform(0.3, 0.7) * image.width, chance.uniform(0.15, 0.85) * image.height
        left, top, right, bottom = pen.textbbox(place, text, font, anchor="mm")
        pen.rectangle((left - 10, top - 10, right + 10, bottom + 10), chance.choice(["white", "gold", "lightblue"]))
        pen.text(place, text, "black", font, anchor="mm")
        _save_once(image, path)
    return shops, signs


def large(coco, folder, count=20):
    """12-megapixel JPEGs, with the grain that makes a camera's files costly to decode."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in originals(coco)[:count]:
        if not (target := folder / path.name).exists():
            image = Image.open(path).convert("RGB").resize((4000, 3000), Image.Resampling.BICUBIC)
            Image.blend(image, Image.effect_noise(image.size, 64).convert("RGB"), 0.06).save(target, quality=92)
    return folder


def _save_once(image, path):
    if not path.exists():
        image.save(path)
