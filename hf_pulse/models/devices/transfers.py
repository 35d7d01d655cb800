"""Moving small values between the host and a device. On a GPU, each read waits for all queued work."""

from collections.abc import Sequence
from typing import Any

import torch


def send(values: Sequence[Any], device: torch.device, dtype: torch.dtype = torch.long) -> torch.Tensor:
    """Without waiting for the device, as `torch.tensor(values, device=...)` would."""
    return torch.tensor(values, dtype=dtype, device="cpu").to(device, non_blocking=device.type == "cuda")


def fetch(*columns: torch.Tensor) -> list[list[list[int]]]:
    """Several tensors of whole numbers, [rows] or [rows, n], in one read. Each comes back as [rows][n]."""
    blocks = [column.reshape(len(column), -1).to(columns[0].device, torch.long) for column in columns]
    joined = torch.cat(blocks, 1).cpu()
    return [block.tolist() for block in joined.split([block.shape[1] for block in blocks], 1)]
