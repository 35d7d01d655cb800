import unicodedata

import pytest

from hf_pulse.inputs.questions.asked import TextQuestion

SOURCES = ["a/cat.jpg", *(f"a/scan.pdf#page={page}" for page in (1, 2, 3)), "a/clip.mp4#t=0", "a/clip.mp4#t=1.5"]


def numbered(text, sources=SOURCES, choices=None):
    return TextQuestion(range(1, len(sources) + 1), choices or {}, text, sources=sources).with_files_numbered()


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("CAT.jpg", "Image 1"),
        ("scan.pdf", "Image 2, Image 3 and Image 4"),
        ("a/scan.pdf#page=2", "Image 3"),
        ("page 3 of scan.pdf", "Image 4"),
        ("scan.pdf, page 1", "Image 2"),
        ("clip.mp4#t=1.5", "Image 6"),
        ("clip.mp4", "clip.mp4"),
        ("rescan.pdf", "rescan.pdf"),
    ],
)
def test_a_file_or_a_part_of_one_is_named_by_its_images(name, label):
    assert numbered(f"What is in {name}?").question == f"What is in {label}?"


def test_a_document_that_is_everything_is_listed_only_in_a_choice():
    asked = numbered("Is scan.pdf signed?", SOURCES[1:3], {"A": "scan.pdf"})
    assert (asked.question, asked.choices) == ("Is these images signed?", {"A": "Image 1 and Image 2"})


def test_a_name_that_fits_two_files_or_no_page_is_refused():
    with pytest.raises(ValueError, match="could be image 2 or image 7"):
        numbered("What is in scan.pdf?", [*SOURCES, "b/scan.pdf#page=1"])
    with pytest.raises(ValueError, match=r"page 9 of 'scan\.pdf' is not among"):
        numbered("What is on page 9 of scan.pdf?")


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
@pytest.mark.parametrize("name", ["Bäckerei.jpg", "café.jpg", "İzmir.jpg", "영수증.png", "がぞう.png"])
def test_a_name_is_recognised_however_its_accents_are_stored(name, stored, typed):
    sources = ["a.jpg", unicodedata.normalize(stored, f"März/{name}")]
    assert numbered(unicodedata.normalize(typed, f"What is on {name}?"), sources).question == "What is on Image 2?"
