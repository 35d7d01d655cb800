"""Which instructions this CPU has."""

import os
import re

import torch


def has(feature: str) -> bool:
    return (
        bool(getattr(torch.cpu, "get_capabilities", dict[str, bool])().get(feature))
        and torch.backends.mkldnn.is_available()
    )


def has_bfloat16() -> bool:
    """Tells whether oneDNN may use bfloat16 in hardware. Other CPUs emulate it, more slowly than they run float32."""
    allowed = os.environ.get("ONEDNN_MAX_CPU_ISA") or "ALL"
    return has("avx512_bf16") and bool(re.search("ALL|DEFAULT|BF16|FP16|AMX|AVX10", allowed.upper()))


def has_int8() -> bool:
    return has("avx512_vnni")
