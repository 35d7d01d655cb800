"""The words that a model reads in an image: its own output layer, applied to the visual tokens."""

import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import torch

from ..models.backend import Backend
from ..storage.recall import Kind

_KEPT, _TOKENS_AT_ONCE, _LEVELS = 4096, 256, 63


class Words(NamedTuple):
    """An image's likeliest words, in order of id. Each scores `step` times its level; all others score 0."""

    ids: np.ndarray
    levels: np.ndarray
    step: np.ndarray

    def scores(self, ids: np.ndarray) -> np.ndarray:
        places = self.ids.searchsorted(ids).clip(max=len(self.ids) - 1)
        return (self.ids[places] == ids) * self.levels[places] * self.step


def _dump(words: Words) -> bytes:
    gaps = np.diff(words.ids, prepend=0)
    gaps = gaps.astype(np.min_scalar_type(gaps.max()))
    return zlib.compress(safetensors.numpy.save({"gaps": gaps, "levels": words.levels, "step": words.step}))


def _load(data: bytes) -> Words:
    parts = safetensors.numpy.load(zlib.decompress(data))
    return Words(parts["gaps"].cumsum(dtype=np.int64), parts["levels"], parts["step"])


INDEX = Kind("index", None, len, _dump, _load)


def word_ids(backend: Backend) -> np.ndarray:
    """Each token's word, which its spellings in any case and with or without a space share; -1 if it is none."""
    vocabulary = backend.vocabulary
    if "words" not in vocabulary.memo:
        words: dict[str, int] = {}
        spellings = (piece.strip().lower() for piece in vocabulary.pieces)
        ids = [words.setdefault(word, len(words)) if word.isalnum() else -1 for word in spellings]
        vocabulary.memo["words"] = np.array(ids)
    return vocabulary.memo["words"]


def spelt(backend: Backend, word: str) -> list[list[int]]:
    """The shortest ways to write a word as ids of words, since a name may be one token only with its capital."""
    ids, forms = word_ids(backend), (word, word.lower(), word.capitalize())
    ways = {tuple(ids[token] for token in backend.prompts.tokens(f" {form}") if ids[token] >= 0) for form in forms}
    ways.discard(())
    return [list(way) for way in sorted(ways) if len(way) == min(map(len, ways))]


@contextmanager
def final_states(backend: Backend) -> Iterator[list[torch.Tensor]]:
    """Gathers the input of the output layer at every position. The logits of all would take gigabytes."""
    states, thread = list[torch.Tensor](), threading.get_ident()

    def keep_all(module: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return (args, kwargs | {"logits_to_keep": 0}) if threading.get_ident() == thread else None

    def gather(module: Any, args: Any) -> Any:
        if threading.get_ident() != thread:
            return None
        states.append(args[0])
        return args[0][:, -1:], *args[1:]

    with (
        backend.model.register_forward_pre_hook(keep_all, with_kwargs=True),
        _head(backend).register_forward_pre_hook(gather),
    ):
        yield states


def _head(backend: Backend) -> torch.nn.Module:
    named = (module for name, module in backend.model.named_modules() if name.endswith("lm_head"))
    if (head := backend.model.get_output_embeddings() or next(named, None)) is None:
        raise ValueError(f"{type(backend.model).__name__} cannot index images: its output layer was not found")
    return head


def best_log_probabilities(backend: Backend, states: torch.Tensor) -> torch.Tensor:
    """[vocabulary]: each token's highest over `states`, [tokens, hidden]."""
    head = _head(backend)
    parts = [head(part).float().log_softmax(-1).amax(0) for part in states.split(_TOKENS_AT_ONCE)]
    return torch.stack(parts).amax(0)


def likeliest_words(backend: Backend, token_scores: torch.Tensor) -> Words:
    ids, scores = word_ids(backend), token_scores.cpu().numpy()
    ids, scores = ids[: len(scores)], scores[: len(ids)]
    if not np.isfinite(scores := scores[ids >= 0].clip(min=-1e4)).all():
        raise ValueError("the model's logits are not numbers; in float16, try bfloat16 or float32")
    means = np.bincount(ids[ids >= 0], scores) / np.bincount(ids[ids >= 0])
    kept = np.sort(np.argpartition(means, -min(_KEPT, len(means)))[-_KEPT:])
    above = means[kept] - means[kept].min()
    step = max(above.max(), 1e-6) / _LEVELS
    return Words(kept, (above / step).round().astype(np.uint8), np.array([step], np.float32))


def weights_of(backend: Backend, words: Sequence[str]) -> dict[int, float]:
    """By word id. Each of `words` weighs 1, shared among its spellings and their pieces."""
    weights: dict[int, float] = {}
    for ways in (spelt(backend, word) for word in words):
        for way in ways:
            for one in way:
                weights[one] = weights.get(one, 0.0) + 1 / (len(ways) * len(way))
    return weights
