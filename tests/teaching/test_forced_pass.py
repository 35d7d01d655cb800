"""Training sees exactly what decoding will."""

import pytest
import torch

import tiny
from forcing import forced_and_decoded

NEWER = [] if tiny.OLD else ["qwen3_5"]


@pytest.mark.parametrize("name", [*tiny.FAMILIES, "gemma3_narrow", *NEWER])
def test_the_forced_logits_are_those_of_decoding(name):
    forced, decoded = forced_and_decoded(*tiny.shared(name))
    torch.testing.assert_close(forced, decoded, atol=2e-4, rtol=1e-4)


def test_another_gate_would_show(vlm):
    forced, decoded = forced_and_decoded(*vlm, trained=0.0)
    assert (forced - decoded).abs().max() > 0.05
