"""Exactness and speed on random weights of Qwen3-VL-8B's shape, with no download. Without a GPU, two of its layers."""

import sys
from functools import partial

import numpy as np
import torch
import transformers as tf
from PIL import Image

import hf_pulse
import tiny
from hf_pulse.checking.findings import examine, faults, surroundings
from hf_pulse.evaluation.tables import markdown_table
from hf_pulse.models.backend import Backend
from hf_pulse.models.feature_cache import with_cached_images
from hf_pulse.models.loading import pick_device, pick_dtype
from measuring import Clock, interleave, now, ratio

DEVICE = pick_device()
ON_GPU = DEVICE.type != "cpu"
# (images, their side in pixels, rows): 256 or 1,024 tokens an image on a GPU.
CASES = [(2, 512, 1), (8, 1024, 1), (2, 512, 4)] if ON_GPU else [(2, 128, 1)]
ROUNDS, TOKENS = (5, 48) if ON_GPU else (2, 24)
GATED = hf_pulse.PulseFocusConfig(sweep=True, focus_budget=None)
UNGATED = hf_pulse.PulseFocusConfig(plan_budget=None)


def build():
    shape = {"hidden_size": 4096, "intermediate_size": 12288, "num_attention_heads": 32, "num_key_value_heads": 8}
    shape |= {"head_dim": 128, "num_hidden_layers": 36 if ON_GPU else 2, "max_position_embeddings": 32768}
    shape |= {"initializer_range": 0.02, "rope_scaling": {"rope_type": "default", "mrope_section": [24, 20, 20]}}
    config, processor = tiny.qwen3_vl(**shape, **({"vocab_size": 151936} if ON_GPU else {}))
    depth = (
        {"depth": 27, "deepstack_visual_indexes": [8, 16, 24]}
        if ON_GPU
        else {"depth": 1, "deepstack_visual_indexes": [0]}
    )
    config.vision_config = type(config.vision_config)(out_hidden_size=4096, **depth)
    size = {"shortest_edge": 32**2, "longest_edge": 1024**2}
    processor.image_processor = type(processor.image_processor)(patch_size=16, merge_size=2, size=size)
    torch.manual_seed(0)
    with DEVICE:
        model = tf.AutoModelForImageTextToText.from_config(config, dtype=pick_dtype(DEVICE)).eval()
    ends = processor.tokenizer.eos_token_id, processor.tokenizer.pad_token_id
    model.generation_config = tf.GenerationConfig(eos_token_id=ends[0], pad_token_id=ends[1])
    return model, processor


def seconds_a_token(model, inputs, attention, keywords):
    """Over the later half of a reply that is held to one word, so that the plan or the focus block stays open."""
    model.set_attn_implementation({"text_config": attention})
    clock = Clock()
    model.generate(**inputs, stopping_criteria=[clock], **{"max_new_tokens": 2 * TOKENS, **keywords()})
    return float(np.median(np.diff(clock.times[TOKENS : 2 * TOKENS])))


def speeds(model, processor, count, side, rows):
    noise = np.random.default_rng(0).integers(0, 256, (count, side, side, 3), dtype=np.uint8)
    chat = tiny.chat(images := list(map(Image.fromarray, noise)), "Which image shows a cat?")
    inputs = hf_pulse.prepare_inputs(processor, [chat] * rows, GATED).to(DEVICE)
    inputs = with_cached_images(Backend(model, processor, hf_pulse.ImageCache()), inputs, [images] * rows)
    word = {"sequence_bias": [[processor.tokenizer.encode("z"), 1e4]]}

    def focus(config):
        pulse = hf_pulse.PulseFocusLogitsProcessor(model, processor, inputs, config, max_new_tokens=10**6)
        return {"logits_processor": [pulse], **word}

    def satm():
        return {
            "custom_generate": hf_pulse.SATM(processor, [chat] * rows, captions=["A picture."] * count * rows),
            **word,
        }

    ways = {
        "stock": ("sdpa", lambda: word),
        "ungated": ("pulse_gated", partial(focus, UNGATED)),
        "gated": ("pulse_gated", partial(focus, GATED)),
        "satm": ("pulse_gated", satm),
    }
    times = interleave({name: partial(seconds_a_token, model, inputs, *way) for name, way in ways.items()}, ROUNDS)
    stock = times.pop("stock")
    ratios = (ratio(ours, stock) for ours in times.values())
    return [inputs["input_ids"].shape[1], rows, f"{1000 * np.median(stock):.1f}", *ratios]


if __name__ == "__main__":
    started, (model, processor), findings = now(), build(), []
    print(*surroundings(backend := Backend(model, processor)), f"{model.num_parameters():,} weights", "", sep="\n")
    for finding in examine(backend, 224 if ON_GPU else 64):
        findings.append(finding)
        print(finding, flush=True)
    heads = ["prompt tokens", "rows", "stock ms a token", "ungated / stock", "gated / stock", "S-ATM / stock"]
    print("", markdown_table(heads, [speeds(model, processor, *case) for case in CASES]), sep="\n")
    print(f"\n{now() - started:.0f} s in all")
    sys.exit(bool(faults(findings)))
