"""`make paper-tables`, on tiny models and local copies of the benchmarks."""

import itertools
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import local_data
from hf_pulse.evaluation.records import journal_files, read_records
from hf_pulse.evaluation.runner import Runner

pytestmark = pytest.mark.slow
SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/paper_tables.py"))


@pytest.fixture
def run(saved, tmp_path, monkeypatch, own_tasks_only):
    monkeypatch.chdir(tmp_path)
    local_data.write_benchmarks(tmp_path / "data")
    monkeypatch.setenv("HF_PULSE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    for name in SCRIPT["FIRST_SAMPLES"]:
        monkeypatch.setitem(SCRIPT["FIRST_SAMPLES"], name, 1)
    for one in SCRIPT["COMPARISONS"]:
        (link := Path("models", one.checkpoint)).parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(saved(one.family))
    line = "--output out --models models --model-args published=false,max_new_tokens=40"
    return lambda more="": SCRIPT["main"](f"{line} {more}".split())


def rows():
    """The cells of each variant's row in the first table."""
    lines = [line for line in Path("out/tables.md").read_text().splitlines() if line.startswith("|")][2:7]
    return {name: rest for name, *rest in ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)}


def test_it_estimates_resumes_and_writes_its_figures_beside_the_papers(run, monkeypatch, capsys):
    finish, answered = Runner._results, []  # noqa: SLF001
    monkeypatch.setattr(Runner, "_results", lambda self, batch: answered.extend(batch) or finish(self, batch))
    clock = SimpleNamespace(perf_counter=itertools.count(0, 360).__next__)
    monkeypatch.setattr("hf_pulse.evaluation.runner.time", clock)
    run("--only internvl muirbench --estimate")
    assert "left take 1.0 hours" in capsys.readouterr().out  # five variants, two samples each, six minutes a sample
    assert [cells[0] for cells in rows().values()] == ["1, unfinished"] * 5
    run("--only internvl muirbench")
    assert [one.sample.id for one in answered].count("1") == 5
    assert [cells[0] for cells in rows().values()] == ["3, 1 failed"] * 5  # the copy has a broken image
    assert (rows()["baseline"][3:], rows()["gating"][3:], rows()["budget"][3:]) == (
        ["56.81", ""],
        ["57.88", "+1.07"],
        ["", ""],
    )
    for variant, strength, budget in [("budget", 0, 256), ("gating", 2, None), ("gating and budget", 2, 256)]:
        records = list(read_records(journal_files([f"out/internvl-muirbench/{variant.replace(' ', '_')}"])))
        assert [records[0].run["configs"][0][name] for name in ("gate_strength", "plan_budget")] == [strength, budget]
        assert rows()[variant][1] == f"{100 * sum(record.correct for record in records) / 3:.2f}"


@pytest.mark.long
def test_every_model_runs_on_its_benchmark(run):
    run()
    text = Path("out/tables.md").read_text()
    assert text.count("\n## ") == 4 and "unfinished" not in text and "not run" not in text
    assert all(figure in text for figure in ("50.45", "54.18", "55.56", "56.38", "55.55", "56.40"))
