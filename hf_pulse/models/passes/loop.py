"""The part of a decoding loop that every `custom_generate` strategy shares with stock `generate`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import torch
from transformers import Cache, GenerationConfig, LogitsProcessorList, PreTrainedModel, StoppingCriteriaList
from transformers.generation import GenerateDecoderOnlyOutput
from transformers.generation.streamers import BaseStreamer

from ..devices.transfers import fetch, send
from ..versions import CACHE, cache_in

Output: TypeAlias = torch.Tensor | GenerateDecoderOnlyOutput  # what `generate` returns
_UNSUPPORTED = ("output_attentions", "output_hidden_states", "prompt_lookup_num_tokens", "penalty_alpha", "dola_layers")


def unsupported(model: PreTrainedModel, config: GenerationConfig, model_kwargs: Mapping[str, Any]) -> list[str]:
    """Names what was asked of `generate` that a `Loop` cannot do. A checkpoint's `use_cache: false` is overruled."""
    cache = cache_in(model_kwargs)
    asked = {
        "beam search (num_beams)": (config.num_beams or 1) > 1,
        "use_cache=False": config.use_cache is False and model.generation_config.use_cache is not False,
        "inputs_embeds": model_kwargs.get("inputs_embeds") is not None,
        "a cache that already holds tokens": cache is not None and int(cache.get_seq_length()) > 0,
        "a quantized or offloaded cache": any(
            kind in str(config.cache_implementation) for kind in ("quant", "offload")
        ),
        **{name: getattr(config, name, None) for name in _UNSUPPORTED},
    }
    return [name for name, present in asked.items() if present]


class Loop:
    """Extends the sequences with the caller's processors, sampling, stopping criteria, padding and streamer."""

    def __init__(
        self,
        input_ids: torch.Tensor,
        processors: LogitsProcessorList,
        criteria: StoppingCriteriaList,
        config: GenerationConfig,
        streamer: BaseStreamer | None = None,
    ) -> None:
        self.sequences = input_ids
        self.running = [True] * len(input_ids)
        self.keeps_scores = bool(config.return_dict_in_generate and config.output_scores)
        self.keeps_logits = bool(config.return_dict_in_generate and config.output_logits)
        self.scores: list[torch.Tensor] = []
        self.logits: list[torch.Tensor] = []
        self._criteria, self._config, self._streamer = criteria, config, streamer
        # A format's mask belongs where a caller's processor would stand: before temperature, top-k and top-p.
        names = [type(processor).__name__ for processor in processors]
        split = next((index for index, name in enumerate(names) if name.endswith("Warper")), len(names))
        self._processors, self._warpers = (
            LogitsProcessorList(processors[:split]),
            LogitsProcessorList(processors[split:]),
        )
        padding = config.pad_token_id if config.pad_token_id is not None else config.eos_token_id
        self._padding = 0 if padding is None else int(torch.as_tensor(padding).flatten()[0])
        if streamer is not None:
            streamer.put(input_ids.cpu())

    def process(self, logits: torch.Tensor, history: torch.Tensor | None = None) -> torch.Tensor:
        """Returns unwarped scores for logits [rows, vocabulary] that follow `history`, or else the sequences."""
        history = self.sequences if history is None else history
        return self._processors(history, logits.to(history.device, torch.float32, copy=True))

    def warp(self, scores: torch.Tensor, history: torch.Tensor | None = None) -> torch.Tensor:
        return self._warpers(self.sequences if history is None else history, scores)

    def choose(self, scores: torch.Tensor) -> torch.Tensor:
        return torch.multinomial(scores.softmax(-1), 1)[:, 0] if self._config.do_sample else scores.argmax(-1)

    def append(self, tokens: torch.Tensor, scores: torch.Tensor | None) -> list[int]:
        """Adds a token to each row, and returns them with padding in place of those of finished rows."""
        tokens = tokens.masked_fill(send([not one for one in self.running], tokens.device, torch.bool), self._padding)
        self.sequences = torch.cat([self.sequences, tokens[:, None]], dim=1)
        if self.keeps_scores and scores is not None:
            self.scores.append(scores)
        stops = self._criteria(self.sequences, tuple(self.scores) if self.keeps_scores else None)
        taken, stopped = ([value for (value,) in rows] for rows in fetch(tokens, stops))
        if self._streamer is not None:
            self._streamer.put(torch.tensor(taken))
        self.stop(stopped)
        return taken

    def stop(self, rows: Sequence[int]) -> None:
        self.running = [running and not stops for running, stops in zip(self.running, rows, strict=True)]

    def sample(self, logits: torch.Tensor) -> None:
        """Chooses each row's next token as stock `generate` would, and adds it."""
        if self.keeps_logits:
            self.logits.append(logits)
        scores = self.warp(self.process(logits))
        self.append(self.choose(scores), scores)

    @property
    def needed(self) -> list[bool]:
        """Marks the rows that the model still has to compute. Kept outputs hold every row."""
        return [running or bool(self._config.return_dict_in_generate) for running in self.running]

    @property
    def finished(self) -> bool:
        return not any(self.running)

    def output(self, cache: Cache | None = None) -> Output:
        if self._streamer is not None:
            self._streamer.end()
        if not self._config.return_dict_in_generate:
            return self.sequences
        fields: dict[str, Any] = {
            "sequences": self.sequences,
            "scores": tuple(self.scores) if self.keeps_scores else None,
            "logits": tuple(self.logits) if self.keeps_logits else None,
            CACHE: cache,
        }
        return GenerateDecoderOnlyOutput(**fields)


def generated_rows(output: Output, prompt_length: int) -> list[list[int]]:
    """Returns the new tokens in each row of what `generate` returned."""
    return getattr(output, "sequences", output)[:, prompt_length:].tolist()


def until_end(tokens: list[int], end_tokens: Sequence[int], padding: int | None) -> list[int]:
    """Returns one row's tokens up to and including its first end token, or else without its padding."""
    end = next((step + 1 for step, token in enumerate(tokens) if token in end_tokens), None)
    if end is None:
        end = next((step for step in range(len(tokens), 0, -1) if tokens[step - 1] != padding), 1)
    return tokens[:end]
