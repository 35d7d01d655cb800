"""A model and its processor behind one object, and all that differs by family or version.

What stands in this file can be read without importing torch.
"""

from .prompting import ContextError as ContextError

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"


def require_batch_size(size: object) -> None:
    if size is not None and (type(size) is not int or size < 1):
        raise ValueError(f"batch_size must be a whole number that is at least 1, got {size!r}")
