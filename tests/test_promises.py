"""The interface and the stored formats keep working."""

import importlib.metadata
import inspect
import json
from pathlib import Path

import pytest

import hf_pulse
from hf_pulse import analysis
from hf_pulse.cli.main import build_parser, main
from hf_pulse.evaluation.records import read_records
from hf_pulse.evaluation.runs import read_runs
from hf_pulse.methods.table import METHODS
from hf_pulse.storage.versioning import Versions

FORMATS = Path(__file__).parent / "formats"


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


def test_a_version_1_journal_opens():
    (path,) = FORMATS.glob("pulse-*.jsonl")
    done, failed = read_records([path])
    assert (done.answer, done.correct, done.text, failed.error) == (
        "B",
        True,
        "<answer>B</answer>",
        "OutOfMemoryError: x",
    )


def test_a_version_2_journal_opens():
    (run,) = read_runs([FORMATS / "journal-2"])
    (record,) = run.records
    assert (run.settings["generation"], run.planned, run.is_aborted) == ({"max_new_tokens": 2}, 2, True)
    assert (record.question, record.choices, record.several, record.truncated) == ("Which?", ["x", "y"], True, True)


def test_a_version_1_table_opens(capsys):
    sql = """SELECT shop, year(date), total, "Was it paid by card?" AS card FROM files"""
    assert main(["query", str(FORMATS / "table-1.csv"), "--sql", sql, "--json"]) == 0
    rows = [tuple(row.values()) for row in json.loads(capsys.readouterr().out)["rows"]]
    assert rows == [("=Café, Nord", 2018, 30.9, True), ("Aldi", 2018, -4.5, False), ("Aldi", 2019, None, True)]


def test_each_older_version_goes_through_its_migrations_in_order_and_a_newer_is_refused():
    versions = Versions(lambda data: {"steps": data["steps"] + "a"}, lambda data: {"steps": data["steps"] + "b"})
    opened = [versions.migrated({"format_version": version, "steps": ""}, "it") for version in (1, 2, 3)]
    assert opened == [{"steps": "ab"}, {"steps": "b"}, {"steps": ""}]
    for version in (4, 0, None, "1", True):
        with pytest.raises(ValueError, match="reads up to 3" if version == 4 else "whole number"):
            versions.migrated({"format_version": version}, "it")


def test_the_paths_that_other_programs_use():
    assert importlib.import_module("hf_pulse.baselines.stock").free_reply.__name__ == "free_reply"
    assert all(isinstance(row, hf_pulse.methods.Method) for row in hf_pulse.methods.METHODS.values())
    kinds = {row.config.to_dict()["type"] for row in METHODS.values()}
    assert kinds == {"Settings", "PulseFocusConfig", "ScanConfig", "SATMConfig", "DelimiterScalingConfig"}
    points = importlib.metadata.distribution("hf-pulse").entry_points
    assert {point.name for point in points if callable(point.load())} == {"hf-pulse", "hf-pulse-lm-eval", "hf_pulse"}
