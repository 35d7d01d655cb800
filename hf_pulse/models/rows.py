"""Rearranging tokenized prompts. Their images keep their order, so the pixels or features still line up with them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import torch
from PIL import Image
from torch.nn.functional import pad

from ..inputs.questions.chat import image_part
from .backend import Backend
from .devices.batch_size import BatchSize
from .devices.transfers import moved, pinned
from .prompting.prompts import Inputs
from .versions import is_pixels, prompt_positions

K = TypeVar("K")
Row = dict[str, torch.Tensor]


def with_positions(backend: Backend, inputs: Inputs) -> Inputs:
    """Adds one prompt's position ids. On the device, working them out would wait for it several times a picture."""
    return {**inputs, "position_ids": prompt_positions(backend.model, inputs, torch.ones_like(inputs["input_ids"]))}


def padded_together(backend: Backend, prompts: Mapping[K, Inputs], size: BatchSize) -> Iterator[list[K]]:
    """Yields groups of prompts of one row each that can be `joined`, and are of like length."""
    lengths = {key: inputs["input_ids"].shape[1] for key, inputs in prompts.items()}
    forms = {key: _form(inputs) for key, inputs in prompts.items()}
    group: list[K] = []
    for key in sorted(prompts, key=lambda key: (forms[key], lengths[key])):
        padding = sum(lengths[key] - lengths[other] for other in group)
        is_full = len(group) >= size.rows or padding > size.padding or (len(group) + 1) * lengths[key] > size.tokens
        is_alone = backend.family.immovable or (size.pixels_apart and any(map(is_pixels, prompts[key])))
        if group and (is_full or is_alone or forms[key] != forms[group[0]]):
            yield group
            group = []
        group.append(key)
    if group:
        yield group


def _form(inputs: Inputs) -> list[tuple[str, Sequence[int]]]:
    """Returns what a batch's prompts must share. Pixels can be padded only if an input says which are real."""
    is_padded = "pixel_attention_mask" in inputs or "image_sizes" in inputs
    free = inputs if is_padded else ["position_ids", *_names_by_token(inputs, range(2, 5))]
    return sorted((name, () if name in free else getattr(value, "shape", ())[1:]) for name, value in inputs.items())


def with_pixels_joined(backend: Backend, prompts: Mapping[K, Inputs], size: BatchSize) -> dict[K, Inputs]:
    """Does the slow part of `joined` ahead: each batch's pixels become parts of one tensor, which a GPU can fetch."""
    rows = {key: dict(inputs) for key, inputs in prompts.items()}
    for group in padded_together(backend, rows, replace(size, padding=math.inf)):
        for name in [name for name, value in rows[group[0]].items() if is_pixels(name) and torch.is_tensor(value)]:
            values = [rows[key][name] for key in group]
            whole = pinned(_stacked(values, left=False), backend.device)
            for key, part in zip(group, whole.split(list(map(len, values))), strict=True):
                rows[key][name] = part
    return dict(rows)


def joined(backend: Backend, prompts: Sequence[Inputs]) -> Inputs:
    """Returns prompts of one row each as one batch on the model's device, padded as a processor would pad them."""
    by_token = set.intersection(*(set(_names_by_token(row, range(2, 5))) for row in prompts))
    batch = {}
    for name, first in prompts[0].items():
        values = [row[name] for row in prompts]
        if len(prompts) == 1 or not (torch.is_tensor(first) or isinstance(first, list)):
            batch[name] = first
        elif isinstance(first, list):
            batch[name] = [part for value in values for part in value]
        elif is_pixels(name) and _are_parts_of_one(values):
            batch[name] = first._base
        elif name == "position_ids":  # [batch, length], or [axes, batch, length]
            batch[name] = _stacked([value.movedim(-2, 0) for value in values], left=True).movedim(0, -2)
        else:
            batch[name] = _stacked(values, name in by_token, (backend.padding or 0) if name == "input_ids" else 0)
    return moved(batch, backend.device)


def _are_parts_of_one(tensors: Sequence[torch.Tensor]) -> bool:
    """Tells whether they are all the parts of one tensor, in order."""
    whole, starts = tensors[0]._base, list(itertools.accumulate(map(torch.numel, tensors), initial=0))
    if whole is None or any(tensor._base is not whole for tensor in tensors):
        return False
    return starts == [*(tensor.storage_offset() for tensor in tensors), whole.numel()]


def _stacked(tensors: Sequence[torch.Tensor], left: bool, fill: int = 0) -> torch.Tensor:
    """Joins tensors along the first axis, and pads them to the longest along each other one."""
    longest = [max(sizes) for sizes in zip(*(tensor.shape[1:] for tensor in tensors), strict=True)]
    padded = []
    for tensor in tensors:
        lacking = [most - size for most, size in zip(longest, tensor.shape[1:], strict=True)]
        sides = [side for count in reversed(lacking) for side in ((count, 0) if left else (0, count))]
        padded.append(pad(tensor, sides, value=fill) if any(lacking) else tensor)
    return torch.cat(padded)


def one_image_a_row(backend: Backend, inputs: Inputs, images: torch.Tensor) -> tuple[Inputs, torch.Tensor]:
    """Puts each image's tokens in a row of their own, as the start of a user turn. Also returns the image map."""
    given, ids = _by_token(inputs), inputs["input_ids"].cpu()
    if (backend.is_visual(ids) & (images == 0)).any():
        raise ValueError("measured focus needs spans that cover every image token")
    sample = backend.prompts.tokenize([backend.prompts.around(image_part(None))[0]], [[Image.new("RGB", (64, 64))]])
    frame = {name: values[0] for name, values in _by_token(sample).items()}
    frame = {name: frame.get(name, torch.zeros_like(frame["input_ids"])) for name in (*given, "owners")}
    extent = backend.image_tokens.extent
    frame_start, frame_end = extent(frame["input_ids"].tolist(), backend.is_visual(frame["input_ids"]).tolist())
    rows = []
    for index, owners in enumerate(images):
        for number in range(1, int(owners.max()) + 1):
            own = {name: values[index] for name, values in given.items()} | {"owners": (owners == number).long()}
            parts = (
                (frame, slice(frame_start)),
                (own, slice(*extent(ids[index].tolist(), (owners == number).tolist()))),
                (frame, slice(frame_end, None)),
            )
            rows.append({name: torch.cat([part[name][cut] for part, cut in parts]) for name in own})
    batch, marks = _with_rows(backend, inputs, rows, ["owners"])
    return batch, marks["owners"]


def until_last_image(backend: Backend, inputs: Inputs, **marks: torch.Tensor) -> tuple[Inputs, Row]:
    """Cuts each row after the token that closes its last image, and `marks` alike, such as the map `owners`."""
    given = _by_token(inputs) | marks
    # A row without images keeps its last token alone, so that it is not empty.
    cuts = [slice(int(row.nonzero().max()) + 2) if row.any() else slice(-1, None) for row in marks["owners"]]
    rows = [{name: values[index, cut] for name, values in given.items()} for index, cut in enumerate(cuts)]
    return _with_rows(backend, inputs, rows, marks)


def _names_by_token(inputs: Inputs, axes: range = range(2, 3)) -> list[str]:
    """Returns the inputs with an entry for each token: the ids, and whatever marks each one's kind."""
    shaped = {name: value.shape for name, value in inputs.items() if torch.is_tensor(value) and value.ndim in axes}
    return [name for name, shape in shaped.items() if shape[:2] == inputs["input_ids"].shape and name != "position_ids"]


def _by_token(inputs: Inputs) -> Row:
    mask = inputs.get("attention_mask")
    given = {name: inputs[name].cpu() for name in _names_by_token(inputs)}
    return given | {"attention_mask": torch.ones_like(given["input_ids"]) if mask is None else mask.cpu()}


def _with_rows(backend: Backend, inputs: Inputs, rows: Sequence[Row], marks: Iterable[str]) -> tuple[Inputs, Row]:
    """Returns the inputs with other rows of tokens, padded on the left; and the rows' `marks`, which are no inputs."""
    fill = {"input_ids": backend.padding or 0}
    batch = {name: _stacked([row[name][None] for row in rows], True, fill.get(name, 0)) for name in rows[0]}
    apart = {name: batch.pop(name) for name in marks}
    return moved({**inputs, "position_ids": None, **batch}, backend.device), apart


def shortened(inputs: Inputs, count: int) -> dict[str, Any]:
    """Returns the inputs of one prompt, without its last `count` tokens."""
    return {**inputs, **{name: inputs[name][:, :-count] for name in _names_by_token(inputs, range(2, 5))}}


def continued(inputs: Inputs, tokens: Sequence[int]) -> dict[str, Any]:
    """Returns the inputs of one prompt, with text tokens after it."""
    ids = inputs["input_ids"]
    longer = {name: pad(inputs[name], (0, len(tokens))) for name in _names_by_token(inputs)}
    longer["input_ids"] = torch.cat([ids, ids.new_tensor([tokens])], 1)
    longer["attention_mask"] = torch.ones_like(longer["input_ids"])
    for name in _names_by_token(inputs, range(3, 5)):  # such as the images that it may see, which are the last token's
        longer[name] = torch.cat([inputs[name], *[inputs[name][:, -1:]] * len(tokens)], 1)
    return {**inputs, **longer}
