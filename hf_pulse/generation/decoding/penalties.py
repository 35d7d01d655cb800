"""The penalties that model cards give in OpenAI's terms, which `generate` lacks."""

import torch
from transformers import LogitsProcessor


class Penalties(LogitsProcessor):
    """Lowers a token's logit by `presence` once the reply holds it, and by `frequency` for each time that it does."""

    def __init__(self, prompt_length: int, presence: float, frequency: float) -> None:
        self._start, self._presence, self._frequency = prompt_length, presence, frequency

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        reply = input_ids[:, self._start :]
        counts = torch.zeros_like(scores).scatter_add_(1, reply, scores.new_ones(reply.shape))
        return scores - self._presence * (counts > 0) - self._frequency * counts
