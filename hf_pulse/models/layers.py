"""What a decoder's layers are, and so what can be gated, traced, hidden or packed."""

import inspect

import torch
from transformers import PretrainedConfig, PreTrainedModel

# These carry a state from token to token, which no mask can reach.
_RECURRENT = {"linear_attention", "conv", "mamba", "hybrid", "hybrid_sliding"}
_WITHOUT_ATTENTION = {"linear_attention", "conv", "mamba", "mlp", "moe"}
# Their cache is a key and a value for each token, and what they see follows from the distance alone.
_PLAIN = {"full_attention", "sliding_attention"}
_CROSS_INPUTS = ("cross_attention_mask", "image_attention_mask")


def layer_types(config: PretrainedConfig) -> list[str]:
    text = config.get_text_config()
    return list(getattr(text, "layer_types", None) or ["full_attention"] * text.num_hidden_layers)


def attention_layers(config: PretrainedConfig) -> list[int]:
    """Returns the layers that the gate and a trace reach."""
    return [index for index, kind in enumerate(layer_types(config)) if kind not in _WITHOUT_ATTENTION]


def recurrent_layers(config: PretrainedConfig) -> list[int]:
    return [index for index, kind in enumerate(layer_types(config)) if kind in _RECURRENT]


def is_plain(config: PretrainedConfig) -> bool:
    """Tells whether rows can be padded after their prefill, and branches packed into one sequence."""
    return _PLAIN.issuperset(layer_types(config))


def drops_queries(text_config: PretrainedConfig) -> bool:
    """Gemma 4's layers that share keys compute only the queries whose logits are kept."""
    return bool(getattr(text_config, "num_kv_shared_layers", 0))


def cross_attends(model: PreTrainedModel) -> bool:
    named = inspect.signature(type(model).forward).parameters
    return any(name in named for name in _CROSS_INPUTS)


def decoder_layers(model: PreTrainedModel) -> torch.nn.ModuleList:
    """`get_decoder` does not reach the text model of every family on 4.57."""
    embeddings = model.get_input_embeddings()
    return next(
        module.layers for module in model.modules() if hasattr(module, "layers") and embeddings in module.children()
    )
