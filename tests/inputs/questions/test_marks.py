import pytest

from hf_pulse.inputs.questions.question import Question


def layout(text, choices=None):
    parts = Question.create(["a", "b", "c"], text, choices).chat()[0]["content"]
    return (
        "".join(part.get("text") or part.get("image", "") for part in parts).replace("\n", " ").replace("Image ", "I")
    )


@pytest.mark.parametrize(
    ("text", "choices", "shown"),
    [
        ("Is <image 2> like <image3>?", None, "I1:a Is I2:b  like I3:c ?"),
        ("Is <image 3> like <IMAGE_1>?", None, "I1:a I2:b I3:c Is I3 like I1?"),
        ("Is <image 3> red? Is <image 3> big?", None, "I1:a I2:b Is I3:c  red? Is I3 big?"),
        ("Like <image 1>?", ["<image 2>", "<image 3>"], "Like I1:a ? Choices: A. I2:b B. I3:c "),
        ("Which?", ["<image 3>", "<image 2>"], "I1:a I2:b I3:c Which? Choices: A. I3 B. I2"),
        ("Is <image> like <image 1>?", None, "I1:a I2:b Is I3:c  like I1?"),
    ],
)
def test_each_numbered_mark_names_its_image(text, choices, shown):
    assert layout(text, choices) == shown


@pytest.mark.parametrize("mark", ["<image 4>", "<image 0>"])
def test_a_mark_for_a_missing_image_is_refused(mark):
    with pytest.raises(ValueError, match=f"{mark} names no image"):
        layout("Which?", [mark, "none"])
