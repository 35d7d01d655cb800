"""Running every check, and saying what came of it."""

import platform
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
import transformers

from ..models.backend import Backend
from ..models.switch import GATED, decoder_attention
from ..storage.cache import ImageCache
from ..storage.versioning import __version__
from .bench import Bench, Limited, Skipped
from .checks import CHECKS, Check
from .reference import attending

OK, SKIPPED, LIMITED, MISMATCH, FAILED = "ok", "skipped", "limited", "MISMATCH", "FAILED"


class Finding(NamedTuple):
    check: str
    status: str
    detail: str

    def __str__(self) -> str:
        return f"{self.status:<9}{self.check:<43}{self.detail}"


def surroundings(backend: Backend) -> list[str]:
    """Describes what a bug report needs."""
    model, device = backend.model, backend.device
    place = torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()
    return [
        f"{model.name_or_path or 'a model'}: {type(model).__name__}, {type(backend.processor).__name__}",
        f"{device} ({place}), {str(model.dtype).removeprefix('torch.')}, stock attention {decoder_attention(model)}",
        f"hf-pulse {__version__}, transformers {transformers.__version__}, torch {torch.__version__}, "
        f"Python {platform.python_version()}, {platform.system()}",
    ]


def examine(backend: Backend, side: int = 224) -> Iterator[Finding]:
    """Raises ValueError for a model that no method can use."""
    backend.prompts.around()
    bench = Bench(backend.with_cache(ImageCache()), side)
    for check in CHECKS:
        stock = "eager" if decoder_attention(backend.model) == GATED else None
        # By default cuDNN rounds a convolution's float32 inputs to ten bits, which is more than is allowed here.
        with torch.no_grad(), attending(backend, stock), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            finding = _run(check, bench)
        yield finding


def _run(check: Check, bench: Bench) -> Finding:
    if check.needs_gate and bench.backend.ungateable:
        return Finding(check.name, SKIPPED, "it needs the gate")
    try:
        error = check.run(bench)
        status = OK if error <= bench.tolerance else MISMATCH
    except Skipped as reason:
        return Finding(check.name, LIMITED if isinstance(reason, Limited) else SKIPPED, str(reason))
    except Exception as failure:  # the other checks may tell why
        return Finding(check.name, FAILED, textwrap.shorten(f"{type(failure).__name__}: {failure}", 300))
    return Finding(check.name, status, f"error {error:.1e}, allowed {bench.tolerance:.1e}")


def faults(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status in (MISMATCH, FAILED)]


def verdict(backend: Backend, findings: Iterable[Finding]) -> tuple[str, str]:
    """Where no check finds a fault, returns the level of support, and what a user of the model has to know."""
    if backend.ungateable:
        return "works without the gate", backend.ungateable
    remarks = [backend.ungated_layers, *(finding.detail for finding in findings if finding.status == LIMITED)]
    if backend.family.immovable:
        remarks.append("measured focus in generate needs prepare_inputs")
    return "exact", "; ".join(filter(None, remarks))
