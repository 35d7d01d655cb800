"""Training-free multi-image reasoning for the vision-language models of transformers.

Importing the package registers `attn_implementation="pulse_gated"` and its mask function, and changes nothing else.
"""

from .answers import extract_answer
from .asking import ask
from .attention.function import register as _register
from .blocks import Block
from .focus.config import PulseFocusConfig
from .focus.processor import PlanFocusStoppingCriteria, PulseFocusLogitsProcessor
from .focus.prompt import prepare_inputs, prepare_messages
from .focus.strategy import PulseFocus
from .image_cache import ImageCache
from .images import load_image
from .questions.plan import Check, Plan
from .result import Result
from .satm.config import SATMConfig
from .satm.strategy import SATM
from .scan.config import ScanConfig
from .scan.method import rank_images
from .tracing.recorder import AttentionRecorder
from .tracing.trace import Trace

__version__ = "0.1.0"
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
    "load_image",
    "prepare_inputs",
    "prepare_messages",
    "rank_images",
]

_register()
