"""Sparing stock `generate` the forward passes of a reply whose every token is decided."""

from collections.abc import Callable, Sequence

import torch
from transformers import PreTrainedModel

from ...models.devices.transfers import send
from ...models.versions import cache_in
from ..attention.caller import generate_arguments, generate_keywords
from ..attention.hook import is_watched
from ..decoding.script import Script

_FOLLOWING = ("streamer", "synced_gpus", "custom_generate", "assistant_model")


def is_unobserved(model: PreTrainedModel, is_own: Callable[[object], bool]) -> bool:
    """Tells whether `generate` is running, and nobody will read its scores, its cache, a stream or a trace."""
    given = generate_arguments(model)
    if given is None or not generate_keywords(model) or is_watched(model) or cache_in(given) is not None:
        return False
    config = given["generation_config"]
    if config.return_dict_in_generate or config.stop_strings or not config.use_cache:
        return False
    if (config.num_beams or 1) > 1 or config.prompt_lookup_num_tokens or any(given.get(name) for name in _FOLLOWING):
        return False
    return all(is_own(one) for name in ("logits_processor", "stopping_criteria") for one in given.get(name) or ())


def skip_ahead(
    model: PreTrainedModel, input_ids: torch.Tensor, scripts: Sequence[Script], lengths: Sequence[int]
) -> int:
    """Writes each row's next tokens until one row has only its last left, and returns how many it wrote.

    A logits processor can choose just one token a pass. So the others are put into `input_ids` in place, which has to
    be the decoding loop's own tensor: at its first step it is still the caller's.
    """
    config = (generate_arguments(model) or {})["generation_config"]
    padding = config.pad_token_id if config.pad_token_id is not None else scripts[0].end_tokens[0]
    if any(one.done and last != padding for one, last in zip(scripts, input_ids[:, -1].tolist(), strict=True)):
        return 0  # generate has yet to end that row
    left = [length - script.used for script, length in zip(scripts, lengths, strict=True) if not script.done]
    if not left or (count := min(*left, config.max_length - input_ids.shape[1]) - 1) < 1:
        return 0
    rows = [[padding] * count if script.done else script.write_forced(count) for script in scripts]
    input_ids.set_(torch.cat([input_ids, send(rows, input_ids.device)], 1))  # type: ignore[call-overload]
    return count
