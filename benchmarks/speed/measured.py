"""The time of `pulse_measured` over that of `direct`, end to end on five photographs, for a plan with one check."""

from functools import partial
from statistics import median

import hf_pulse
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from hf_pulse.sources.photographs import photographs
from measuring import interleave, now, ratio


def seconds(model, processor, method):
    started = now()
    hf_pulse.ask(model, processor, list(photographs().values())[:5], "Which image shows a cat?", method)
    return now() - started


if __name__ == "__main__":
    loaded = load_for_command(DEFAULT_MODEL)
    times = interleave({method: partial(seconds, *loaded, method) for method in ("pulse_measured", "direct")}, 5)
    print(f"pulse_measured / direct: {ratio(*times.values())}; direct takes {median(times['direct']):.1f} s")
