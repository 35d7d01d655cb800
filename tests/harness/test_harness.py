"""The real lmms-eval and lm-eval commands."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

import pytest

import local_data
import tiny
from hf_pulse.cli.evaluate import tasks_path
from hf_pulse.cli.main import main
from hf_pulse.evaluation.records import journal_files, read_records
from hf_pulse.evaluation.runs import read_runs

pytestmark = pytest.mark.slow
BIN = Path(sys.executable).parent
SHORT = "plan_budget=2,focus_budget=3,max_cycles=1,summary_budget=0,answer_budget=2"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    local_data.write_benchmarks(root := tmp_path_factory.mktemp("data"))
    local_data.write_questions(root, 41)
    return root


def environment(data, **more):
    ours = {"HF_PULSE_DATA": data, "HF_PULSE_COCO": data / "coco", "HF_PULSE_QUESTIONS": data / "questions.jsonl"}
    tests = Path(__file__).parents[1]
    ours["PYTHONPATH"] = f"{tests / 'quick_start'}{os.pathsep}{tests.parent}"  # this checkout, whichever is installed
    return {
        **os.environ,
        **{name: str(value) for name, value in {**ours, "HF_DATASETS_CACHE": data / "cache", **more}.items()},
    }


def lmms_arguments(model, model_args, tasks, out, *more):
    return [
        "--model",
        model,
        "--model_args",
        f"{model_args},journal={out}/journal",
        "--tasks",
        tasks,
        "--include_path",
        tasks_path(),
        "--output_path",
        str(out),
        *more,
    ]


def run(command, data, **variables):
    done = subprocess.run(
        command, env=environment(data, **variables), cwd=data, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def scores(out, done):
    found = list(out.rglob("*results*.json"))
    assert found, (done.stdout + done.stderr)[-3000:]
    return json.loads(found[0].read_text())["results"]


def journal(out):
    return list(read_records(journal_files([out / "journal"])))


def two_ranks():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = ["--master_addr", "127.0.0.1", "--master_port", str(probe.getsockname()[1])]
    return [BIN / "torchrun", "--nproc_per_node", "2", *address, "-m", "lmms_eval"]


def test_pulse_internvl_runs_every_task(saved, data, tmp_path):
    groups = ["pulse_blink", "pulse_mathverse", "pulse_visual_haystacks"]
    large = [f"pulse_visual_haystacks_single_{size}" for size in (500, 1000, 10000)]
    tasks = [*groups, *large, *(name for name in local_data.task_configs() if not name.startswith(tuple(groups)))]
    tasks = [name for name in tasks if not name.startswith("pulse_kinds_")]
    arguments = lmms_arguments(
        "pulse_internvl",
        f"pretrained={saved('internvl')},max_patches=3,method=pulse,{SHORT}",
        ",".join(tasks),
        tmp_path,
    )
    tiny.picture(0).save(whole := tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:400])
    (own := tmp_path / "own.csv").write_text("id,question,images,answer\nwhole,Why?,whole.png,1\ncut,Why?,cut.png,1\n")
    command = [BIN / "lmms-eval", *arguments, "--batch_size", "3", "--limit", "5", "--log_samples"]
    results, records = scores(tmp_path, run(command, data, HF_PULSE_QUESTIONS=own)), journal(tmp_path)
    assert set(local_data.task_configs()) - set(results) == {"pulse_kinds_de", "pulse_kinds_es"}
    assert {"accuracy_which,none", "accuracy_lacks,none", "truncated,none"} <= set(results["pulse_kinds"])
    failed = sorted((record.benchmark, record.id) for record in records if record.error)
    assert failed == [("own", "cut"), ("pulse_muirbench", "3")]
    assert (
        results["pulse_muirbench"]["failed,none"]
        == results["pulse_muirbench"]["unanswered,none"]
        == pytest.approx(100 / 3)
    )
    assert all(record.text.startswith("<plan>") and record.tokens for record in records if not record.error)
    blink = [record for record in records if record.benchmark == "pulse_blink"]
    by_subtask = [
        [record.answer == record.gold for record in blink if record.group == group]
        for group in {record.group for record in blink}
    ]
    assert (len(blink), len(by_subtask)) == (16, 14)
    assert results["pulse_blink"]["accuracy,none"] == pytest.approx(
        100 * fmean(record.answer == record.gold for record in blink)
    )
    assert results["pulse_blink"]["accuracy_macro,none"] == pytest.approx(100 * fmean(map(fmean, by_subtask)))
    assert results["pulse_blink"]["tokens,none"] == pytest.approx(fmean(record.tokens for record in blink))


def test_pulse_qwen3_vl_on_lmms_evals_own_tasks(saved, data, tmp_path):
    """The hub ids resolve to the local copies, because the command runs in their folder."""
    arguments = lmms_arguments(
        "pulse_qwen3_vl",
        f"pretrained={saved('qwen3_vl')},max_pixels=256,{SHORT}",
        "muirbench,blink_art_style",
        tmp_path,
    )
    results = scores(tmp_path, run([BIN / "lmms-eval", *arguments, "--limit", "2"], data, HF_TOKEN="unused"))
    records = journal(tmp_path)
    assert all(record.tokens > 16 and record.text.endswith(f"<answer>{record.answer}</answer>") for record in records)
    assert any(record.correct for record in records)
    for benchmark, task, metric in [
        ("muirbench", "muirbench", "muirbench_score_overall,flexible-extract"),
        ("blink", "blink_art_style", "blink_acc,none"),
    ]:
        assert results[task][metric] == fmean(record.correct for record in records if record.benchmark == benchmark)


@pytest.mark.long
def test_two_processes_and_a_killed_run_score_as_one_unbroken_run(saved, data, tmp_path):
    def arguments(name):
        return lmms_arguments(
            "pulse_hf",
            f"pretrained={saved('idefics3')},method=pulse_grounded,focus_budget=9",
            "pulse_local",
            tmp_path / name,
        )

    def outcome(name, done):
        replies = sorted((record.id, record.text) for record in journal(tmp_path / name))
        row = scores(tmp_path / name, done)["pulse_local"]
        return replies, [pytest.approx(row[f"{metric},none"]) for metric in ("accuracy", "accuracy_macro", "tokens")]

    unbroken = outcome("one", run([BIN / "lmms-eval", *arguments("one")], data))
    assert len(unbroken[0]) == 41

    assert outcome("two", run([*two_ranks(), *arguments("two")], data, ACCELERATE_USE_CPU=1)) == unbroken
    assert len(journal_files([tmp_path / "two"])) == 2

    command = [BIN / "lmms-eval", *arguments("killed")]
    with subprocess.Popen(
        command, env=environment(data), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while (
            process.poll() is None
            and sum(path.read_bytes().count(b"\n") for path in tmp_path.glob("killed/journal/*")) < 15
        ):
            time.sleep(0.02)
        process.kill()
    (path,) = tmp_path.glob("killed/journal/*")
    kept = path.read_bytes()
    assert 15 <= kept.count(b"\n") < 41
    path.write_bytes(kept + kept[:200])
    assert outcome("killed", run(command, data)) == unbroken
    assert path.read_bytes().startswith(kept)


@pytest.mark.long
def test_a_rank_whose_replies_are_all_cached_holds_up_no_other(saved, data, tmp_path):
    arguments = lmms_arguments("pulse_hf", f"pretrained={saved('idefics3')},{SHORT}", "pulse_local", tmp_path)
    for limit in ("2", "3"):  # the third question goes to the first rank
        command = [*two_ranks(), *arguments, "--use_cache", tmp_path / "cache", "--limit", limit]
        done = run(command, data, ACCELERATE_USE_CPU=1)
    assert "served from cache" in done.stdout + done.stderr
    assert [(len(one.records), one.is_aborted) for one in read_runs([tmp_path / "journal"])] == [(3, False)]


def test_hf_pulse_eval_runs_several_methods_then_compare_and_analyze_read_the_run(saved, data, tmp_path):
    options = [
        "--model",
        saved("internvl"),
        "--model-args",
        "focus_budget=3,max_new_tokens=150,max_patches=1",
        "--methods",
        "direct,pulse_grounded,scan",
    ]
    done = run(
        [
            BIN / "hf-pulse",
            "eval",
            *options,
            "--tasks",
            "pulse_needles",
            "--limit",
            "4",
            "--trace",
            "--output",
            tmp_path,
        ],
        data,
    )
    assert done.stdout.startswith("## pulse_needles")
    assert [line.split()[1:4:2] for line in done.stdout.splitlines()[4:7]] == [
        [name, "4"] for name in ("direct", "pulse_grounded", "scan")
    ]
    assert main(["compare", str(tmp_path)]) == 0
    assert main(["analyze", str(tmp_path), "--output", str(tmp_path / "seen")]) == 0
    assert (tmp_path / "seen/report.html").read_text().count("<section>") == 12


def test_hf_pulse_eval_fails_with_one_line_and_a_non_zero_exit(saved, own_tasks_only, tmp_path, capsys):
    model_args = f"pretrained={saved('internvl')},gate_strenght=2"
    assert main(["eval", "--model", "pulse_hf", "--model_args", model_args, "--output", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert printed.err.endswith("hf-pulse: unknown model argument 'gate_strenght'; did you mean 'gate_strength'?\n")
    assert printed.out == "" and "Traceback" not in printed.err


@pytest.mark.real
@pytest.mark.long
def test_pulse_hf_runs_smolvlm_on_needles_and_on_real_mathvision_questions(data, tmp_path, request):
    tasks, variables = "pulse_needles", {}
    try:
        tasks, variables = "pulse_needles,pulse_mathvision", {"HF_PULSE_DATA": request.getfixturevalue("public_data")}
    except pytest.skip.Exception:
        print("MathVision is left out: there is no public data")
    model_args = "pretrained=HuggingFaceTB/SmolVLM-500M-Instruct,method=scan,do_image_splitting=false"
    results = scores(
        tmp_path,
        run(
            [BIN / "lmms-eval", *lmms_arguments("pulse_hf", model_args, tasks, tmp_path), "--limit", "2"],
            data,
            **variables,
        ),
    )
    assert results["pulse_needles"]["accuracy,none"] == 100
    assert all(results[task]["failed,none"] == results[task]["unanswered,none"] == 0 for task in tasks.split(","))


def test_lm_eval_runs_a_multimodal_task(saved, data, tmp_path):
    task = {
        "task": "pictures",
        "dataset_path": str(data / "BLINK-Benchmark/BLINK"),
        "dataset_name": "Art_Style",
        "test_split": "val",
        "output_type": "generate_until",
        "doc_to_image": ["image_1", "image_2"],
        "doc_to_text": "<image> <image> {{prompt}}",
        "doc_to_target": "{{answer[1]}}",
        "generation_kwargs": {"until": ["\n"], "max_gen_toks": 4},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    (tmp_path / "pictures.yaml").write_text(json.dumps(task))
    model_args = f"pretrained={saved('qwen3_vl')},{SHORT},journal={tmp_path}/journal"
    options = [
        "--model",
        "pulse_hf",
        "--model_args",
        model_args,
        "--tasks",
        "pictures",
        "--include_path",
        tmp_path,
        "--output_path",
        tmp_path,
    ]
    results = scores(
        tmp_path, run([BIN / "hf-pulse-lm-eval", *options, "--batch_size", "2", "--apply_chat_template"], data)
    )
    records = journal(tmp_path)
    assert [bool(record.error) or "<focus:" not in record.text for record in records] == [False] * 3
    assert 0 < results["pictures"]["exact_match,none"] == pytest.approx(fmean(record.correct for record in records))
