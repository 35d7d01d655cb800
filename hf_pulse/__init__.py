"""Training-free multi-image reasoning for the vision-language models of transformers.

Importing the package registers `attn_implementation="pulse_gated"` and its mask function, and changes nothing else.
"""

from .asking import ask
from .attention.function import register as _register
from .backend.cache import ImageCache
from .evaluation.scoring.verdict import is_correct
from .methods.focus.config import PulseFocusConfig
from .methods.focus.processor import PlanFocusStoppingCriteria, PulseFocusLogitsProcessor
from .methods.focus.prompt import prepare_inputs, prepare_messages
from .methods.focus.strategy import PulseFocus
from .methods.result import Result
from .methods.satm.config import SATMConfig
from .methods.satm.strategy import SATM
from .methods.scan.config import ScanConfig
from .methods.scan.ranking import rank_images
from .questions.answers import extract_answer
from .questions.blocks import Block
from .questions.images import load_image
from .questions.plan import Check, Plan
from .tracing.recorder import AttentionRecorder
from .tracing.trace import Trace
from .versioning import __version__ as __version__

__all__ = [
    "SATM",
    "AttentionRecorder",
    "Block",
    "Check",
    "ImageCache",
    "Plan",
    "PlanFocusStoppingCriteria",
    "PulseFocus",
    "PulseFocusConfig",
    "PulseFocusLogitsProcessor",
    "Result",
    "SATMConfig",
    "ScanConfig",
    "Trace",
    "ask",
    "extract_answer",
    "is_correct",
    "load_image",
    "prepare_inputs",
    "prepare_messages",
    "rank_images",
]

_register()
