"""Total, date and shop, as a table or as three questions about each file.

python benchmarks/documents/receipts.py RECEIPTS --replies runs/table.jsonl --method table
python benchmarks/documents/receipts.py RECEIPTS --replies runs/direct.jsonl --method direct

RECEIPTS holds labels.jsonl, whose lines have `image`, `total`, `date` and `company`.
"""

import json

import hf_pulse
from replies import of_split, parser_for, replies, rows_of

COLUMNS = {"total": "total:number", "date": "date:date", "shop": "shop"}
QUESTIONS = {"total": "What is the total?", "date": "What is the date?", "shop": "What is the name of the shop?"}


def by_table(arguments, paths):
    if not arguments.replies.exists():
        rows = hf_pulse.load().table(paths, COLUMNS.values(), progress=True).rows
        arguments.replies.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    return {
        name: [{"answer": row[name], "confidence": row[f"{name}_confidence"]} for row in rows_of(arguments.replies)]
        for name in COLUMNS
    }


def by_questions(arguments, paths):
    said = replies(arguments, [(path, question) for path in paths for question in QUESTIONS.values()])
    return {name: said[at :: len(QUESTIONS)] for at, name in enumerate(QUESTIONS)}


def report(labels, said):
    from hf_pulse.evaluation.scoring.receipts import FIELDS

    for name, is_same in FIELDS.items():
        answers = [None if one["answer"] is None else str(one["answer"]) for one in said[name]]
        golds = [label["company" if name == "shop" else name] for label in labels]
        right = list(map(is_same, answers, golds))
        sure = [is_right for is_right, one in zip(right, said[name], strict=True) if (one["confidence"] or 0) >= 0.9]
        print(f"{name}: {sum(right)} of {len(right)}; {sum(sure)} of {len(sure)} with a confidence of 0.9 or more")


if __name__ == "__main__":
    arguments = parser_for(__doc__).parse_args()
    labels = of_split(rows_of(arguments.folder / "labels.jsonl"), arguments.split)
    paths = [arguments.folder / label["image"] for label in labels]
    said = (by_table if arguments.method == "table" else by_questions)(arguments, paths)
    report(labels, said)
