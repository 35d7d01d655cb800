"""Opening a video, or a range of its bytes."""

import io
from typing import Any, BinaryIO


def open_video(file: BinaryIO | io.RawIOBase, kind: str | None = None) -> Any:
    """`kind` is FFmpeg's name for the format, where the first bytes do not tell."""
    import av

    # Before 19, a title that is not UTF-8 is an error unless this is given. From 19 there is no such option.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        return av.open(file, "r", format=kind, **lenient)
    except (av.FFmpegError, OSError) as error:
        raise ValueError("it is damaged, or not a video") from error


def picture_streams(container: Any) -> list[Any]:
    import av

    streams = [one for one in container.streams.video if not one.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise ValueError("it has sound but no picture" if container.streams.audio else "it has no picture")
    return streams


class ByteRange(io.RawIOBase):
    """Presents a part of a file as a file of its own."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        self._file, self._start, self._size, self._at = file, start, stop - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._at)
        data = self._file.read(max(0, min(len(buffer), self._size - self._at)))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)
