import json
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pytest

from hf_pulse import extract_answer
from hf_pulse.evaluation.comparison import compare, macro_accuracy, to_markdown
from hf_pulse.evaluation.journal import Record
from hf_pulse.evaluation.scoring import is_correct
from hf_pulse.evaluation.statistics import paired

VERDICTS = [
    ("\\frac{1}{2}", "0.5", True),
    ("Area = 99", "Area = 12", False),
    ("12", "Area = 12", True),
    ("32.45 cm^3", "Volume $=32.45 \\mathrm{~cm}^{3}$", True),
    ("2√3", "$2 \\sqrt{3}$", True),
    ("62°", "62^\\circ ", True),
    ("2 pi", "2", False),
    ("1,000", "1000", True),
    ("Image 3", "3", True),
    ("the third image", "3", True),
    ("3 or 4", "3", False),
    ("13", "3", False),
    ("Yes, there is", "yes", True),
    ("yes and no", "yes", False),
    ("A cat", "cat", True),
    ("act", "cat", False),
    ("D and C", "C\nD", True),
    ("C", "C\nD", False),
    ("9^{9^{9^9}}", "4", False),
    (None, "4", False),
]


def test_verdicts_in_a_worker_thread():
    with ThreadPoolExecutor(1) as pool:
        found = [(answer, gold, pool.submit(is_correct, answer, gold).result()) for answer, gold, _ in VERDICTS]
    assert found == VERDICTS


def test_choices_and_precision():
    assert [is_correct("B", gold, ["cat", "dog"]) for gold in ("B", "(B)", "dog", "cat")] == [True, True, True, False]
    assert [is_correct(answer, "1.2", precision=1) for answer in ("1.24", "1.26")] == [True, False]


def test_paired_statistics_against_values_worked_out_by_hand():
    result = paired([True] * 2 + [False] * 8 + [True] * 10, [False] * 2 + [True] * 8 + [True] * 10)
    assert result.gain == 30
    assert result.p == pytest.approx(2 * (1 + 10 + 45) / 1024)
    half_width = 195.9964 * ((12 / 22 - (6 / 22) ** 2) / 22) ** 0.5
    assert (result.low, result.high) == pytest.approx((600 / 22 - half_width, 600 / 22 + half_width))
    same = paired([True] * 5, [True] * 5)
    assert same.low < 0 == same.gain < same.high
    assert same.p == 1


def test_compare_pairs_by_sample_and_tells_runs_of_one_method_apart():
    def run(method, outcomes, **config):
        identity = {"model": "m", "method": method, "configs": [config], "generation": {}}
        return [
            Record(identity, str(key), "bench", str(key), "x|y"[: 1 + 2 * (key > 0)], "A", "A", bool(right))
            for key, right in outcomes
        ]

    records = (
        run("pulse", [(2, 1), (1, 1), (0, 0)], gate=2)
        + run("pulse", enumerate([1, 0, 0]), gate=4)
        + run("cot", enumerate([0, 0, 1, 1]))
    )
    (table,) = compare(records)
    assert (table["baseline"], table["left_out"]) == ("cot", 1)
    rows = [(row["method"], round(row["accuracy"]), row["macro"], round(row["gain"])) for row in table["overall"]]
    assert rows == [("cot", 33, 25, 0), ("pulse(gate=2)", 67, 50, 33), ("pulse(gate=4)", 33, 50, 0)]
    assert "| x\\|y " in to_markdown([table])


def test_compare_counts_an_edited_question_once():
    identity = {"model": "m", "method": "cot", "configs": [], "generation": {}}
    records = [Record(identity, key, "bench", "1", "", "A", correct=key == "new") for key in ("old", "new")]
    (row,) = compare(records)[0]["overall"]
    assert (row["samples"], row["accuracy"]) == (1, 100)


def test_gpt4os_blink_letters_give_the_published_scores(public_data):
    gold, said = (
        json.loads((public_data / "blink" / name).read_text())
        for name in ("val_answers.json", "gpt4o_predictions.json")
    )
    outcomes = [
        (key.rpartition("_")[0], is_correct(extract_answer(said[key], [""] * 4), gold[key], [""] * 4)) for key in gold
    ]
    assert (round(macro_accuracy(outcomes), 2), round(100 * fmean(right for _, right in outcomes), 2)) == (60.04, 59.92)


@pytest.mark.slow
def test_agreement_with_the_verdicts_of_mathvisions_authors(public_data):
    questions, replies = (
        [*map(json.loads, (public_data / "mathvision" / name).read_text().splitlines())]
        for name in ("test.jsonl", "qwen_vl_max_cot.jsonl")
    )
    by_id = {question["id"]: question for question in questions}
    agreed = 0
    for reply in replies:
        question = by_id[reply["id"]]
        answer = extract_answer(reply["response"], question["options"])
        agreed += is_correct(answer, question["answer"], question["options"]) == reply["correct"]
    print(f"MathVision: {agreed} of {len(replies)} agree")
    assert agreed / len(replies) >= 0.97
