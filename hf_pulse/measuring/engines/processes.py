"""The processes that `torchrun` or `accelerate launch` started together, on one machine or several."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import distributed


class ProcessGroup(NamedTuple):
    """Rank 0 leads. By default a process is alone."""

    rank: int = 0
    size: int = 1

    def from_leader(self, value: Any) -> Any:
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def to_leader(self, value: Any) -> list[Any]:
        """Returns every process's value for the leader, and none for the others."""
        if self.size == 1:
            return [value]
        values = [None] * self.size if self.rank == 0 else None
        distributed.gather_object(value, values)
        return values or []


@contextmanager
def launched() -> Iterator[ProcessGroup]:
    """Joins the launcher's group, and gives each process on a machine a GPU of its own, as far as they go."""
    if int(os.environ.get("WORLD_SIZE", 1)) < 2:
        yield ProcessGroup()
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    distributed.init_process_group("gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
