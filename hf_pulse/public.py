"""The names in `hf_pulse`. Importing this module imports torch, and registers the attention function."""

from .asking import ask as ask
from .attention.function import register as _register
from .engines.indexing import index_images as index_images
from .evaluation.scoring.verdict import is_correct as is_correct
from .jobs.result import Result as Result
from .methods.adapters.processor import PlanFocusStoppingCriteria as PlanFocusStoppingCriteria
from .methods.adapters.processor import PulseFocusLogitsProcessor as PulseFocusLogitsProcessor
from .methods.adapters.strategy import PulseFocus as PulseFocus
from .methods.focus.config import PulseFocusConfig as PulseFocusConfig
from .methods.focus.prompt import prepare_inputs as prepare_inputs
from .methods.focus.prompt import prepare_messages as prepare_messages
from .methods.satm.config import SATMConfig as SATMConfig
from .methods.satm.strategy import SATM as SATM
from .methods.scan.config import ScanConfig as ScanConfig
from .methods.scan.ranking import rank_images as rank_images
from .pulse import Pulse as Pulse
from .pulse import load as load
from .questions.answers import extract_answer as extract_answer
from .questions.blocks import Block as Block
from .questions.checks import Check as Check
from .questions.checks import Clause as Clause
from .questions.plan import Plan as Plan
from .sources.images import load_image as load_image
from .storage.cache import ImageCache as ImageCache
from .tables.table import Table as Table
from .tracing.recorder import AttentionRecorder as AttentionRecorder
from .tracing.trace import Trace as Trace

_register()
