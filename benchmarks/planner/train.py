"""Trains the question reader, in about ten minutes on one core: python benchmarks/planner/train.py [QUESTIONS]"""

import random
import sys
from collections import defaultdict

import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from drawing import examples_of
from hf_pulse.planning.reader import LANGUAGES, WEIGHTS, Network, plain
from meanings import word_meanings

BATCH = 64
SHARES = {"en": 6, "de": 2, "es": 2}


def drawn(examples, chance):
    """(words, intent, language)"""
    (language,) = chance.choices(list(SHARES), SHARES.values())
    patterns = examples[language].patterns
    (intent,) = chance.choices(list(patterns), [len(lines) ** 0.75 for lines in patterns.values()])
    return examples[language].as_typed(intent, chance), intent, language


def batches(draw):
    """Endless batches, each of one length."""
    waiting = defaultdict(list)
    while True:
        words, intent, language = draw()
        waiting[len(words)].append((words, intent, language))
        if len(waiting[len(words)]) == BATCH:
            yield waiting.pop(len(words))


def loss_of(network, batch):
    questions, intents, languages = zip(*batch, strict=True)
    intent, language, kind, negated, scope = network([[word.text for word in words] for words in questions])
    tags = torch.tensor(
        [[(network.kinds.index(word.kind), word.negated, word.scope) for word in words] for words in questions]
    )
    tagged = tags[..., 0] > 0
    scoped = tagged & torch.tensor([name in ("any", "all") for name in intents])[:, None]
    flags = binary_cross_entropy_with_logits(torch.cat([negated, scope], -1), tags[..., 1:].float(), reduction="none")
    return (
        cross_entropy(intent, torch.tensor([network.intents.index(name) for name in intents]), label_smoothing=0.02)
        + 0.1 * cross_entropy(language, torch.tensor([LANGUAGES.index(name) for name in languages]))
        + 3 * cross_entropy(kind.transpose(1, 2), tags[..., 0])
        + 6 * (flags[..., 0] * tagged + flags[..., 1] * scoped).mean()
    )


def known_words(examples, chance):
    return {
        plain(word.text)
        for one in examples.values()
        for patterns in (*one.patterns.values(), *one.lists.values())
        for pattern in patterns
        for _ in range(20)
        for word in one.words(pattern, chance)
    }


def fit(network, draw, questions, rate):
    """The trained weights, as they are stored."""
    steps, optimizer = questions // BATCH, torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps, pct_start=0.1)
    for step, batch in zip(range(steps), batches(draw), strict=False):
        (loss := loss_of(network, batch)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)
    return {name: weight.half() for name, weight in network.named_parameters()}


def train(questions):
    torch.manual_seed(0)
    chance, examples = random.Random(0), {name: examples_of(name) for name in LANGUAGES}
    dictionary, meanings = word_meanings()
    network = Network(dictionary, meanings)
    torch.nn.init.normal_(network.words.weight, std=0.05)
    weights = fit(network, lambda: drawn(examples, chance), questions, 6e-3) | {"meanings": meanings}
    seen = sorted(known_words(examples, chance) - set(dictionary))
    save_file(weights, WEIGHTS, {"dictionary": " ".join(dictionary), "seen": " ".join(seen)})


if __name__ == "__main__":
    train(int(sys.argv[1]) if sys.argv[1:] else 600_000)
