"""What a reply depends on in a model and its processor, as plain data."""

import hashlib
import json
from pathlib import Path
from typing import Any

import transformers

from .backend import Backend
from .switch import decoder_attention

_INCIDENTAL = ("transformers_version", "_from_model_config", "_name_or_path", "_commit_hash", "processor_class")
_PROBES = 64


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def describe(backend: Backend) -> dict[str, Any]:
    """Settings stand as they are, so that runs can be named by them. What is too long to read is a digest."""
    model, processor = backend.model, backend.processor
    folder, tokenizer = Path(model.name_or_path), processor.tokenizer
    files = (
        [file for file in sorted(folder.glob("*")) if file.suffix in (".safetensors", ".bin")]
        if model.name_or_path
        else []
    )
    stamps = [(file.name, file.stat().st_mtime_ns) for file in files]
    sizes = {name: value for name, value in vars(processor).items() if isinstance(value, int | float)}
    return {
        "model": str(folder.resolve()) if files else model.name_or_path,
        "revision": fingerprint(stamps) if files else getattr(model.config, "_commit_hash", None),
        "weights": fingerprint(_some_weights(backend)),
        "model_config": fingerprint(essential(model.config.to_dict())),
        "dtype": str(model.dtype),
        "attn_implementation": decoder_attention(model),
        "tokenizer": fingerprint([tokenizer.get_vocab(), tokenizer.special_tokens_map]),
        "chat_template": fingerprint(processor.chat_template),
        "images": essential(json.loads(processor.image_processor.to_json_string())) | sizes,
        "generation_config": essential(model.generation_config.to_diff_dict()),
        "transformers": transformers.__version__,
    }


def _some_weights(backend: Backend) -> list[list[float]]:
    """Returns enough of each tensor to tell adapters and weights changed in memory apart."""
    tensors = (one.detach().flatten() for one in backend.model.parameters() if not one.is_meta)
    return [one[:: max(1, len(one) // _PROBES)].tolist() for one in tensors]


def essential(values: dict[str, Any]) -> dict[str, Any]:
    """Leaves out of a config where it came from and what loaded it."""
    return {
        str(name): essential(value) if isinstance(value, dict) else value
        for name, value in values.items()
        if name not in _INCIDENTAL
    }
