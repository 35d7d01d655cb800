"""What the package needs from a loaded model, and the checks on it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from transformers import PreTrainedModel

from .attention.function import NAME

STREAMING_HINT = "pulse_measured and scan take any number of images, for a question that each image can answer apart"
_SOFTMAX_LAYERS = {"full_attention", "sliding_attention"}
_switch_lock = threading.Lock()
_switched: dict[int, tuple[int, str]] = {}  # id(model) -> (users, the implementation to restore)


class ContextError(ValueError):
    """A prompt that is too long for the model."""


def unwrap(model: Any) -> Any:
    """The transformers model inside any wrapper, such as PEFT's or torch.compile's."""
    if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
        raise ValueError("PEFT prompt-learning adapters are not supported, because they move the image tokens")
    for module in model.modules():
        if isinstance(module, PreTrainedModel):
            refuse_remote_internvl(type(module.config).model_type, module.name_or_path)
            return module
    raise TypeError(f"expected a transformers model, got {type(model).__name__}")


def refuse_remote_internvl(model_type: str | None, name: str) -> None:
    if model_type == "internvl_chat":
        raise ValueError(
            f"{name} is a remote-code InternVL checkpoint; load its native twin instead, "
            f"{name.rstrip('/').removesuffix('-Instruct')}-HF (for InternVL3 the suffix is -hf)"
        )


def end_tokens(model: Any, tokenizer: Any) -> tuple[int, ...]:
    """The ids that end a reply, the one that stops `generate` first."""
    configured = model.generation_config.eos_token_id
    ids = [*(configured if isinstance(configured, list | tuple) else [configured]), tokenizer.eos_token_id]
    return tuple(dict.fromkeys(token for token in ids if token is not None))


def context_length(model: Any) -> int:
    return getattr(model.config.get_text_config(), "max_position_embeddings", None) or 2**31


def require_fit(model: Any, length: int) -> None:
    if length >= (limit := context_length(model)):
        raise ContextError(
            f"the prompt has {length:,} or more tokens, but the model's context holds {limit:,}: "
            f"shorten it, or lower the image resolution; {STREAMING_HINT}"
        )


def require_prompt(model: Any, inputs: Mapping[str, Any]) -> torch.Tensor:
    """The prompt's token ids, after checking that generation can continue from them."""
    ids, mask = inputs.get("input_ids"), inputs.get("attention_mask")
    if not isinstance(ids, torch.Tensor) or ids.ndim != 2 or not ids.numel():
        raise ValueError('inputs needs input_ids as a [batch, length] tensor: use return_tensors="pt"')
    if mask is not None and not mask[:, -1].all():
        raise ValueError('the batch has right padding: pass padding_side="left", or use hf_pulse.prepare_inputs')
    require_fit(model, ids.shape[1])
    return ids


def require_softmax_layers(model: Any) -> None:
    if others := set(getattr(model.config.get_text_config(), "layer_types", None) or ()) - _SOFTMAX_LAYERS:
        raise ValueError(
            f"{type(model).__name__} is a hybrid-attention model: its {', '.join(sorted(others))} layers "
            'cannot be gated or traced. The methods "direct" and "cot" work with it'
        )


def require_gated_attention(model: Any) -> None:
    require_softmax_layers(model)
    if (current := model.config.get_text_config()._attn_implementation) != NAME:
        raise ValueError(
            f'the gate cannot apply with attn_implementation="{current}": load the model with '
            f'attn_implementation="{NAME}", or call model.set_attn_implementation({{"text_config": "{NAME}"}})'
        )


@contextmanager
def gated_attention(model: Any) -> Iterator[None]:
    """Switch the decoder to the gated attention until its last user, in any thread, is done."""
    require_softmax_layers(model)
    with _switch_lock:
        users, original = _switched.get(id(model), (0, model.config.get_text_config()._attn_implementation))
        _set_decoder_attention(model, NAME)
        _switched[id(model)] = (users + 1, original)
    try:
        yield
    finally:
        with _switch_lock:
            users, original = _switched.pop(id(model))
            if users > 1:
                _switched[id(model)] = (users - 1, original)
            else:
                _set_decoder_attention(model, original)


def _set_decoder_attention(model: Any, name: str) -> None:
    if model.config.get_text_config()._attn_implementation != name:
        model.set_attn_implementation({"text_config": name})
