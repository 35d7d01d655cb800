"""Imports point one way, and each layer keeps to what it should know."""

import ast
import graphlib
import importlib.util
import re
from pathlib import Path

import hf_pulse

ROOT = Path(hf_pulse.__file__).parent
LAYERS = [
    "__main__ cli",
    "harness",
    "hf_pulse public",
    "evaluation analysis checking",
    "asking baselines",
    "methods",
    "tracing",
    "decoding",
    "attention",
    "backend",
    "questions",
    "settings versioning extras",
]
DEPTH = {name: index for index, layer in enumerate(LAYERS) for name in layer.split()}
SOURCES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in ROOT.rglob("*.py")
}
# `Trace.to_html` is public, and has to reach the report.
EXCEPTION = ("hf_pulse.tracing.trace", "hf_pulse.analysis.report")


def imported(module):
    """Everything that a module imports, in any form and at any depth of its code."""
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{base}.{one.name}" if is_own(f"{base}.{one.name}") else base for one in node.names)


def is_own(name):
    return name in SOURCES or f"{name}.__init__" in SOURCES


def layer(name):
    return name.removesuffix(".__init__").removeprefix("hf_pulse.").partition(".")[0]


EDGES = {(module, name) for module in SOURCES for name in imported(module)}
OWN = {(module, name) for module, name in EDGES if is_own(name)}


def test_imports_point_down_and_form_no_cycle():
    assert {(module, name) for module, name in OWN if DEPTH[layer(name)] < DEPTH[layer(module)]} == {EXCEPTION}
    graph = graphlib.TopologicalSorter()
    for module, name in OWN - {EXCEPTION}:
        graph.add(module.removesuffix(".__init__"), name)
    graph.prepare()


def test_questions_need_no_torch_and_few_modules_are_loose():
    assert {module for module, name in EDGES if name.startswith(("torch", "transformers"))}.isdisjoint(
        module for module in SOURCES if layer(module) == "questions"
    )
    assert 0 < len(list(ROOT.glob("[a-z]*.py"))) <= 5


def holding(pattern):
    return {module for module, source in SOURCES.items() if re.search(pattern, source)}


def test_only_the_backend_knows_families_and_versions():
    signs = r"model_type|image_token|pixel_values|grid_thw|token_type_ids|past_key_values|cache_position|mm_encoder"
    assert set(map(layer, holding(signs))) == {"backend"}


def test_a_result_and_a_trace_are_each_built_in_one_place():
    assert holding(r"\bResult\(") == {"hf_pulse.methods.result"}
    assert holding(r"\bTrace\(") == {"hf_pulse.tracing.recording"}
    assert not holding(r"\b(?:result|trace)\.\w+ = ")
