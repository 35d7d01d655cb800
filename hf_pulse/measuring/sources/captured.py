"""When a photograph or a video was taken, by its own record."""

import contextlib
import re
from datetime import datetime

from PIL import ExifTags, Image

from ...inputs.files.formats import open_picture
from ...inputs.files.names import VIDEO_SUFFIXES, ImageSource, open_file, split_source, suffix_of
from ...inputs.files.video.container import open_video

_UNSET_UNTIL = 1970  # a recorder with no clock writes its format's epoch, which is 1904 or 1970


def capture_time(source: ImageSource) -> datetime | None:
    """Returns the local time, with no zone, so that any two compare. None if it is not recorded or cannot be read.

    Only headers are read. A page or a frame has its file's time.
    """
    with contextlib.suppress(Exception):  # decoders raise errors of every type, and reading the pixels reports them
        if isinstance(source, Image.Image):
            return _of_picture(source)
        path = split_source(source)[0]
        with open_file(path) as file:
            if suffix_of(path) not in VIDEO_SUFFIXES:
                return _of_picture(open_picture(file))
            with open_video(file) as container:
                return _of_video(container.metadata)
    return None


def _of_picture(image: Image.Image) -> datetime:
    exif, tag = Image.Image.getexif(image), ExifTags.Base.DateTimeOriginal  # a PNG's own method decodes the pixels
    written = exif.get(tag) or exif.get_ifd(ExifTags.IFD.Exif)[tag]
    return datetime.strptime(" ".join(re.findall(r"\d+", str(written))[:6]), "%Y %m %d %H %M %S")


def _of_video(tags: dict[str, str]) -> datetime | None:
    """Apple's tag has the camera's own clock, and survives an export. The usual one is in UTC."""
    if local := tags.get("com.apple.quicktime.creationdate"):
        return datetime.fromisoformat(local).replace(tzinfo=None)
    time = datetime.fromisoformat(tags["creation_time"])
    return time.astimezone().replace(tzinfo=None) if time.year > _UNSET_UNTIL else None
