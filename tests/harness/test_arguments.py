"""The harnesses' arguments, and typed values."""

import pytest

from hf_pulse import PulseFocusConfig
from hf_pulse.cli.common import config_from
from hf_pulse.cli.main import build_parser
from hf_pulse.harness.arguments import make_runner
from hf_pulse.harness.requests import generation_options


def test_model_arguments_as_the_command_line_gives_them(saved, tmp_path):
    PulseFocusConfig(gate_strength=3.0, plan_budget=7).save(tmp_path / "config.json")
    given = {
        "pretrained": saved("internvl"),
        "batch_size": "4",
        "config": str(tmp_path / "config.json"),
        "plan_budget": "none",
        "lead_in": '"So, look"',
    }
    made = make_runner(given)
    assert (made.batch_size, made.method.configs) == (
        4,
        [PulseFocusConfig(gate_strength=3.0, plan_budget=None, lead_in="So, look")],
    )
    for change, message in [
        ({"batch_size": "auto"}, "whole number"),
        ({"momentum": 0.5}, "option for pulse"),
        ({"methd": "cot"}, "did you mean 'method'"),
    ]:
        with pytest.raises(ValueError, match=message):
            make_runner({**given, **change})


def test_a_tasks_stop_strings_and_short_limit_do_not_cut_reasoning():
    assert generation_options({"until": ["\n\n"], "max_new_tokens": 16, "temperature": 0.0}, keep_limit=False) == {}
    assert generation_options({"do_sample": False, "temperature": 0.7}, keep_limit=False) == {}
    assert generation_options({"temperature": 0.7, "max_new_tokens": 99}, keep_limit=True) == {
        "max_new_tokens": 99,
        "do_sample": True,
        "temperature": 0.7,
    }


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("plan_budget", "None", None),
        ("sweep", "TRUE", True),
        ("gate_strength", ".5", 0.5),
        ("lead_in", "None of it", "None of it"),
        ("lead_in", '"None, Sir"', "None, Sir"),
        ("lead_in", "'5'", "5"),
    ],
)
def test_set_and_model_args_read_a_value_alike(saved, name, typed, value):
    arguments = build_parser().parse_args(["ask", "-q", "?", "--set", f"{name}={typed}"])
    runner = make_runner({"pretrained": saved("internvl"), name: typed})
    assert config_from(arguments)[name] == getattr(runner.method.config, name) == value
