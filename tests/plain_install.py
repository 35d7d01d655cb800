"""Asks a tiny model about a photograph, a PDF and a video with the installed command. `make test-wheel` runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageDraw

import tiny
from hf_pulse.measuring.sources.ocr import ocr_version, recognise
from media import numbered, write_pages, write_video


def main():
    for part in tiny.build("idefics3", "sdpa"):
        part.save_pretrained("model")
    numbered(5).resize((640, 480)).save("photo.jpg")
    write_pages("scan.pdf", tiny.pictures(2))
    write_video("clip.mp4", [numbered(1), numbered(2)], rate=1)

    command = [Path(sys.executable).with_name("hf-pulse"), "ask", "photo.jpg", "scan.pdf", "clip.mp4"]
    command += ["-q", "Which images show a cat?", "-q", "What is the total on each receipt?"]
    command += ["--model", "model", "--exhaustive", "--json"]
    printed = subprocess.check_output(command, env=os.environ | {"HF_PULSE_CACHE": "cache"}, timeout=900)
    found, read = map(json.loads, printed.splitlines())

    sources = ["photo.jpg", "scan.pdf#page=1", "scan.pdf#page=2", "clip.mp4#t=0", "clip.mp4#t=1"]
    assert found["sources"] == sources, found
    assert [bool(measured) for measured in found["evidence"]] == [True] * 5, found
    assert not found["skipped"] and not read["skipped"], (found, read)

    # The tiny model reads nothing right, so OCR is tried apart.
    ImageDraw.Draw(receipt := Image.new("RGB", (400, 200), "white")).text(
        (30, 70), "TOTAL 12.50", "black", font_size=48
    )
    assert "12.50" in (lines := str(recognise(receipt))) or not ocr_version(), lines
    print(f"The wheel works alone on Python {sys.version.split()[0]}, with OCR: {ocr_version() or 'none'}.")


if __name__ == "__main__":
    main()
