"""Running a taught model as it was taught, and saying so where it is not."""

from ...models.adapters import PULSE_CONFIG, taught_with
from ...models.backend import Backend
from ...models.prompting.image_settings import image_settings
from .config import PulseFocusConfig


def config_for(backend: Backend, config: PulseFocusConfig) -> PulseFocusConfig:
    """On a taught model, the default config gives way to the adapter's own."""
    taught = taught_with(backend.model)
    return PulseFocusConfig.from_dict(taught.config) if taught and config == PulseFocusConfig() else config


def mismatches(backend: Backend, config: PulseFocusConfig) -> list[str]:
    """Returns a note for each setting that the model was not taught with. A measured reply needs none."""
    if config.measures or not (taught := taught_with(backend.model)):
        return []
    wanted = {name: taught.config[name] for name in ("taught", "gate_strength") if name in taught.config}
    actual = config.to_dict() | image_settings(backend.processor)
    return [
        f"the adapter was taught with {name}={value}, but runs with {name}={actual[name]}, which may give nonsense: "
        + (f"use its {PULSE_CONFIG}" if name in wanted else "change that in the processor")
        for name, value in (wanted | taught.images).items()
        if actual.get(name, value) != value
    ]
