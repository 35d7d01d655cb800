"""No plan runs that leaves a word of its question unused, whoever wrote the plan."""

import json
import random
import re
from importlib.resources import files

import pytest

from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.local import json_replies as model_reader
from hf_pulse.measuring.planning.by_model import plan_schema, reader_with
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.measuring.planning.words.lexicon import LANGUAGES, lexicon_of
from hf_pulse.measuring.plans.saved import as_plan, plan_as_dict
from hf_pulse.models.backend import Backend

SLOTS = {"x": "a cat", "y": "a dog", "xs": "cats", "noun": "cat", "caption": "A man on a horse", "k": 2}
SLOTS |= {"ordinal": "second", "shop": "Hema", "amount": "$20"}
PHRASINGS = json.loads((files("lmms_tasks.kinds") / "dev.json").read_bytes())
QUESTIONS = [
    *(
        text.format(**SLOTS).replace("<image>", "Image 1")
        for kinds in PHRASINGS.values()
        for own in kinds.values()
        for text in own
    ),
    "How much did I spend per month at Hema since March 2019, without b.png?",
    "What is the second highest tip on receipts between $5 and $9?",
    "Sort these from darkest to brightest",
    "When does a cat first appear after 0:02?",
    "Does the taxi come before the cyclist?",
]
PHOTOS, CLIP = ["a.png", "b.png", "c.png", "d.png"], [f"a.mp4#t={second}" for second in range(4)]


def planned(question, sources=PHOTOS, **more):
    return plan_for(TextQuestion([1, 2, 3, 4], question=question, sources=sources), **more)


def test_a_new_word_anywhere_is_checked_or_else_there_is_no_plan():
    chance, outcomes = random.Random(0), set()
    for question in QUESTIONS:
        for word in ("zorbly", "Quexton", "731"):
            words = question.split()
            words.insert(chance.randint(0, len(words)), word)
            plan = planned(" ".join(words), CLIP if "0:02" in question or "taxi" in question else PHOTOS).plan
            outcomes.add(plan is None)
            assert plan is None or plan.operator == "answer" or word in str(plan), " ".join(words)
    assert outcomes == {False, True}


@pytest.mark.parametrize("words", ["not", "in March 2019", "except c.png"])
def test_a_word_that_narrows_a_question_changes_its_plan(words):
    chance = random.Random(0)
    for question in (one for one in QUESTIONS[:140] if not one.startswith("All but")):
        parts = question.split()
        parts.insert(chance.randint(1, len(parts)), words)
        plan = planned(" ".join(parts)).plan
        assert plan is None or plan != planned(question).plan, " ".join(parts)


@pytest.mark.parametrize("language", LANGUAGES)
def test_any_string_of_known_words_gets_a_plan_that_is_data_or_a_reason(language):
    chance = random.Random(0)
    known = [
        *map(" ".join, lexicon_of(language)),
        *["cat", "Hema", "2019", "3", "0", "$5", "0:02", "b.png", ",", "?", "\n", '" "'] * 25,
    ]
    for _ in range(400):
        words = chance.choice(QUESTIONS).split()
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(words))
            words[at : at + chance.randint(0, 2)] = [chance.choice(known)]
        found = planned(" ".join(words), chance.choice([PHOTOS, CLIP]))
        assert as_plan(json.loads(json.dumps(plan_as_dict(found.plan)))) == found.plan if found.plan else found.reason


TOTAL = {"question": "What is the total?", "kind": "number"}
HEMA = {"question": "Is it from Hema?", "words": "Hema"}
APRIL = {"question": "What is the date?", "kind": "date", "compare": "=", "bound": "2018-04"}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"operator": "sum", "value": TOTAL, "checks": [HEMA, APRIL]}, ""),
        ({"operator": "sum", "value": TOTAL, "checks": [APRIL]}, "'Hema'"),
        ({"operator": "sum", "value": TOTAL, "checks": [HEMA]}, "'April 2018'"),
        ({"operator": "sum", "value": TOTAL, "checks": [HEMA, APRIL | {"bound": "2018-05"}]}, "'April'"),
        ({"operator": "sum", "value": TOTAL, "checks": [HEMA | {"negated": True}, APRIL]}, "negat"),
        ({"operator": "each", "value": TOTAL, "checks": [HEMA, APRIL], "run": "import os"}, "not valid"),
        ({"operator": "answer"}, "found no plan"),
        ("I cannot do that", "not valid"),
    ],
)
def test_a_models_plan_is_held_to_the_same_account(reply, reason):
    reader = reader_with(lambda prompt, schema: f"```json\n{json.dumps(reply)}\n```", "model")
    found = planned("What did I pay Hema in April 2018, without b.png?", reader=reader)
    assert reason in found.reason
    assert found.plan is None if reason else found.plan.among == (1, 3, 4)


def test_a_model_is_asked_only_what_the_rules_cannot_plan():
    prompts = []
    reader = reader_with(lambda prompt, schema: prompts.append(prompt) or '{"operator": "no_plan"}')
    assert planned("Which show a cat?", reader=reader).plan.operator == "list"
    assert "gardening" in planned("My aunt loves gardening. Which show a rose?", reader=reader).reason
    assert [re.findall("Question: (.*)", prompt)[-1] for prompt in prompts] == [
        "My aunt loves gardening. Which show a rose?"
    ]


def fits(value, schema):
    if "anyOf" in schema:
        return any(fits(value, one) for one in schema["anyOf"])
    if "enum" in schema:
        return value in schema["enum"]
    if schema["type"] == "object":
        known = isinstance(value, dict) and set(schema["required"]) <= value.keys() <= schema["properties"].keys()
        return known and all(fits(own, schema["properties"][name]) for name, own in value.items())
    if schema["type"] == "array":
        return 0 < len(value) <= schema["maxItems"] and all(fits(one, schema["items"]) for one in value)
    return type(value) in {"string": [str], "boolean": [bool], "integer": [int], "number": [int, float]}[schema["type"]]


def test_a_local_model_writes_only_what_the_schema_allows(vlm, monkeypatch):
    schema = plan_schema(["list", "sum"])
    check = schema["properties"]["value"]
    monkeypatch.setattr(model_reader, "_LONGEST_TEXT", 3)
    for one in (
        check,
        {"type": "array", "items": check["properties"]["bound"], "maxItems": 2},
        schema["properties"]["per"],
    ):
        assert fits(json.loads(model_reader.write_json(Backend(*vlm), "Which?", one)), one)


def test_every_path_through_the_schema_spells_its_value(vlm, monkeypatch):
    chance, schema, vocabulary = random.Random(0), plan_schema(["list", "sum"]), Backend(*vlm).vocabulary
    monkeypatch.setattr(model_reader, "_LONGEST_TEXT", 2)
    letter = vocabulary.spell("a")[0]
    for _ in range(30):
        form = model_reader.JsonForm(vocabulary, schema)
        while not form.done:
            form.advance(chance.choice(form.rule.only or [letter]))
        assert fits(form.value, schema)
        assert "".join(vocabulary.texts(form.tokens)).count("{") == json.dumps(form.value).count("{")


def test_only_a_large_local_model_is_asked_by_default(vlm, monkeypatch):
    asked = []
    monkeypatch.setattr(model_reader, "write_json", lambda *arguments: asked.append(least) or "{}")
    for least in (10**9, 10):
        monkeypatch.setattr(model_reader, "_LARGE", least)
        planned("Quelle image montre un chat ?", reader=model_reader.reader_for(Backend(*vlm), "auto"))
    assert asked == [10]
