"""The receipt and PDF tasks under `hf-pulse eval`, with scripted replies."""

import json

import pytest

import local_data
from hf_pulse import Result
from hf_pulse.cli.main import main
from hf_pulse.generation.decoding.replies import UNREAD
from hf_pulse.generation.jobs.job import Job

pytestmark = pytest.mark.slow
REPLIES = {
    "total": Result("9 MYR", "9 MYR"),
    "date": Result("2018-06-03", "2018-06-03"),
    "shop": Result("The name of the shop is A & B Sdn. Bhd.", None, notes=[UNREAD]),
    "Who?": Result("sitting", "sitting"),
    "How many?": Result("none", "none"),
    "Why?": Result("I cannot tell.", None),
    "When?": Result("It was surely on a day in the spring.", None, notes=[UNREAD]),
}


@pytest.fixture
def evaluate(saved, own_tasks_only, tmp_path, monkeypatch):
    """Returns lmms-eval's figures, and the sources of each question."""
    local_data.write_documents(tmp_path)
    given = []
    monkeypatch.setenv("HF_PULSE_DATA", "")  # so that what --data sets is undone

    def reply(job):
        given.append(job.questions[0].sources)
        return [next(result for word, result in REPLIES.items() if word in job.questions[0].text)]

    def run(task, *more):
        options = ["--methods", "direct", "--tasks", task, "--data", tmp_path, "--output", tmp_path / "runs", *more]
        assert main(list(map(str, ["eval", "--model", saved("idefics3"), *options]))) == 0
        row = json.loads(max(tmp_path.rglob("*results.json")).read_text())["results"][task]
        return {name.removesuffix(",none"): value for name, value in row.items()}, given

    monkeypatch.setattr(Job, "run", reply)
    return run


def compared(folder, capsys, *flags):
    capsys.readouterr()
    assert main(["compare", str(folder / "runs"), "--json", *flags]) == 0
    (row,) = json.loads(capsys.readouterr().out)[0]["overall"]
    return row["samples"], round(row["accuracy"])


def test_a_receipt_is_given_as_its_file_and_a_limited_rerun_leaves_the_full_run(evaluate, tmp_path, capsys):
    figures, given = evaluate("pulse_receipts")
    assert given == [[str(tmp_path / "receipts/images/0.jpg")]] * 3
    assert [figures[f"accuracy_{field}"] for field in ("total", "date", "shop")] == [100, 0, 100]
    evaluate("pulse_receipts", "--limit", "2")
    assert compared(tmp_path, capsys) == (3, 67)


def test_a_pdf_is_given_as_its_pages_and_neither_a_sentence_nor_a_failure_abstains(evaluate, tmp_path, capsys):
    figures, given = evaluate("pulse_mmlongbench_doc")
    assert given == [[f"{tmp_path}/pdfs/documents/report.pdf#page={page}" for page in (1, 2)]] * 5
    near = 100 * 4 / 7  # three edits turn kitten into sitting
    expected = {"score_fact": near, "score_other": 0, "score_unanswerable": 100 / 3, "score": (near + 100) / 5}
    expected |= {"accuracy_fact": 100, "failed": 20, "f1": near / 2}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert compared(tmp_path, capsys) == compared(tmp_path, capsys, "--rescore") == (5, 40)
