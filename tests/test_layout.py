"""Imports point one way, and each layer keeps to what it should know."""

import ast
import graphlib
import importlib.util
import re
from collections import Counter
from pathlib import Path

import hf_pulse

ROOT = Path(hf_pulse.__file__).parent
LAYERS = [
    "__main__ cli",
    "harness",
    "hf_pulse",
    "evaluation analysis checking teaching",
    "api",
    "methods",
    "baselines",
    "generation measuring",
    "models",
    "inputs",
    "settings",
    "storage extras",
]
DEPTH = {name: index for index, layer in enumerate(LAYERS) for name in layer.split()}
SOURCES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in ROOT.rglob("*.py")
}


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


def folder(name):
    return name if f"{name}.__init__" in SOURCES else name.rpartition(".")[0]


def assert_no_cycle(edges):
    graph = graphlib.TopologicalSorter()
    for module, name in edges:
        graph.add(module, name)
    graph.prepare()


def test_imports_point_down_and_form_no_cycle():
    assert not {(module, name) for module, name in OWN if DEPTH[layer(name)] < DEPTH[layer(module)]}
    assert_no_cycle((module.removesuffix(".__init__"), name) for module, name in OWN)


def test_no_two_folders_import_each_other():
    between = {(folder(module), folder(name)) for module, name in OWN}
    assert ("hf_pulse.methods.measured", "hf_pulse.generation.focus") in between
    assert_no_cycle(pair for pair in between if len(set(pair)) == 2 and "hf_pulse" not in pair)


def test_folders_stay_small():
    sizes = Counter(folder(module) for module in SOURCES if not module.endswith("__"))
    assert sizes["hf_pulse"] <= 6 and max(sizes.values()) <= 17


def test_sources_and_questions_need_no_torch():
    with_torch = {layer(module) for module, name in EDGES if name.startswith(("torch", "transformers"))}
    assert "models" in with_torch and with_torch.isdisjoint({"sources", "questions", "storage"})


def holding(pattern):
    return {module for module, source in SOURCES.items() if re.search(pattern, source)}


def test_only_models_and_prompting_know_families_and_versions():
    signs = r"model_type|image_token|pixel_values|grid_thw|token_type_ids|past_key_values|cache_position|mm_encoder"
    assert set(map(layer, holding(signs))) <= {"models", "prompting"}


def test_a_result_and_a_trace_are_each_built_in_one_place():
    assert holding(r"\bResult\(") == {"hf_pulse.inputs.answers.result"}
    assert holding(r"\bTrace\(") == {"hf_pulse.generation.tracing.recording"}
    assert not holding(r"\b(?:result|trace)\.\w+ = ")
