"""The pictures that are drawn when a question is asked: receipts, and crops of photographs."""

import random
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from hf_pulse.inputs.files.images import load_image

SHOPS = {
    "dev": ["Corner Cafe", "Target", "Aldi", "Green Grocer", "Shell", "Book Nook", "Tesco", "Joe's Diner"],
    "report": ["Costco", "Lidl", "Blue Bakery", "Safeway", "Pizza Roma", "Ikea", "City Pharmacy", "Kroger"],
}
_GOODS = "Milk Bread Coffee Apples Soap Cheese Rice Tea Eggs Pasta Juice Batteries".split()


class Crop(NamedTuple):
    """The middle of a photograph, mirrored."""

    path: str

    def draw(self) -> Image.Image:
        image = load_image(self.path)
        return ImageOps.mirror(ImageOps.crop(image, min(image.size) // 5))


class Receipt:
    """Its size, items and the total's label follow from the shop's name."""

    def __init__(self, shop: str) -> None:
        chance, self.shop = random.Random(shop), shop
        self._width, self._size = chance.choice([384, 448, 512]), chance.choice([24, 28, 32])
        self._items = [(name, chance.randrange(80, 2400) / 100) for name in chance.sample(_GOODS, chance.randint(2, 4))]
        self.total = round(sum(price for _, price in self._items), 2)
        self._paper = chance.choice(["white", "ivory", "whitesmoke"])
        self._date = f"2025-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        self._label = chance.choice(["TOTAL", "Total"])

    def draw(self) -> Image.Image:
        width, count = self._width, len(self._items)
        image = Image.new("RGB", (width, 512), self._paper)
        pen, font = ImageDraw.Draw(image), ImageFont.load_default(self._size)
        pen.text((width / 2, 50), self.shop, "black", ImageFont.load_default(self._size + 12), anchor="mm")
        pen.text((30, 95), self._date, "black", font)
        for line, (name, price) in enumerate([*self._items, (self._label, self.total)]):
            top = 160 + 50 * line + 30 * (line == count)
            pen.text((30, top), name, "black", font)
            pen.text((width - 30, top), f"${price:.2f}", "black", font, anchor="ra")
        pen.line([30, 165 + 50 * count, width - 30, 165 + 50 * count], "black", 2)
        return image
