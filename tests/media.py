"""Small videos and documents whose content tells which frame or page it is."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image


def numbered(number):
    """A 64 x 48 picture whose eight stripes are the bits of `number`, which survive lossy coding."""
    stripes = np.array([255 * (number >> bit & 1) for bit in range(8)], dtype=np.uint8)
    return Image.fromarray(np.tile(stripes.repeat(8), (48, 1))).convert("RGB")


def number_in(image):
    stripes = np.asarray(image.convert("L").resize((8, 1), Image.Resampling.BOX))[0]
    return sum(int(value > 127) << bit for bit, value in enumerate(stripes))


def write_video(path, images, rate=10, ticks=None, codec="libx264", muxer=None, metadata=None, **options):
    """`ticks` are the frames' times in units of 1 / `rate`; by default 0, 1, 2 and so on."""
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, rate, options={"g": "12", **options})
        stream.codec_context.width, stream.codec_context.height = images[0].size
        for tagged in (container, stream):
            tagged.metadata.update(metadata or {})
        for tick, image in zip(ticks or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    return str(path)


def write_pages(path, images, **options):
    """A PDF or a TIFF, by its suffix."""
    first, *others = (image.copy() for image in images)  # saving leaves one format's settings on an image
    first.save(path, save_all=True, append_images=others, **options)
    return str(path)


def write_text_pages(path, texts):
    """A PDF with a text layer, and a page for each text."""
    import matplotlib as mpl
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with mpl.rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for text in texts:
            figure = Figure((4, 5))
            for at, line in enumerate(text.splitlines()):
                figure.text(0.1, 0.9 - 0.08 * at, line, size=14, parse_math=False)
            pdf.savefig(figure)
    return str(path)
