"""Rearranging a tokenized prompt. Its images keep their order, so the pixels or features still line up with them."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch.nn.functional import pad

from ..inputs.questions.chat import image_part
from .backend import Backend
from .prompting.prompts import Inputs

Row = dict[str, torch.Tensor]


def one_image_a_row(backend: Backend, inputs: Inputs, images: torch.Tensor) -> tuple[Inputs, torch.Tensor]:
    """Every image's tokens in a row of their own, inside the start of a lone user turn; and their image map."""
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
    batch = _left_padded(backend, rows)
    owners = batch.pop("owners")
    return _with_tokens(backend, inputs, batch), owners


def until_last_image(backend: Backend, inputs: Inputs, **marks: torch.Tensor) -> tuple[Inputs, Row]:
    """Each row as far as the token that closes its last image. `marks`, the image map `owners` among them, follow."""
    given = _by_token(inputs) | marks
    # A row without images keeps its last token alone, so that it is not empty.
    cuts = [slice(_extent(row > 0)[1] + 1) if row.any() else slice(-1, None) for row in marks["owners"]]
    rows = [{name: values[index, cut] for name, values in given.items()} for index, cut in enumerate(cuts)]
    batch = _left_padded(backend, rows)
    moved = {name: batch.pop(name) for name in marks}
    return _with_tokens(backend, inputs, batch), moved


def _names_by_token(inputs: Inputs, axes: range = range(2, 3)) -> list[str]:
    """The inputs with an entry for each token: the ids, and whatever marks each one's kind."""
    shaped = {name: value.shape for name, value in inputs.items() if torch.is_tensor(value) and value.ndim in axes}
    return [name for name, shape in shaped.items() if shape[:2] == inputs["input_ids"].shape and name != "position_ids"]


def _by_token(inputs: Inputs) -> Row:
    mask = inputs.get("attention_mask")
    given = {name: inputs[name].cpu() for name in _names_by_token(inputs)}
    return given | {"attention_mask": torch.ones_like(given["input_ids"]) if mask is None else mask.cpu()}


def _extent(flags: torch.Tensor) -> tuple[int, int]:
    places = flags.nonzero()
    return int(places.min()), int(places.max()) + 1


def _left_padded(backend: Backend, rows: Sequence[Row]) -> Row:
    width, fill = max(len(row["input_ids"]) for row in rows), {"input_ids": backend.padding or 0}
    return {
        name: torch.stack([pad(row[name], (width - len(row[name]), 0), value=fill.get(name, 0)) for row in rows])
        for name in rows[0]
    }


def _with_tokens(backend: Backend, inputs: Inputs, batch: Row) -> Inputs:
    merged = {**inputs, "position_ids": None, **batch}
    return {name: value.to(backend.device) if torch.is_tensor(value) else value for name, value in merged.items()}


def shortened(inputs: Inputs, count: int) -> dict[str, Any]:
    """The inputs of one prompt, without its last `count` tokens."""
    return {**inputs, **{name: inputs[name][:, :-count] for name in _names_by_token(inputs, range(2, 5))}}


def continued(inputs: Inputs, tokens: Sequence[int]) -> dict[str, Any]:
    """The inputs of one prompt, with text tokens after it."""
    ids = inputs["input_ids"]
    longer = {name: pad(inputs[name], (0, len(tokens))) for name in _names_by_token(inputs)}
    longer["input_ids"] = torch.cat([ids, ids.new_tensor([tokens])], 1)
    longer["attention_mask"] = torch.ones_like(longer["input_ids"])
    for name in _names_by_token(inputs, range(3, 5)):  # such as the images that it may see, which are the last token's
        longer[name] = torch.cat([inputs[name], *[inputs[name][:, -1:]] * len(tokens)], 1)
    return {**inputs, **longer}
