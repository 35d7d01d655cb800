"""Soft-capping and sinks, against the eager attention of the decoders that have them."""

import pytest
import torch
import transformers as tf

import hf_pulse
import tiny
from hf_pulse.checking.findings import examine, faults
from hf_pulse.generation.attention.function import gated_attention
from hf_pulse.models.backend import Backend

SLIDING = {"sliding_window": 40, "layer_types": ["sliding_attention", "full_attention"] * 2}
DECODERS = {
    "gemma2": {"attn_logit_softcapping": 0.7, "query_pre_attn_scalar": 8, **SLIDING},
    "gpt_oss": {"num_local_experts": 2, "num_experts_per_tok": 2, **SLIDING},
}


def with_decoder(name, attention):
    config, processor = tiny.internvl()
    config.text_config = tf.AutoConfig.for_model(name, **tiny.text_config(processor.tokenizer, **DECODERS[name]))
    torch.manual_seed(0)
    model = tf.AutoModelForImageTextToText.from_config(config, attn_implementation=attention).eval()
    with torch.no_grad():
        for label, weight in model.named_parameters():
            if weight.ndim > 1 or "sinks" in label:
                weight.normal_(0, 2 if "sinks" in label else 0.2)
    model.generation_config = tiny.shared("internvl")[0].generation_config
    return model, processor


@pytest.mark.parametrize("name", DECODERS)
def test_every_method_is_exact(name):
    findings = list(examine(Backend(*with_decoder(name, "eager")), 24))
    assert not faults(findings)
    assert sum(finding.status == "ok" for finding in findings) >= 13


@pytest.mark.parametrize("name", DECODERS)
def test_a_padded_batch_without_a_gate_is_stock_and_the_variation_matters(name, monkeypatch):
    (ours, processor), (stock, _) = with_decoder(name, "pulse_gated"), with_decoder(name, "eager")
    inputs = hf_pulse.prepare_inputs(processor, [tiny.chat(tiny.pictures(2)), tiny.chat(tiny.pictures(1))])
    expected = stock(**inputs).logits[:, -1]
    torch.testing.assert_close(ours(**inputs).logits[:, -1], expected, atol=1e-4, rtol=0)

    def plain(*arguments, softcap=None, s_aux=None, **keywords):
        return gated_attention(*arguments, **keywords)

    monkeypatch.setitem(tf.AttentionInterface._global_mapping, "pulse_gated", plain)  # noqa: SLF001
    assert (ours(**inputs).logits[:, -1] - expected).abs().max() > 1e-3
