"""Measured focus over `direct`, in `ask` and through the logits processor, end to end on four photographs."""

import time
from functools import partial
from statistics import median

import hf_pulse
from measuring import SmolVLM, interleave, ratio


def by_ask(vlm, chat, method):
    *images, question = chat[0]["content"]
    hf_pulse.ask(vlm.model, vlm.processor, [part["image"] for part in images], question["text"], method)


def by_processor(vlm, chat):
    config = hf_pulse.PulseFocusConfig.measured()
    inputs = hf_pulse.prepare_inputs(vlm.processor, chat, config).to(vlm.model.device)
    pulse = hf_pulse.PulseFocusLogitsProcessor(vlm.model, vlm.processor, inputs, config)
    criteria = [hf_pulse.PlanFocusStoppingCriteria(pulse)]
    pulse.results(
        vlm.model.generate(**inputs, logits_processor=[pulse], stopping_criteria=criteria, max_new_tokens=512)
    )


def seconds(run, *arguments):
    started = time.process_time()
    run(*arguments)
    return time.process_time() - started


if __name__ == "__main__":
    chat = (vlm := SmolVLM()).chat(4)
    runs = {method: partial(seconds, by_ask, vlm, chat, method) for method in ("direct", "pulse_measured")}
    times = interleave(runs | {"the logits processor": partial(seconds, by_processor, vlm, chat)}, 3)
    print(f"direct takes {median(direct := times.pop('direct')):.1f} CPU seconds")
    for name, own in times.items():
        print(f"{name} / direct: {ratio(own, direct)}")
