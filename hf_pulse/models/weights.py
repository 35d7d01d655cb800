"""A digest of every bit of a model's weights. Torch's own count of edits misses `.data` and fused optimisers."""

from collections.abc import Iterator

import torch
import xxhash
from accelerate.utils import align_module_device

_WORDS = 2**22  # summed at a time on an accelerator


def weights_digest(model: torch.nn.Module) -> str:
    digest, sums = xxhash.xxh3_128(), list[torch.Tensor]()
    for name, tensor in _tensors(model, ""):
        digest.update(f"{name}{tensor.dtype}{tuple(tensor.shape)}".encode())
        data = tensor.detach().contiguous().view(-1).view(torch.uint8)
        if data.device.type == "cpu":
            digest.update(data.numpy().data)
        elif data.numel():
            sums.append(checksums(data))
    for part in sums:  # read last, so that the device need not wait for the host
        digest.update(part.cpu().numpy().data)
    for layer in model.modules():
        if hasattr(layer, "merged_adapters"):
            switches = ("active_adapter", "disable_adapters", "merged_adapters", "scaling")
            digest.update(repr([getattr(layer, name, None) for name in switches]).encode())
    return digest.hexdigest()


def checksums(data: torch.Tensor) -> torch.Tensor:
    """Sums bytes on their own device, since copying them to the host would take seconds.

    Each word is mixed with its place by steps that can be undone, so a change to one word always changes its sum.
    """
    if len(data) % 8 or data.storage_offset() % 8:
        data = torch.cat([data, data.new_zeros(-len(data) % 8)])
    sums = []
    for words in data.view(torch.int64).split(_WORDS):
        mixed = torch.arange(len(words), device=data.device).mul_(0x2545F4914F6CDD1D).add_(words)
        for factor in (0x5851F42D4C957F2D, 0x369DEA0F31A53F85):
            mixed.bitwise_xor_((mixed >> 32).bitwise_and_(0xFFFFFFFF)).mul_(factor)
        sums.append(mixed.sum())
    return torch.stack(sums)


def _tensors(module: torch.nn.Module, path: str) -> Iterator[tuple[str, torch.Tensor]]:
    """Offloaded weights are loaded a module at a time. Buffers that are not saved are scratch space."""
    with align_module_device(module):
        scratch = module._non_persistent_buffers_set  # noqa: SLF001
        for name, tensor in (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)):
            if name not in scratch:
                yield from _plain(f"{path}.{name}", tensor)
        for name, child in module.named_children():
            yield from _tensors(child, f"{path}.{name}")


def _plain(name: str, tensor: torch.Tensor) -> Iterator[tuple[str, torch.Tensor]]:
    """A quantised or sharded tensor is made of others."""
    if hasattr(tensor, "__tensor_flatten__"):
        for part in tensor.__tensor_flatten__()[0]:
            if isinstance(inner := getattr(tensor, part), torch.Tensor):
                yield from _plain(f"{name}.{part}", inner)
    elif tensor.is_meta:
        raise ValueError(f"the weight {name[1:]} cannot be read, so no cache can tell whether it has changed")
    else:
        yield name, tensor
        if (scales := getattr(getattr(tensor, "quant_state", None), "absmax", None)) is not None:  # bitsandbytes
            yield f"{name}.absmax", scales
