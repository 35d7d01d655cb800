"""Linear layers that are faster on a CPU. Only models that this package loads are given them."""

import functools
import sys

import torch
from torch import nn

from .attention import attend_head_by_head
from .cpu import has, has_bfloat16

_LEAST_WEIGHTS = 2**18  # a smaller layer gains less than the extra calls cost
# The batches that go to oneDNN. MKL uses its fast kernels only on Intel's CPUs, and SSE4a marks one of AMD's.
_ROWS = range(2, sys.maxsize) if has("sse4a") else range(4, 256)
_BLOCK = 64


class OneDnnLinear(nn.Linear):
    """MKL takes up to twice oneDNN's time for a few rows, such as a question's tokens or a batch's next ones."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        is_plain = input.is_cpu and input.dtype == self.weight.dtype == torch.float32
        is_traced = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling()
        if is_plain and not is_traced and input.numel() // self.in_features in _ROWS:
            return nn.functional.linear(input.to_mkldnn(), self.weight, self.bias).to_dense()
        return super().forward(input)


class Int8Linear(nn.Module):
    """Multiplies in eight bits, with a scale for each row, so that no token depends on its batch.

    A few channels of a transformer are far larger than the rest, which would be rounded to nothing. So inputs and
    weights are first rotated alike, which spreads those channels out and leaves the product as it was.
    """

    weight: torch.Tensor
    scales: torch.Tensor

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features, self.bias = layer.in_features, layer.out_features, layer.bias
        weight, scales = _rounded(layer.weight.detach())
        self.register_buffer("weight", weight)
        self.register_buffer("scales", scales.flatten())

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows, scales = _rounded(input.detach().reshape(-1, self.in_features))
        output = torch._int_mm(rows, self.weight.T).float().mul_(scales).mul_(self.scales)  # noqa: SLF001
        return (output if self.bias is None else output.add_(self.bias)).view(*input.shape[:-1], self.out_features)


def speed_up(model: nn.Module) -> None:
    """The results stay the same, but for rounding. Without AVX-512, oneDNN is the slower one."""
    for _, layer in _large_layers(model) if has("avx512_f") else ():
        layer.__class__ = OneDnnLinear
    if has("sse4a") and has_bfloat16() and getattr(model, "dtype", None) == torch.bfloat16:
        attend_head_by_head(model)


def quantise(model: nn.Module) -> None:
    """Turns a float32 model's large layers to int8. The output layer stays: a check is a difference of two logits."""
    for name, layer in _large_layers(model):
        if layer.in_features % _BLOCK == 0 and not name.endswith("lm_head"):
            model.set_submodule(name, Int8Linear(layer))


def _large_layers(model: nn.Module) -> list[tuple[str, nn.Linear]]:
    layers = ((name, layer) for name, layer in model.named_modules() if type(layer) is nn.Linear)
    return [(name, layer) for name, layer in layers if layer.weight.numel() >= _LEAST_WEIGHTS]


def _rounded(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the rows, [rows, width], rotated and in int8, and their scales, [rows, 1]."""
    turned = (rows.reshape(-1, _BLOCK) @ _hadamard()).view(rows.shape)
    scales = torch.maximum(turned.amax(-1, keepdim=True), -turned.amin(-1, keepdim=True)).clamp_(min=1e-20) / 127
    return turned.mul_(1 / scales).round_().to(torch.int8), scales


@functools.cache
def _hadamard() -> torch.Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]], dtype=torch.float32, device="cpu") / 2**0.5
    return functools.reduce(torch.kron, [pair] * (_BLOCK.bit_length() - 1))
