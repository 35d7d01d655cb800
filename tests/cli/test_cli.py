import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hf_pulse
import reference
import tiny
from hf_pulse.cli.main import main
from hf_pulse.evaluation.records import journal_files, read_records
from hf_pulse.extras import require
from hf_pulse.measuring.reporting.terminal import safely
from media import numbered, write_video


@pytest.fixture
def ask(saved, tmp_path):
    paths = [str(tmp_path / f"é {seed}.png") for seed in range(2)]
    for seed, path in enumerate(paths):
        tiny.picture(seed).save(path)
    return [
        "ask",
        *paths,
        "-q",
        "Which image shows a cat? <script>",
        "--model",
        saved("qwen3_vl"),
        "--method",
        "pulse_grounded",
    ]


@pytest.fixture
def tune(saved, tmp_path, ask):
    rows = "".join(f"Why {index}?,é 0.png|é 1.png,x|y,{'AB'[index % 2]}\n" for index in range(12))
    (tmp_path / "q.csv").write_text("question,images,choices,answer\n" + rows, encoding="utf-8")
    places = ["--journal", str(tmp_path / "journal"), "--output", str(tmp_path / "tuned.json")]
    return ["tune", str(tmp_path / "q.csv"), "--model", saved("qwen3_vl"), "--set", "focus_budget=3", *places]


def test_ask_streams_the_reply_and_json_stands_alone_on_standard_output(ask, capsys):
    assert main([*ask, "--json"]) == 0
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert reference.WELL_FORMED.fullmatch(result["text"])
    assert [block["images"] for block in result["blocks"] if block["kind"] == "focus"] == [[1], [2]]
    assert "Loading" in printed.err
    assert main(ask) == 0
    shown = safely(result["answer"])  # a random model writes control characters
    assert capsys.readouterr().out.endswith(f"<answer>{shown}</answer>\nAnswer: {shown}\n")


def test_by_default_ask_measures_and_ends_with_the_answer_and_its_files(ask, tmp_path, capsys):
    command = [*ask[:3], "-q", "Which images show a cat?", *ask[5:7], "--set", "threshold=-99"]
    assert main(command) == 0
    assert capsys.readouterr().out.endswith(f"\nAnswer: Image 1, Image 2\nImage 1: {ask[1]}\nImage 2: {ask[2]}\n")
    assert main([*command, "--paths"]) == 0
    assert capsys.readouterr().out.splitlines() == ask[1:3]
    for _ in range(2):  # its own table may be replaced
        assert main([*command, "--json", "--csv", str(tmp_path / "t.csv")]) == 0
        result = json.loads(capsys.readouterr().out)
    assert (result["images"], result["sources"], result["plan"]["operator"]) == ([1, 2], ask[1:3], "list")
    assert 0 < result["confidence"] <= 1
    rows = csv.DictReader((tmp_path / "t.csv").read_text(encoding="utf-8-sig").splitlines())
    for number, (row, values) in enumerate(zip(rows, result["evidence"], strict=True), 1):
        assert (row["image"], row["source"], row["in_answer"]) == (str(number), ask[number], "yes")
        assert {name: float(row[name]) for name in values} == values


@pytest.mark.parametrize("flag", ["--trace", "--html", "--csv"])
def test_an_output_never_replaces_a_file_of_another_kind(ask, flag, capsys):
    before = Path(ask[1]).read_bytes()
    assert main(["ask", flag, *ask[1:]]) == 1
    assert "will not overwrite" in capsys.readouterr().err
    assert Path(ask[1]).read_bytes() == before


def test_ask_writes_a_report_and_a_trace_that_analyze_reads(ask, tmp_path, capsys):
    outputs = ["--html", str(tmp_path / "r.html"), "--trace", str(tmp_path / "t.json")]
    assert main([*ask, "--method", "satm", "--set", "caption_budget=2", "--max-new-tokens", "20", *outputs]) == 0
    assert "cat? &lt;script&gt;" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert main(["analyze", str(tmp_path / "t.json"), "--output", str(tmp_path / "out")]) == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "merge_satm.png",
        "position_satm.png",
        "pulses.png",
        "report.html",
    ]
    assert "| satm   | 1 " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ask", "gone.png", "-q", "Why?"], "gone.png"),
        (["ask", "-q", "<image>?"], "1 <image> marks, but there are 0 images"),
        (["ask", "-q", "Why?", "--set", "blind=maybe"], "blind must be bool"),
        (["ask", "-q", "Why?", "--html", "no/such/folder.html"], "cannot write"),
        (["ask", "-q", "Is <image 1> red?"], "<image 1> names no image"),
        (["ask", "-q", "Which?", "--several"], "need choices"),
        (["eval", "--questions", __file__], "test_cli.py, line 1: no header"),
        (["compare", ".", "--judge", "http://127.0.0.1"], "go together"),
        (["compare", "nowhere"], "nowhere does not exist"),
        (["analyze", "nowhere.json"], "nowhere.json"),
        (["tune", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_a_failure_is_one_line_before_any_model_loads(words, message, capsys):
    assert main(words) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_tune_saves_a_config_that_ask_loads(tune, ask, tmp_path, capsys):
    assert main([*tune, "--try", "gate_strength=0.5,8", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["searched_on"], report["held_out"]["samples"], len(report["trials"])) == (6, 6, 3)
    assert hf_pulse.PulseFocusConfig.load(tmp_path / "tuned.json").to_dict() == report["config"]
    assert main([*ask, "--config", str(tmp_path / "tuned.json")]) == 0
    assert main([*ask, "--config", str(tmp_path / "tuned.json"), "--method", "scan"]) == 1

    assert main([*tune, "--try", "gate_strength=0.5"]) == 0
    assert "On 6 held-out questions" in capsys.readouterr().out
    (edited := hf_pulse.PulseFocusConfig(focus_budget=7)).save(tmp_path / "tuned.json")
    assert main([*tune, "--try", "gate_strength=0.5"]) == 1
    assert "was edited" in capsys.readouterr().err
    assert hf_pulse.PulseFocusConfig.load(tmp_path / "tuned.json") == edited


@pytest.mark.slow
@pytest.mark.parametrize("finished", [0, 3])
def test_ctrl_c_leaves_no_traceback_and_loses_no_finished_sample(tune, tmp_path, finished):
    def count():
        return len(list(read_records(journal_files([tmp_path]))))

    def allow_interrupts():  # a shell's background jobs inherit an ignored SIGINT
        signal.signal(signal.SIGINT, signal.default_int_handler)

    command = [Path(sys.executable).with_name("hf-pulse"), *tune]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=allow_interrupts) as process:
        time.sleep(1.5)  # for 0, this lands while torch is being imported
        while count() < finished and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert count() >= finished


def test_tasks_path(capsys):
    assert main(["tasks-path"]) == 0
    assert Path(capsys.readouterr().out.strip(), "blink.yaml").is_file()


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[plot\]"'):
        require("no_such_library.figure", "plot")


def test_several_questions_give_what_each_gives_alone(ask, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    questions = ["Which images show a cat?", "Which images do not show a dog?"]
    start, alone = [*ask[:3], *ask[5:7], "--set", "threshold=-99", "--no-cache"], []
    for question in questions:
        assert main([*start, "-q", question, "--json"]) == 0
        alone.append({"question": question, **json.loads(capsys.readouterr().out)})
    both = [*start, "-q", questions[0], "-q", questions[1]]
    assert main([*both, "--json", "--csv", "t.csv", "--html", "r.html", "--trace", "t.json"]) == 0
    printed = capsys.readouterr()
    assert printed.err.count("Loading") == 1
    for line, expected in zip(printed.out.splitlines(), alone, strict=True):
        assert all(json.loads(line)[name] == expected[name] for name in ("question", "answer", "images", "plan"))
    assert [hf_pulse.Trace.load(f"t.{number}.json").question for number in (1, 2)] == questions
    assert Path("r.html").read_text(encoding="utf-8").count("<section>") == 2
    head, *rows = csv.reader(Path("t.csv").read_text(encoding="utf-8-sig").splitlines())
    assert head[2:6] == ["in_answer_1", "in_answer_2", *alone[0]["evidence"][0], *alone[1]["evidence"][0]]
    assert [row[2:4] for row in rows] == [["yes" if n in one["images"] else "no" for one in alone] for n in (1, 2)]
    assert main(both) == 0
    assert f"Image 2: {ask[2]}\n\nQuestion: {questions[1]}\nAnswer: {alone[1]['answer']}\n" in capsys.readouterr().out
    assert main([*start, "-q", questions[0], "-q", questions[0], "--paths"]) == 0
    assert capsys.readouterr().out.splitlines() == ask[1:3]


def test_ask_uses_the_cache_on_disk_unless_told_not_to(ask, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_PULSE_CACHE", str(folder := tmp_path / "kept"))
    command = [*ask[:3], "-q", "Which images show a cat?", *ask[5:7], "--exhaustive"]
    assert (main([*command, "--no-cache"]), folder.exists()) == (0, False)
    assert (main(command), any(folder.iterdir())) == (0, True)


def test_ask_says_once_what_it_skipped_and_how_it_sampled(ask, tmp_path, capsys):
    write_video(tmp_path / "clip.mp4", [numbered(1)] * 10)
    (tmp_path / "cut.pdf").touch()
    assert main(["ask", str(tmp_path), "-q", "Which images show a cat?", *ask[5:7], "--fps", "2", "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["sources"] == [f"{tmp_path}/clip.mp4#t=0", f"{tmp_path}/clip.mp4#t=0.5", *ask[1:3]]
    assert (printed.err.count("sampled at 2 frames a second"), printed.err.count("cut.pdf")) == (1, 1)


def test_a_question_too_long_for_the_context_is_refused_before_any_image_is_read(ask, capsys):
    for path in ask[1:3]:
        Path(path).write_bytes(b"never read")
    for method in ("pulse_measured", "scan", "direct"):
        assert main([*ask[:3], "-q", "Which images show a cat" + " or" * 40_000, *ask[5:7], "--method", method]) == 1
        assert "context" in capsys.readouterr().err.splitlines()[-1]
