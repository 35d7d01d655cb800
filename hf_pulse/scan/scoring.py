"""A yes-or-no score for each image, streamed in chunks."""

import math
import warnings
from collections.abc import Mapping, Sequence

import torch
from PIL import Image
from tqdm.auto import tqdm

from ..attention.gate import Gate
from ..chat import image_part, labelled, tokenize
from ..decoding.branches import Branches
from ..decoding.stepper import Stepper
from ..decoding.vocabulary import vocabulary_of
from ..families.spans import image_map
from ..image_cache import CachedModel
from ..images import ImageError, ImageSource, load_image
from ..models import context_length, gated_attention, require_fit
from .config import ScanConfig
from .prefixes import cached_prefill, split_prompt

_ROOM_FOR_PROBE = 128


def score_images(
    reader: CachedModel, images: Mapping[int, ImageSource], probe: str, config: ScanConfig, progress: bool
) -> tuple[dict[int, float], list[str]]:
    """Scores by image number, and a message for each unreadable image, which scores minus infinity."""
    probe = vocabulary_of(reader.processor.tokenizer).defuse(probe) + " Answer yes or no."
    scores, problems = dict.fromkeys(images, -math.inf), []
    numbers = list(images)
    with tqdm(total=len(numbers), desc="Scanning", unit="image", disable=not progress, leave=False) as bar:
        for start in range(0, len(numbers), config.chunk_size):
            chunk = {}
            for number in numbers[start : start + config.chunk_size]:
                try:
                    chunk[number] = load_image(images[number])
                except ImageError as error:
                    problems.append(f"skipped image {number}: {error}")
                    warnings.warn(problems[-1], stacklevel=2)
            if chunk:
                loaded = list(chunk.values())
                logits = (
                    _together(reader, loaded, probe, config) if config.shared_prefill else _alone(reader, loaded, probe)
                )
                scores.update(zip(chunk, _yes_against_no(reader, logits).tolist(), strict=True))
            bar.update(min(config.chunk_size, len(numbers) - start))
    if problems and len(problems) == len(numbers):
        raise ImageError(f"no image could be read; {problems[0]}")
    return scores, problems


def _alone(reader: CachedModel, images: Sequence[Image.Image], probe: str) -> torch.Tensor:
    prefix, tail = split_prompt(reader, image_part(None))
    stepper = Stepper.stack([cached_prefill(reader, prefix, image_part(image)) for image in images])
    tokens = reader.processor.tokenizer.encode(probe + tail, add_special_tokens=False)
    return stepper.step(torch.tensor([tokens] * len(images)))[:, -1]


def _together(reader: CachedModel, images: Sequence[Image.Image], probe: str, config: ScanConfig) -> torch.Tensor:
    model, processor = reader.model, reader.processor
    parts = [part for number in range(1, len(images) + 1) for part in labelled(number, image_part(None))]
    prefix, tail = split_prompt(reader, *parts)
    inputs = tokenize(processor, [prefix], [images]).to(model.device)
    length = inputs["input_ids"].shape[1]
    if length + _ROOM_FOR_PROBE > context_length(model) and (half := len(images) // 2):
        return torch.cat([_together(reader, part, probe, config) for part in (images[:half], images[half:])])
    require_fit(model, length)
    gate = Gate(image_map(model.config, processor, inputs).to(model.device), config.gate_strength, None, model.dtype)
    views = torch.stack([gate.prompt_bias(0, [index + 1]) for index in range(len(images))])
    feeds = {
        (0, index): processor.tokenizer.encode(f"Look at image {index + 1}. {probe}{tail}", add_special_tokens=False)
        for index in range(len(images))
    }
    with gated_attention(model):
        return Branches(Stepper.prefill(model, reader.encode_images(inputs, [images])), views[None]).step(feeds)


def _yes_against_no(reader: CachedModel, logits: torch.Tensor) -> torch.Tensor:
    spell = vocabulary_of(reader.processor.tokenizer).spell
    yes, no = (
        {spell(space + word)[0] for space in ("", " ") for word in (verdict, verdict.lower())}
        for verdict in ("Yes", "No")
    )
    return logits[:, sorted(yes - no)].float().logsumexp(-1) - logits[:, sorted(no - yes)].float().logsumexp(-1)
