"""Looks at the images of a prompt that is already tokenized, as `generate` has it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from PIL import Image
from torch.nn.functional import pad

from ...attention.gate import Gate
from ...chat import image_part, tokenize
from ...decoding.stepper import Stepper
from ...decoding.vocabulary import vocabulary_of
from .looks import Apart, Look, Prefilled, Shared
from .prefixes import split_prompt

_BY_TOKEN = ("input_ids", "token_type_ids", "mm_token_type_ids")


def looks_apart(model: Any, processor: Any, inputs: Mapping[str, Any], images: torch.Tensor) -> list[Look]:
    """One look for each row. Every image's tokens move to a row of their own, inside a lone user turn.

    The images keep their order, so the pixels or features in `inputs` still line up with them.
    """
    prefix, tail = split_prompt(processor, image_part(None))
    frame = tokenize(processor, [prefix], [[Image.new("RGB", (64, 64))]])
    visual = (frame["input_ids"][0] == model.config.image_token_id).nonzero()[:, 0].tolist()
    special = vocabulary_of(processor.tokenizer).special
    ids, given = inputs["input_ids"].cpu(), {name: inputs[name].cpu() for name in _BY_TOKEN if name in inputs}
    if ((ids == model.config.image_token_id) & (images == 0)).any():
        raise ValueError("measured focus needs spans that cover every image token")
    rows: list[dict[str, torch.Tensor]] = []
    counts = images.amax(-1).tolist()
    for row, number in [(index, image + 1) for index, count in enumerate(counts) for image in range(count)]:
        first, *_, last = (images[row] == number).nonzero()[:, 0].repeat_interleave(2).tolist()
        # Idefics3 opens an image with the name of its first tile, which depends on the image.
        opening = int(first > 0 and {int(ids[row, first - 1]), int(frame["input_ids"][0, visual[0] - 1])} <= special)
        parts = {name: (frame[name][0], values[row]) for name, values in given.items()}
        parts["owners"] = (torch.zeros_like(frame["input_ids"][0]), (images[row] == number).long())
        parts["attention_mask"] = (torch.ones_like(frame["input_ids"][0]), torch.ones_like(ids[row]))
        rows.append(
            {
                name: torch.cat(
                    [around[: visual[0] - opening], own[first - opening : last + 1], around[visual[-1] + 1 :]]
                )
                for name, (around, own) in parts.items()
            }
        )
    batch = _left_padded(rows, processor.tokenizer.pad_token_id or 0)
    owners = batch.pop("owners")
    stepper = Stepper.prefill(model, _with_tokens(inputs, batch, model.device))
    prefilled = iter(Prefilled(stepper.row(index), owners[index]) for index in range(len(rows)))
    return [
        Apart(model, processor, tail, {number: next(prefilled) for number in range(1, count + 1)}) for count in counts
    ]


def looks_shared(
    model: Any, processor: Any, inputs: Mapping[str, Any], images: torch.Tensor, question: torch.Tensor, strength: float
) -> list[Look]:
    """One look for each row, over the prompt as far as its last image, with the `question` tokens hidden."""
    given = {name: inputs[name].cpu() for name in _BY_TOKEN if name in inputs}
    mask = inputs.get("attention_mask")
    given |= {"attention_mask": torch.ones_like(images) if mask is None else mask.cpu(), "owners": images}
    # The token after an image closes it. A row without images keeps its last token alone, so that it is not empty.
    cuts = [slice(int(row.nonzero().max()) + 2) if row.any() else slice(-1, None) for row in images]
    rows = [
        {name: values[row, cut] for name, values in (given | {"hidden": question.long()}).items()}
        for row, cut in enumerate(cuts)
    ]
    batch = _left_padded(rows, processor.tokenizer.pad_token_id or 0)
    owners, hidden = batch.pop("owners"), batch.pop("hidden").bool().to(model.device)
    stepper = Stepper.prefill(model, _with_tokens(inputs, batch, model.device))
    return [
        Shared(
            model,
            processor,
            split_prompt(processor, image_part(None))[1],
            dict.fromkeys(range(1, count + 1), Prefilled(stepper.row(row), owners[row])),
            Gate(owners[row, None].to(model.device), strength, hidden[row, None], model.dtype),
        )
        for row, count in enumerate(images.amax(-1).tolist())
    ]


def _left_padded(rows: Sequence[Mapping[str, torch.Tensor]], padding: int) -> dict[str, torch.Tensor]:
    width = max(len(row["input_ids"]) for row in rows)
    return {
        name: torch.stack(
            [pad(row[name], (width - len(row[name]), 0), value=padding if name == "input_ids" else 0) for row in rows]
        )
        for name in rows[0]
    }


def _with_tokens(inputs: Mapping[str, Any], batch: Mapping[str, torch.Tensor], device: torch.device) -> dict[str, Any]:
    merged = {**inputs, "position_ids": None, **batch}
    return {name: value.to(device) if isinstance(value, torch.Tensor) else value for name, value in merged.items()}
