"""Names that `--help` shows, repeated here because their homes import torch. A test keeps them equal."""

import sys

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
DEFAULT_METHOD = "pulse_measured"
DTYPES = ("auto", "float32", "bfloat16", "float16")
TUNABLE = ("pulse_measured", "delimiter_scaling", "plan_focus", "pulse", "pulse_grounded", "scan", "satm")
METHODS = (*TUNABLE, "direct", "cot", "cross_non_causal")


def methods() -> list[str]:
    """A program that has added a method of its own has imported the table."""
    return list(getattr(sys.modules.get("hf_pulse.methods.table"), "METHODS", METHODS))


def tunable() -> list[str]:
    return [name for name in methods() if name in TUNABLE or name not in METHODS]
