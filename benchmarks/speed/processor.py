"""The logits processor's own time a step, early and late in a reply, with a vocabulary of 150,000."""

import itertools
import json
import string

import numpy as np
import torch

import hf_pulse
import tiny
from measuring import now, ratio


class Timed(hf_pulse.PulseFocusLogitsProcessor):
    """Adds up the call that masks the scores and the hook that reads the token and sets the gate."""

    def __call__(self, input_ids, scores):
        started = now()
        scores = super().__call__(input_ids, scores)
        self.seconds.append(now() - started)
        return scores

    def _gate(self, forward):
        started = now()
        super()._gate(forward)
        self.seconds[-1] += now() - started


def large_bpe(small=tiny.trained_bpe):
    bpe = json.loads(small())
    vocabulary = bpe["model"]["vocab"]
    for letters in itertools.islice(itertools.product(string.ascii_lowercase, repeat=4), 150_000):
        vocabulary.setdefault("Ġ" + "".join(letters), len(vocabulary))
    return json.dumps(bpe)


if __name__ == "__main__":
    tiny.trained_bpe = large_bpe
    model, processor = tiny.build("internvl")
    config = hf_pulse.PulseFocusConfig(sweep=True, focus_budget=None)
    started = now()
    inputs = hf_pulse.prepare_inputs(processor, tiny.chat(tiny.pictures(3)), config)
    print(f"Indexing {len(processor.tokenizer):,} tokens, once for each tokenizer: {now() - started:.1f} s")
    early, late = [], []
    for seed in range(3):
        pulse = Timed(model, processor, inputs, config)
        pulse.seconds = []
        torch.manual_seed(seed)
        (result,) = pulse.results(
            model.generate(**inputs, logits_processor=[pulse], max_new_tokens=2050, suppress_tokens=[*range(500)])
        )
        assert len(result.token_ids) == 2050
        early.append(np.median(pulse.seconds[150:250]))
        late.append(np.median(pulse.seconds[1950:2050]))
    print(f"Step 2,000 / step 200: {ratio(late, early)}; {1000 * np.median(early):.2f} ms a step")
