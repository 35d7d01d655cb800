"""Questions about eight drawn bills, with a real model: python benchmarks/planner/bills.py NAME [--show]

A line of bills/NAME.txt is a question, `=>` and its answer. `|` parts answers that are each right, and `&` the pieces
that one answer must hold. A question with no answer is neither right nor wrong.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

import hf_pulse

BILLS = {
    "grocer.png": "Harbour Grocers|18 Dec 2023|Apples;12.00|Cheese;28.00|Tax;2.30|Total;42.30|Paid by card",
    "january.png": "Voltline|Electricity bill|15 Jan 2024|Usage;83.00|Tax;6.40|Total;89.40|Paid by transfer",
    "dinner.png": "Luna Trattoria|9 Feb 2024|Pasta;35.00|Wine;20.00|Tax;5.00|Tip;10.00|Total;70.00|Paid by card",
    "february.png": "Voltline|Electricity bill|15 Feb 2024|Usage;78.00|Tax;6.10|Total;84.10|Paid by transfer",
    "market.png": "Harbour Grocers|22 Mar 2024|Fish;31.00|Rice;19.00|Tax;3.40|Total;53.40|Paid in cash",
    "chemist.png": "Pinecrest Pharmacy|14 Mar 2024|Plasters;17.10|Tax;1.15|Total;18.25|Paid by card",
    "rent.png": "Elm Row Lettings|Rent for flat 2|20 Apr 2024|One month;950.00|Total;950.00|Paid by transfer",
    "books.png": "Quill Books|28 Mar 2024|Atlas;24.00|Novel;14.50|Total;38.50|Paid in cash",
}


def draw(text):
    image = Image.new("RGB", (480, 560), "white")
    pen = ImageDraw.Draw(image)
    for at, line in enumerate(text.split("|")):
        label, _, amount = line.partition(";")
        font, top = ImageFont.load_default(28 if at else 38), 30 + 58 * at
        pen.text((30, top), label, "black", font)
        pen.text((450, top), f"${amount}" if amount else "", "black", font, anchor="ra")
    return image


def is_right(answer, gold):
    plain = answer.replace("$", "").lower()
    if "&" in gold:
        return all(piece.lower() in plain for piece in gold.split(" & "))
    return any(re.sub(r"\.?0+$", "", plain) == re.sub(r"\.?0+$", "", one.lower()) for one in gold.split(" | "))


def main(name, show):
    lines = Path(__file__).with_name("bills").joinpath(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    pulse, counts = hf_pulse.load(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for file, text in BILLS.items():
            draw(text).save(Path(folder, file))
        for question, gold in (line.split(" => ") for line in lines if not line.startswith("#")):
            result = pulse.ask([Path(folder, file) for file in BILLS], question)
            outcome = "unanswered" if result.answer is None else "right" if is_right(result.answer, gold) else "wrong"
            counts[outcome] += 1
            if show and outcome != "right":
                print(f"{question}\n    {result.answer!r}, not {gold}: {result.plan} {result.notes}", flush=True)
    print(f"{counts.total()} questions: {dict(counts)}")


if __name__ == "__main__":
    main(sys.argv[1], "--show" in sys.argv)
