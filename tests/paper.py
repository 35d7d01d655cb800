"""Pages with known text at known places, as pictures and as PDFs that are written without a PDF library."""

import zlib
from pathlib import Path

import matplotlib as mpl
from PIL import Image, ImageDraw, ImageFont

from hf_pulse.measuring.sources.texts import Texts

SIZE = (400, 500)  # in points
FONT = Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


def rows(text, left=30, top=40, size=12, tab=150):
    """(left, baseline from the top, size, text) for each piece. Two spaces in a line stand for a tab."""
    return [
        (left + tab * place, top + 1.5 * size * at, size, piece)
        for at, line in enumerate(text.splitlines())
        for place, piece in enumerate(line.split("  "))
        if piece
    ]


def drawn(pieces, size=SIZE, scale=2):
    image = Image.new("RGB", (size[0] * scale, size[1] * scale), "white")
    for left, baseline, points, text in pieces:
        font = ImageFont.truetype(FONT, points * scale)
        ImageDraw.Draw(image).text((left * scale, baseline * scale), text, "black", font, anchor="ls")
    return image


def typed(pieces, state="", font="F", height=SIZE[1]):
    """PDF operators that write the pieces in Helvetica. The font `G` looks the same, and has a wrong Unicode map."""
    shown = (
        f"BT /{font} {size} Tf {left} {height - baseline} Td <{text.encode('cp1252').hex()}> Tj ET"
        for left, baseline, size, text in pieces
    )
    return f"q {state} {' '.join(shown)} Q "


def pasted(left=0, bottom=0, width=SIZE[0], height=SIZE[1]):
    """PDF operators that draw the page's picture."""
    return f"q {width} 0 0 {height} {left} {bottom} cm /Picture Do Q "


def write_pdf(path, *contents, picture=None, size=SIZE, entries="", form=""):
    """A page for each of `contents`. The pages inherit their size and resources, and have `entries` of their own.

    form: the operators of the form `/Form`, which is object 7.
    """

    def stream(data, head=""):
        return f"<< {head} /Length {len(data)} >>\nstream\n".encode() + data + b"\nendstream"

    picture = picture or Image.new("RGB", (1, 1), "white")
    helvetica = "/Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding"
    resources = (
        "/Resources << /Font << /F 3 0 R /G 4 0 R >> /XObject << /Picture 6 0 R /Form 7 0 R >> "
        "/ExtGState << /Clear << /ca 0 >> >> >>"
    )
    box, kids = f"[0 0 {size[0]} {size[1]}]", " ".join(f"{8 + 2 * at} 0 R" for at in range(len(contents)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(contents)} /Kids [{kids}] /MediaBox {box} {resources} >>",
        f"<< {helvetica} >>",
        f"<< {helvetica} /ToUnicode 5 0 R >>",
        stream(b"1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfrange <41> <7a> <0024> endbfrange"),
        stream(
            zlib.compress(picture.tobytes()),
            f"/Subtype /Image /Width {picture.width} /Height {picture.height} /ColorSpace /DeviceRGB "
            "/BitsPerComponent 8 /Filter /FlateDecode",
        ),
        stream(form.encode(), f"/Subtype /Form /BBox {box} {resources}"),
    ]
    for content in contents:
        page = f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R {entries} >>"
        objects += [page, stream(content.encode())]
    data, places = b"%PDF-1.7\n", ""
    for number, one in enumerate(objects, 1):
        places += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n".encode() + (one.encode() if isinstance(one, str) else one) + b"\nendobj\n"
    count = len(objects) + 1
    end = f"xref\n0 {count}\n0000000000 65535 f \n{places}trailer\n<< /Size {count} /Root 1 0 R >>\n"
    Path(path).write_bytes(data + f"{end}startxref\n{len(data)}\n%%EOF".encode())
    return str(path)


def lines_of(source):
    return Texts({1: source}, None).lines(1)


def read(source):
    return "\n".join(line.text for line in lines_of(source))
