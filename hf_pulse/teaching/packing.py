"""One teacher-forced pass over several replies about the same images, which are computed once for all of them."""

import inspect
import itertools
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ..generation.attention.gate import Gate
from ..inputs.questions.chat import Chat
from ..models.backend import Backend
from ..models.layers import drops_queries, layer_types
from ..models.passes.steering import KEYWORD, Steering
from ..models.prompting.prompts import Inputs
from ..models.versions import following_position, prompt_positions
from .spelling import Spelt


class Pass(NamedTuple):
    """`keywords` go to the model. The logits at `places` of its output should give `targets`."""

    keywords: dict[str, Any]
    places: torch.Tensor
    targets: torch.Tensor

    def logits(self, model: torch.nn.Module) -> torch.Tensor:
        logits = model(**self.keywords).logits[0, self.places]
        self.keywords[KEYWORD].require_reached()
        return logits.float()


def can_pack(backend: Backend) -> bool:
    """No mask hides one reply from the next in a recurrent state, and a window would count the hidden tokens."""
    config = backend.model.config
    text = config.get_text_config()
    has_window = getattr(text, "sliding_window", None) and not getattr(text, "layer_types", None)
    return set(layer_types(config)) == {"full_attention"} and not has_window and not backend.family.immovable


def packed(backend: Backend, first: Inputs, chats: Sequence[Chat], replies: Sequence[Spelt], strength: float) -> Pass:
    """Lays out the prompts' common start, then the rest of each with its gated reply, hidden from the others.

    first: the inputs of the first chat. The others differ from it only after its images.
    """
    ids, images, device = first["input_ids"], backend.image_map(first), backend.device
    rows = [backend.prompts.tokens(text) for text in backend.prompts.render(chats)]
    alike = min(len(os.path.commonprefix(rows)), min(map(len, rows)) - 1)  # a reply follows a token of its own
    shared = ids.shape[1] - len(rows[0][alike:])
    assert ids[0, shared:].tolist() == rows[0][alike:] and not images[:, shared:].any()
    tails = [row[alike:] + list(reply.tokens) for row, reply in zip(rows, replies, strict=True)]
    branches = list(itertools.pairwise(itertools.accumulate(map(len, tails), initial=shared)))
    length = branches[-1][1]

    gate = Gate(images[:, :shared], strength, None, backend.model.dtype)
    bias = torch.zeros(length, length, dtype=backend.model.dtype)
    places, targets = list[int](), list[int]()
    for (start, end), reply in zip(branches, replies, strict=True):
        bias[start:end, shared:start] = -math.inf
        for place, (token, chosen, focus) in enumerate(zip(*reply, strict=True), end - len(reply.tokens)):
            if focus:
                bias[place, :shared] = gate.prompt_bias(0, focus)
            places += [place - 1] * chosen
            targets += [token] * chosen

    named = inspect.signature(backend.model.forward).parameters
    keywords = {
        name: value[:, torch.arange(length).clamp(max=ids.shape[1] - 1)] if _is_by_token(value, ids) else value
        for name, value in first.items()  # what is added is text, as the prompt's last token is
        if name in named and value is not None
    }
    positions = prompt_positions(backend.model, first, torch.ones_like(ids))[..., :shared]
    onwards = following_position(positions, 1) + torch.cat([torch.arange(len(tail)) for tail in tails]).to(device)
    kept = torch.tensor(places, device=device)
    # Some models cannot pick logits, and some can keep only the last ones.
    keeps_all = "logits_to_keep" not in named or drops_queries(backend.model.config.get_text_config())
    keywords.update(
        input_ids=torch.tensor([list(itertools.chain(ids[0, :shared].tolist(), *tails))], device=device),
        attention_mask=torch.ones(1, length, dtype=torch.long, device=device),
        position_ids=torch.cat([positions, onwards.expand(*positions.shape[:-1], -1)], dim=-1),
        logits_to_keep=0 if keeps_all else kept,
        use_cache=False,
        **{KEYWORD: Steering(length, bias[None, None].to(device), branches=branches if tails[1:] else ())},
    )
    return Pass(keywords, kept if keeps_all else torch.arange(len(kept)), torch.tensor(targets, device=device))


def _is_by_token(value: Any, ids: torch.Tensor) -> bool:
    return torch.is_tensor(value) and not value.is_floating_point() and value.shape[:2] == ids.shape
