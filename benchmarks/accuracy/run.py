"""Accuracy of each method through `ask`. Results are appended as they come, and a second run skips them.

python benchmarks/accuracy/run.py COCO_FOLDER --out runs/accuracy.jsonl --sets which:5:60 --methods direct scan
"""

import argparse
import json
import time
from pathlib import Path

import hf_pulse
from hf_pulse.evaluation.scoring import is_correct
from hf_pulse.loading import DEFAULT_MODEL, load_for_command
from questions import SEED, Photographs, build, moved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    parser.add_argument("--sets", nargs="+", required=True, metavar="KIND:IMAGES:QUESTIONS")
    parser.add_argument("--methods", nargs="+", required=True, help='a name, or name:{"field": value}')
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--max-new-tokens", type=int)
    arguments = parser.parse_args()
    photographs, cache = Photographs(arguments.folder, arguments.split), hf_pulse.ImageCache()
    model, processor = load_for_command(arguments.model)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    arguments.out.touch()
    done = {(row["id"], row["method"]) for row in map(json.loads, arguments.out.read_text().splitlines())}
    encoded = set()
    for kind, size, count in (entry.split(":") for entry in arguments.sets):
        questions = build(photographs, kind.replace("moved", "which"), int(size), int(count), arguments.seed)
        for question in moved(questions) if kind == "moved" else questions:
            for method in [method for method in arguments.methods if (question["id"], method) not in done]:
                for image in set(question["images"]) - encoded:  # so that no method's time includes the vision tower
                    hf_pulse.ask(model, processor, [image], "?", "direct", cache=cache, max_new_tokens=1)
                    encoded.add(image)
                name, _, fields = method.partition(":")
                started = time.process_time()
                result = hf_pulse.ask(
                    model,
                    processor,
                    question["images"],
                    question["question"],
                    name,
                    question["choices"],
                    config=json.loads(fields or "{}"),
                    cache=cache,
                    max_new_tokens=arguments.max_new_tokens,
                )
                row = {
                    **question,
                    "method": method,
                    "cpu_seconds": time.process_time() - started,
                    "correct": is_correct(result.answer, question["gold"], question["choices"]),
                    "tokens": len(result.token_ids),
                    **{name: result.to_dict()[name] for name in ("answer", "text", "notes", "scores", "shortlist")},
                }
                with arguments.out.open("a") as file:
                    print(json.dumps(row), file=file)


if __name__ == "__main__":
    main()
