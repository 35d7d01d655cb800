"""MMLongBench-Doc's questions, each put to its PDF in its authors' words.

python benchmarks/documents/pdfs.py PDFS --replies runs/pdfs.jsonl [--kinds fact unanswerable] [--most-pages 17]
python benchmarks/documents/pdfs.py PDFS --replies runs/served.jsonl --server URL --model NAME --at-once 8 [--sample 40]
"""

import random

from hf_pulse.evaluation.scoring.mmlongbench import abstains, kind_of, score
from replies import of_split, parser_for, replies, rows_of

KINDS = ("fact", "unanswerable", "other")


def kind(row):
    return kind_of(row["format"], row["task"], row["evidence_pages"])


def report(rows, said):
    scored = [
        (row, one, score(one["answer"], row["answer"], row["format"])) for row, one in zip(rows, said, strict=True)
    ]
    for name in (*KINDS, "all"):
        if own := [entry for entry in scored if name in (kind(entry[0]), "all")]:
            points, silent = sum(entry[2] for entry in own), sum(abstains(entry[1]["answer"]) for entry in own)
            never = sum(score(None, row["answer"], row["format"]) for row, _, _ in own)
            print(f"{name}: {points:.1f} of {len(own)} ({points / len(own):.1%}); {silent} with no answer;", end=" ")
            print(f"always abstaining gets {never / len(own):.1%}")
    wrong = [one for _, one, points in scored if not points and not abstains(one["answer"])]
    surely = sum((one["confidence"] or 0) >= 0.9 for one in wrong)
    print(f"{len(wrong)} of {len(scored)} questions get a wrong answer, {surely} with a confidence of 0.9 or more")
    facts = [(row, one, points) for row, one, points in scored if kind(row) == "fact" and not abstains(one["answer"])]
    print(
        f"of {len(facts)} facts with an answer, {sum(points > 0 for _, _, points in facts)} earn points, and", end=" "
    )
    print(f"{sum(one['images'] == row['evidence_pages'] for row, one, _ in facts)} name the right page")
    sure = [points > 0 for _, one, points in scored if (one["confidence"] or 0) >= 0.8 and not abstains(one["answer"])]
    print(f"{sum(sure)} of {len(sure)} answers with a confidence of 0.8 or more earn points")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--most-pages", type=int, default=10**6)
    parser.add_argument("--sample", type=int, help="so many questions, drawn with a fixed seed")
    arguments = parser.parse_args()
    rows = rows_of(arguments.folder / "questions.jsonl")
    names = of_split(sorted({row["document"] for row in rows}), arguments.split)
    rows = [row for row in rows if row["document"] in names and row["pages"] <= arguments.most_pages]
    rows = [row for row in rows if kind(row) in arguments.kinds]
    rows = random.Random(0).sample(rows, arguments.sample) if arguments.sample else rows
    said = replies(arguments, [(arguments.folder / "documents" / row["document"], row["question"]) for row in rows])
    report(rows, said)
