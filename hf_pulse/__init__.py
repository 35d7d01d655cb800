"""Multi-image reasoning for the vision-language models of transformers.

Importing the package registers `attn_implementation="pulse_gated"` and its mask function, and changes nothing else.
"""

# ruff: noqa: F403, F405

import sys
from typing import TYPE_CHECKING

from .storage.versioning import __version__ as __version__

__all__ = [
    "SATM",
    "AttentionRecorder",
    "Block",
    "Check",
    "Clause",
    "ImageCache",
    "Plan",
    "PlanFocusStoppingCriteria",
    "Pulse",
    "PulseFocus",
    "PulseFocusConfig",
    "PulseFocusLogitsProcessor",
    "Result",
    "SATMConfig",
    "ScanConfig",
    "Table",
    "Trace",
    "ask",
    "extract_answer",
    "index_images",
    "is_correct",
    "load",
    "load_image",
    "prepare_inputs",
    "prepare_messages",
    "rank_images",
]


def _started_as_command() -> bool:
    # While `python -m NAME` imports NAME, `argv` starts with "-m", in the place where `orig_argv` has the name.
    run_as_module = sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)].removeprefix("-m") == __name__
    return run_as_module or "hf_pulse_command" in sys.modules


# The command reads its arguments first, because torch takes seconds to import.
if TYPE_CHECKING or not _started_as_command():
    from .api.public import *
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .api import public

        return getattr(public, name)
