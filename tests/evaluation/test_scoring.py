import json
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import math_verify
import pytest

from hf_pulse import extract_answer, is_correct
from hf_pulse.evaluation.comparison import macro_accuracy
from hf_pulse.evaluation.scoring.verdict import gold_type

# By the gold's type: the gold, right answers, and wrong ones.
VERDICTS = {
    "quantity": [
        ("0.5", [r"\frac{1}{2}", "1/2", ".50", "50%"], ["5", "0.51", "-0.5"]),
        ("3", ["Image 3", "the third image", "3 cats", "There are three.", "3.0", "x = 3", "about 3"], []),
        ("3", [], ["over 3", "3 or 4", "13", "not 3", "3x", "at least 3", ">3", "3 million", "3+", "3:00", "3^2"]),
        ("Second", ["(Second)", "2nd", "the second chart", "Image 2"], ["First, Second", "(Third)"]),
        ("1", ["one"], ["no one", "1 of 2", "one hundred", "1,000"]),
        ("5", [r"\sqrt{25}"], [r"5\sqrt(3)", "5√3", "5 pi", "5!", "5B", "twenty-five"]),
        ("12", [r"12 \text{ cm}^2", "12 cm²", "12cm", "$12", "12 square units"], ["1 2", "12/5"]),
        ("1000", ["1,000", "1 000", "one thousand", "1k"], ["1.000", "100"]),
        ("Area = 12", ["12"], ["Area = 99"]),
        ("$h=30$", ["30", "h = 30"], ["w = 30"]),
        (r"Volume $=32.45 \mathrm{~cm}^{3}$", ["32.45 cm^3", "32.45", "32.45 cubic centimetres"], ["32.45 cm^2"]),
        ("1.2 m", ["120 cm", "1.2 meters"], ["1.2 cm", "1.2 kg", "1.2 apples"]),
        ("$1,234.50", ["1234.5", "1234.50 dollars", "The total is $1,234.50."], ["€1,234.50", "$1,234"]),
        ("USD14.00", ["14", "$14", "14 dollars", "It costs US$ 14.00 in all"], ["€14", "1400", "over 14", "14 kg"]),
        ("RM14.00", ["14", "14.00 MYR", "RM 14", "The total is RM14.00."], ["$14", "RM14.10", "-RM14.00"]),
        ("14", ["RM14.00", "Rs.14", "14,00 €", "CHF 14.-"], ["AB14", "RM14 or RM15", "(RM14.00)"]),
        ("Rp 45.000", ["45000", "IDR 45,000"], ["45"]),
        ("CHF 2’340.50", ["2340.5", "2 340,50"], ["2"]),
        ("$0.50", ["50 cents"], ["50"]),
        ("50 cents", ["50", "$0.50"], ["5 cents", "$50"]),
        ("90 min", ["1.5 hours", "5400 s"], ["1.5 km"]),
        ("2 h", ["120 minutes"], []),
        ("1 m^2", ["10000 cm^2"], ["100 cm^2", "1 m"]),
        ("20 °C", ["20 degrees", "20"], ["20 °F"]),
        ("12.5", ["12,50", "12.50 €"], ["125"]),
        (r"62^\circ ", ["62°", "62 degrees"], ["62%"]),
        ("-2", ["−2", "minus 2"], ["2", "1-3", "5 minus 2"]),
        ("1.5e3", ["1500", r"1.5 \times 10^3"], ["1.5"]),
        ("1.5", ["1 1/2"], ["11/2"]),
        ("5", ["5个", "5 m/s", ": 5"], ["5万", "5th of May"]),
        ("3 cats", ["3", "three cats"], ["3 dogs"]),
        ("4", [], ["9^{9^{9^9}}", None]),
    ],
    "number or list": [
        ("12,50", ["12.50 €", "12.5", "12,50 EUR", "12 and 50"], ["1250", "12", "50, 12"]),
        ("-0,5", ["-0.5"], ["0.5"]),
    ],
    "time": [
        ("2:15", ["02:15", "2:15 PM", "It is 2:15."], ["4:30", "14:15", "before 2:15", "2:15 or 3:15"]),
        ("4:30 pm", ["16:30", "4:30"], ["4:30 a.m."]),
        ("3:00", ["3 o'clock"], ["3:01"]),
    ],
    "date": [
        ("2024-03-05", ["March 5, 2024", "5 Mar 2024", "05.03.2024", "2024/3/5"], ["2024-05-03", "2023-03-04", "2016"]),
        ("01/02/2024", ["1/2/2024"], ["02/01/2024", "02/04/2024"]),
        ("18-11-18", ["2018-11-18", "18. November 2018"], ["2018-11-19"]),
        ("30 DEC 17", ["2017-12-30", "30 décembre 2017"], ["30 December"]),
        ("29 February", ["Feb 29th", "the 29th of February"], ["February 2029", "28 February"]),
        ("March 2024", ["Mar 2024"], ["March 1, 2024", "March 2023"]),
    ],
    "ratio": [("1:2", ["1 : 2", "2:4", "1 to 2"], ["2:1", "1"])],
    "code": [
        ("AB12", ["ab12", "AB-12", "The plate reads AB 12."], ["BA12", "12AB", "AB21", "12", "not AB12"]),
        ("555-0100", ["555 0100", "5550100"], ["455", "556-0101"]),
        ("007", [], ["7"]),
        ("221B", ["221b"], ["221", "221A"]),
        ("1.2.3", [], ["1.23", "3.2.1"]),
    ],
    "list": [
        ("1,2,3", ["1, 2, 3", "[1, 2, 3]", "1, 2 and 3", "1 2 3"], ["3,2,1", "1,2", "123", "1,2,3,3"]),
        ("[2007, 2008]", ["2007, 2008"], ["[2008, 2007]"]),
        ("B, A, C", ["B -> A -> C", "BAC"], ["A, B, C"]),
        ("{cat, dog}", ["a dog and a cat"], ["cat", "cat, cat"]),
    ],
    "images": [
        ("Image 2", ["2", "the second one", "The second image shows a cat."], ["Image 12", "not 2", "2 and 3"]),
        ("{Image 1, Image 3}", ["Image 3, Image 1", "1 and 3"], ["Image 1", "none", "1 or 3"]),
    ],
    "expression": [
        (r"$2 \sqrt{3}$", ["2√3", r"\sqrt{12}", "2*sqrt(3)"], ["2", "two roots of 3"]),
        (r"Area $=9 \pi \mathrm{cm}^{2}$", ["9π", r"9\pi \text{ cm}^2"], ["9", r"9\pi m^2"]),
        ("y=-2 x+5", ["y = 5 - 2x"], ["y = 2x + 5", "5"]),
        ("(-2,1]", ["(-2, 1]"], ["(-2,1)"]),
        ("(2,-2)", ["(2, -2)"], ["(-2, 2)"]),
        (r"\frac{1}{2}", ["0.5"], ["1:2 or so", "over 0.5"]),
    ],
    "letters": [("C\nD", ["D and C", "CD"], ["C"]), ("(B)", ["B", "B. the boat"], ["A", "A boat"])],
    "verdict": [
        ("yes", ["Yes, there is", "true", "Ja"], ["yes and no", "no", "eyes"]),
        ("False", ["No, there is no cat."], ["no one knows", "True"]),
        ("no", ["The statement is not true.", "Incorrect"], ["not false", "The statement is correct."]),
    ],
    "nothing": [("none", ["None of them.", "no images", "0"], ["Image 1", "one"])],
    "text": [
        ("cat", ["A cat", "It is a cat."], ["act", "not a cat", "cat or dog"]),
        ("New York", ["new york"], ["York"]),
    ],
}


@pytest.mark.parametrize(
    ("kind", "gold", "right", "wrong"), [(kind, *row) for kind in VERDICTS for row in VERDICTS[kind]]
)
def test_verdicts_in_a_worker_thread(kind, gold, right, wrong):
    with ThreadPoolExecutor(1) as pool:
        accepted = [answer for answer in right + wrong if pool.submit(is_correct, answer, gold).result()]
    assert (gold_type(gold), accepted) == (kind, right)


def test_math_verify_sees_only_mathematics(monkeypatch):
    seen, parse = [], math_verify.parse
    monkeypatch.setattr(math_verify, "parse", lambda text, *rest: seen.append(text) or parse(text, *rest))
    for answer, gold in [("4:30", "2"), ("BA12", "2x"), ("no one", "1"), ("act", "cat"), ("1/2/2024", "2/4/2024")]:
        assert not is_correct(answer, gold)
    assert is_correct("x+x", "2x")
    assert seen == ["$x+x$", "$2x$"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("In the picture I can see a dog", "B"),
        ("From this image I'd say it is a dog.", "B"),
        ("The option I choose is (B).", "B"),
        ("In the figure I see nothing of the kind.", None),
        ("Option I best fits.", "I"),
        ("Picture I shows it.", "I"),
        ("I would pick I.", "I"),
        ("I, because it has stripes.", "I"),
    ],
)
def test_the_word_i_is_not_the_ninth_option(reply, letter):
    animals = "cat dog cow hen pig fox owl bee zebra".split()
    assert extract_answer(reply, animals) == letter
    assert extract_answer("A, C and I think that is all", animals, several=True) == "AC"


def test_choices_and_precision():
    choices = ["cat", "dog", "AB"]
    assert [is_correct("B", gold, choices) for gold in ("B", "(B)", "dog", "cat", "AB")] == [True] * 3 + [False] * 2
    assert [is_correct(said, "AC", choices) for said in ("CA", "A, C", "A", "ABC")] == [True, True, False, False]
    assert is_correct("AB", ["dog", "cat"], ["cat", "dog", "cow"])
    assert [is_correct(answer, 1.2, precision=1) for answer in ("1.15", "1.24", "1.26")] == [True, True, False]
    with pytest.raises(ValueError, match="neither a choice's letter nor its text"):
        is_correct("A", "cow", choices)


def test_gpt4os_blink_letters_give_the_published_scores(public_data):
    gold, said = (
        json.loads((public_data / "blink" / name).read_text())
        for name in ("val_answers.json", "gpt4o_predictions.json")
    )
    outcomes = [
        (key.rpartition("_")[0], is_correct(extract_answer(said[key], [""] * 4), gold[key], [""] * 4)) for key in gold
    ]
    assert (round(macro_accuracy(outcomes), 2), round(100 * fmean(right for _, right in outcomes), 2)) == (60.04, 59.92)


def test_each_mathverse_gold_is_right_as_it_stands_and_as_a_reply(public_data):
    golds = [row["answer"] for row in json.loads((public_data / "mathverse/testmini_text_only.json").read_bytes())]
    assert [gold for gold in golds if not is_correct(gold, gold)] == []
    assert [gold for gold in golds if not is_correct(extract_answer(f"<answer>{gold}</answer>"), gold)] == []


def test_an_accent_counts_the_same_however_it_is_stored():
    assert is_correct("It is a café", "cafe\N{COMBINING ACUTE ACCENT}")
    assert not is_correct("cafe", "cafe\N{COMBINING ACUTE ACCENT}")
