"""Which attention implementation a model's decoder runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from transformers import PreTrainedModel

GATED = "pulse_gated"
_lock = threading.Lock()
_switched: dict[int, tuple[int, str]] = {}  # id(model) -> (users, the implementation to restore)


def decoder_attention(model: PreTrainedModel) -> str:
    return model.config.get_text_config()._attn_implementation


@contextmanager
def switched_to_gated(model: PreTrainedModel) -> Iterator[None]:
    """Keeps the decoder on the gated attention until its last user, in any thread, is done."""
    with _lock:
        users, original = _switched.get(id(model), (0, decoder_attention(model)))
        switch(model, GATED)
        _switched[id(model)] = (users + 1, original)
    try:
        yield
    finally:
        with _lock:
            users, original = _switched.pop(id(model))
            if users > 1:
                _switched[id(model)] = (users - 1, original)
            else:
                switch(model, original)


def switch(model: PreTrainedModel, name: str) -> None:
    if decoder_attention(model) != name:
        model.set_attn_implementation({"text_config": name} if "text_config" in model.config.sub_configs else name)
