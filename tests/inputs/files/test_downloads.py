import base64
import contextlib
import io
import time
from collections import Counter
from pathlib import Path

import pytest

from hf_pulse.inputs.files import downloads
from hf_pulse.inputs.files.images import load_image, read_ahead
from hf_pulse.inputs.files.listing import list_images
from hf_pulse.inputs.files.names import ImageError
from local_server import serving
from media import number_in, numbered, write_pages, write_video


def png(number):
    numbered(number).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def test_urls_are_read_as_a_browser_reads_them(tmp_path):
    served = {"/a%20b.png": (200, png(1)), "/caf%C3%A9.png?q=%E7%8C%AB": (200, png(2))}
    (tmp_path / "é.png").write_bytes(png(3))
    with serving(lambda request: served.get(request.path, (404, b""))) as base:
        names = ("a b.png", "café.png?q=猫", "caf%C3%A9.png?q=猫#top")
        assert [number_in(load_image(f"{base}/{name}")) for name in names] == [1, 2, 2]
        with pytest.raises(ValueError, match=r"gone\.png.*404"):
            load_image(f"{base}/gone.png")
    assert number_in(load_image(f"file://{tmp_path}/é.png")) == 3
    assert number_in(load_image(f"data:image/png;base64,{base64.b64encode(png(4)).decode()}")) == 4


@pytest.mark.parametrize("rest", [b"Content-Length: 9999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nfff\r\n"])
def test_a_cut_download_is_an_unreadable_image(rest):
    def respond(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\n" + rest + png(1))

    with serving(respond) as base, pytest.raises(ImageError, match=r"a\.png: (the download was cut|IncompleteRead)"):
        load_image(f"{base}/a.png")


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nSlow: "])
def test_a_dripping_server_meets_a_deadline(start, monkeypatch):
    def respond(request):
        request.wfile.write(start)
        with contextlib.suppress(ConnectionError):
            while not over:
                request.wfile.write(b"x")
                time.sleep(0.01)

    over = []
    monkeypatch.setattr(downloads, "DEADLINE_SECONDS", 0.2)
    with serving(respond) as base:
        (outcome,) = read_ahead([f"{base}/a.png"])
        over.append(True)
    assert "took over 0.2 seconds" in str(outcome)


def test_a_listing_fetches_each_url_once_and_the_next_listing_sees_a_change(tmp_path):
    fetched, served = Counter(), {"/a.png": png(1)}
    served["/b.pdf"] = Path(write_pages(tmp_path / "b.pdf", [numbered(2), numbered(3)])).read_bytes()
    served["/c.mp4?v=1"] = Path(write_video(tmp_path / "c.mp4", [numbered(4), numbered(5)], rate=1)).read_bytes()

    def respond(request):
        fetched[request.path] += 1
        return (200, served[request.path]) if request.path in served else (404, b"")

    with serving(respond) as base:
        urls = [base + path for path in ("/gone.png", "/a.png", *served)]
        sources = list_images(urls, by_position=True)
        for _ in range(2):
            gone, *images = read_ahead(sources)
            assert "404" in str(gone)
            assert list(map(number_in, images)) == [1, 1, 2, 3, 4, 5]
        assert fetched == dict.fromkeys(["/gone.png", *served], 1)
        served["/a.png"] = png(6)
        assert number_in(load_image(list_images(sources[1])[0])) == 6


@pytest.mark.parametrize("suffix", ["pdf", "tif", "mp4"])
def test_a_name_with_no_telling_suffix_stands_for_every_page_or_frame(suffix, tmp_path):
    path, pictures = tmp_path / f"a.{suffix}", [numbered(1), numbered(2)]
    write_video(path, pictures, rate=1) if suffix == "mp4" else write_pages(path, pictures)
    path = path.rename(tmp_path / "2603.04676")
    with serving(lambda request: (200, png(3) if "png" in request.path else path.read_bytes())) as base:
        sources = list_images([path, f"{base}/pdf/2603.04676", f"{base}/get.php?as=png"])
        assert list(map(number_in, read_ahead(sources))) == [1, 2, 1, 2, 3]


def test_an_animated_png_at_a_url_stands_for_its_frames():
    numbered(1).save(data := io.BytesIO(), "PNG", save_all=True, append_images=[numbered(2)], duration=1000)
    with serving(lambda request: (200, data.getvalue() if "moving" in request.path else png(3))) as base:
        sources = list_images([f"{base}/moving.png", f"{base}/still.png"])
        assert list(map(number_in, read_ahead(sources))) == [1, 2, 3]
