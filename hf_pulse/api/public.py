"""The names in `hf_pulse`. Importing this module imports torch, and registers the attention function."""

from ..evaluation.scoring.verdict import is_correct as is_correct
from ..generation.adapters.processor import PlanFocusStoppingCriteria as PlanFocusStoppingCriteria
from ..generation.adapters.processor import PulseFocusLogitsProcessor as PulseFocusLogitsProcessor
from ..generation.adapters.strategy import PulseFocus as PulseFocus
from ..generation.attention.function import register as _register
from ..generation.focus.config import PulseFocusConfig as PulseFocusConfig
from ..generation.focus.prompt import prepare_inputs as prepare_inputs
from ..generation.focus.prompt import prepare_messages as prepare_messages
from ..generation.satm.config import SATMConfig as SATMConfig
from ..generation.satm.strategy import SATM as SATM
from ..generation.tracing.recorder import AttentionRecorder as AttentionRecorder
from ..generation.tracing.trace import Trace as Trace
from ..inputs.answers.blocks import Block as Block
from ..inputs.answers.extraction import extract_answer as extract_answer
from ..inputs.answers.result import Result as Result
from ..inputs.files.images import load_image as load_image
from ..measuring.engines.indexing import index_images as index_images
from ..measuring.plans.checks import Check as Check
from ..measuring.plans.checks import Clause as Clause
from ..measuring.plans.plan import Plan as Plan
from ..measuring.tables.table import Table as Table
from ..methods.scan.config import ScanConfig as ScanConfig
from ..methods.scan.ranking import rank_images as rank_images
from ..storage.cache import ImageCache as ImageCache
from .ask import ask as ask
from .pulse import Pulse as Pulse
from .pulse import load as load

_register()
