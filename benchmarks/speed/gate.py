"""The time of one gated token through the logits processor, against three baselines.

All four take turns at each step, on the same KV cache. The cache is random, since only its size matters here.
"""

import torch
import transformers as tf
from transformers.masking_utils import sdpa_mask

import hf_pulse
from hf_pulse.evaluation.tables import markdown_table
from hf_pulse.models.versions import cache_keywords
from measuring import SmolVLM, now, ratio

CONFIG = hf_pulse.PulseFocusConfig(sweep=True, focus_budget=None)
SECONDS_A_CASE, FEWEST_STEPS = 30, 8


def folded(module, query, key, value, attention_mask, scaling=None, **kwargs):
    """The fastest ungated kernel known here: sdpa with each group of heads as extra queries."""
    grouped = query.reshape(len(query), key.shape[1], -1, query.shape[-1])
    output = torch.nn.functional.scaled_dot_product_attention(grouped, key, value, attention_mask, scale=scaling)
    return output.reshape(query.shape).transpose(1, 2).contiguous(), None


tf.AttentionInterface.register("folded", folded)
tf.AttentionMaskInterface.register("folded", sdpa_mask)


def qwen3_8b_shape(like):
    """Qwen3-8B's decoder layers with random weights, and SmolVLM's vocabulary."""
    text = {
        "hidden_size": 4096,
        "intermediate_size": 12288,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
    }
    text |= {"model_type": "qwen3", "num_hidden_layers": 36 if like.device.type == "cuda" else 3, "vocab_size": 49280}
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = tf.Idefics3Config(
        text_config=text, vision_config=vision, image_token_id=like.config.image_token_id, pad_token_id=2
    )
    with like.device:
        return tf.AutoModelForImageTextToText.from_config(config, dtype=like.dtype).eval()


@torch.no_grad()
def measure(model, processor, context, batch):
    text, word = model.config.get_text_config(), processor.tokenizer.encode(" cat")[0]
    ids = torch.full((batch, context), word, device=model.device)
    spans = [[(start, start + context // 5) for start in range(8, context * 4 // 5, context // 5)]] * batch
    cache = tf.DynamicCache(config=model.config)
    for layer in range(text.num_hidden_layers):
        states = torch.randn(
            batch, text.num_key_value_heads, context, text.head_dim, dtype=model.dtype, device=model.device
        )
        cache.update(states, states.flip(2), layer)
    model.set_attn_implementation({"text_config": "pulse_gated"})
    pulse = hf_pulse.PulseFocusLogitsProcessor(model, processor, {"input_ids": ids}, CONFIG, spans=spans)
    criteria, scores = (
        hf_pulse.PlanFocusStoppingCriteria(pulse),
        torch.zeros(batch, text.vocab_size, device=model.device),
    )
    scores[:, word] = 1

    def step(name):
        started = now()
        chosen = (pulse(ids, scores) if name == "pulse_gated" else scores).argmax(-1, keepdim=True)
        longer, mask = torch.cat([ids, chosen], 1), None
        if name == "pulse_gated":
            criteria(longer, None)
        if name == "eager":
            mask = torch.zeros(batch, 1, 1, longer.shape[1], dtype=model.dtype, device=model.device)
            mask[..., spans[0][1][0] : spans[0][-1][1]] = -2.0
        positions = torch.full_like(chosen, ids.shape[1])
        model(
            input_ids=chosen, attention_mask=mask, position_ids=positions, **cache_keywords(cache, ids.shape[1], chosen)
        )
        return now() - started, longer

    while not processor.tokenizer.decode(ids[0, -4:]).endswith("> cat"):  # until the first focus block is open
        ids = step("pulse_gated")[1]
    times, deadline = {name: [] for name in ("sdpa", "folded", "eager", "pulse_gated")}, now() + SECONDS_A_CASE
    while len(times["sdpa"]) < FEWEST_STEPS or now() < deadline:
        kept, turn = [(layer.keys, layer.values) for layer in cache.layers], len(times["sdpa"]) % 4
        for name in [*times][turn:] + [*times][:turn]:
            for layer, states in zip(cache.layers, kept, strict=True):
                layer.keys, layer.values = states
            text._attn_implementation = name
            seconds, longer = step(name)
            times[name].append(seconds)
        ids = longer
    pulse.close()
    gated = times.pop("pulse_gated")
    return [
        context,
        batch,
        len(gated),
        f"{1000 * sorted(gated)[len(gated) // 2]:.0f}",
        *(ratio(gated, other) for other in times.values()),
    ]


if __name__ == "__main__":
    real = SmolVLM()
    for name, build in {
        "SmolVLM-500M": lambda: real.model,
        "Qwen3-8B shape": lambda: qwen3_8b_shape(real.model),
    }.items():
        model = build()
        rows = [[name, *measure(model, real.processor, context, batch)] for context in (512, 8000) for batch in (1, 4)]
        print(
            markdown_table(["model", "context", "batch", "steps", "gated ms", "/ sdpa", "/ folded", "/ eager"], rows),
            flush=True,
        )
