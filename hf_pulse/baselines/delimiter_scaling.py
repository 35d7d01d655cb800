"""`delimiter_scaling`: `cot`, with the hidden states of the tokens that enclose images scaled up (Lee et al., 2026)."""

from functools import partial
from typing import Any

import torch

from ..generation.jobs.job import Job
from ..inputs.answers.result import Result
from ..models.prompting.prompts import Inputs
from .free import free_reply
from .instructions import step_by_step
from .prefill import OwnPrefill


def delimiter_scaling(job: Job) -> list[Result]:
    chats, inputs = job.prepare(step_by_step)
    factors = torch.where(_delimiters(job, inputs), job.config.scale, 1.0)[..., None]
    with OwnPrefill(job.backend, inputs["input_ids"]) as prefill:
        for layer in job.backend.decoder_layers[: job.config.layers]:
            prefill.undo.enter_context(layer.register_forward_hook(partial(_scale, prefill, factors)))
        return free_reply(job, chats, inputs, job.budgets.reasoning, streamer=job.streamer)


def _delimiters(job: Job, inputs: Inputs) -> torch.Tensor:
    """Marks them as [batch, length]. As in the authors' code, a prompt with one image is left alone."""
    return job.backend.delimiters(inputs) & (job.backend.image_map(inputs).amax(-1, keepdim=True) > 1)


def _scale(prefill: OwnPrefill, factors: torch.Tensor, layer: Any, args: Any, output: Any) -> Any:
    if not prefill.active:
        return None
    hidden = output[0] if isinstance(output, tuple) else output
    if hidden.ndim == 4 and hidden.shape[:2] == factors.shape[:2]:  # several residual streams for each token
        factors = factors[..., None]
    scaled = hidden * factors.to(hidden)
    return (scaled, *output[1:]) if isinstance(output, tuple) else scaled
