"""Telling runs apart in words, by the settings in which they differ."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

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
_GROUPS = ("images", "generation", "protocol")  # their settings go by their bare names, as they are typed
Flat = dict[str, Any]


def by_name(runs: Sequence[Run]) -> dict[str, Run]:
    """A run is named by its method, with whatever tells it from the other runs of that method."""
    named, seen = {}, Counter[str]()
    for run in runs:
        peers = [_flat(peer.settings) | _options(peer) for peer in runs if peer.method == run.method]
        words = _differences(_flat(run.settings) | _options(run), peers)
        name = f"{run.method}({words})" if words else run.method
        name += f" [aborted at {len(run.records)} of {run.planned}]" if run.is_aborted else ""
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} #{seen[name]}"] = run
    return named


def besides_the_method(run: Run, baseline: Run) -> str:
    """Names the settings, other than the method's own, in which a run differs from the baseline."""
    pair = [_flat(baseline.settings), _flat(run.settings)]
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


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Flat:
    flat: Flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= _flat(value, "" if name in _GROUPS else f"{prefix}{name}.")
        elif name not in ("method", "configs"):
            flat[prefix + name] = value
    return flat


def _options(run: Run) -> Flat:
    """An option of a wrapped method takes that method's name where the outer one has an option so called."""
    own, *wrapped = run.settings["configs"] or [{}]
    inner = {
        name: value for config in wrapped for name, value in config.items() if name not in ("type", "format_version")
    }
    return own | {f"{own['answer_with']}.{name}" if name in own else name: value for name, value in inner.items()}
