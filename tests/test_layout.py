"""Imports point one way, and each layer keeps to what it should know."""

import ast
import graphlib
import importlib.util
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import hf_pulse

ROOT = Path(hf_pulse.__file__).parent
MOST_LINES = 34_000  # the aim is 26,000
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
# A `Result` holds a plan and a trace, whose classes it names in annotations only.
NAMED_ONLY = ("generation.decoding.replies", "generation.tracing.trace", "measuring.plans.plan")
OWN = {(module, name) for module, name in EDGES if is_own(name)}
OWN -= {("hf_pulse.inputs.answers.result", f"hf_pulse.{name}") for name in NAMED_ONLY}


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


def test_the_two_wings_never_import_each_other():
    pairs = {(layer(module), layer(name)) for module, name in OWN}
    assert ("generation", "models") in pairs
    assert pairs.isdisjoint({("generation", "measuring"), ("measuring", "generation")})


def test_the_package_and_its_folders_stay_small():
    sizes = Counter(folder(module) for module in SOURCES if not module.endswith("__"))
    assert max(sizes.values()) <= 16
    assert len({layer(module) for module in SOURCES} - {"hf_pulse", "__main__"}) <= 16
    assert sum(source.count("\n") for source in SOURCES.values()) <= MOST_LINES
    planning = [path for suffix in ("py", "txt") for path in ROOT.glob(f"measuring/planning/**/*.{suffix}")]
    assert sum(path.read_bytes().count(b"\n") for path in planning) <= 3_200


def test_the_papers_method_loads_few_modules_and_nothing_that_measures():
    script = """
import sys, hf_pulse, tiny
model, processor = tiny.build("idefics3")
inputs = hf_pulse.prepare_inputs(processor, tiny.chat(tiny.pictures(2)))
pulse = hf_pulse.PulseFocusLogitsProcessor(model, processor, inputs)
stop = hf_pulse.PlanFocusStoppingCriteria(pulse)
pulse.results(model.generate(**inputs, logits_processor=[pulse], stopping_criteria=[stop], max_new_tokens=4))
print(*(name for name in sys.modules if name.startswith("hf_pulse")))
hf_pulse.ask(model, processor, tiny.pictures(2), "Which?", "pulse", max_new_tokens=40)
print(*(name for name in sys.modules if name.startswith("hf_pulse")))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parent)
    in_generate, in_ask = map(str.split, printed.splitlines())
    assert "hf_pulse.generation.attention.gate" in in_generate and len(in_generate) <= 80
    assert "api" in map(layer, in_ask) and "measuring" not in map(layer, in_ask)


def test_inputs_and_all_measuring_but_its_engines_need_no_torch():
    with_torch = {module for module, name in EDGES if name.partition(".")[0] in ("torch", "transformers")}
    assert "hf_pulse.models.backend" in with_torch
    assert {layer(one) for one in with_torch if ".engines." not in one}.isdisjoint({"inputs", "storage", "measuring"})


def holding(pattern):
    return {module for module, source in SOURCES.items() if re.search(pattern, source)}


def test_only_models_knows_families_and_versions():
    signs = r"model_type|image_token|pixel_values|grid_thw|token_type_ids|past_key_values|cache_position|mm_encoder"
    assert set(map(layer, holding(signs))) == {"models"}


def test_a_result_and_a_trace_are_each_built_in_one_place():
    assert holding(r"\bResult\(") == {"hf_pulse.inputs.answers.result"}
    assert holding(r"(?<!class )\bTrace\(") == {"hf_pulse.generation.tracing.recorder"}
    assert not holding(r"\b(?:result|trace)\.\w+ = ")
