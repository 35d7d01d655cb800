"""Telling runs apart in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .identity import completed
from .runs import Run

# Only a digest of these is kept, so they are numbered in the order in which they appear.
_DIGESTS = {
    "revision": "checkpoint",
    "weights": "weights",
    "model_config": "model config",
    "tokenizer": "tokenizer",
    "chat_template": "chat template",
    "images": "image settings",
}
_LONGEST = 40
Flat = dict[str, Any]


def names(runs: Sequence[Run]) -> list[str]:
    """Each run's method, with whatever tells it from the other runs of that method."""
    flat = [_shared(run.settings) | _options(run.settings) for run in runs]
    found, seen = [], Counter[str]()
    for run, settings in zip(runs, flat, strict=True):
        method = run.settings["method"]
        words = _differences(
            settings, [other for peer, other in zip(runs, flat, strict=True) if peer.settings["method"] == method]
        )
        name = f"{method}({words})" if words else method
        name += f" [aborted at {len(run.records)} of {run.planned}]" if run.is_aborted else ""
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return found


def besides_the_method(run: Run, baseline: Run) -> str:
    """The settings, other than the method's own, in which a run differs from the baseline."""
    pair = [_shared(baseline.settings), _shared(run.settings)]
    ours, theirs = (_differences(settings, pair) or "the defaults" for settings in reversed(pair))
    return "" if ours == theirs else f"{ours}, against {theirs}"


def _differences(settings: Flat, peers: Sequence[Flat]) -> str:
    """Another release describes its runs otherwise, so then its version is all that is said."""
    alike = [peer for peer in peers if peer.get("version") == settings.get("version")]
    words = [f"version={settings.get('version')}"] if len(alike) < len(peers) else []
    for name, value in settings.items():
        values = list(dict.fromkeys(repr(peer.get(name)) for peer in alike))
        if len(values) > 1:
            shown = str(value) if len(str(value)) <= _LONGEST else f"{str(value)[:_LONGEST]}..."
            words.append(f"{_DIGESTS[name]} {values.index(repr(value)) + 1}" if name in _DIGESTS else f"{name}={shown}")
    return ", ".join(words)


def _shared(settings: Mapping[str, Any]) -> Flat:
    flat: Flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= _leaves(value, f"{name}." if name == "generation_config" else "")
        elif name not in ("method", "configs"):
            flat[name] = value
    return flat


def _leaves(values: Mapping[str, Any], prefix: str) -> Flat:
    flat: Flat = {}
    for name, value in values.items():
        flat |= _leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _options(settings: Mapping[str, Any]) -> Flat:
    """An option of a wrapped method takes that method's name where the outer one has an option so called."""
    own, *wrapped = completed(settings)["configs"] or [{}]
    inner = {
        name: value for config in wrapped for name, value in config.items() if name not in ("type", "format_version")
    }
    return own | {f"{own['answer_with']}.{name}" if name in own else name: value for name, value in inner.items()}
