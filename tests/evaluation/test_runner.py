"""The journal, the runner and tuning."""

from dataclasses import replace
from functools import partial

import pytest
import torch

import tiny
from hf_pulse import Result
from hf_pulse.evaluation import runner as running
from hf_pulse.evaluation.question_file import read_questions
from hf_pulse.evaluation.records import Record, journal_files, read_records
from hf_pulse.evaluation.runner import Protocol, Runner
from hf_pulse.evaluation.tuning import split, tune
from hf_pulse.generation.jobs.job import Job
from hf_pulse.methods.options import configure
from hf_pulse.models.backend import Backend
from local_server import serving
from running import SHORT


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
    replace(runner, options={"do_sample": True}).run(samples[:1])
    tiny.picture(9).save(tmp_path / "0.png")
    runner.run(read_questions(tmp_path / "q.csv")[:1])
    monkeypatch.setattr(running, "__version__", "9")
    runner.run(samples[:1])
    assert len(batches) == 5


@pytest.mark.parametrize(
    "change",
    [
        lambda model, processor: setattr(processor, "chat_template", "Hello. " + processor.chat_template),
        lambda model, processor: setattr(model.generation_config, "repetition_penalty", 1.3),
        lambda model, processor: setattr(processor.image_processor, "max_patches", 1),
        lambda model, processor: processor.tokenizer.add_tokens(["Why"]),
        lambda model, processor: setattr(model.config.text_config, "rms_norm_eps", 0.1),
        lambda model, processor: model.lm_head.weight.data.mul_(2),
    ],
    ids=["template", "generation config", "tiles", "tokenizer", "model config", "weights"],
)
def test_a_changed_model_or_processor_is_run_again(runner, samples, batches, change):
    runner = replace(runner, backend=Backend(*(loaded := tiny.build("internvl"))))
    runner.run(samples[:2])
    runner.run(samples[:2])
    change(*loaded)
    runner.run(samples[:2])
    assert batches == [2, 2]


def test_an_image_that_changes_at_its_url_is_run_again(runner, samples, batches, tmp_path):
    served = [(tmp_path / "0.png").read_bytes()]
    with serving(lambda request: (200, served[-1])) as url:
        sample = replace(samples[0], images=lambda: [f"{url}/cat.png"])
        runner.run([sample])
        runner.run([sample])
        served.append((tmp_path / "1.png").read_bytes())
        runner.run([sample])
    assert batches == [1, 1]


@pytest.mark.parametrize("method", ["pulse_measured", "scan"])
@pytest.mark.filterwarnings("ignore:skipped image")
def test_a_haystack_with_a_missing_or_broken_file_fails(runner, samples, tmp_path, method):
    (tmp_path / "broken.png").write_text("no picture")
    haystacks = [
        replace(samples[0], id=name, text="Which image shows a cat?", images=[tmp_path / "0.png", tmp_path / name].copy)
        for name in ("missing.png", "broken.png", "1.png")
    ]
    missing, broken, whole = replace(runner, method=configure(method)).run(haystacks)
    assert ("missing.png" in missing.error, "broken.png" in broken.error, whole.error) == (True, True, None)


@pytest.mark.parametrize("method", ["direct", "pulse_measured", "scan", "satm"])
def test_a_system_prompt_reaches_every_prompt_that_answers(runner, samples, method):
    prompts, (model, processor) = [], (runner.backend.model, runner.backend.processor)
    sample = replace(samples[0], text="Which image shows a cat?", images=lambda: tiny.pictures(2), system="Own.")
    config = {"caption_budget": 2} if method == "satm" else None
    protocol = Protocol(system_prompt="Typed.", default_system_prompt="Unused.")
    runner = replace(runner, method=configure(method, config), protocol=protocol, options={"max_new_tokens": 40})

    def watch(module, args, kwargs):
        prompts.extend(processor.tokenizer.batch_decode(kwargs["input_ids"]))

    with model.register_forward_pre_hook(watch, with_kwargs=True):
        runner.run([sample])
    opened = [prompt.startswith("<|im_start|>system\nTyped.\n\nOwn.<") for prompt in prompts if ">user" in prompt]
    assert opened.count(False) == 2 * (method == "satm") < len(opened)  # a caption is the same for any question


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


def test_a_gpu_batches_by_default_and_halves_the_batch_when_memory_runs_out(runner, samples, monkeypatch):
    many = [replace(samples[0], id=str(at), images=partial(tiny.pictures, 2 - at % 2)) for at in range(20)]
    tried = []

    def answer(job):
        tried.append([len(question.images) for question in job.questions])
        if sum(tried[-1]) > 9:
            raise torch.OutOfMemoryError("out of memory")
        return [Result("A", "A")] * len(job.questions)

    monkeypatch.setattr(Job, "run", answer)
    replace(runner, batch_size=None).run(samples[:2])
    assert tried == [[1], [1]]
    monkeypatch.setattr(Backend, "device", torch.device("cuda"))
    assert all(record.correct for record in replace(runner, batch_size=None).run(many))
    assert tried[2:] == [[1] * 10 + [2] * 6, [1] * 8, [1, 1] + [2] * 6, [1, 1, 2, 2], [2] * 4, [2] * 4]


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
