"""Speed and exactness on random weights of Qwen3-VL-8B's shape, with no download. Without a GPU, a tiny model."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers as tf
from PIL import Image

import hf_pulse
import tiny
from hf_pulse.checking.findings import examine, faults, surroundings
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import pick_device, pick_dtype
from hf_pulse.models.vision.feature_cache import with_cached_images
from measuring import Clock, interleave, now, ratio, stock_checks

DEVICE = pick_device()
ON_GPU = DEVICE.type != "cpu"
PHOTOGRAPHS, SIDE, ROUNDS, TOKENS = (256, 640, 3, 24) if ON_GPU else (32, 128, 2, 16)
QUESTIONS = [f"Does this image show a {thing}?" for thing in ("cat", "dog", "bus")]
GATED = hf_pulse.PulseFocusConfig(sweep=True, focus_budget=None)


def build():
    shape = {"hidden_size": 4096, "intermediate_size": 12288, "num_attention_heads": 32, "num_key_value_heads": 8}
    shape |= {"head_dim": 128, "num_hidden_layers": 36, "max_position_embeddings": 32768, "vocab_size": 151936}
    shape |= {"initializer_range": 0.02, "rope_scaling": {"rope_type": "default", "mrope_section": [24, 20, 20]}}
    config, processor = tiny.qwen3_vl(**shape) if ON_GPU else tiny.qwen3_vl(num_hidden_layers=2, vocab_size=4096)
    if ON_GPU:
        vision = {"out_hidden_size": 4096, "depth": 27, "deepstack_visual_indexes": [8, 16, 24]}
        config.vision_config = type(config.vision_config)(**vision)
    config.vision_config.patch_size = 16
    size = {"shortest_edge": 32**2, "longest_edge": 1024**2}
    processor.image_processor = type(processor.image_processor)(patch_size=16, merge_size=2, size=size)
    torch.manual_seed(0)
    with DEVICE:
        model = tf.AutoModelForImageTextToText.from_config(config, dtype=pick_dtype(DEVICE)).eval()
    ends = processor.tokenizer.eos_token_id, processor.tokenizer.pad_token_id
    model.generation_config = tf.GenerationConfig(eos_token_id=ends[0], pad_token_id=ends[1])
    return model, processor


def photographs(folder):
    """JPEG files in three shapes."""
    shapes = [(SIDE, SIDE * 3 // 4), (SIDE * 3 // 4, SIDE), (SIDE, SIDE * 2 // 3)]
    for seed in range(PHOTOGRAPHS):
        tiny.picture(seed).resize(shapes[seed % 3], Image.Resampling.BICUBIC).save(Path(folder, f"{seed}.jpg"))
    return sorted(Path(folder).iterdir())


def seconds(run, *arguments, **keywords):
    started = now()
    run(*arguments, **keywords)
    return now() - started


def check_rows(model, processor, files):
    """Both sides start from the files. The first round warms the device up, and is left out."""
    ask = partial(seconds, hf_pulse.ask, model, processor, files, "?")
    runs = {
        "stock": partial(seconds, stock_checks, model, processor, QUESTIONS[0], files, 16),
        "one": partial(ask, plan=hf_pulse.Plan("count", QUESTIONS[:1])),
        "three": partial(ask, plan=hf_pulse.Plan("count", QUESTIONS, either=True)),
    }
    stock, one, three = (times[1:] for times in interleave(runs, 1 + ROUNDS).values())
    rate = f"{len(files) / np.median(one):.0f} a second"
    yield "Photographs a second, over stock in batches of 16", "1.0 or more", f"{ratio(stock, one)}; {rate}"
    yield "Three checks, over one", "1.3 at most", ratio(three, one)


def seconds_a_token(model, processor, inputs, gated, options):
    """Over the later half of a reply that is held to one word, so that its focus block stays open."""
    model.set_attn_implementation({"text_config": "pulse_gated" if gated else "sdpa"})
    pulse = [hf_pulse.PulseFocusLogitsProcessor(model, processor, inputs, GATED, max_new_tokens=10**6)] if gated else []
    word, clock = [[processor.tokenizer.encode("z"), 1e4]], Clock()
    output = model.generate(
        **inputs,
        logits_processor=pulse,
        stopping_criteria=[clock],
        sequence_bias=word,
        max_new_tokens=2 * TOKENS,
        **options,
    )
    if (timed := output[:, -TOKENS:]).ne(word[0][0][0]).any():
        raise ValueError(f"the timed tokens are not all in one focus block: {processor.decode(timed[0])!r}")
    return float(np.median(np.diff(clock.times[TOKENS:])))


def token_rows(model, processor, files, way, options):
    """The first round compiles, and is left out."""
    chat = tiny.chat(images := list(map(hf_pulse.load_image, files[:2])), "Which image shows a cat?")
    for rows in (1, 16):
        inputs = hf_pulse.prepare_inputs(processor, [chat] * rows, GATED).to(DEVICE)
        inputs = with_cached_images(Backend(model, processor, hf_pulse.ImageCache()), inputs, [images] * rows)
        runs = {gated: partial(seconds_a_token, model, processor, inputs, gated, options) for gated in (False, True)}
        stock, gated = (times[1:] for times in interleave(runs, 1 + ROUNDS).values())
        measured = f"{ratio(gated, stock)}; stock takes {1000 * np.median(stock):.1f} ms"
        yield f"A gated token over a stock one, at batch {rows}, {way}", "1.05 at most", measured


def compiling():
    """On a CPU, `generate` has to be made to compile, and the graph is only traced."""
    config = tf.CompileConfig() if ON_GPU else tf.CompileConfig(backend="eager", mode=None)
    config._compile_all_devices = True  # noqa: SLF001
    return {"cache_implementation": "static", "compile_config": config}


if __name__ == "__main__":
    started, (model, processor), findings = now(), build(), []
    print(*surroundings(backend := Backend(model, processor)), f"{model.num_parameters():,} weights", "", sep="\n")
    for finding in examine(backend, 224 if ON_GPU else 64):
        findings.append(finding)
        print(finding, flush=True)
    title = "On a GPU, with Qwen3-VL-8B's shape" if ON_GPU else "A tiny model on the CPU, which says nothing of a GPU"
    print(f"\n| {title} | Target | Median (quartiles) |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        given = model, processor, photographs(folder)
        for rows in (check_rows(*given), token_rows(*given, "eager", {}), token_rows(*given, "compiled", compiling())):
            for row in rows:
                print(f"| {' | '.join(row)} |", flush=True)
    print(f"\n{now() - started:.0f} s in all")
    sys.exit(bool(faults(findings)))
