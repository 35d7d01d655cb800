"""Moving small values between the host and a device. On a GPU, each read waits for all queued work."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch


def send(values: Sequence[Any], device: torch.device, dtype: torch.dtype = torch.long) -> torch.Tensor:
    """Makes a tensor on the device without waiting for it, as `torch.tensor(values, device=...)` would."""
    return moved(torch.tensor(values, dtype=dtype, device="cpu"), device)


def pinned(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Returns the tensor in memory that a GPU can copy from while the host goes on."""
    if device.type != "cuda":
        return tensor
    with torch.cuda.device(device):
        return tensor.pin_memory()


def moved(value: Any, device: torch.device) -> Any:
    """Moves a tensor, or every tensor of a model's inputs, to the device. The host does not wait for the copy."""
    if isinstance(value, Mapping) and "input_ids" in value:
        return {name: moved(part, device) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [moved(part, device) for part in value]
    return value.to(device, non_blocking=device.type == "cuda") if torch.is_tensor(value) else value


def fetch(*columns: torch.Tensor) -> list[list[list[int]]]:
    """Reads several tensors of whole numbers, [rows] or [rows, n], at once. Each comes back as [rows][n]."""
    blocks = [column.reshape(len(column), -1).to(columns[0].device, torch.long) for column in columns]
    joined = torch.cat(blocks, 1).cpu()
    return [block.tolist() for block in joined.split([block.shape[1] for block in blocks], 1)]
