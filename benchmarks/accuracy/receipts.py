"""Drawn receipts, whose shops and totals are known."""

import random
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

SHOPS = {
    "dev": ["Corner Cafe", "Target", "Aldi", "Green Grocer", "Shell", "Book Nook", "Tesco", "Joe's Diner"],
    "report": ["Costco", "Lidl", "Blue Bakery", "Safeway", "Pizza Roma", "Ikea", "City Pharmacy", "Kroger"],
}
_GOODS = "Milk Bread Coffee Apples Soap Cheese Rice Tea Eggs Pasta Juice Batteries".split()


class Receipt(NamedTuple):
    path: str
    shop: str
    total: float


def draw_receipts(folder, split):
    """One receipt for each of a split's shops. Sizes, items and the total's label vary."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    return [_draw(Path(folder, f"{split}_{index}.png"), shop) for index, shop in enumerate(SHOPS[split])]


def _draw(path, shop):
    chance = random.Random(shop)
    width, size = chance.choice([384, 448, 512]), chance.choice([24, 28, 32])
    items = [(name, chance.randrange(80, 2400) / 100) for name in chance.sample(_GOODS, chance.randint(2, 4))]
    total = round(sum(price for _, price in items), 2)
    image = Image.new("RGB", (width, 512), chance.choice(["white", "ivory", "whitesmoke"]))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(size)
    pen.text((width / 2, 50), shop, "black", ImageFont.load_default(size + 12), anchor="mm")
    pen.text((30, 95), f"2025-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}", "black", font)
    for line, (name, price) in enumerate([*items, (chance.choice(["TOTAL", "Total"]), total)]):
        top = 160 + 50 * line + 30 * (line == len(items))
        pen.text((30, top), name, "black", font)
        pen.text((width - 30, top), f"${price:.2f}", "black", font, anchor="ra")
    pen.line([30, 165 + 50 * len(items), width - 30, 165 + 50 * len(items)], "black", 2)
    image.save(path)
    return Receipt(str(path), shop, total)
