"""Calling a model's own `generate`, so that a reply which has ended leaves its batch."""

from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, PreTrainedModel, StoppingCriteriaList

from ..backend import Backend
from ..prompting.prompts import Inputs
from ..versions import cache_in
from .loop import Loop, Output, unsupported
from .stepper import Stepper

# One likeliest reply, whatever the checkpoint's own settings.
GREEDY = {"do_sample": False, "num_beams": 1, "num_return_sequences": 1, "return_dict_in_generate": False}
_ORDINARY = {"max_new_tokens", "min_new_tokens", "logits_processor", "pad_token_id", "eos_token_id", "do_sample"}
_ORDINARY |= {"use_cache", "temperature", "top_k", "top_p", "min_p", "repetition_penalty"}


def generate(backend: Backend, inputs: Inputs, **options: Any) -> Output:
    """Decodes greedily and with a KV cache, unless the options say otherwise.

    Stock `generate` runs every row until the last has ended. So a batch with ordinary options gets a loop that gives
    the same tokens, and drops each row as it ends.
    """
    model, own = backend.model, backend.model.generation_config
    if own.use_cache is False:
        options.setdefault("use_cache", True)
    if "generation_config" not in options:
        options.setdefault("do_sample", False)
        if own.pad_token_id is None:
            options.setdefault("pad_token_id", backend.padding)
    is_ordinary = all(name in _ORDINARY or value == GREEDY.get(name) for name, value in options.items())
    is_ordinary = is_ordinary and not (unsupported(model, own, {}) or own.cache_implementation or own.stop_strings)
    if is_ordinary and len(inputs["input_ids"]) > 1 and not (backend.ungateable or backend.family.immovable):
        options["custom_generate"] = _dropping_finished_rows
    return model.generate(**inputs, **options)


def _dropping_finished_rows(
    model: PreTrainedModel,
    input_ids: torch.Tensor,
    logits_processor: LogitsProcessorList,
    stopping_criteria: StoppingCriteriaList,
    generation_config: GenerationConfig,
    **model_kwargs: Any,
) -> Output:
    loop = Loop(input_ids, logits_processor, stopping_criteria, generation_config)
    stepper = Stepper.prefill(model, {**model_kwargs, "input_ids": input_ids}, cache_in(model_kwargs))
    while True:
        loop.sample(stepper.logits[:, -1].float())
        if loop.finished:
            return loop.output(stepper.cache)
        stepper.retire(loop.needed)
        stepper.step(loop.sequences[:, -1:])
