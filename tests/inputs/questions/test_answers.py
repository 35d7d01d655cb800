import json

import pytest

from hf_pulse import extract_answer

CHOICES = ["a red car", "the blue boat", "a green van", "none of them"]


@pytest.mark.parametrize(
    "reply",
    [
        "The correct answer is (B)",
        "**B**",
        "Based on both… <answer>b</answer>",
        "not (A) … <answer>B.</answer>",
        "<answer>A</answer> No, wait. <answer>B</answer>",
        "the blue boat",
        "The blue boat.",
        "<answer> The blue boat </answer>",
        " Answer: B",
        "B. the blue boat",
        "(B) the blue boat\n\nIt is not (A).",
        "It is not (A). I would pick (B).",
        "(A) is red. (C) is green. So it is (B).",
        "So the answer is \\boxed{\\text{B}}.",
        "<think>The answer is A.</think>\n\nB",
        "The answer is B because it floats.",
        "It is the blue boat.",
        "<answer>B",
        "Answer: A. Wait, no. Answer: B",
        "Answer: A. Wait, no, it's B.",
        "\\boxed{A} looks right at first. The final answer is B.",
        "The answer is A, I thought. On checking: \\boxed{B}",
        "<answer>A</answer> That was wrong. Final answer: (B)",
        "<answer>The answer is B</answer>",
        "答案是 B",
        "A不对。所以答案是B。",
        "正确答案：（Ｂ）",
        "故选B",
        "### Final answer\n\nB",
        "The answer is not A. It is B.",
        "<|begin_of_box|>B<|end_of_box|>",
        "答案是B，因为它是船",
        "正解はBです。",
        "정답은 B입니다.",
        "Die richtige Antwort ist B.",
        "La respuesta correcta es la opción B.",
        "La réponse est B",
        "Ответ: B",
        "A is red. Therefore, B is darker than A.",
        "A red car would not do. The blue boat appears to fit better than a green van.",
        "Compared to (A), (B) is more likely.",
        "<plan>a <think> tag. END</plan>\nSummary:\n<answer>B</answer>",
    ],
)
def test_replies_that_say_b(reply):
    assert extract_answer(reply, CHOICES) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "A cat sits here.",
        "",
        "I cannot tell.",
        "<answer>Z</answer>",
        "<answer>A or B</answer>",
        "Either (A) or (B).",
        "The answer is (A), (B), and (C).",
        "It is not the blue boat.",
        "The answer is a matter of taste.",
        "<think>The answer is B",
        "A. a red car\nB. the blue boat",
        "E",
        "Is it (B)?",
        "(B) would fit. \\boxed{\\sqrt{2}}",
    ],
)
def test_replies_without_an_answer_are_never_guessed(reply):
    assert extract_answer(reply, CHOICES) is None


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Thus \\boxed{\\frac{1}{2}}.", "\\frac{1}{2}"),
        ("<answer> 0.5 </answer>", "0.5"),
        ("The answer is 3.5. That is all.", "3.5"),
        ("The correct answer is (B)", "B"),
        (" Image 3.", "Image 3"),
        ("Yes, there is one on the left.", "Yes"),
        ("A cat sits here.", None),
        ("<answer></answer>", None),
        ("First \\boxed{12}. Halving it, the final answer is 6.", "6"),
        ("The answer is 12. No: \\boxed{6}", "6"),
        ("Answer: 3. Wait, no. Answer: 4", "4"),
        ("So \\boxed{6}. This answer is in square metres, and the answer is correct.", "6"),
        ("\\boxed{2}. Final answer: yes", "yes"),
        ("答案是 42。", "42"),
        ("答えは42です。", "42"),
    ],
)
def test_free_answers(reply, answer):
    assert extract_answer(reply) == answer


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        ("<answer>C, A</answer>", "AC"),
        ("AC", "AC"),
        ("The correct options are (A), (C), and (D).", "ACD"),
        ("The answers are A and C, but not B.", "AC"),
        ("答案是A和C。", "AC"),
        ("Answer: a red car and a green van", "AC"),
        ("Answer: B", "B"),
        ("Answer: A or C", None),
        ("<answer>AZ</answer>", None),
    ],
)
def test_several_right_options(reply, letters):
    assert extract_answer(reply, CHOICES, several=True) == letters


@pytest.mark.parametrize("loop", ["Answer: ", "\n", "\\boxed{", "(A) or (C) "])
def test_a_reply_that_loops_is_read_by_its_end(loop):
    assert extract_answer(loop * 10_000 + "\nAnswer: B", CHOICES) == "B"


def test_an_options_mathematics_may_be_typeset_differently():
    assert extract_answer("So \\boxed{80-2\\pi^2}.", ["$80-\\pi$", "$80 - 2 \\pi^{2}$"]) == "B"


def test_a_number_is_not_found_inside_another():
    assert extract_answer("There are 12", ["1", "2", "3"]) is None
    assert extract_answer("I can see two suitcases here. One is red.", ["1", "2", "3"]) == "B"
    assert extract_answer("Image 12.", [f"Image {number}" for number in range(1, 21)]) == "L"


def test_agreement_with_the_letters_that_blinks_authors_extracted(public_data):
    rows = [
        row for path in (public_data / "blink/gpt4o_outputs").iterdir() for row in json.loads(path.read_text())["val"]
    ]
    found = [row for row in rows if row["prediction"][1] in "ABCD"]
    agreed = sum(extract_answer(row["full_prediction"], [""] * 4) == row["prediction"][1] for row in found)
    print(f"BLINK: {agreed} of {len(found)} agree")
    assert agreed / len(found) >= 0.95


def test_an_images_label_picks_the_choice_that_names_it_in_words():
    choices, replies = ["the second image", "the third image"], ("Image 3", "Answer: Image 2.", "Image 1")
    assert [extract_answer(reply, choices) for reply in replies] == ["B", "A", None]
