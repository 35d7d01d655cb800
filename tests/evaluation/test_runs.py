"""What `compare` and `analyze` make of a folder that several commands wrote to."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import tiny
from hf_pulse import Result
from hf_pulse.cli.main import main
from hf_pulse.evaluation.comparison import compare
from hf_pulse.evaluation.marking import rescored
from hf_pulse.evaluation.question_file import read_questions
from hf_pulse.evaluation.runner import now
from hf_pulse.evaluation.runs import read_runs
from hf_pulse.evaluation.statistics import paired
from hf_pulse.evaluation.tables import to_markdown
from hf_pulse.generation.jobs.job import Job
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from running import SHORT


@pytest.fixture
def says_a(runner, monkeypatch):
    """Runs a method whose every answer is A, and which is interrupted at the question `until`."""

    def run(samples, method="direct", config=None, until=None, **changes):
        def answer(job):
            if job.questions[0].text == until:
                raise KeyboardInterrupt
            return [Result("A", "A", truncated=job.questions[0].text == "Why 0?")]

        monkeypatch.setattr(Job, "run", answer)
        try:
            replace(runner, method=configure(method, config), batch_size=1, **changes).run(samples)
        except KeyboardInterrupt:
            assert until
        return compare(read_runs([runner.journal]))[0] if until != "Why 0?" else None

    return run


def rows(table, *fields):
    return [tuple(row[field] for field in ("method", "samples", *fields)) for row in table["overall"]]


def questions(path, golds):
    path.parent.mkdir(exist_ok=True)
    path.write_text("question,choices,answer\n" + "".join(f"{text}?,x|y,{gold}\n" for text, gold in golds.items()))
    return read_questions(path)


def test_the_questions_count_as_they_stand(says_a, tmp_path):
    edits = [
        ("q.csv", {"a": "A", "b": "A", "c": "B", "d": "B"}, 50),
        ("q.csv", {"a": "A", "b": "A"}, 100),
        ("q.csv", {"a": "B", "b": "B"}, 0),
        ("q.csv", {"a": "A", "b": "A"}, 100),
        ("other/q.csv", {"e": "A"}, 100),
    ]
    for name, golds, accuracy in edits:
        assert rows(says_a(questions(tmp_path / name, golds)), "accuracy") == [("direct", len(golds), accuracy)]


def test_an_aborted_run_is_marked_and_shrinks_no_other(says_a, samples):
    says_a(samples)
    says_a(samples, "pulse", {"gate_strength": 3.0}, until="Why 2?")
    says_a(samples, "cot", until="Why 0?")
    table = says_a(samples, "pulse", {"gate_strength": 5.0})
    assert rows(table, "paired", "aborted") == [
        ("direct", 6, 6, False),
        ("pulse(gate_strength=3.0) [aborted at 2 of 6]", 2, 2, True),
        ("pulse(gate_strength=5.0)", 6, 6, False),
    ]
    assert "cot [aborted at 0 of 6] has no scored sample." in table["notes"]
    assert ("pulse(gate_strength=3.0)", 6) in rows(says_a(samples, "pulse", {"gate_strength": 3.0}))


def test_a_longer_run_that_is_aborted_leaves_the_finished_one(says_a, samples):
    says_a(samples[:2])
    assert rows(says_a(samples, until="Why 4?")) == [("direct", 2), ("direct [aborted at 4 of 6]", 4)]


def test_tasks_add_up_and_so_do_processes(says_a, samples):
    says_a([replace(sample, task="first") for sample in samples[:2]])
    second, started = [replace(sample, task="second") for sample in samples[2:]], now()
    one_of_two = says_a(second[:2], rank=0, processes=2, started=started)
    assert [aborted for *_, aborted in rows(one_of_two, "aborted")] == [False, True]
    assert rows(says_a(second[2:], rank=1, processes=2, started=started), "aborted") == [("direct", 6, False)]


def test_runs_are_named_in_words_and_a_confound_is_pointed_out(says_a, samples):
    says_a(samples)
    model, processor = tiny.build("internvl")
    processor.image_processor.max_patches, processor.chat_template = 1, "Hello. " + processor.chat_template
    says_a(samples, backend=Backend(model, processor))
    table = says_a(samples[:4], "pulse", options={"max_new_tokens": 99})
    first = "direct(chat template 1, max_patches=3)"
    assert rows(table) == [(first, 6), ("direct(chat template 2, max_patches=1)", 6), ("pulse", 4)]
    assert table["notes"] == [
        f"pulse ran other samples than {first}; its gain is on the 4 that they share.",
        f"pulse differs from {first} in more than its method: max_new_tokens=99, against the defaults.",
    ]


def test_the_figures_of_a_table(says_a, samples, runner):
    grouped = [replace(one, group="x|y" if int(one.id) > 2 else "z", gold="BAAAAB"[int(one.id) - 1]) for one in samples]
    says_a(grouped, "cot")
    says_a(grouped)
    first, second = read_runs([runner.journal])
    better = replace(second, records=[replace(one, correct=one.id != "6") for one in reversed(second.records)])
    (table,) = compare([first, better])
    figures = [[round(row[name]) for name in ("accuracy", "macro", "gain", "truncated")] for row in table["overall"]]
    assert figures == [[67, 62, 0, 17], [83, 88, 17, 17]]
    text = to_markdown([table])
    assert ("| x\\|y " in text, text.count("truncated %")) == (True, 2)


def test_paired_statistics_against_values_worked_out_by_hand():
    result = paired([True] * 2 + [False] * 8 + [True] * 10, [False] * 2 + [True] * 8 + [True] * 10)
    assert result.gain == 30
    assert result.p == pytest.approx(2 * (1 + 10 + 45) / 1024)
    half_width = 195.9964 * ((12 / 22 - (6 / 22) ** 2) / 22) ** 0.5
    assert (result.low, result.high) == pytest.approx((600 / 22 - half_width, 600 / 22 + half_width))
    same = paired([True] * 5, [True] * 5)
    assert same.low < 0 == same.gain < same.high
    assert same.p == 1


def test_analyze_has_a_row_for_each_run_and_only_its_traces(runner, samples, tmp_path, capsys):
    for strength, chosen in [(1.0, samples[:3]), (1.0, samples[:2]), (2.0, samples[:2])]:
        replace(runner, method=configure("pulse", SHORT.replace(gate_strength=strength)), trace=True).run(chosen)
    assert main(["analyze", runner.journal, "--output", str(tmp_path / "seen")]) == 0
    lines = [line.split()[1:4:2] for line in capsys.readouterr().out.splitlines()[2:]]
    assert lines == [["pulse(gate_strength=1.0)", "2"], ["pulse(gate_strength=2.0)", "2"]]


def old_journal(path, *records):
    run = {"model": "m", "method": "cot", "configs": [], "generation": {}}
    head = {"format": "hf-pulse-journal", "format_version": 1, "run": run, "benchmark": "b", "group": ""}
    lines = [{**head, "id": str(index), "key": str(index), **record} for index, record in enumerate(records)]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)


def test_an_old_journal_counts_an_edited_question_once(tmp_path):
    old = old_journal(tmp_path / "j.jsonl", {"gold": "A"}, {"id": "0", "gold": "B", "correct": True})
    assert rows(compare(read_runs([old]))[0], "accuracy") == [("cot", 1, 100)]


@pytest.mark.parametrize(
    ("record", "is_right"),
    [
        ({"gold": "2:15", "answer": "4:30", "text": "4:30", "correct": True}, False),
        ({"gold": "B", "answer": "A", "text": "Answer: A. Wait, no. Answer: B"}, True),
        ({"gold": "B", "answer": None, "text": "答案是 B"}, True),
        ({"gold": "B", "answer": "B", "text": "The blue boat.", "correct": True}, True),
        ({"gold": "the boat", "answer": "B", "text": "B", "correct": True}, True),
        ({"gold": "1.2", "answer": "1.24", "text": "1.24", "correct": True, "benchmark": "pulse_mathvista"}, True),
        ({"gold": "12", "answer": "12 cm^2", "text": "<plan>END</plan>\nSummary:\n<answer>12 cm^2</answer>"}, True),
    ],
)
def test_rescore_applies_todays_rules_to_an_old_journal_and_leaves_it_unchanged(tmp_path, capsys, record, is_right):
    old = old_journal(path := tmp_path / "j.jsonl", record)
    before = path.read_bytes()
    for flags, expected in [([], record.get("correct", False)), (["--rescore"], is_right)]:
        assert main(["compare", old, "--json", *flags]) == 0
        assert rows(json.loads(capsys.readouterr().out)[0], "accuracy") == [("cot", 1, 100 * expected)]
    assert path.read_bytes() == before


def test_a_run_of_some_samples_leaves_the_others_and_updates_its_own(says_a, tmp_path):
    whole = questions(tmp_path / "q.csv", {"a": "A", "b": "A", "c": "B", "d": "B"})
    assert rows(says_a(whole[:3], partial=[""])) == [("direct", 3)]
    assert rows(says_a(whole[:1], partial=[""])) == [("direct", 3)]
    says_a(whole)
    assert rows(says_a(whole[:2], partial=[""]), "accuracy") == [("direct", 4, 50)]
    edited = questions(tmp_path / "q.csv", {"a": "B", "b": "A", "c": "B", "d": "B"})
    assert rows(says_a(edited[:2], partial=[""]), "accuracy") == [("direct", 4, 25)]


def test_a_version_3_journal_opens_and_is_rescored_by_its_own_rule():
    (run,) = rescored(read_runs([Path(__file__).parents[1] / "formats/journal-3"]))
    assert [(record.rule, record.correct) for record in run.records] == [("total", True)]
