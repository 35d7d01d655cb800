import os
import re

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from hf_pulse.questions.question import Question
from hf_pulse.sources.images import ImageError, list_images, load_image, read_ahead, split_source
from media import number_in, numbered, write_pages

PAGES = list(map(numbered, (1, 2, 3)))


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_folder_is_in_natural_order_and_the_rest_is_counted_in_one_note(tmp_path, monkeypatch):
    touch(tmp_path, "10.png", "2.JPG", "trip/1.heic", "a.txt", "b.TXT", "raw.cr2", "README", "._2.JPG", "Thumbs.db")
    touch(tmp_path, "@eaDir/2.JPG/thumb.jpg", "$RECYCLE.BIN/x.jpg", "trip/__MACOSX/x.jpg", "#recycle/x.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    monkeypatch.chdir(tmp_path)
    question = Question.create(".", "Why?")
    assert question.sources == ["2.JPG", "10.png", "trip/1.heic"]
    (note,) = question.notes
    total, _, kinds = note.partition(" files or folders were skipped: ")
    assert total == "11"
    assert set(kinds.split(", ")) == {"6 hidden or system", "2 .txt", "1 .cr2", "1 with no suffix", "1 .jpg"}


def test_a_folder_with_no_pictures_says_what_it_holds(tmp_path):
    with pytest.raises(ValueError, match=r"holds no images$"):
        list_images(tmp_path)
    touch(tmp_path, "a.nef")
    with pytest.raises(ValueError, match=r"holds no images.*1 \.nef"):
        list_images(tmp_path)


def test_linked_folders_are_followed_once(tmp_path):
    touch(tmp_path, "photos/own/a.jpg", "elsewhere/b.jpg", "private/c.jpg")
    for link, target in {"alias": "own", "linked": "../elsewhere", "own/loop": "..", "up": "..", "x.jpg": "no"}.items():
        (tmp_path / "photos" / link).symlink_to(target)
    listing = list_images(tmp_path / "photos")
    assert listing == [str(tmp_path / "photos" / name) for name in ("linked/b.jpg", "own/a.jpg")]
    assert re.search(r"3 linked twice or in a loop, 1 unreadable \(\S+x\.jpg is a broken link", listing.notes[0])


@pytest.mark.parametrize("name", ["scan.pdf", "fax #1.TIF"])
def test_a_document_stands_for_its_pages(tmp_path, name):
    path = write_pages(tmp_path / name, PAGES)
    sources = list_images(tmp_path)
    assert sources == list_images(path) == list_images(list(sources)) == [f"{path}#page={n}" for n in (1, 2, 3)]
    assert split_source(sources[1]) == (path, 2, None)
    assert list(map(number_in, read_ahead(sources * 4, size=20))) == [1, 2, 3] * 4
    for page in (0, 4):
        with pytest.raises(ImageError, match=f"#page={page}: its pages are 1 to 3"):
            load_image(f"{path}#page={page}")
    with pytest.warns(UserWarning, match="only page 1 of 3"):
        assert number_in(load_image(path)) == 1


def test_one_picture_stays_a_plain_path(tmp_path):
    PAGES[0].save(tmp_path / "a.tif")
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "b.tif", True) as file:
        for page, subfile_type in zip(PAGES, (0, 1), strict=False):  # the second is a preview
            page.save(file, "TIFF", tiffinfo={254: subfile_type})
            file.newFrame()
    PAGES[2].save(odd := tmp_path / "a.tif#page=2", "PNG")
    sources = list_images([tmp_path, odd])
    assert sources == [str(tmp_path / "a.tif"), str(tmp_path / "b.tif"), odd]
    assert list(map(number_in, read_ahead(sources))) == [1, 1, 3]


def pdf(size, content="", trailer=""):
    return f"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 {size}] /Contents 4 0 R>> endobj
4 0 obj <</Length {len(content)}>> stream
{content}
endstream endobj
trailer <</Root 1 0 R {trailer}>>""".encode()


def test_a_pdf_page_resolves_fine_print_and_a_poster_stays_within_bounds(tmp_path):
    rules = " ".join(f"{72 + 2 * index} 0 1 792 re f" for index in range(20))  # a point wide, as strokes of type are
    (path := tmp_path / "a.pdf").write_bytes(pdf("612 792", rules))
    page = load_image(f"{path}#page=1")
    assert page.size == pytest.approx((1700, 2200), abs=1)
    assert np.count_nonzero(np.diff(np.asarray(page)[100, :, 0] > 127)) == 40
    path.write_bytes(pdf("14400 14400"))
    assert max(load_image(path).size) <= 4001


def test_a_bad_pdf_is_named_in_one_line_and_skipped_in_a_folder(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    locked = f"/ID [<00> <00>] /Encrypt <</Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}>>>"
    (tmp_path / "locked.pdf").write_bytes(pdf("9 9", trailer=locked))
    (tmp_path / "cut.pdf").write_bytes(pdf("9 9")[:30])
    listing = list_images(tmp_path)
    assert listing == [str(tmp_path / "a.png")]
    for name, cause in {"locked.pdf": "it needs a password", "cut.pdf": "it is damaged, or not a PDF"}.items():
        with pytest.raises(ImageError, match=rf"^cannot read PDF \S+{name}: {cause}$") as raised:
            list_images(tmp_path / name)
        assert str(raised.value) in listing.notes[0]
