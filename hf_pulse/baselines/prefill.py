"""Changing the prefill of one stock `generate` call, and no other pass."""

import threading
from contextlib import ExitStack
from typing import Any

import torch

from ..generation.attention.hook import ForwardPass, before_forward
from ..models.backend import Backend


class OwnPrefill:
    """Calls `steer` before this thread's prefill of `prompt`, as a context manager. It fails if there was none."""

    def __init__(self, backend: Backend, prompt: torch.Tensor) -> None:
        self.backend, self.prompt = backend, prompt
        self.undo = ExitStack()
        self._thread, self._steered, self._in_prefill = threading.get_ident(), False, False

    @property
    def active(self) -> bool:
        """Tells whether the pass now running in this thread is that prefill."""
        return self._in_prefill and threading.get_ident() == self._thread

    def steer(self, forward: ForwardPass) -> None:
        """Change the pass that is about to run."""

    def __enter__(self) -> Any:
        self.undo.callback(before_forward(self.backend.model, self._before))
        return self

    def __exit__(self, error: type | None, *rest: object) -> None:
        self.undo.close()
        if error is None and not self._steered:
            raise ValueError(
                "this method needs one prefill into an empty cache: use use_cache=True and no chunked prefill"
            )

    def _before(self, forward: ForwardPass) -> None:
        if threading.get_ident() == self._thread:
            self._in_prefill = forward.is_prefill_of(self.prompt)
            if self._in_prefill:
                self._steered = True
                self.steer(forward)
