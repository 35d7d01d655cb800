import pytest

from hf_pulse.evaluation.question_file import read_questions

CSV = 'question,images,choices,answer\n"Which, é?",a.png|b c.png,cat|dog,B\nHow many?,a.png,,3\n'
JSONL = (
    '{"question": "Which, é?", "images": ["a.png", "b c.png"], "choices": ["cat", "dog"], "answer": "B"}\n'
    '{"question": "How many?", "image": "a.png", "choices": null, "answer": 3}\n'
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
]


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
        ("My questions\n" + CSV, "line 1: the header needs question and answer"),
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
