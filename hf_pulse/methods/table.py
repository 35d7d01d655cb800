"""The method table, which Python, the command line and both evaluation harnesses read."""

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..baselines.config import DelimiterScalingConfig
from ..generation.focus.config import PulseFocusConfig
from ..generation.satm.config import SATMConfig
from ..settings import Settings
from .scan.config import ScanConfig

if TYPE_CHECKING:
    from ..generation.jobs.job import Job
    from ..inputs.answers.result import Result


class Method(NamedTuple):
    run: Callable[["Job"], "list[Result]"]
    config: Settings = Settings()


def _at(place: str) -> Callable[["Job"], "list[Result]"]:
    """Imported when it runs, so that the command can refuse an option without importing torch."""
    return lambda job: pkgutil.resolve_name(f"hf_pulse.{place}")(job)


DEFAULT_METHOD = "pulse_measured"
METHODS = {
    "pulse_measured": Method(_at("methods.dispatch:pulse_measured"), PulseFocusConfig.measured()),
    "direct": Method(_at("baselines.stock:direct")),
    "cot": Method(_at("baselines.stock:cot")),
    "cross_non_causal": Method(_at("baselines.prefill:cross_non_causal")),
    "delimiter_scaling": Method(_at("baselines.prefill:delimiter_scaling"), DelimiterScalingConfig()),
    "plan_focus": Method(_at("methods.dispatch:plan_focus"), PulseFocusConfig(gate_strength=0.0)),
    "pulse": Method(_at("methods.dispatch:pulse"), PulseFocusConfig()),
    "pulse_grounded": Method(_at("methods.dispatch:pulse"), PulseFocusConfig.grounded()),
    "scan": Method(_at("methods.scan.method:scan"), ScanConfig()),
    "satm": Method(_at("methods.satm:satm"), SATMConfig()),
}
