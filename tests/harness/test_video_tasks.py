"""lmms-eval's video tasks."""

import json

import pytest
import transformers as tf

import media
import zoo
from hf_pulse.evaluation.records import journal_files, read_records

pytestmark = pytest.mark.slow
TASK = """
task: clips
dataset_path: json
dataset_kwargs: {data_files: {test: clips.jsonl}}
test_split: test
output_type: generate_until
doc_to_visual: !function clips.visual
doc_to_text: question
doc_to_target: answer
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    from lmms_eval.evaluator import simple_evaluate
    from lmms_eval.tasks import TaskManager

    from hf_pulse.harness.lmms_model import PulseHF

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    media.write_video("clip.mp4", [media.numbered(number) for number in range(80)])
    media.write_sound("sound.mp4")
    question = "Does a cat ever appear?\nA. Yes\nB. No"
    rows = [{"video": name, "question": question, "answer": "A"} for name in ("clip.mp4", "sound.mp4")]
    (tmp_path / "clips.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "clips.yaml").write_text(TASK)
    (tmp_path / "clips.py").write_text("def visual(doc):\n    return [doc['video']]\n")
    prompts, generate = [], tf.GenerationMixin.generate
    monkeypatch.setattr(
        tf.GenerationMixin,
        "generate",
        lambda model, **keywords: prompts.append(keywords["input_ids"][0]) or generate(model, **keywords),
    )

    def run(kind, method, **arguments):
        for part in (built := zoo.build(kind)):
            part.save_pretrained(kind)
        model = PulseHF(pretrained=kind, device="cpu", method=method, journal=method, max_frames=4, **arguments)
        manager = TaskManager(include_path=str(tmp_path), include_defaults=False, model_name="pulse_hf")
        simple_evaluate(model, tasks=["clips"], task_manager=manager, bootstrap_iters=0)
        done, failed = sorted(read_records(journal_files([tmp_path / method])), key=lambda record: record.id)
        assert (done.error, done.answer in ("A", "B")) == (None, True)
        assert "sound.mp4: it has sound but no picture" in failed.error
        return done, built[1].tokenizer.decode(prompts[-1])

    return run


@pytest.mark.parametrize(
    ("kind", "last_frame"), [("smolvlm", "Frame from 00:07:"), ("qwen3_vl", "<6.0 seconds>"), ("internvl", "Frame4:")]
)
def test_direct_gets_the_video_natively_and_focus_gets_its_frames(evaluate, kind, last_frame):
    assert last_frame in evaluate(kind, "direct")[1]
    done, prompt = evaluate(kind, "pulse_grounded", focus_budget=2)
    assert "Image 4:" in prompt
    assert done.text.count("<focus:") == 4
    assert evaluate(kind, "pulse_measured", threshold=-99)[0].answer == "A"
