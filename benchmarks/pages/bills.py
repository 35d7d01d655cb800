"""How often two real receipts are told apart, as two pages of a file or on one page. No model is used.

    python benchmarks/pages/bills.py DATA/receipts/images DATA/wildreceipt/images

Every second receipt is for developing, with --develop, and the others are for reporting. Each is paired with another at
random. Two share a page by having their recognised pieces of text set beside or above each other.
"""

import argparse
import random
from pathlib import Path

from hf_pulse.measuring.bills.splitting import holds_several_bills, split_bills
from hf_pulse.measuring.sources.layout import Piece, halves_of, lines_of
from hf_pulse.measuring.sources.ocr import ocr_version
from hf_pulse.measuring.sources.transcribing import Transcriber
from hf_pulse.storage.cache import user_cache
from hf_pulse.storage.scoped import ScopedCache
from hf_pulse.storage.versioning import __version__


class Pages:
    """Pages from 0, each as its pieces and its size."""

    def __init__(self, *pages):
        self._pages = pages

    def lines(self, number):
        return lines_of(*self._pages[number])

    def halves(self, number):
        pieces, size = self._pages[number]
        return ((lines_of(first, size), lines_of(second, size)) for first, second in halves_of(pieces))


def on_one_page(first, second, is_beside):
    (pieces, size), (others, other_size) = first, second
    scale, shift = size.real / other_size.real, 1.05 * (size.real if is_beside else size.imag * 1j)
    moved = [Piece(text, tuple(shift + corner * scale for corner in corners)) for text, corners in others]
    return Pages((sorted(pieces + moved, key=lambda one: sum(one.corners).imag), size + shift + other_size * scale))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--develop", action="store_true")
    arguments = parser.parse_args()
    paths = sorted(path for folder in arguments.folders for path in folder.iterdir())[not arguments.develop :: 2]
    random.Random(0).shuffle(paths)
    transcriber = Transcriber(ScopedCache(cache := user_cache(), f"{__version__} {ocr_version()}"))
    pages = [transcriber.pieces(path) for path in paths]
    cache.flush()
    pairs = list(zip(pages, pages[1:] + pages[:1], strict=True))
    outcomes = {
        "two receipts on two pages are split": (len(split_bills(Pages(*pair), (0, 1))) == 2 for pair in pairs),
        "they are split or doubted": (
            len(split_bills(Pages(*pair), (0, 1))) == 2 or holds_several_bills(Pages(*pair), 0, (0, 1))
            for pair in pairs
        ),
        "a receipt and its copy count once": (len(split_bills(Pages(one, one), (0, 1))) == 1 for one in pages),
        "two side by side are doubted": (holds_several_bills(on_one_page(*pair, True), 0) for pair in pairs),
        "one above another is doubted": (holds_several_bills(on_one_page(*pair, False), 0) for pair in pairs),
        "one alone is not doubted": (not holds_several_bills(Pages(one), 0) for one in pages),
    }
    for name, results in outcomes.items():
        print(f"{name}: {sum(results)} of {len(pages)}")


if __name__ == "__main__":
    main()
