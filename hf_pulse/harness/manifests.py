"""The entry point through which lmms-eval finds the models."""

from typing import Any

MODELS = {"pulse_hf": "PulseHF", "pulse_internvl": "PulseInternVL", "pulse_qwen3_vl": "PulseQwen3VL"}


def manifests() -> list[Any]:
    # Imported here: lmms-eval is still importing its own models when it loads this module.
    from lmms_eval.models.registry_v2 import ModelManifest

    return [ModelManifest(name, chat_class_path=f"hf_pulse.harness.lmms_model.{cls}") for name, cls in MODELS.items()]
