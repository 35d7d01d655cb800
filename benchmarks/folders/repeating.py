"""A first question about twelve photographs, the same again and a new one, each in a new process, loading aside.

python benchmarks/folders/repeating.py COCO
"""

import subprocess
import sys
import tempfile
import time

import hf_pulse
from albums import originals
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command


def seconds(coco, folder, question):
    loaded, files = load_for_command(DEFAULT_MODEL), originals(coco)[:12]
    started = time.process_time()
    result = hf_pulse.ask(*loaded, files, question, cache=hf_pulse.ImageCache(folder=folder))
    assert result.checked == len(files)
    return time.process_time() - started


if __name__ == "__main__":
    if sys.argv[2:]:
        print(seconds(*sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            first, again, new = (
                float(subprocess.check_output([sys.executable, *sys.argv, folder, f"Which images show a {thing}?"]))
                for thing in ("cat", "cat", "bicycle")
            )
        print(f"CPU seconds: first {first:.1f}, the same {again:.2f}, a new one {new:.1f}")
        print(f"first / the same: {first / again:.1f}; first / a new one: {first / new:.1f}")
