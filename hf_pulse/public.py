"""The names in `hf_pulse`. Importing this module imports torch, and registers the attention function."""

from .asking import ask as ask
from .attention.function import register as _register
from .backend.cache import ImageCache as ImageCache
from .evaluation.scoring.verdict import is_correct as is_correct
from .methods.focus.config import PulseFocusConfig as PulseFocusConfig
from .methods.focus.processor import PlanFocusStoppingCriteria as PlanFocusStoppingCriteria
from .methods.focus.processor import PulseFocusLogitsProcessor as PulseFocusLogitsProcessor
from .methods.focus.prompt import prepare_inputs as prepare_inputs
from .methods.focus.prompt import prepare_messages as prepare_messages
from .methods.focus.strategy import PulseFocus as PulseFocus
from .methods.measured.indexing import index_images as index_images
from .methods.result import Result as Result
from .methods.satm.config import SATMConfig as SATMConfig
from .methods.satm.strategy import SATM as SATM
from .methods.scan.config import ScanConfig as ScanConfig
from .methods.scan.ranking import rank_images as rank_images
from .questions.answers import extract_answer as extract_answer
from .questions.blocks import Block as Block
from .questions.images import load_image as load_image
from .questions.plan import Check as Check
from .questions.plan import Plan as Plan
from .tracing.recorder import AttentionRecorder as AttentionRecorder
from .tracing.trace import Trace as Trace

_register()
