"""The state machine alone, driven with random tokens."""

import random
import re

import pytest
from transformers import AutoTokenizer

import reference
import tiny
from hf_pulse import PulseFocusConfig, extract_answer
from hf_pulse.generation.focus.grammar import Grammar
from hf_pulse.inputs.answers.blocks import parse_blocks
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.models.prompting.vocabulary import vocabulary_of

TEMPTING = (
    "</ < / <plan> </plan> <focus:I9> </focus> <answer> </answer> Next|focus: |END END . a<b </think> I0 Summary: \n |"
)


@pytest.fixture(
    scope="module", params=["trained", pytest.param("HuggingFaceTB/SmolVLM-500M-Instruct", marks=pytest.mark.real)]
)
def tokenizer(request):
    return tiny.tokenizer() if request.param == "trained" else AutoTokenizer.from_pretrained(request.param)


def asked(count, letters=""):
    return TextQuestion(
        range(1, count + 1), {letter: f"<answer>{letter < 'C'}" for letter in letters}, "Is <focus:I99> </plan>?"
    )


def random_config(chance):
    def budget(low):
        return chance.choice([None, low, 3, 12])

    flags = {name: chance.random() < 0.3 for name in ("sweep", "one_sentence", "recall")}
    budgets = {f"{name}_budget": budget(1) for name in ("plan", "focus", "answer")} | {"summary_budget": budget(0)}
    return PulseFocusConfig(
        max_cycles=budget(1), lead_in=chance.choice(["", "Image {image} shows"]), **budgets, **flags
    )


def drive(grammar, tokenizer, chance):
    """Half of the free tokens are random, and half spell pieces of markup. Returns the focus after each token."""
    queue, focus = [], []
    while not grammar.done:
        if grammar.rule.only:
            token = chance.choice(grammar.rule.only)
        else:
            if not queue and chance.random() < 0.5:
                queue = tokenizer.encode(chance.choice(TEMPTING.split(" ")).replace("|", " "), add_special_tokens=False)
            token = (
                queue.pop(0)
                if queue
                else chance.choice([tokenizer.eos_token_id, *chance.sample(range(len(tokenizer)), 30)])
            )
            if token in grammar.rule.endings and chance.random() < 0.5:
                grammar.interrupt()
                continue
            if token in grammar.rule.banned:
                continue
        grammar.advance(token)
        focus.append(list(grammar.focus))
    return focus


def test_several_letters_are_well_formed_within_budget(tokenizer):
    answers = set()
    for seed in range(100):
        chance = random.Random(seed)
        question, budget = asked(2, "ABD")._replace(several=True), chance.randint(50, 200)
        grammar = Grammar(vocabulary_of(tokenizer), [tokenizer.eos_token_id], random_config(chance), question, budget)
        drive(grammar, tokenizer, chance)
        assert grammar.used <= budget, seed
        answers.add(extract_answer(tokenizer.decode(grammar.tokens), [""] * 4, several=True))
    assert answers == {"A", "B", "D", "AB", "AD", "BD", "ABD"}


def test_random_tokens_always_give_a_well_formed_reply_within_budget(tokenizer):
    vocabulary, cycles = vocabulary_of(tokenizer), 0
    for seed in range(400):
        chance = random.Random(seed)
        config, count, letters = (
            random_config(chance),
            chance.choice([0, 1, 4, 12, 120]),
            chance.choice(["", "AB", "ABCDE"]),
        )
        budget, thinking = chance.randint(50, 260), chance.random() < 0.2
        grammar = Grammar(vocabulary, [tokenizer.eos_token_id], config, asked(count, letters), budget, thinking)
        focus = drive(grammar, tokenizer, chance)
        whole = tokenizer.decode(grammar.tokens)
        text = whole.partition("</think>\n\n")[2] if thinking else whole
        assert grammar.used <= budget, seed
        assert reference.WELL_FORMED.fullmatch(text), (seed, whole)
        named = [int(number) for names in re.findall(r"<focus:(.*?)>", text) for number in re.findall(r"\d+", names)]
        assert all(1 <= number <= count for number in named), seed
        blocks = parse_blocks(text)
        assert blocks[-1].kind == "answer"
        assert blocks[-1].text in tuple(letters) if letters else blocks[-1].text, seed
        looked = sum(block.kind == "focus" for block in blocks)
        assert looked == text.count("<focus:") <= (config.max_cycles or budget)
        if seed < 60 and not thinking:
            assert focus == reference.focus_after(tokenizer, grammar.tokens), seed
        cycles += looked
    assert cycles > 300


@pytest.mark.parametrize("letters", ["", "ABC"])
def test_every_budget_is_either_kept_or_refused_at_once(tokenizer, letters):
    kept = []
    for budget in range(1, 130):
        try:
            grammar = Grammar(
                vocabulary_of(tokenizer), [tokenizer.eos_token_id], PulseFocusConfig(), asked(12, letters), budget
            )
        except ValueError as error:
            assert f"max_new_tokens={budget}" in str(error)
            continue
        drive(grammar, tokenizer, random.Random(budget))
        assert grammar.used <= budget
        kept.append(budget)
    assert kept == list(range(kept[0], 130))
    assert kept[0] < 40


def test_budgets_count_the_models_own_tokens_and_can_be_switched_off():
    tokenizer = tiny.tokenizer()
    (word,) = tokenizer.encode("z")
    for config, lengths in [(PulseFocusConfig(), (256, 192)), (PulseFocusConfig(focus_budget=None), (256, 744))]:
        grammar = Grammar(vocabulary_of(tokenizer), [tokenizer.eos_token_id], config, asked(1))
        while grammar.tokens.count(word) < 1000:
            grammar.advance(grammar.rule.only[0] if grammar.rule.only else word)
        assert tuple(block.text.count("z") for block in parse_blocks(tokenizer.decode(grammar.tokens))[:2]) == lengths


def test_a_tight_budget_is_shared_so_that_a_sweep_reaches_every_image():
    tokenizer = tiny.tokenizer()
    (word,) = tokenizer.encode("z")
    grammar = Grammar(
        vocabulary_of(tokenizer), [], PulseFocusConfig.grounded(focus_budget=None, recall=False), asked(6, "AB"), 400
    )
    while not grammar.done:
        grammar.advance(grammar.rule.only[0] if grammar.rule.only else word)
    sizes = [block.text.count("z") for block in parse_blocks(tokenizer.decode(grammar.tokens)) if block.kind == "focus"]
    assert len(sizes) == 6
    assert min(sizes) > 10
    assert not grammar.notes
