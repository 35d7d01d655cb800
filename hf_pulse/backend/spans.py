"""Which tokens of a prompt belong to which image."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..questions.chat import NO_VIDEO
from .families import Family, family_of

# For each row, for each image: one (start, end) range of token positions, or a list of them.
Spans = Sequence[Sequence[Any]]


def image_map(
    config: Any,
    tokenizer: Any,
    inputs: Mapping[str, Any],
    spans: Spans | None = None,
    counts: Sequence[int] | None = None,
) -> torch.Tensor:
    """`counts`, the images in each row, stands in for the input that `generate` drops when it encodes them."""
    ids = inputs["input_ids"].cpu()
    if spans is not None:
        return _from_spans(spans, ids)
    family = family_of(config)
    video_token = getattr(config, "video_token_id", None)
    if video_token not in (None, config.image_token_id) and (ids == video_token).any():
        raise ValueError(NO_VIDEO)
    visual = ids == config.image_token_id
    numbers = torch.zeros_like(ids)
    counts = (counts or inputs.get(family.equal_shares)) if family.equal_shares else None
    rows = visual.any(-1).nonzero().flatten().tolist()
    if counts is not None and rows:
        _share_equally(numbers, visual, rows, [int(count) for count in counts if count])
    else:
        for row in rows:
            _number_runs(numbers[row], visual[row], ids[row].tolist(), family, tokenizer)
    return numbers


def _number_runs(numbers: torch.Tensor, visual: torch.Tensor, ids: list[int], family: Family, tokenizer: Any) -> None:
    edges = torch.nn.functional.pad(visual.int(), (1, 1)).diff().nonzero().flatten().tolist()
    starts, ends = edges[::2], edges[1::2]
    gaps = [tokenizer.decode(ids[end:start]) for end, start in zip([0, *ends], starts, strict=False)]
    if family.video and any(re.search(family.video, gap) for gap in gaps):
        raise ValueError(NO_VIDEO)
    number = 0
    for start, end, is_new in zip(starts, ends, family.starts(gaps), strict=True):
        number += is_new
        numbers[start:end] = number


def _share_equally(numbers: torch.Tensor, visual: torch.Tensor, rows: list[int], counts: list[int]) -> None:
    if len(rows) != len(counts):
        raise ValueError("cannot tell this prompt's images apart: give the processor one list of images for each row")
    for row, count in zip(rows, counts, strict=True):
        total = int(visual[row].sum())
        numbers[row, visual[row]] = torch.arange(total) * count // total + 1


def _from_spans(spans: Spans, ids: torch.Tensor) -> torch.Tensor:
    if len(spans) != len(ids):
        raise ValueError(f"spans needs one list of images for each of the {len(ids)} rows, got {len(spans)}")
    numbers = torch.zeros_like(ids)
    for row, images in zip(numbers, spans, strict=True):
        for number, ranges in enumerate(images, 1):
            for start, end in torch.as_tensor(ranges).reshape(-1, 2).tolist():
                if not 0 <= start < end <= len(row) or row[start:end].any():
                    raise ValueError(f"span ({start}, {end}) overlaps another or lies outside the {len(row)} tokens")
                row[start:end] = number
    return numbers
