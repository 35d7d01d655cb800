"""How much goes into one pass of a model."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from transformers import PreTrainedModel

_ON_CPU, _ON_GPU = 8, 32  # rows; more are no faster
_ROW_TOKENS = 2048  # the length that memory is planned for
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|STATUS_ALLOC_FAILED")
S = TypeVar("S")
T = TypeVar("T")


@dataclass
class BatchSize:
    """Bounds what goes into one pass of a model.

    rows: the most in a batch. It is halved when the device runs out of memory.
    tokens, padding: the most of each in a prefill of several rows. A batch that has more takes further passes.
    pixels_apart: whether each picture goes through the vision tower alone.
    """

    rows: int
    tokens: float = math.inf
    padding: float = 1024
    pixels_apart: bool = False

    @classmethod
    def for_decoder(cls, model: PreTrainedModel, given: int | None) -> "BatchSize":
        if given is not None:
            return cls(given)
        if model.device.type == "cpu":  # there only short rows gain from a batch, and padding costs as much as text
            return cls(_ON_CPU, tokens=1024, padding=64, pixels_apart=True)
        text = model.config.get_text_config()
        heads, kv_heads = map(text.to_dict().get, ("num_attention_heads", "num_key_value_heads"))
        shared_by = heads // kv_heads if heads and kv_heads else 1
        # Keys and values are held four times: those kept, a new batch's, its copy for a question, and a growing one.
        numbers = text.hidden_size * (4 * 2 * text.num_hidden_layers // shared_by + 16)
        return cls(min(_ON_GPU, max(1, free_bytes(model.device) // (_ROW_TOKENS * numbers * model.dtype.itemsize))))

    @property
    def tokens_kept(self) -> int:
        """Returns how many tokens of earlier batches' prefills there is room for."""
        return self.rows * _ROW_TOKENS

    def parts(self, items: Sequence[S]) -> Iterator[Sequence[S]]:
        """Yields the items in batches. Each is cut when it is asked for, so it has the size of that moment."""
        start = 0
        while part := items[start : start + self.rows]:
            start += len(part)
            yield part

    def map(
        self, work: Callable[[Sequence[S]], Sequence[T]], items: Sequence[S], release: Callable[[], object] = tuple
    ) -> list[T]:
        """Returns a result for each item. When memory runs out, it calls `release` and redoes that batch in halves."""
        results: list[T] = []
        while part := items[len(results) : len(results) + self.rows]:
            try:
                results += work(part)
            except RuntimeError as error:
                is_memory = isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error))
                if self.rows == 1 or not is_memory:
                    raise
                self.rows = max(1, len(part) // 2)
                release()
        return results


def free_bytes(device: torch.device) -> int:
    """Counts free memory, with what torch has reserved and does not use. It is 0 for a device that cannot say."""
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    if not hasattr(kind := getattr(torch, device.type, None), "mem_get_info") or kind is None:
        return 0
    return kind.mem_get_info(device)[0] + kind.memory_reserved(device) - kind.memory_allocated(device)
