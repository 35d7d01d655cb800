"""Rank images, ask with two methods, and write a report: python examples/scan_and_report.py [MODEL]"""

import sys
from pathlib import Path

import skimage.data
from transformers import AutoModelForImageTextToText, AutoProcessor

import hf_pulse

name = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolVLM-500M-Instruct"
processor = AutoProcessor.from_pretrained(name, do_image_splitting=False)
model = AutoModelForImageTextToText.from_pretrained(name, dtype="float32")

images = [Path(skimage.data.data_dir, file) for file in ("coffee.png", "rocket.jpg", "chelsea.png")]
question, cache = "Which image shows a cat?", hf_pulse.ImageCache()
for image, score in zip(images, hf_pulse.rank_images(model, processor, images, question, cache=cache), strict=True):
    print(f"{score:+.1f} {image.name}")

direct, scan = (
    hf_pulse.ask(model, processor, images, question, method, trace=True, cache=cache) for method in ("direct", "scan")
)
print(f"direct: {direct.answer}; scan: {scan.answer}")
Path("report.html").write_text(direct.trace.to_html(scan.trace), encoding="utf-8")
