"""Two baselines that are `cot` with a changed prefill."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import torch

from ..generation.attention.hook import ForwardPass, before_forward
from ..generation.jobs.job import Job
from ..inputs.answers.result import Result
from ..inputs.questions.chat import Chat
from ..models.prompting.prompts import Inputs
from .instructions import step_by_step
from .stock import free_reply


def cross_non_causal(job: Job) -> list[Result]:
    """All visual tokens attend to each other both ways."""

    def both_ways(forward: ForwardPass) -> None:
        forward.steering().mutual = job.backend.is_visual(forward.tokens)

    chats, inputs = job.prepare(step_by_step)
    with job.backend.gating():
        return _Prefill(inputs, both_ways).reply(job, chats)


def delimiter_scaling(job: Job) -> list[Result]:
    """The hidden states of the tokens that enclose images are scaled up (Lee et al., 2026)."""
    chats, inputs = job.prepare(step_by_step)
    # As in the authors' code, a prompt with one image is left alone.
    is_scaled = job.backend.delimiters(inputs) & (job.backend.image_map(inputs).amax(-1, keepdim=True) > 1)
    factors, prefill = torch.where(is_scaled, job.config.scale, 1.0)[..., None], _Prefill(inputs, lambda _: None)

    def scale(layer: torch.nn.Module, args: object, output: Any) -> Any:
        if prefill.running_in != threading.get_ident():
            return None
        hidden = output[0] if isinstance(output, tuple) else output
        has_streams = hidden.ndim == 4 and hidden.shape[:2] == factors.shape[:2]  # several for each token
        scaled = hidden * (factors[..., None] if has_streams else factors).to(hidden)
        return (scaled, *output[1:]) if isinstance(output, tuple) else scaled

    with ExitStack() as hooks:
        for layer in job.backend.decoder_layers[: job.config.layers]:
            hooks.enter_context(layer.register_forward_hook(scale))
        return prefill.reply(job, chats)


class _Prefill:
    """Calls `change` before this thread's prefill of `inputs`. `running_in` is that thread, during that pass."""

    def __init__(self, inputs: Inputs, change: Callable[[ForwardPass], None]) -> None:
        self._inputs, self._change, self._thread, self._has_run = inputs, change, threading.get_ident(), False
        self.running_in: int | None = None

    def reply(self, job: Job, chats: Sequence[Chat]) -> list[Result]:
        with ExitStack() as hook:
            hook.callback(before_forward(job.model, self._before))
            results = free_reply(job, chats, self._inputs, job.budgets.reasoning, streamer=job.streamer)
        if not self._has_run:
            raise ValueError(
                "this method needs one prefill into an empty cache: use use_cache=True and no chunked prefill"
            )
        return results

    def _before(self, forward: ForwardPass) -> None:
        if threading.get_ident() == self._thread:
            self.running_in = self._thread if forward.is_prefill_of(self._inputs["input_ids"]) else None
            if self.running_in:
                self._has_run = True
                self._change(forward)
