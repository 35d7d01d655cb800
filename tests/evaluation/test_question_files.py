import json

import pytest

import tiny
from hf_pulse import extract_answer, is_correct
from hf_pulse.evaluation.question_file import read_questions

CSV = 'question,images,choices,answer\n"Which, é?",a.png|b c.png,cat|dog,B\nHow many?,a.png,,3\n'
JSONL = (
    '{"question": "Which, é?", "images": ["a.png", "b c.png"], "choices": ["cat", "dog"], "answer": "B"}\n'
    '{"question": "How many?", "image": "a.png", "choices": NaN, "group": null, "answer": 3}\n'
)
HABITS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no-break spaces": lambda text: text.replace("How many", "How\xa0many"),
    "no last line break": str.rstrip,
    "header case": lambda text: text.replace("question", "Question").replace("answer", "ANSWER "),
    "lower-case answer": lambda text: text.replace("B", "b"),
    "bracketed answer": lambda text: text.replace("B", "(B)"),
    "answer as text": lambda text: text.replace("B", "Dog"),
}
SPREADSHEETS = [
    "question;images;choices;answer\nWhich, é?;a.png | b c.png;cat | dog;B\n;;;\nHow many?;a.png;;3\n",
    "answer\tquestion\timage_1\timage_2\tA\tB\tnotes\t\n"
    "B\tWhich, é?\ta.png\tb c.png\tcat\tdog\tx\t\n3\tHow many?\ta.png\n",
    *(CSV.replace("images", name) for name in ("image_path", "img", "file_name", "URL", "Image Files")),
    "My questions, 2025\n\n" + CSV,
    "sep=;\nquestion;images;choices;answer\nWhich, é?;a.png|b c.png;cat|dog;B\nHow many?;a.png;;3\n",
    ',idx,question,img0,img1,Option A,option_b,answer,#source\n0,7,"Which, é?",a.png,b c.png,cat,dog,B,x.jpg\n'
    "1,8,How many?,a.png,,,,3\n",
    CSV.replace("cat|dog", "\"['cat', 'dog']\""),
]


@pytest.fixture(autouse=True)
def pictures(tmp_path):
    for seed, name in enumerate(("a.png", "b c.png", "d.png")):
        tiny.picture(seed).save(tmp_path / name)


def read(tmp_path, text):
    (tmp_path / "questions.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [
        (one.id, one.text, one.images(), one.choices, one.gold) for one in read_questions(tmp_path / "questions.txt")
    ]


@pytest.mark.parametrize("text", [habit(text) for text in (CSV, JSONL) for habit in HABITS.values()] + SPREADSHEETS)
def test_files_as_people_save_them_read_as_the_clean_one(tmp_path, text):
    first, second = str(tmp_path / "a.png"), str(tmp_path / "b c.png")
    assert read(tmp_path, text) == [
        ("1", "Which, é?", [first, second], ["cat", "dog"], "B"),
        ("2", "How many?", [first], [], "3"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace(",B", ",E"), "line 2: the answer 'E' is neither"),
        (CSV.replace("cat|dog", "b|a"), "line 2: the answer 'B' could be choice A or B"),
        (CSV.replace('"', ""), "line 2: a cell has no column name"),
        (CSV.replace(",3", ","), "line 3: there is no answer"),
        (CSV.replace("choices", "choises"), "line 2: unknown field 'choises'; did you mean 'choices'"),
        (CSV.replace("a.png|", "a.png;"), "line 2: .*separate several images with"),
        (CSV.replace("cat|dog", "cat;dog"), "line 2: there is only one choice"),
        (CSV.replace("many?", "<image><image>"), "line 3: .* 2 <image> marks"),
        (CSV.replace("answer", "gold"), "line 1: no header has question and answer"),
        ("Title\n" + CSV.replace(",3", ","), "line 4: there is no answer"),
        (CSV.replace("many?,a.png", "many?,gone.png"), "line 3: cannot read image .*gone.png"),
        (CSV.replace("many?", "<image 2>"), "line 3: <image 2> names no image"),
        (CSV.replace("images", "scans"), "line 2: the column 'scans' looks like images"),
        (CSV.replace("choices", "wrong options"), "line 2: the column 'wrong options' looks like choices"),
        ("question,image_id,answer\nWhy?,17,x", "line 2: the column 'image_id' looks like images"),
        ("question,image,url,answer\nWhy?,a.png,d.png,x", "line 2: both 'image' and 'url'"),
        ("question,image_1,image_2,image_3,answer\nWhy?,a.png,,d.png,x", "line 2: 'image_3' .* 'image_2' is empty"),
        ("question,A,C,answer\nWhy?,x,y,A", "line 2: 'C' is filled, but the one before it is missing"),
        (CSV.replace(",3", ",d.png"), "line 3: the answer 'd.png' names a file that is not among"),
        (CSV.encode("cp1252"), "line 2: the file is not UTF-8"),
        (JSONL.replace("3}", "3"), "line 2: not valid JSON"),
        (JSONL.replace('{"', '{"id": 7, "'), "line 2: the id '7' is used twice"),
        (JSONL.replace('"answer": 3', '"answer": 3, "Answer": 4'), "line 2: 'answer' is given twice"),
        ("[" + JSONL + "]", "line 1: this is one JSON array"),
    ],
)
def test_anything_ambiguous_names_the_file_and_line(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"questions\.txt, {message}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("answer", "choices", "gold", "right", "wrong"),
    [
        ("B C.png", None, "Image 2", "the second image", "Image 1"),
        ("d.png|a.png", None, "{Image 1, Image 3}", "Image 1, Image 3", "Image 1"),
        (["d.png", "./a.png"], None, "{Image 1, Image 3}", "3 and 1", "1, 2, 3"),
        ("d.png", ["Image 3", "Image 1"], "A", "A", "B"),
        ("a.png, d.png", ["<image>"] * 3, "AC", "AC", "A"),
        ("a.png", ["<image 3>", "<image 1>"], "B", "B", "A"),
        ("a.png", ["d.png", "a.png"], "B", "B", "A"),
        (True, ["False", "True"], "B", "B", "A"),
        (False, ["Yes", "No"], "B", "B", "A"),
        ("CA", ["x", "y", "z"], "AC", "CA", "ABC"),
        (["z", "x"], ["x", "y", "z"], "AC", "AC", "C"),
        ([1, 2], None, "[1, 2]", "1, 2", "2, 1"),
    ],
)
def test_golds(tmp_path, answer, choices, gold, right, wrong):
    row = {"question": "Which?", "images": ["a.png", "b c.png", "d.png"], "choices": choices, "answer": answer}
    assert read(tmp_path, json.dumps(row))[0][-1] == gold
    assert [is_correct(said, gold, choices) for said in (right, wrong)] == [True, False]


def test_options_that_a_question_lists_are_its_choices_if_the_answer_is_a_letter(tmp_path):
    text = "Which trend?\nA. Rising\nB. Falling\nC. Flat\nEnd with: Answer: X"
    rows = [{"question": text, "images": "a.png", "answer": answer} for answer in ("b", "2", "C, A, B")]
    (path := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    choice, *free = read_questions(path)
    assert choice.question().wording == text
    assert [choice.accepts(said) for said in ("B", "Falling", "B. Falling", "Flat")] == [True, True, True, False]
    assert [(one.choices, one.gold) for one in free] == [([], "2"), ([], "C, A, B")]


def test_each_public_question_over_several_images_loads_and_takes_its_own_gold(public_data):
    samples = [one for path in (public_data / "several").glob("*.jsonl") for one in read_questions(path)]
    assert len(samples) == 226 and {len(one.images()) for one in samples} == {2, 3}
    assert all(one.accepts(extract_answer(f"Answer: {one.gold}", one.choices)) for one in samples)


def test_several_letters_are_allowed_throughout_a_file_so_that_they_give_nothing_away(tmp_path):
    (path := tmp_path / "q.csv").write_text("question,choices,answer\nOne?,x|y,A\nBoth?,x|y,AB\nFree?,,x\n")
    assert [sample.several for sample in read_questions(path)] == [True, True, False]
