import os
import random
import re
import unicodedata
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, TiffImagePlugin

from hf_pulse.inputs.files.images import load_image, read_ahead
from hf_pulse.inputs.files.listing import list_images
from hf_pulse.inputs.files.names import ImageError, require_present, split_source
from hf_pulse.inputs.questions.question import Question
from media import number_in, numbered, write_pages, write_video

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


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("still", "video", "seconds", "is_live"),
    [
        ("IMG_1.HEIC", "IMG_1.MOV", 3, True),
        ("beach.jpeg", "Beach.mov", 2, True),
        ("IMG_1.JPG", "IMG_1.MP4", 3, True),
        ("IMG_1.JPG", "IMG_1.MOV", 10, False),
        ("IMG_1.JPG", "IMG_2.MOV", 3, False),
        ("trip/IMG_1.JPG", "IMG_1.MOV", 3, False),
        ("cat.jpg", "cat.mp4", 3, False),
    ],
)
def test_a_live_photo_is_its_photograph(here, still, video, seconds, is_live):
    (here / "trip").mkdir()
    pillow_heif.from_pillow(PAGES[0]).save(still) if still.endswith("HEIC") else PAGES[0].save(still)
    frames = list_images(write_video(video, PAGES[:1] * seconds, rate=1))
    assert len(frames) == seconds
    for given in (".", [here / video, still]):
        listing = list_images(given)
        assert len(listing) == 1 + (not is_live) * seconds and still in listing
        assert (listing.notes == ("1 file or folder was skipped: 1 Live Photo video",)) == is_live


def test_a_long_live_photo_is_known_by_apples_tag(here):
    touch(here, "a.heic")
    tags = {"com.apple.quicktime.content.identifier": "1234"}
    write_video("a.mov", PAGES * 2, rate=1, muxer={"movflags": "use_metadata_tags"}, metadata=tags)
    assert list_images(".") == ["a.heic"]


def test_a_page_that_is_named_beside_its_document_counts_once(here):
    write_pages("a.pdf", PAGES)
    assert list_images(["a.pdf#page=2", ".", "./a.pdf#page=3"]) == [f"a.pdf#page={page}" for page in (2, 1, 3)]


@pytest.mark.parametrize(
    ("text", "choices", "count"),
    [
        ("How many photos show a cat?", None, 2),
        ("How many photos show 2 cats in img1.png?", ["1", "2"], 2),
        ("Is <image> more like <image> or <image>?", None, 3),
        ("What is in <image 3>?", None, 3),
        ("What is in image 3?", None, 3),
        ("Is the second picture like the first?", None, 3),
        ("Was zeigt das dritte Bild?", None, 3),
        ("Which is the odd one?", ["Image 1", "Image 3"], 3),
    ],
)
def test_a_repeat_keeps_its_place_where_the_question_goes_by_places(here, text, choices, count):
    touch(here, "a.png", "b.png")
    assert Question.create(["a.png", "a.png", "b.png"], text, choices).sources == ["a.png", "a.png", "b.png"][-count:]


def test_only_files_of_one_size_are_opened_and_one_differing_byte_counts(here, monkeypatch):
    data = random.Random(0).randbytes(50_000)
    for name, content in {"a.jpg": data, "b.jpg": data[:-1] + b"x", "c.jpg": data, "d.jpg": data + b"x"}.items():
        (here / name).write_bytes(content)
    opened = set()
    spy = lambda path, *rest, **named: opened.add(path) or open(path, *rest, **named)  # noqa: E731, SIM115
    monkeypatch.setattr("hf_pulse.inputs.files.repeats.open", spy, raising=False)
    listing = list_images(".")
    assert (len(listing), listing.notes) == (4, ("identical copies are each counted: a.jpg = c.jpg",))
    assert opened == {"a.jpg", "b.jpg", "c.jpg"}


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_is_found_however_its_accents_are_stored(here, stored, typed):
    path, name = (unicodedata.normalize(form, "März/Bäckerei.pdf") for form in (stored, typed))
    os.mkdir(os.path.dirname(path))
    write_pages(path, PAGES[:2])
    require_present([name, os.path.dirname(name)])
    assert list_images([name, path]) == list_images(os.path.dirname(name)) == [f"{path}#page=1", f"{path}#page=2"]
    assert list_images(f"{name}#page=2") == [f"{path}#page=2"]
    assert number_in(load_image(f"{name}#page=2")) == 2


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.apng", "a.png"])
def test_an_animation_is_a_video(here, name):
    write_pages(name, PAGES, duration=[1500, 200, 1300])
    sources = list_images(".", fps=2)
    assert sources == [f"{name}#t={half / 2:g}" for half in range(6)]
    assert list(map(number_in, read_ahead(sources + sources[::-1]))) == [1, 1, 1, 2, 3, 3, 3, 3, 2, 1, 1, 1]
    assert list_images(name, fps=0.2) == list_images(name, by_position=True) == [name]
    with pytest.raises(ImageError, match="ends at 3 seconds"):
        load_image(f"{name}#t=4")


def grow_tree(chance):
    """Random folders, files, copies and links. Gives each picture's name with the number of the file behind it."""
    folders, files, names, contents = ["top"], [], {}, []
    os.mkdir("top")
    for step in range(chance.randint(5, 40)):
        word = chance.choice(["a", "B", "ä", "a\u0308", "x y", "#t=", "猫", "-", "a.b", "%20"])
        path = f"{chance.choice(folders)}/{word}{chance.choice([1, 20, 300])}_{step}"
        name = path + chance.choice([".jpg", ".PNG", ".heic"])
        kind = chance.choice(["file"] * 3 + ["folder", "loop", "other"] + ["link", "hard", "copy"] * bool(files))
        if kind == "folder":
            os.mkdir(path)
            folders.append(path)
        elif kind == "loop":
            os.symlink(os.path.abspath(chance.choice(folders)), path)
        elif kind == "other":
            Path(f"{path}.txt").touch()
        elif kind in ("link", "hard"):
            names[name] = chance.randrange(len(files))
            (os.symlink if kind == "link" else os.link)(os.path.abspath(files[names[name]]), name)
        else:
            contents.append(chance.choice(contents) if kind == "copy" else chance.randbytes(chance.choice([9, 9000])))
            names[name] = len(files)
            files.append(name)
            with open(name, "wb") as file:
                file.write(contents[-1])
    return folders, names, contents


@pytest.mark.parametrize("seed", range(40))
def test_any_tree_lists_each_file_once_and_names_its_copies(here, seed):
    folders, names, contents = grow_tree(chance := random.Random(seed))
    if not names:
        return
    listing = list_images("top")
    assert sorted(names[source] for source in listing) == list(range(len(contents)))
    assert not any(map(os.path.islink, listing))
    assert list_images(list(listing)) == listing
    again = [chance.choice([name, f"./{name}", here / name]) for name in chance.choices(list(names), k=9)]
    assert list_images(["top", *again, "top/"]) == listing
    assert list_images(again, by_position=True) == again
    assert len(list_images([*again, "top"])) == len(listing)

    entries = sum(len(os.listdir(folder)) for folder in folders) - len(folders[1:])
    skipped = re.match(r"(\d+) files? or", " ".join(listing.notes))
    assert len(listing) + (int(skipped[1]) if skipped else 0) == entries
    alike = [[source for source in listing if contents[names[source]] == content] for content in set(contents)]
    said = " ".join(listing.notes).partition("identical copies are each counted: ")[2]
    named = {tuple(part.split(" and ")[0].split(" = ")) for part in said.split("; ") if part}
    assert named == {tuple(group[:4]) for group in alike if group[1:]}
