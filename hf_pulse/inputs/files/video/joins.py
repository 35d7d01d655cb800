"""Where one recording ends and the next begins, in an MPEG stream whose recordings were joined end to end."""

import contextlib
import io
import itertools
import math
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

from .container import ByteRange, open_video, picture_streams

JOINABLE = ("mpegts", "mpeg")
# The seconds by which the clock may leap within a recording. The first is FFmpeg's. A frame that is not a key frame
# needs those before it, so a leap there is more likely a still scene.
_LEAP_TO_KEY_FRAME, _LEAP = 10, 600


class Stretch(NamedTuple):
    """Holds one recording's range of bytes, its picture stream's id, and its start and end by its own clock."""

    kind: str
    start: int
    stop: int
    stream: int
    begin: float
    end: float


def stretches(file: BinaryIO, kind: str) -> Iterator[Stretch]:
    """Yields each recording. All of the file is read, and each is probed afresh, since its codec may differ."""
    start, size = 0, file.seek(0, io.SEEK_END)
    while True:
        try:
            with open_video(ByteRange(file, start, size), kind) as container:
                packets = _of_one_stream(container, is_first=not start)
                stream, last, following, begin, end = _until_the_clock_breaks(packets)
        except ValueError:  # no picture is left
            return
        yield Stretch(kind, start, size if following is None else start + following, stream, begin, end)
        start += last + 1  # not from the following packet, because the tables that describe it come before it


def _of_one_stream(container: Any, is_first: bool) -> Iterator[Any]:
    import av

    streams = picture_streams(container)
    chosen = streams[0].index if is_first else None
    with contextlib.suppress(av.FFmpegError):
        for packet in container.demux(streams):
            if packet.pts is not None and packet.dts is not None:
                chosen = packet.stream.index if chosen is None else chosen
                if packet.stream.index == chosen:
                    yield packet


def _until_the_clock_breaks(packets: Iterator[Any]) -> tuple[int, int, int | None, float, float]:
    """Returns the stream's id, the places of its last packet and of any that follows the break, and its time span."""
    last, place, following, begin, end = None, 0, None, math.inf, -math.inf
    padded: Iterator[Any] = itertools.chain(packets, [None])
    for packet, after in itertools.pairwise(padded):
        if last is not None and not _continues(last, packet, after):
            if after is not None and _continues(last, after, None):  # one damaged timestamp
                continue
            following = packet.pos
            break
        last, place = packet, packet.pos or place
        ticks = packet.duration or 1 / ((packet.stream.guessed_rate or 25) * packet.time_base)
        begin = min(begin, float(packet.pts * packet.time_base))
        end = max(end, float((packet.pts + ticks) * packet.time_base))
    if last is None:
        raise ValueError("it has no picture")
    return last.stream.id, place, following, begin, end


def _continues(last: Any, packet: Any, after: Any) -> bool:
    if after is not None and last.dts <= after.dts < packet.dts:
        return False
    return 0 <= (packet.dts - last.dts) * packet.time_base <= (_LEAP_TO_KEY_FRAME if packet.is_keyframe else _LEAP)
