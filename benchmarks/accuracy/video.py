"""`pulse_measured` against a model's stock video answer, on clips made of labelled photographs.

python benchmarks/accuracy/video.py COCO   (COCO defaults to coco/ in HF_PULSE_PUBLIC_DATA; a rerun resumes)
"""

import argparse
import copy
import json
import os
import random
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import torch
from PIL import ImageOps
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.video_utils import VideoMetadata

import hf_pulse
from hf_pulse.evaluation.statistics import paired
from hf_pulse.evaluation.tables import markdown_table
from hf_pulse.inputs.questions.clips import read_times
from hf_pulse.models.loading import load_for_command
from lmms_tasks.kinds.coco import Photographs

MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
SCENES, THINGS, RATE, SIZE = 8, 3, 5, (640, 480)
SHORTEST, LENGTHS = 2, (16, 64)  # in seconds; the model takes at most 64 frames
WHEN = ["When does {} appear?", "At what time is {} visible?", "In which part of the video is there {}?"]
EVER = ["Does {} ever appear?", "Does the video ever show {}?", "Is {} visible at any point?"]


class Case(NamedTuple):
    """`gold` is a letter, "yes" or "no", or the first and last second of the scene."""

    kind: str
    question: str
    gold: object
    choices: list[str] | None = None


def draw(photographs, length, chance):
    """(a photograph for each second, questions about things that one short scene shows and things that none does)"""
    names = sorted({name for key in photographs.chosen for name in photographs.showing(key)})
    keys = chance.sample(photographs.chosen, SCENES)
    scenes = {name: [key for key in keys if name in photographs.sizes[key]] for name in names}
    once = [name for name in names if len(scenes[name]) == 1 and name in photographs.showing(scenes[name][0])]
    never = [name for name in names if not scenes[name]]
    if min(len(once), len(never)) < THINGS:
        return draw(photographs, length, chance)
    once, never = chance.sample(once, THINGS), chance.sample(never, THINGS)
    others = [key for key in keys if all(scenes[name] != [key] for name in once)]
    longer = chance.choices(others, k=length // SHORTEST - SCENES)
    seconds = [key for key in keys for _ in range(SHORTEST * (1 + longer.count(key)))]
    quarter, cases = length // 4, []
    choices = [f"{as_in_prompt(start)} to {as_in_prompt(start + quarter - 1)}" for start in range(0, length, quarter)]
    for shown, absent in zip(once, never, strict=True):
        start, when, ever = seconds.index(scenes[shown][0]), chance.choice(WHEN), chance.choice(EVER)
        cases += [
            Case("when, with choices", when.format(with_article(shown)), "ABCD"[start // quarter], choices),
            Case("when, open", when.format(with_article(shown)), (start, start + SHORTEST - 1)),
            Case("ever: yes", ever.format(with_article(shown)), "yes"),
            Case("ever: no", ever.format(with_article(absent)), "no"),
        ]
    return seconds, cases


def as_in_prompt(second):
    """As SmolVLM2's prompt writes the times of its frames."""
    return f"{second // 60:02}:{second % 60:02}"


def with_article(name):
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def write_clip(path, images):
    """Each frame is coded by itself, so that a photograph has the same pixels in any clip and is encoded once."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, options={"g": "1", "qp": "18", "preset": "ultrafast"})
        stream.width, stream.height = SIZE
        for image in images:
            for _ in range(RATE):
                container.mux(stream.encode(av.VideoFrame.from_image(ImageOps.pad(image, SIZE))))
        container.mux(stream.encode())


class Stock:
    """The model's own video processor, chat template and greedy reply. A clip's prefill serves all its questions."""

    def __init__(self, model, processor):
        self.model, self.processor, self._features = model, processor, {}

    @torch.no_grad()
    def watch(self, path):
        with av.open(path) as container:
            frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        kept = list(range(0, len(frames), RATE))  # the frames that `ask` samples
        inputs = self.processor(
            text=[self._prompt("?")],
            videos=[[np.stack([frames[index] for index in kept])]],
            video_metadata=[[VideoMetadata(len(frames), fps=RATE, duration=len(frames) / RATE, frames_indices=kept)]],
            do_sample_frames=False,
            return_tensors="pt",
        ).to(self.model.device)
        tokens = inputs["input_ids"]
        self._head = self.processor.decode(tokens[0]).rpartition("?")[0]
        assert torch.equal(self._tokens("?"), tokens)
        end = int((tokens[0] == self.model.config.image_token_id).nonzero().max()) + 1
        features = [part for frame in inputs["pixel_values"][0] for part in self._encoded(frame)]
        encoded = {"image": BaseModelOutputWithPooling(pooler_output=features)}
        self._prefill = self.model.model(tokens[:, :end], mm_encoder_outputs=encoded, use_cache=True).past_key_values

    def reply(self, case):
        tokens = self._tokens(stock_prompt(case))
        settings = {"attention_mask": torch.ones_like(tokens), "do_sample": False, "max_new_tokens": 32}
        output = self.model.generate(tokens, cache=copy.deepcopy(self._prefill), **settings)
        return self.processor.decode(output[0, tokens.shape[1] :], skip_special_tokens=True).strip()

    def _prompt(self, text):
        chat = [{"role": "user", "content": [{"type": "video"}, {"type": "text", "text": text}]}]
        return self.processor.apply_chat_template(chat, add_generation_prompt=True)

    def _tokens(self, text):
        """What the processor would give, without resizing the frames again."""
        prompt = self._head + text + self._prompt("?").rpartition("?")[2]
        return self.processor.tokenizer([prompt], return_tensors="pt")["input_ids"].to(self.model.device)

    def _encoded(self, frame):
        if (key := hash(frame.cpu().numpy().tobytes())) not in self._features:
            self._features[key] = self.model.get_image_features(frame[None, None], return_dict=True).pooler_output
        return self._features[key]


def stock_prompt(case):
    if case.choices:
        listed = "".join(f"\n{letter}. {choice}" for letter, choice in zip("ABCD", case.choices, strict=True))
        return f"Question: {case.question}\nChoices:{listed}\nAnswer with the letter."
    return f"{case.question} Answer {'yes or no' if case.gold in ('yes', 'no') else 'with the time, as mm:ss'}."


def is_right(case, answer):
    """An open answer must give a time, and none that is outside the scene."""
    if case.kind != "when, open":
        return answer is not None and hf_pulse.is_correct(answer, case.gold, case.choices)
    times = read_times(" ".join(re.findall(r"[\d:.]*\d(?: seconds?)?", answer or "")))
    return (
        bool(times) and all(case.gold[0] <= time <= case.gold[1] + 1 for time in times) and min(times) <= case.gold[1]
    )


def answers(photographs, stock, cache, length, turn):
    keys, cases = draw(photographs, length, random.Random(f"{length}/{turn}"))
    with tempfile.TemporaryDirectory() as folder:
        write_clip(path := f"{folder}/clip.mp4", [hf_pulse.load_image(photographs.paths[key]) for key in keys])
        stock.watch(path)
        for case in cases:
            ours = hf_pulse.ask(stock.model, stock.processor, path, case.question, choices=case.choices, cache=cache)
            yield {"case": case, "stock": stock.reply(case), "ours": ours.answer, "evidence": ours.evidence}


def report(rows):
    table = []
    for kind in ("when, with choices", "when, open", "ever", "ever: yes", "ever: no"):
        chosen = [(Case(*row["case"]), row) for row in rows if row["case"][0].startswith(kind)]
        stock, ours = ([is_right(case, row[side]) for case, row in chosen] for side in ("stock", "ours"))
        table.append([kind, *map(str, (len(chosen), sum(stock), sum(ours), paired(stock, ours)))])
    print(markdown_table(["kind", "n", "stock", "pulse_measured", "gain"], table), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--clips", type=int, nargs=2, default=[12, 12], help="how many short ones, and long ones")
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    parser.add_argument("--journal", type=Path, default="runs/video")
    arguments = parser.parse_args()
    if not (arguments.folder or "HF_PULSE_PUBLIC_DATA" in os.environ):
        parser.error("give a folder of photographs with COCO labels, or set HF_PULSE_PUBLIC_DATA")
    photographs = Photographs(arguments.folder or Path(os.environ["HF_PULSE_PUBLIC_DATA"], "coco"), arguments.split)
    arguments.journal.mkdir(parents=True, exist_ok=True)
    stock, cache = Stock(*load_for_command(MODEL)), hf_pulse.ImageCache(2**31)
    for length, count in zip(LENGTHS, arguments.clips, strict=True):
        (journal := arguments.journal / f"{arguments.split}-{length}.jsonl").touch()
        for turn in range(len(journal.read_text().splitlines()), count):
            rows = list(answers(photographs, stock, cache, length, turn))
            with journal.open("a") as file:
                print(json.dumps(rows), file=file)
        print(f"{count} clips of {length} seconds")
        report([row for line in journal.read_text().splitlines()[:count] for row in json.loads(line)])


if __name__ == "__main__":
    main()
