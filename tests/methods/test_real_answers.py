"""A folder of photographs and drawn receipts, on the real model."""

import shutil

import pytest
from PIL import Image, ImageDraw, ImageFont

import hf_pulse
from hf_pulse.inputs.files.photographs import photographs
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command


@pytest.mark.real
@pytest.mark.filterwarnings("ignore:skipped")
def test_the_default_method_answers_about_a_folder(tmp_path):
    (tmp_path / "1.jpg").write_bytes(b"damaged")
    shutil.copy(photographs()["a cat"], tmp_path / "2.png")
    for number, (shop, total) in enumerate([("Tesco", "$12.40"), ("Aldi", "$31.05")], 3):
        receipt, font = Image.new("RGB", (400, 512), "white"), ImageFont.load_default(36)
        ImageDraw.Draw(receipt).multiline_text(
            (40, 40), f"{shop}\nMilk  $2.10\nTOTAL  {total}", "black", font, spacing=60
        )
        receipt.save(tmp_path / f"{number}.png")
    expected = {
        "Which pictures show a cat?": "Image 2",
        "Which pictures do not show a cat?": "Image 3, Image 4",
        "Which picture shows a giraffe?": "none",
        "Which receipt has the highest total?": "Image 4",
        "How much did I spend altogether?": "$43.45",
        "What did I pay at Tesco?": "$12.40",
        "What did I pay at Walmart?": "none",
    }
    loaded, cache = load_for_command(DEFAULT_MODEL, "cpu"), hf_pulse.ImageCache()
    assert {text: hf_pulse.ask(*loaded, tmp_path, text, cache=cache).answer for text in expected} == expected
