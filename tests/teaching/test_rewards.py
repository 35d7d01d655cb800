"""GRPO with the gate: the trainer, and the reward stage of `hf-pulse teach`."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pytest
import torch
from peft import LoraConfig
from safetensors.torch import load_file

import hf_pulse
import pupils
import tiny
from hf_pulse.cli.main import main
from hf_pulse.generation.jobs.request import Budgets
from hf_pulse.models.backend import Backend
from hf_pulse.teaching import course, sampling, training
from hf_pulse.teaching.config import TeachingConfig
from running import SHORT

if tiny.OLD:
    pytest.skip("the venv's datasets needs a newer hub than this transformers allows", allow_module_level=True)
trl = pytest.importorskip("trl")

import datasets  # noqa: E402

from hf_pulse.teaching import grpo  # noqa: E402

ROOT = Path(__file__).parents[2]
BRIEF = SHORT.replace(plan_budget=1, focus_budget=1, max_cycles=1, summary_budget=0)


def row(text, images, choices=("left", "right"), **more):
    return {"prompt": [{"role": "user", "content": text}], "images": images, "choices": list(choices), **more}


def says_b(pulse_results, **_):
    return [float(result.answer == "B") for result in pulse_results]


def trainer_for(folder, name="internvl", rows=None, config=SHORT, lora=True, rewards=says_b, **options):
    model, processor = tiny.build(name, "sdpa")
    model.generation_config.update(do_sample=True, top_k=1, repetition_penalty=2.0)  # the sampler must not heed these
    usual = {"num_generations": 2, "per_device_train_batch_size": 4, "bf16": False, "logging_steps": 1}
    return hf_pulse.teaching.PulseGRPOTrainer(
        model,
        rewards,
        trl.GRPOConfig(str(folder), use_cpu=True, disable_tqdm=True, save_strategy="no", **usual | options),
        datasets.Dataset.from_list(rows or [row("Which?", tiny.pictures(2))]),
        processing_class=processor,
        peft_config=LoraConfig(target_modules=".*language_model.*_proj", lora_alpha=32) if lora else None,
        pulse_config=config,
    )


def sampled_and_scored(trainer, rows, monkeypatch, strength=None):
    """The log-probabilities of the sampler and of the loss, and the batch, as TRL hands them to its loss."""
    seen, score = [], trainer._get_per_token_logps_and_entropies  # noqa: SLF001
    monkeypatch.setattr(
        trainer, "_get_per_token_logps_and_entropies", lambda *a, **k: seen.append(score(*a, **k)) or seen[-1]
    )
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    batch = trainer._prepare_inputs([dict(one) for one in rows for _ in range(2)])  # noqa: SLF001
    if strength is not None:
        trainer.pulse_config = trainer.pulse_config.replace(gate_strength=strength)
    trainer.compute_loss(trainer.model, batch)
    return batch["sampling_per_token_logps"], seen[-1][0], batch


UNEVEN = [row("Which?", tiny.pictures(2)), row("Why is <image 3> so odd?", tiny.pictures(3, 2), choices=())]


@pytest.mark.parametrize("name", ["internvl", "qwen3_vl", "idefics3", "gemma3_narrow"])
def test_the_loss_scores_the_distribution_that_was_sampled(name, tmp_path, monkeypatch):
    trainer = trainer_for(tmp_path, name, lora=name != "idefics3", temperature=0.7)
    drawn, scored, batch = sampled_and_scored(trainer, UNEVEN, monkeypatch)
    torch.testing.assert_close(scored, drawn, atol=5e-4, rtol=1e-4)
    assert len({tuple(ids) for ids in batch["completion_ids"].tolist()}) == 4
    in_loss = (batch["tool_mask"] * batch["completion_mask"]).bool()
    assert torch.equal(in_loss, drawn < 0)
    tokenizer = trainer.processing_class.tokenizer
    for ids, mask in zip(batch["completion_ids"], in_loss, strict=True):
        assert "<focus:I" in tokenizer.decode(ids) and "focus:I" not in tokenizer.decode(ids[mask])


def test_a_loss_without_the_gate_would_show(tmp_path, monkeypatch):
    drawn, scored, _ = sampled_and_scored(trainer_for(tmp_path), UNEVEN, monkeypatch, strength=0.0)
    assert (drawn - scored).abs().max() > 0.05


def test_the_reward_rises_on_a_toy_task(tmp_path):
    """The right letter depends on the picture alone, so one answer to both would earn a half."""

    def correct(pulse_results, answer, **_):
        return [float(result.answer == gold) for result, gold in zip(pulse_results, answer, strict=True)]

    rows = [row("Which?", [tiny.picture(seed)], answer=gold) for seed, gold in [(1, "A"), (5, "B")]]
    options = {"num_generations": 8, "per_device_train_batch_size": 16}
    options |= {"learning_rate": 2e-3, "lr_scheduler_type": "constant"}
    trainer = trainer_for(tmp_path, rows=rows, config=BRIEF, rewards=correct, max_steps=12, **options)
    trainer.train()
    rewards = [line["reward"] for line in trainer.state.log_history[:-1]]
    assert rewards[0] < 0.6 and fmean(rewards[-3:]) > 0.8, rewards


def test_trls_options_work_and_the_log_tells_of_the_replies(tmp_path):
    results = []

    def noting(pulse_results, completions, **_):
        assert [one[0]["content"] for one in completions] == [result.text for result in pulse_results]
        results.extend(pulse_results)
        return list(range(len(pulse_results)))

    options = {"beta": 0.1, "num_iterations": 2, "mask_truncated_completions": True, "learning_rate": 1e-2}
    trainer = trainer_for(tmp_path, rows=UNEVEN, rewards=noting, max_steps=2, **options)
    trainer.train()
    first, second, _ = trainer.state.log_history
    assert first["kl"] == pytest.approx(0, abs=1e-6) and second["kl"] > 1e-4 and first["grad_norm"] > 0
    assert first["reply_length"] == fmean(result.tokens_written for result in results)
    assert (first["forced_closings"], first["completions/clipped_ratio"]) == (1, 0)


def test_a_row_is_asked_as_ask_would_ask_it(tmp_path):
    trainer, images = trainer_for(tmp_path), tiny.pictures(2)
    parts = [{"type": "image"}, {"type": "text", "text": "Is it like "}, {"type": "image"}]
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": parts}]
    question = trainer.question_in({"prompt": prompt, "images": images})
    assert (question.system, question.text, list(question.images.values())) == (
        "Be brief.",
        "Is it like <image>",
        images,
    )
    with pytest.raises(ValueError, match="one user turn"):
        trainer.question_in({"prompt": [*prompt, {"role": "assistant", "content": "No."}], "images": images})
    with pytest.raises(ValueError, match="does not support top_p, a blind or measured pulse_config"):
        trainer_for(tmp_path, config=hf_pulse.PulseFocusConfig.grounded(), top_p=0.9)


@pytest.fixture
def teach(saved, tmp_path, monkeypatch):
    """Runs the command in a folder with an album and a question that measured focus cannot plan."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Budgets.__new__, "__defaults__", (64, 100))  # a random model writes until its budget ends
    pupils.write_album("photos", monkeypatch)
    Path("own.csv").write_text("question,images,choices,answer\nTell a story.,photos/1.jpg|photos/2.jpg,x|y,y")

    def run(output, line):
        model = [] if "--adapter" in line else ["--model", saved("internvl")]
        return main(["teach", *line.split(), "--output", output, *model, "--replies", "4", "--no-cache"])

    return run


def weights(folder):
    return load_file(Path(folder, "adapter_model.safetensors"))


def test_rewards_follow_the_lessons_and_resume_to_the_same_weights(teach, monkeypatch, capsys):
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY", 1)
    monkeypatch.setattr("hf_pulse.evaluation.sample.Sample.accepts", lambda *_: bool(torch.rand(()) < 0.5))
    line = "photos --steps 1 --reward-steps 2 --questions own.csv --reward-learning-rate 0.01"
    assert teach("whole", line) == 0 and "step 2: reward " in capsys.readouterr().err
    calls = []

    def stopping(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return sampling.sampled(*arguments)

    monkeypatch.setattr(grpo, "sampled", stopping)
    with pytest.raises(KeyboardInterrupt):
        teach("resumed", line)
    (stopped,) = Path().glob("resumed.unfinished-*/rewards/checkpoint-1")
    before = weights(stopped)
    monkeypatch.setattr(training, "pass_for", None)  # no lesson is taught again
    assert teach("resumed", line) == 0 and len(calls) == 3
    torch.testing.assert_close(weights("resumed"), weights("whole"))
    assert any((value - before[name]).abs().max() > 1e-3 for name, value in weights("resumed").items())
    assert [json.loads(one)["step"] for one in Path("resumed/rewards.jsonl").read_text().splitlines()] == [1, 2]


def test_rewards_start_from_a_model_or_an_adapter_and_keep_its_config(teach):
    line = "--questions own.csv --reward-steps 2 --reward-learning-rate"
    assert teach("first", f"{line} 0.01 --steps 0 --gate-strength 3 --rank 2") == 0
    assert teach("second", f"{line} 1e-9 --adapter first") == 0
    assert hf_pulse.PulseFocusConfig.load("second/pulse_config.json") == hf_pulse.PulseFocusConfig(gate_strength=3)
    assert TeachingConfig.load("second/teaching.json").rank == 2
    assert all(value.any() for value in weights("first").values())
    torch.testing.assert_close(weights("second"), weights("first"))


def test_lessons_go_on_from_an_adapter_and_make_it_a_taught_one(teach):
    assert teach("first", "--questions own.csv --reward-steps 1 --steps 0 --gate-strength 3 --rank 2") == 0
    assert teach("second", "photos --adapter first --steps 2 --learning-rate 1e-4") == 0
    assert hf_pulse.PulseFocusConfig.load("second/pulse_config.json") == TeachingConfig(gate_strength=3).pulse
    changes = [(value - weights("first")[name]).abs().max() for name, value in weights("second").items()]
    assert 0 < max(changes) < 1e-3


def test_the_teachers_questions_for_rewards_are_new_and_marked_by_its_answers(tmp_path, monkeypatch):
    backend, given = Backend(*tiny.shared("internvl"), hf_pulse.ImageCache()), []
    album = pupils.write_album(tmp_path / "photos", monkeypatch)
    monkeypatch.setattr(course, "train_into", lambda *arguments: given.extend(arguments[-2]))
    (lesson,) = course.teach(backend, album, tmp_path / "adapter", TeachingConfig(1, reward_steps=12))
    assert len(given) > 6 and not any(one.question == example.question for one in given for example in lesson)
    for question, is_right, gold in given:
        assert is_right(gold) and not any(map(is_right, {*question.choices, "77"} - {gold}))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("photos --steps 0", "steps must be at least 1"),
        ("photos --adapter any", "--adapter needs --steps or --reward-steps"),
        ("photos --adapter any --reward-steps 1 --rank 4", "takes no --rank"),
        ("--steps 0 --reward-steps 1", "needs at least 8 pictures"),
        ("photos --steps 0 --reward-steps 1 --questions own.csv", "would not be used"),
        ("photos --reward-steps 1", 'needs trl: run `pip install ".[rewards]"`'),
    ],
)
def test_what_cannot_work_is_refused_before_the_model_loads(line, message, teach, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "trl", None)
    assert teach("adapter", line) == 1
    assert message in (said := capsys.readouterr().err) and "Loading" not in said


def test_the_example_script_trains_an_adapter_that_loads(teach, saved, monkeypatch):
    line = {"question": "Which?", "images": ["photos/1.jpg", "photos/2.jpg"], "choices": ["x", "y"], "answer": "B"}
    Path("train.jsonl").write_text(f"{json.dumps(line)}\n" * 2)
    options = "--max_steps 1 --num_generations 4 --gradient_accumulation_steps 2 --max_completion_length 100"
    words = f"x --model {saved('internvl')} --questions train.jsonl --output_dir grpo --use_cpu --bf16 false {options}"
    monkeypatch.setattr(sys, "argv", words.split())
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    runpy.run_path(str(ROOT / "examples/training/grpo_8b.py"))
    name = "model.language_model.layers.0.self_attn.q_proj.weight"
    trained, before = hf_pulse.load(adapter="grpo").model, tiny.shared("internvl")[0]
    assert not torch.equal(trained.get_parameter(name), before.get_parameter(name))


LAUNCHED = """
import os, sys, pytest, pupils, torch
from hf_pulse.cli.main import main
from hf_pulse.generation.jobs.request import Budgets
from hf_pulse.teaching import grpo, rewarding, training

asked = []

def sampled(backend, questions, *rest, sampled=grpo.sampled):
    asked.append((questions[0].wording, questions[0].sources))
    return sampled(backend, questions, *rest)

def reward(backend, adapted, *rest, reward=rewarding.reward):
    learning = lambda: torch.cat([one.detach().flatten() for one in adapted.parameters() if one.requires_grad])
    before, log = learning(), reward(backend, adapted, *rest)
    torch.save((asked, before, learning()), os.environ["RANK"] + ".pt")
    return log

grpo.sampled, rewarding.reward, training._LOG_EVERY, Budgets.__new__.__defaults__ = sampled, reward, 1, (64, 100)
pupils.write_album("photos", pytest.MonkeyPatch(), 0)
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.slow
@pytest.mark.long
def test_two_processes_take_their_own_questions_and_agree_on_the_weights(teach, saved):
    Path("launched.py").write_text(LAUNCHED)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc_per_node", "2", "launched.py"]
    line = f"teach photos --output adapter --model {saved('internvl')} --steps 2 --reward-steps 3 --device cpu"
    paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    done = subprocess.run(
        [*launcher, *line.split()], env=os.environ | paths, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0 and "step 3: reward" in done.stderr, done.stderr[-3000:]
    (first, before, after), (second, _, other) = (torch.load(f"{rank}.pt") for rank in "01")
    assert len(first) == len(second) == 3 and not any(one in first for one in second)
    assert torch.equal(after, other) and not torch.equal(after, before) and weights("adapter")
