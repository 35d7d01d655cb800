"""No plan runs that leaves a word of its question unused."""

import json
import random
from importlib.resources import files

import pytest

from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.measuring.planning.words.lexicon import LANGUAGES, lexicon_of
from hf_pulse.measuring.plans.saved import as_plan, plan_as_dict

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
