"""The interface and the stored formats keep working, and imports point one way."""

import ast
import inspect
import shutil
from pathlib import Path

import pytest

import hf_pulse
from hf_pulse import analysis
from hf_pulse.cli.main import build_parser
from hf_pulse.evaluation.journal import Journal, read_records
from hf_pulse.methods import METHODS

FORMATS = Path(__file__).parent / "formats"
LAYERS = [
    "__main__ cli",
    "harness",
    "evaluation analysis",
    "__init__ asking",
    "methods focus satm scan baselines",
    "job question image_cache chat result tracing loading models",
    "attention decoding",
    "questions families compat images answers choices blocks settings extras photographs",
]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    plain = (
        one.replace(
            annotation=one.empty,
            default="function" if callable(one.default) and one.default is not one.empty else one.default,
        )
        for one in parameters
    )
    return str(inspect.Signature(list(plain)))


def interface():
    for module in (hf_pulse, analysis):
        for name in module.__all__:
            yield f"{module.__name__}.{name}{signature(value := getattr(module, name))}"
            for member, method in inspect.getmembers(value, callable) if inspect.isclass(value) else ():
                if (
                    member[0] != "_"
                    and member != "validate"
                    and str(getattr(method, "__module__", "")).startswith("hf_pulse")
                ):
                    yield f"{module.__name__}.{name}.{member}{signature(method)}"
    yield from (f"method {name}" for name in METHODS)
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        yield from (
            f"hf-pulse {name} {flag}"
            for action in command._actions
            for flag in action.option_strings or [action.dest]
            if flag != "-h"
        )


def test_the_public_names_signatures_and_flags():
    assert sorted(interface()) == (Path(__file__).parent / "interface.txt").read_text().splitlines()


def test_a_version_1_config_opens():
    expected = hf_pulse.PulseFocusConfig(gate_strength=3.0, max_cycles=None, lead_in="Image {image} shows", sweep=True)
    assert hf_pulse.PulseFocusConfig.load(FORMATS / "config-1.json") == expected


def test_a_version_1_trace_opens():
    trace = hf_pulse.Trace.load(FORMATS / "trace-1.json")
    assert (trace.text, trace.numbers, trace.mass.tolist()) == ("A cat", [2, 5], [[0.5, 0.25], [0.125, 0.0]])
    assert (trace.merge.changed, trace.group, trace.heads, trace.thumbnails) == (
        [False, True],
        "which",
        [1],
        ["AA==", "AQ=="],
    )


def test_a_version_2_trace_opens():
    trace = hf_pulse.Trace.load(FORMATS / "trace-2.json")
    assert (trace.sources, trace.evidence, trace.answer) == (["a.jpg", None], [{"A cat?": 0.75}, {}], "Image 2")


def test_a_version_1_journal_opens_and_resumes(tmp_path):
    (path,) = FORMATS.glob("pulse-*.jsonl")
    done, failed = read_records([path])
    assert (done.answer, done.correct, done.text, failed.error) == (
        "B",
        True,
        "<answer>B</answer>",
        "OutOfMemoryError: x",
    )
    shutil.copy(path, tmp_path)
    assert Journal(tmp_path, done.run).finished == {done.key: done}


@pytest.mark.parametrize(
    "path", sorted(Path(hf_pulse.__file__).parent.rglob("*.py")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_imports_point_down(path):
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer.split()}
    parts = path.relative_to(Path(hf_pulse.__file__).parent).with_suffix("").parts
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == len(parts):
            assert depth[(node.module or "__init__").partition(".")[0]] >= depth[parts[0]], node.module
