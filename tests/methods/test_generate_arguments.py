"""What is given to `generate` alone reaches a logits processor or a strategy too."""

import pytest
import torch

import reference
import tiny
from hf_pulse import SATM, PulseFocus, PulseFocusConfig, PulseFocusLogitsProcessor
from running import SHORT, by_strategy, prepared


def test_the_logits_processor_wraps_up_within_the_budget_of_generate(vlm):
    model, processor = vlm
    inputs, config = prepared(processor), PulseFocusConfig.grounded(side_by_side=False)
    pulse = PulseFocusLogitsProcessor(model, processor, inputs, config)
    for budget in (60, 90):
        (result,) = pulse.results(model.generate(**inputs, logits_processor=[pulse], max_new_tokens=budget))
        assert reference.WELL_FORMED.fullmatch(result.text)
        assert [result] == by_strategy(model, processor, inputs, config, max_new_tokens=budget)[1]
    (result,) = pulse.results(model.generate(**inputs, logits_processor=[pulse], max_new_tokens=2))
    assert "cut short" in result.notes[-1]


class Collects(list):
    def put(self, tokens):
        self.append(tokens.view(1, -1))

    def end(self):
        self.append(None)


@pytest.mark.parametrize("given_to_both", [False, True])
@pytest.mark.parametrize("kind", ["focus", "satm"])
def test_the_streamer_of_generate_gets_each_token_once_and_ends(vlm, kind, given_to_both):
    (model, processor), streamer, chat = vlm, Collects(), tiny.chat(tiny.pictures(1))
    own = {"streamer": streamer} if given_to_both else {}
    if kind == "focus":
        strategy = PulseFocus(model, processor, inputs := prepared(processor), SHORT, **own)
    else:
        strategy, inputs = SATM(processor, chat, captions=["a"], **own), tiny.plain_inputs(processor, [chat])
    output = model.generate(**inputs, custom_generate=strategy, streamer=streamer, max_new_tokens=60)
    assert streamer.pop() is None
    assert torch.equal(torch.cat(streamer, 1), output)
