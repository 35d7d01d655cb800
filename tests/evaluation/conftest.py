import pytest

import tiny
from hf_pulse.evaluation.question_file import read_questions
from hf_pulse.evaluation.runner import Runner
from hf_pulse.generation.jobs.job import Job
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from running import SHORT


@pytest.fixture
def samples(tmp_path):
    for seed in range(6):
        tiny.picture(seed).save(tmp_path / f"{seed}.png")
    rows = "".join(f"Why {number}?,{number}.png,x|y,A\n" for number in range(6))
    (tmp_path / "q.csv").write_text(f"question,images,choices,answer\n{rows}")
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
