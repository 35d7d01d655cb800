"""Folders, pages, frames and URLs in an evaluation."""

import hashlib
import os
from dataclasses import replace

import tiny
from hf_pulse.evaluation.question_file import read_questions
from local_server import serving
from media import write_pages, write_video


def test_pages_and_frames_are_run_and_run_again_when_their_file_changes(runner, batches, tmp_path):
    write_pages(tmp_path / "scan.pdf", tiny.pictures(2))
    write_video(tmp_path / "clip.mp4", [tiny.picture(1).resize((64, 48))] * 2, rate=1)
    (tmp_path / "q.csv").write_text(
        "question,images,answer\n"
        "Which?,clip.mp4|scan.pdf,scan.pdf#page=2\n"
        "Which?,scan.pdf#page=2|clip.mp4#t=1,clip.mp4#t=1\n"
        "Which video?,clip.mp4,clip.mp4\n"
    )
    samples = read_questions(tmp_path / "q.csv")
    assert [(len(one.images()), one.gold) for one in samples] == [(4, "Image 4"), (2, "Image 2"), (2, "clip.mp4")]
    assert [record.error for record in runner.run(samples)] == [None] * 3
    write_pages(tmp_path / "scan.pdf", tiny.pictures(2, first=5))
    runner.run(samples)
    assert batches == [3, 2]


def test_a_folder_that_many_questions_name_is_listed_and_hashed_once(tmp_path, monkeypatch):
    (tmp_path / "all").mkdir()
    for seed in range(3):
        tiny.picture(seed).save(tmp_path / "all" / f"{seed}.png")
    (tmp_path / "q.csv").write_text("question,images,answer\n" + "".join(f"Why {n}?,all,x\n" for n in range(100)))
    calls = []

    def counted(real):
        return lambda *given: calls.append(real.__name__) or real(*given)

    monkeypatch.setattr(os, "scandir", counted(os.scandir))
    monkeypatch.setattr(hashlib, "file_digest", counted(hashlib.file_digest))
    assert len(read_questions(tmp_path / "q.csv")) == 100
    assert calls == ["scandir", *["file_digest"] * 3]


def test_a_run_fetches_a_url_once_and_the_next_run_sees_a_change(runner, batches, samples, tmp_path):
    fetched, served = [], tmp_path / "0.png"
    with serving(lambda request: fetched.append(request.path) or (200, served.read_bytes())) as base:
        (tmp_path / "q.csv").write_text(f"question,images,answer\nWhy?,{base}/a.png,x\nHow?,{base}/a.png,x\n")
        samples = [*read_questions(tmp_path / "q.csv"), replace(samples[0], images=lambda: [f"{base}/a.png"])]
        runner.run(samples)
        assert fetched == ["/a.png"]
        served = tmp_path / "1.png"
        runner.run(samples)
    assert (len(fetched), batches) == (2, [3, 3])
