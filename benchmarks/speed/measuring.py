"""What the speed benchmarks share."""

import itertools
import time

import numpy as np
import torch
from PIL import Image
from transformers import StoppingCriteria

import hf_pulse
from hf_pulse.inputs.files.photographs import photographs
from hf_pulse.inputs.questions.chat import images_in
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from hf_pulse.models.vision.feature_cache import with_cached_images


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def ratio(ours, theirs):
    """The median of the ratios of paired runs, with its quartiles."""
    low, middle, high = np.percentile(np.divide(ours, theirs), [25, 50, 75])
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def interleave(runs, rounds):
    """Each of `runs` once a round, in an order that rotates. Returns what each returned, by name."""
    results, names = {name: [] for name in runs}, list(runs)
    for turn in range(rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            results[name].append(runs[name]())
    return results


@torch.no_grad()
def stock_checks(model, processor, question, files, batch_size=1):
    """One plain forward pass for each batch of files, and a read of its logits."""
    parts = [{"type": "image"}, {"type": "text", "text": f"{question} Answer yes or no."}]
    text = processor.apply_chat_template([{"role": "user", "content": parts}], add_generation_prompt=True)
    for start in range(0, len(files), batch_size):
        images = [[Image.open(file).convert("RGB")] for file in files[start : start + batch_size]]
        inputs = processor(
            text=[text] * len(images), images=images, padding=True, padding_side="left", return_tensors="pt"
        )
        model(**inputs.to(model.device), logits_to_keep=1, use_cache=False).logits.argmax(-1).tolist()


class Clock(StoppingCriteria):
    """Notes the time of each token."""

    def __init__(self):
        self.times = []

    def __call__(self, input_ids, scores, **kwargs):
        self.times.append(now())
        return torch.zeros(len(input_ids), dtype=torch.bool, device=input_ids.device)


def seconds_a_token(model, inputs, tokens, **keywords):
    clock = Clock()
    model.generate(**inputs, stopping_criteria=[clock], min_new_tokens=tokens, max_new_tokens=tokens, **keywords)
    return float(np.median(np.diff(clock.times)))


def peak_bytes(run):
    """The most that torch holds during `run`, beyond what it held before; so not the weights."""
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        run()
        return torch.cuda.max_memory_allocated() - before
    with torch.profiler.profile(profile_memory=True) as profile:
        run()
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return max(itertools.accumulate(event.nbytes() for event in events if event.name() == "[memory]"))


class SmolVLM:
    """The real model, with prompts whose images are encoded once."""

    def __init__(self):
        self.model, self.processor = load_for_command(DEFAULT_MODEL)
        self.model.set_attn_implementation({"text_config": "pulse_gated"})
        self.backend = Backend(self.model, self.processor, hf_pulse.ImageCache())

    def chat(self, count):
        paths = itertools.islice(itertools.cycle(photographs().values()), count)
        parts = [{"type": "image", "image": hf_pulse.load_image(path)} for path in paths]
        return [{"role": "user", "content": [*parts, {"type": "text", "text": "Which image shows a cat?"}]}]

    def inputs(self, count, config=None, rows=1):
        chat = self.chat(count)
        inputs = hf_pulse.prepare_inputs(self.processor, [chat] * rows, config or hf_pulse.PulseFocusConfig.grounded())
        return with_cached_images(self.backend, inputs.to(self.model.device), [images_in(chat)] * rows)
