import types

import pytest

from hf_pulse.harness import lm_eval_model


def request(prompt, images):
    return types.SimpleNamespace(args=(prompt, {}, {"visual": images}), task_name="task", doc_id=0, doc={"answer": "A"})


@pytest.mark.parametrize(
    ("prompt", "words"),
    [("<image> One? A\n\n<image> Two?", []), ("One? A\n\nTwo?", ["--num_fewshot", "1"]), ("One?\n\nA\x1fTwo?", [])],
)
def test_few_shot_examples_with_images_are_refused_by_name(prompt, words):
    with pytest.raises(ValueError, match="task: few-shot examples with images"):
        lm_eval_model.sample_of(request(prompt, ["a.png"]), lm_eval_model.read_flags(words)[1])


def test_a_system_turn_and_typed_options_are_kept():
    sample = lm_eval_model.sample_of(request("Be brief.\x1e<image> Is <image> red?", ["a.png"]), 0)
    assert (sample.system, sample.text) == ("Be brief.", "Is <image> red?")
    words = ["--model", "pulse_hf", "--gen_kwargs", "temperature=0.7,top_k=20", "seed=1"]
    assert lm_eval_model.read_flags(words) == ({"temperature": 0.7, "top_k": 20, "seed": 1}, None, False)
    assert lm_eval_model.read_flags(["--limit", "2"])[2]
