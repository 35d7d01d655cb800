"""Peak memory on Linux for a clip of 1 and of 10 minutes, with a tiny model, each in a new process."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

import hf_pulse
import tiny

HEIGHT, WIDTH = 720, 1280


def write(path, seconds):
    """A frame a second, no two alike."""
    chance = np.random.default_rng(0)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 1, options={"preset": "ultrafast"})
        stream.width, stream.height = WIDTH, HEIGHT
        for _ in range(seconds):
            blocks = chance.integers(256, size=(HEIGHT // 80, WIDTH // 80, 3), dtype=np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(blocks.repeat(80, 0).repeat(80, 1), "rgb24")))
        container.mux(stream.encode())


def peak():
    """In MiB. `getrusage` would count the parent's memory too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(path):
    model, processor = tiny.build("internvl")
    started, before = time.process_time(), peak()
    result = hf_pulse.ask(model, processor, path, "When does a cat appear?")
    frames = sum(map(bool, result.evidence))
    return frames, time.process_time() - started, peak(), before


def in_new_process(seconds):
    with tempfile.TemporaryDirectory() as folder:
        write(path := str(Path(folder, "clip.mp4")), seconds)
        return json.loads(subprocess.check_output([sys.executable, __file__, path]))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        short, long = map(in_new_process, (60, 600))
        print(
            f"{long[0]} frames / {short[0]}: CPU time {long[1] / short[1]:.2f} ({long[1]:.0f} s),",
            f"peak memory {long[2] / short[2]:.3f} ({long[2]:.0f} / {short[2]:.0f} MiB, {short[3]:.0f} before asking)",
        )
