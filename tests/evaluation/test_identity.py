"""Journals of earlier releases pair with today's runs."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import hf_pulse
import tiny
from hf_pulse.evaluation.comparison import compare
from hf_pulse.evaluation.question_file import read_questions
from hf_pulse.evaluation.records import read_records
from hf_pulse.evaluation.runner import Runner
from hf_pulse.evaluation.runs import read_runs
from hf_pulse.evaluation.sample import Sample
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend

# Written by commit 3672825, from the questions below.
RELEASED = Path(__file__).parents[1] / "formats/journal-1"
QUESTIONS = """question,images,choices,answer,group
Which?,0.ppm|1.ppm,x|y,A,one
Why?,2.ppm,,yes,two
Where?,1.ppm|2.ppm,x|y,B,one
"""


@pytest.fixture
def samples(tmp_path):
    for seed in range(3):
        tiny.picture(seed).save(tmp_path / f"{seed}.ppm")
    (tmp_path / "q.csv").write_text(QUESTIONS)
    return read_questions(tmp_path / "q.csv")


@pytest.fixture
def runner(tmp_path):
    model, processor = tiny.build("internvl")
    model.name_or_path = "tiny"
    method = configure("pulse_grounded", {"focus_budget": 3, "answer_budget": 2})
    return Runner(Backend(model, processor), method, str(shutil.copytree(RELEASED, tmp_path / "journal")))


def test_a_released_journal_compares_sample_by_sample_with_a_run_of_today(runner, samples):
    old = {record.id: record for record in read_records(RELEASED.glob("direct-*"))}
    new = replace(runner, method=configure("cot"), options={"max_new_tokens": 24}).run(samples)
    assert [record.key for record in new] == [old[sample.id].key for sample in samples]
    (table,) = compare(read_runs([runner.journal]), "direct")
    assert (table["left_out"], [row["paired"] for row in table["overall"]]) == (0, [3, 3, 3])


def test_a_released_journal_is_not_resumed_since_it_does_not_say_what_its_replies_depended_on(runner, samples, batches):
    runner.run(samples)
    (table,) = compare(read_runs([runner.journal]))
    assert batches == [1, 1, 1]
    assert {row["method"] for row in table["overall"]} == {
        "direct",
        "pulse_grounded(version=0.1.0)",
        f"pulse_grounded(version={hf_pulse.__version__})",
    }


def test_the_fields_that_came_later_are_in_the_key_as_the_last_release_has_them():
    sample = Sample("b", "1", "Why?", list, "AB", ["x", "y"], task="part", written=("Why?",))
    keys = [sample.key, replace(sample, several=True).key, replace(sample, several=True, rule="Int").key]
    assert keys == ["228dd507f4cc76f7", "1725aa0670551e5c", "e42591fd7c354883"]
