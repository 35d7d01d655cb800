"""The journal, the runner, tuning, and the harnesses' arguments."""

from dataclasses import replace

import pytest
import torch

import tiny
from hf_pulse.backend.backend import Backend
from hf_pulse.evaluation import runner as running
from hf_pulse.evaluation.journal import Record, journal_files, read_records
from hf_pulse.evaluation.question_file import read_questions
from hf_pulse.evaluation.runner import Runner
from hf_pulse.evaluation.tuning import split, tune
from hf_pulse.methods.job import Job
from hf_pulse.methods.options import configure
from running import SHORT


@pytest.fixture
def samples(tmp_path):
    for seed in range(6):
        tiny.picture(seed).save(tmp_path / f"{seed}.png")
    (tmp_path / "q.csv").write_text(
        "question,images,choices,answer\n" + "".join(f"Why {n}?,{n}.png,x|y,A\n" for n in range(6))
    )
    return read_questions(tmp_path / "q.csv")


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that reaches the model."""
    sizes, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda job: sizes.append(len(job.entries)) or run(job))
    return sizes


@pytest.fixture
def runner(vlm, tmp_path):
    return Runner(Backend(*vlm), configure("pulse", SHORT), str(tmp_path / "journal"), batch_size=4)


@pytest.mark.parametrize(("cut", "redone"), [(0, []), (1, []), (30, [1])])
def test_a_run_resumes_with_nothing_lost_or_redone(runner, samples, batches, cut, redone):
    first = runner.run(samples)
    assert batches == [4, 2]
    (path,) = journal_files([runner.journal])
    path.write_bytes(path.read_bytes()[: -cut or None])
    assert [record.text for record in runner.run(samples)] == [record.text for record in first]
    assert batches[2:] == redone
    assert len(list(read_records([path]))) == 6


def test_another_config_version_or_image_is_not_answered_from_the_journal(
    runner, samples, batches, monkeypatch, tmp_path
):
    runner.run(samples[:1])
    replace(runner, method=configure("pulse", SHORT.replace(gate_strength=3))).run(samples[:1])
    runner.run(samples[:1], {"do_sample": True})
    tiny.picture(9).save(tmp_path / "0.png")
    runner.run(read_questions(tmp_path / "q.csv")[:1])
    monkeypatch.setattr(running, "__version__", "9")
    runner.run(samples[:1])
    assert len(batches) == 5


def test_a_bad_sample_and_an_out_of_memory_error_are_recorded_and_tried_again_later(runner, samples, tmp_path, caplog):
    clean = replace(runner, journal=str(tmp_path / "clean")).run(samples)
    picture = (tmp_path / "1.png").read_bytes()
    (tmp_path / "1.png").write_bytes(picture[:60])

    def run_out(module, args, kwargs):
        if "Why 4?" in "".join(runner.backend.processor.tokenizer.batch_decode(kwargs["input_ids"])):
            raise torch.OutOfMemoryError("out of memory")

    with runner.backend.model.register_forward_pre_hook(run_out, with_kwargs=True):
        records = runner.run(samples)
    assert [(record.error or "").partition(":")[0] for record in records] == [
        "",
        "ImageError",
        "",
        "",
        "OutOfMemoryError",
        "",
    ]
    assert "2 of 6 samples failed" in caplog.text
    (tmp_path / "1.png").write_bytes(picture)
    assert [record.text for record in runner.run(samples)] == [record.text for record in clean]


def test_damage_in_the_middle_of_a_journal_names_its_line(runner, samples):
    runner.run(samples[:2])
    (path,) = journal_files([runner.journal])
    path.write_bytes(path.read_bytes().replace(b"\n", b"\n{oops\n", 1))
    with pytest.raises(ValueError, match="line 2"):
        runner.run(samples)


def test_tuning_chooses_on_one_part_and_reports_on_the_other(runner, samples, monkeypatch):
    search, held_out = split(samples, 0.5, seed=0)
    assert sorted(sample.id for sample in search + held_out) == [sample.id for sample in samples]

    def scripted(self, chosen):
        best = 4.0 if chosen == search else 8.0
        return [Record({}, "", "", "", "", "A", correct=self.method.config.gate_strength == best) for _ in chosen]

    monkeypatch.setattr(Runner, "run", scripted)
    best, report = tune(runner, search, held_out, {"gate_strength": [1.0, 4.0, 8.0], "blind": [True]})
    assert best.config == SHORT.replace(gate_strength=4.0)
    assert (report["held_out"]["tuned"], len(report["trials"])) == (0, 5)
