"""Running PulseFocus through `generate` in each of its two ways."""

import torch

import hf_pulse
import tiny
from hf_pulse import PlanFocusStoppingCriteria, PulseFocus, PulseFocusConfig, PulseFocusLogitsProcessor
from hf_pulse.methods.table import METHODS

SHORT = PulseFocusConfig(plan_budget=3, focus_budget=5, max_cycles=2, summary_budget=2, answer_budget=2)
SWEEP = PulseFocusConfig.grounded(focus_budget=5, answer_budget=2, side_by_side=False)
UNEVEN = [
    tiny.chat(tiny.pictures(1), "Why?"),
    tiny.chat(tiny.pictures(3, first=1), "Which image shows the thing, of all?"),
]


def by_processor(model, processor, inputs, config=SHORT, choices=None, spans=None, plan=None, **keywords):
    keywords = {"max_new_tokens": 300, "return_dict_in_generate": True, "output_logits": True, **keywords}
    pulse = PulseFocusLogitsProcessor(
        model,
        processor,
        inputs,
        config,
        choices=choices,
        spans=spans,
        plan=plan,
        max_new_tokens=keywords["max_new_tokens"],
    )
    processors = [*keywords.pop("logits_processor", []), pulse]
    output = model.generate(
        **inputs, logits_processor=processors, stopping_criteria=[PlanFocusStoppingCriteria(pulse)], **keywords
    )
    return output, pulse.results(output)


def by_strategy(model, processor, inputs, config=SHORT, choices=None, spans=None, plan=None, **keywords):
    keywords = {"max_new_tokens": 300, "return_dict_in_generate": True, "output_logits": True, **keywords}
    strategy = PulseFocus(model, processor, inputs, config, choices=choices, spans=spans, plan=plan)
    output = model.generate(**inputs, custom_generate=strategy, **keywords)
    return output, strategy.results(output)


def prepared(processor, count=3, config=SHORT):
    return hf_pulse.prepare_inputs(processor, tiny.chat(tiny.pictures(count)), config)


def row_logits(output, row, result):
    return torch.stack(output.logits, 1)[row, : len(result.token_ids)]


class Prefers:
    """A logits processor that stands in for a model: it pushes `tokens`, one whenever the last was taken."""

    def __init__(self, tokens, then=None):
        self.tokens, self.then, self.offered = list(tokens), then, False

    def __call__(self, input_ids, scores):
        if self.offered and self.tokens and input_ids[0, -1] == self.tokens[0]:
            self.tokens.pop(0)
        self.offered = True
        scores = scores.clone()
        if (wanted := self.tokens[0] if self.tokens else self.then) is not None:
            scores[:, wanted] = 1e4
        return scores


# Keywords that keep `ask` short, for each method.
QUICK = {name: {"max_new_tokens": 24} for name in METHODS} | {
    "plan_focus": {"config": SHORT},
    "pulse": {"config": SHORT},
    "pulse_grounded": {"config": {"focus_budget": 5, "answer_budget": 2}},
    "satm": {"config": {"caption_budget": 3}, "max_new_tokens": 24},
}
