"""The method table, which Python, the command line and both evaluation harnesses read."""

from collections.abc import Callable
from typing import NamedTuple

from ..settings import Settings
from .baselines.cross_non_causal import cross_non_causal
from .baselines.delimiter_scaling import DelimiterScalingConfig, delimiter_scaling
from .baselines.stock import cot, direct
from .focus.config import PulseFocusConfig
from .focus.method import plan_focus, pulse, pulse_measured
from .job import Job
from .result import Result
from .satm.config import SATMConfig
from .satm.method import satm
from .scan.config import ScanConfig
from .scan.method import scan


class Method(NamedTuple):
    run: Callable[[Job], list[Result]]
    config: Settings = Settings()


DEFAULT_METHOD = "pulse_measured"
METHODS = {
    "pulse_measured": Method(pulse_measured, PulseFocusConfig.measured()),
    "direct": Method(direct),
    "cot": Method(cot),
    "cross_non_causal": Method(cross_non_causal),
    "delimiter_scaling": Method(delimiter_scaling, DelimiterScalingConfig()),
    "plan_focus": Method(plan_focus, PulseFocusConfig(gate_strength=0.0)),
    "pulse": Method(pulse, PulseFocusConfig()),
    "pulse_grounded": Method(pulse, PulseFocusConfig.grounded()),
    "scan": Method(scan, ScanConfig()),
    "satm": Method(satm, SATMConfig()),
}
