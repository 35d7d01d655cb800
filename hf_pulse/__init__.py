"""Multi-image reasoning for the vision-language models of transformers.

Importing the package registers `attn_implementation="pulse_gated"` and its mask function, and changes nothing else.
Each name below is imported when it is first used, so a program loads only the parts that it needs.
"""

import importlib
import sys
from typing import TYPE_CHECKING

from .storage.versioning import __version__ as __version__

_NAMES = {
    "api.ask": "ask",
    "api.pulse": "Pulse load",
    "evaluation.scoring.verdict": "is_correct",
    "generation.adapters.processor": "PlanFocusStoppingCriteria PulseFocusLogitsProcessor",
    "generation.adapters.strategy": "PulseFocus",
    "generation.focus.config": "PulseFocusConfig",
    "generation.focus.prompt": "prepare_inputs prepare_messages",
    "generation.satm.config": "SATMConfig",
    "generation.satm.strategy": "SATM",
    "generation.tracing.recorder": "AttentionRecorder",
    "generation.tracing.trace": "Trace",
    "inputs.answers.blocks": "Block",
    "inputs.answers.extraction": "extract_answer",
    "inputs.answers.result": "Result",
    "inputs.files.images": "load_image",
    "measuring.engines.indexing": "index_images",
    "measuring.plans.checks": "Check Clause",
    "measuring.plans.plan": "Plan",
    "measuring.tables.table": "Table",
    "methods.scan.config": "ScanConfig",
    "methods.scan.ranking": "rank_images",
    "storage.cache": "ImageCache",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if TYPE_CHECKING:
    from .api.ask import ask as ask
    from .api.pulse import Pulse as Pulse
    from .api.pulse import load as load
    from .evaluation.scoring.verdict import is_correct as is_correct
    from .generation.adapters.processor import PlanFocusStoppingCriteria as PlanFocusStoppingCriteria
    from .generation.adapters.processor import PulseFocusLogitsProcessor as PulseFocusLogitsProcessor
    from .generation.adapters.strategy import PulseFocus as PulseFocus
    from .generation.focus.config import PulseFocusConfig as PulseFocusConfig
    from .generation.focus.prompt import prepare_inputs as prepare_inputs
    from .generation.focus.prompt import prepare_messages as prepare_messages
    from .generation.satm.config import SATMConfig as SATMConfig
    from .generation.satm.strategy import SATM as SATM
    from .generation.tracing.recorder import AttentionRecorder as AttentionRecorder
    from .generation.tracing.trace import Trace as Trace
    from .inputs.answers.blocks import Block as Block
    from .inputs.answers.extraction import extract_answer as extract_answer
    from .inputs.answers.result import Result as Result
    from .inputs.files.images import load_image as load_image
    from .measuring.engines.indexing import index_images as index_images
    from .measuring.plans.checks import Check as Check
    from .measuring.plans.checks import Clause as Clause
    from .measuring.plans.plan import Plan as Plan
    from .measuring.tables.table import Table as Table
    from .methods.scan.config import ScanConfig as ScanConfig
    from .methods.scan.ranking import rank_images as rank_images
    from .storage.cache import ImageCache as ImageCache
else:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})


def _started_as_command() -> bool:
    # While `python -m NAME` imports NAME, `argv` starts with "-m", in the place where `orig_argv` has the name.
    run_as_module = sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)].removeprefix("-m") == __name__
    return run_as_module or "hf_pulse_command" in sys.modules


# The command reads its arguments first, because torch takes seconds to import.
if not _started_as_command():
    importlib.import_module(".generation.attention.function", __name__).register()
