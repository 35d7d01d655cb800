"""A sweep over six images, decoded in each of the three ways."""

from functools import partial
from statistics import median

import torch

import hf_pulse
from hf_pulse.evaluation.tables import markdown_table
from measuring import SmolVLM, interleave, now, ratio


def run(real, inputs, config, way):
    model, prefilled = real.model, []
    if way == "logits processor":
        decoder = hf_pulse.PulseFocusLogitsProcessor(model, real.processor, inputs, config)
        keywords = {"logits_processor": [decoder], "stopping_criteria": [hf_pulse.PlanFocusStoppingCriteria(decoder)]}
    else:
        decoder = hf_pulse.PulseFocus(model, real.processor, inputs, config.replace(side_by_side=way == "side by side"))
        keywords = {"custom_generate": decoder}
    with model.register_forward_hook(lambda *_: prefilled.append(now())):
        started = now()
        output = model.generate(**inputs, max_new_tokens=1024, **keywords)
    ended = now()
    return {
        "decode": ended - prefilled[0],
        "all": ended - started,
        "passes": len(prefilled),
        "tokens": decoder.results(output)[0].token_ids,
    }


if __name__ == "__main__":
    real = SmolVLM()
    started = now()
    with torch.no_grad():
        real.inputs(6)
    encoding = now() - started
    print(f"Encoding six images takes {encoding:.1f} s, which is added to each end-to-end time.")
    # ScopedCache adds forced tokens, which would flatter the ratios.
    config = hf_pulse.PulseFocusConfig.grounded(recall=False, answer_budget=4)
    inputs = real.inputs(6, config)
    runs = interleave(
        {way: partial(run, real, inputs, config, way) for way in ("logits processor", "forced runs", "side by side")}, 3
    )
    base, rows = runs["logits processor"], []
    for way, results in runs.items():
        decode, whole = (
            [result[name] + extra for result in results] for name, extra in (("decode", 0), ("all", encoding))
        )
        rows.append(
            [
                way,
                len(results[0]["tokens"]),
                results[0]["passes"],
                results[0]["tokens"] == base[0]["tokens"],
                f"{median(decode):.1f}",
                ratio([result["decode"] for result in base], decode),
                f"{median(whole):.1f}",
                ratio([result["all"] + encoding for result in base], whole),
            ]
        )
    print(
        markdown_table(
            ["way", "tokens", "passes", "same tokens", "decode s", "faster by", "end to end s", "faster by"], rows
        )
    )
