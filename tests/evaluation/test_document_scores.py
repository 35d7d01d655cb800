"""The rules of SROIE and MMLongBench-Doc, against values worked out by hand."""

import json

import pytest

from hf_pulse.evaluation.scoring import mmlongbench, receipts


@pytest.mark.parametrize(
    ("field", "gold", "right", "wrong"),
    [
        ("total", "RM 29.70", ["29.7", "29.70 MYR", "The total is $29.70."], ["29.07", "-29.70", "over 29.70", None]),
        ("total", "$8.20", ["RM8.20", "8,20"], ["820", "none"]),
        ("date", "06/03/2018", ["2018-03-06", "6 March 2018", "06-03-18 14:02"], ["2018-06-03", "03/06/2018", None]),
        ("date", "20180304", ["2018-03-04", "20180304"], ["2018-04-03"]),
        ("date", "25032018", ["2018-03-25"], ["2018-03-25 or 2018-03-26", "none"]),
        ("date", "30 DEC 17", ["2017-12-30"], ["2030-12-17"]),
        ("shop", "MR. D.I.Y. (M) SDN BHD", ["Mr DIY (M) Sdn. Bhd.", "The shop is MR DIY M SDNBHD"], ["MR DIY", None]),
    ],
)
def test_a_receipts_field_is_compared_by_its_value(field, gold, right, wrong):
    assert [answer for answer in right + wrong if receipts.FIELDS[field](answer, gold)] == right


@pytest.mark.parametrize(
    ("kind", "gold", "scores"),
    [
        ("Int", "1038", {"1,038": 1, "There are 1038 people.": 1, "1039": 0, "none": 0, None: 0}),
        ("Int", "435000000", {"435 million": 1, "435": 0}),
        ("Int", "21%", {"21": 1, "twenty-one": 1}),
        ("Int", "0", {"0": 1, "none": 0}),
        ("Float", "18.29%", {"18.29": 1, "0.1829": 1, "18.4%": 1, "18.5%": 0, "1.829": 0, "many": 0}),
        ("Float", "453.25", {"$453.25 million": 1}),
        ("Str", "kitten", {"Kitten.": 1, "sitting": 4 / 7, "kit": 0, "'kitten' (young)": 1, "It is kitten": 1}),
        ("Str", "2009-07", {"2009-07": 1, "2009-08": 0}),
        ("Str", "ann@example.org", {"anne@example.org": 0}),
        ("Str", "no", {"No": 1, "none": 0, None: 0}),
        ("Str", "None", {"none": 1, None: 0}),
        ("List", "['black', 'blue', 'white']", {"white, blue and black": 1, "- blue\n- black\n- whit": 0.8, "blue": 0}),
        ("List", "['3', '12']", {"[12, 3]": 1, "Page 3, Page 12": 1, "3, 13": 0, "3, 12, 13": 0}),
        ("List", "['$35,000', '$40,684']", {"$35,000 and $40,684": 1, "35000, 40684": 1, "35,000, 40,685": 0}),
        ("List", "['Page 1', 'Page 5']", {"page 5, page 1": 1, "Page 1, Page 6": 0}),
        ("None", "Not answerable", {"none": 1, None: 1, "Not answerable.": 1, "0": 0, "Nonesuch Ltd": 0}),
        ("None", "Not answerable or 0 or none", {"0": 1, "1": 0}),
    ],
)
def test_mmlongbench_scores(kind, gold, scores):
    assert {answer: mmlongbench.score(answer, gold, kind) for answer in scores} == pytest.approx(scores)


def test_f1_counts_an_invented_answer_against_precision():
    recall, precision = 1.5 / 3, 1.5 / 4
    outcomes = [(1, True, True), (0.5, True, True), (0, True, False), (1, False, False), *[(0, False, True)] * 2]
    assert mmlongbench.f1(outcomes) == pytest.approx(200 * recall * precision / (recall + precision))
    assert mmlongbench.f1([(1, False, False)]) == 0


def rows(path):
    return list(map(json.loads, path.read_text().splitlines()))


def test_each_real_label_is_read(public_data):
    for row in rows(public_data / "receipts/labels.jsonl"):
        assert receipts.same_total(row["total"].lstrip("RM$ "), row["total"])
        assert receipts.same_day(f"On {row['date']}", row["date"])
    questions = rows(public_data / "pdfs/questions.jsonl")
    answers = [None if row["format"] == "None" else row["answer"] for row in questions]
    assert {mmlongbench.score(a, row["answer"], row["format"]) for a, row in zip(answers, questions, strict=True)} == {
        1
    }
    kinds = [mmlongbench.kind_of(row["format"], row["task"], row["evidence_pages"]) for row in questions]
    assert (kinds.count("fact"), kinds.count("unanswerable")) == (64, 60)
