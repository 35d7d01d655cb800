"""Time and peak memory of `scan` over 1,000 and 10,000 different images, with a tiny model, each in a new process."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import hf_pulse
import tiny


def measure(count):
    model, processor = tiny.build("internvl")
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(count):
            tiny.picture(seed).save(Path(folder, f"{seed}.png"))
        started = time.process_time()
        result = hf_pulse.ask(model, processor, folder, "Which image shows a cat?", "scan")
    assert len(result.scores) == count
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(int(sys.argv[1]))))
    else:
        small, large = (
            json.loads(subprocess.check_output([sys.executable, __file__, count])) for count in ("1000", "10000")
        )
        print(
            f"10,000 images / 1,000: CPU time {large[0] / small[0]:.2f} ({large[0]:.0f} s),",
            f"peak memory {large[1] / small[1]:.3f}",
        )
