"""The harnesses' arguments, and typed values."""

import pytest

from hf_pulse import PulseFocusConfig
from hf_pulse.cli.common.arguments import config_from
from hf_pulse.cli.main import build_parser
from hf_pulse.harness.arguments import ModelArguments
from hf_pulse.harness.generation import generation_for


def test_model_arguments_as_the_command_line_gives_them(saved, tmp_path):
    PulseFocusConfig(gate_strength=3.0, plan_budget=7).save(tmp_path / "config.json")
    given = {
        "pretrained": saved("internvl"),
        "batch_size": "4",
        "config": str(tmp_path / "config.json"),
        "plan_budget": "none",
        "lead_in": '"So, look"',
    }
    made = ModelArguments(given).runner()
    assert (made.batch_size, made.method.configs) == (
        4,
        [PulseFocusConfig(gate_strength=3.0, plan_budget=None, lead_in="So, look")],
    )
    assert ModelArguments({**given, "batch_size": "auto"}).runner().batch_size is None
    for change, message in [
        ({"batch_size": "many"}, "whole number"),
        ({"momentum": 0.5}, "option for pulse"),
        ({"methd": "cot"}, "did you mean 'method'"),
    ]:
        with pytest.raises(ValueError, match=message):
            ModelArguments({**given, **change})


GREEDY = {"until": ["\n\n"], "max_new_tokens": 16, "temperature": 0.0, "do_sample": False}


@pytest.mark.parametrize(
    ("task", "typed", "options"),
    [
        (GREEDY, {}, {}),
        (GREEDY | {"temperature": 0.7}, {}, {}),
        (
            {"temperature": 0.6, "top_p": 0.9, "max_gen_toks": 16},
            {},
            {"do_sample": True, "temperature": 0.6, "top_p": 0.9},
        ),
        (
            GREEDY,
            {"temperature": 0.7, "presence_penalty": 1.5},
            {"do_sample": True, "temperature": 0.7, "presence_penalty": 1.5},
        ),
        (GREEDY, {"do_sample": True}, {"do_sample": True}),
        (GREEDY, {"temperature": 0, "top_p": 1}, {}),
        (GREEDY, {"max_new_tokens": 16}, {"max_new_tokens": 16}),
    ],
)
def test_what_is_typed_is_applied_and_a_tasks_limit_is_only_a_floor(task, typed, options):
    assert generation_for(task, typed) == (options, 16)


@pytest.mark.parametrize("typed", [{"top_p": 0.8}, {"num_beams": 2}, {"until": "x"}, {"temprature": 1}, {"top_k": "x"}])
def test_what_cannot_be_applied_is_refused_by_name(typed):
    with pytest.raises(ValueError, match=next(iter(typed))):
        generation_for(GREEDY, typed)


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
    runner = ModelArguments({"pretrained": saved("internvl"), name: typed})
    assert config_from(arguments)[name] == getattr(runner.method.config, name) == value
