"""A search of a folder with 16 requests at once against one at a time, on a mock that takes a fixed time for each.

PYTHONPATH=tests python benchmarks/servers/concurrency.py PHOTOS/images
"""

import argparse
import time
from pathlib import Path

import hf_pulse
from mock_server import MODEL, Mock

PLAN = hf_pulse.Plan("list", [hf_pulse.Check("Is it red?")])


def seconds(files, delay, concurrency):
    """From the files to the answer, with nothing cached."""
    with Mock().running() as mock:
        pulse = hf_pulse.load(MODEL, server=mock.url, concurrency=concurrency, cache=hf_pulse.ImageCache())
        pulse.ask(files[0], "Which?", plan=PLAN, cache=hf_pulse.ImageCache())  # imports what a question needs
        mock.fault, start = lambda body: time.sleep(delay), time.perf_counter()
        assert pulse.ask(files, "Which?", plan=PLAN, exhaustive=True).checked == len(files)
        return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=96)
    parser.add_argument("--delay", type=float, default=1.0, help="seconds")
    arguments = parser.parse_args()
    files = sorted(arguments.photos.glob("*.jpg"))[: arguments.count]
    many, one = (seconds(files, arguments.delay, concurrency) for concurrency in (16, 1))
    print(f"{len(files)} photographs: {one:.1f} s one at a time, {many:.1f} s with 16 at once; {one / many:.1f} times")
