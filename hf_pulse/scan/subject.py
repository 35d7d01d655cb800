"""What to look for in each image, picked by the model from the words of the question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import torch

from ..chat import text_part
from ..decoding.script import Script, Steps
from ..decoding.stepper import Stepper
from ..decoding.vocabulary import Vocabulary, vocabulary_of
from ..image_cache import CachedModel
from ..question import MARK
from .prefixes import cached_prefill, split_prompt

_EXAMPLES = (
    ("Which picture has a red kite in it?", "a red kite"),
    ("What differs between the two pictures?", "all images"),
    ("In the photo of the lighthouse, what colour is the door?", "the lighthouse"),
    ("How many of the photos include snow?", "snow"),
    ("Which one has no clouds?", "all images"),
    ("Can you see a fence in the one with a tractor?", "a tractor"),
    ("Is the man in the first frame also in the last?", "all images"),
    ("Do any of these contain a violin?", "a violin"),
    ("Which chart is the darkest?", "all images"),
    ("Take the shot that has a swan. Is there a bridge?", "a swan"),
    ("Describe picture 2.", "all images"),
    ("Where a ladder appears, is there also a bucket?", "a ladder"),
    ("Which photo does not contain a tree?", "all images"),
    ("Select the page with a signature.", "a signature"),
    ("Which one is most like the first?", "all images"),
)
_TASK = "For each question, name what to look for to find the right images.\n\n" + "".join(
    f"Question: {question}\nLook for: {subject}\n\n" for question, subject in _EXAMPLES
)
# Far below a half: keeping every image costs only the gain, while dropping one that was needed costs the answer.
_ALL_IMAGES_ABOVE = 0.2
# A shortlist would drop the very images that a position, a comparison, a totality or a negation is about.
_NEEDS_ALL = re.compile(
    r"\b(?:(?:image|picture|photo|figure|frame)[ #-]*\d|first|second|third|fourth|fifth|last|both|same"
    r"|similar|differ\w*|compar\w*|change[ds]?|than|most|least|fewest|every|each|all|total"
    r"|not|no|never|without|except|neither|lacks?|missing)\b|n't",
    re.IGNORECASE,
)
_MOST_WORDS, _LONGEST_SUBJECT = 120, 8


class Subject(NamedTuple):
    text: str
    needs_all_images: bool


class _Quote(Script):
    """One of several phrases, ended by a line break."""

    def __init__(self, vocabulary: Vocabulary, phrases: Sequence[str]) -> None:
        super().__init__(vocabulary, ())
        self._run(self._pick(phrases))

    def _pick(self, phrases: Sequence[str]) -> Steps[None]:
        self.phrase = phrases[(yield from self._choose([f" {phrase}\n" for phrase in phrases]))]


def find_subject(reader: CachedModel, question: str) -> Subject:
    """But for its article, the subject is a quotation from the question, so the model cannot invent one."""
    vocabulary = vocabulary_of(reader.processor.tokenizer)
    words = vocabulary.defuse(question.replace(MARK, " ")).split()[-_MOST_WORDS:]
    phrases = [phrase for phrase in _quotations(words) if _can_spell(vocabulary, phrase)]
    if not phrases:
        return Subject(" ".join(words), needs_all_images=True)
    prefix, tail = split_prompt(reader, text_part(_TASK + "Question:"))
    stepper = Stepper.stack([cached_prefill(reader, prefix)])
    opening = " Look for:" if tail.endswith(":") else "Look for:"
    tokens = reader.processor.tokenizer.encode(f" {' '.join(words)}{tail}{opening}", add_special_tokens=False)
    scores = stepper.step(torch.tensor([tokens]))[0, -1].float().softmax(-1)
    needs_all = scores[vocabulary.spell(" all")[0]] > _ALL_IMAGES_ABOVE
    quote, fed = _Quote(vocabulary, phrases), 0
    while not quote.done:
        if (token := quote.forced) is None:
            if fed < quote.used:
                scores, fed = stepper.step(torch.tensor([quote.tokens[fed:]]))[0, -1].float().softmax(-1), quote.used
            token = _likeliest(vocabulary, quote.rule.only, scores)
        quote.advance(token)
    asked = re.sub(r"yes\W+(?:or\W+)?no\b", "", " ".join(words), flags=re.IGNORECASE)
    return Subject(quote.phrase, bool(needs_all or _NEEDS_ALL.search(asked)))


def _quotations(words: Sequence[str]) -> list[str]:
    """Runs of words. "the cat" is offered as "a cat" too, or a model that begins with "a" lands on another noun."""
    spans = (" ".join(words[at : at + size]) for at in range(len(words)) for size in range(1, _LONGEST_SUBJECT + 1))
    phrases = [span.strip("?.,:;!\"'") for span in spans]
    phrases += [
        f"{article} {phrase[4:]}" for phrase in phrases if phrase[:4].lower() == "the " for article in ("a", "an")
    ]
    return [phrase for phrase in dict.fromkeys(phrases) if phrase.lower() not in ("a", "an", "the")]


def _likeliest(vocabulary: Vocabulary, allowed: Sequence[int], probabilities: torch.Tensor) -> int:
    """Whatever does not continue the quotation, such as a full stop or the end of the turn, counts as ending it."""
    weights = probabilities[list(allowed)]
    ends = torch.tensor([vocabulary.pieces[token] == "\n" for token in allowed], device=weights.device)
    return allowed[int(torch.where(ends, 1 - weights[~ends].sum(), weights).argmax())]


def _can_spell(vocabulary: Vocabulary, phrase: str) -> bool:
    try:
        return bool(phrase and vocabulary.spell(f" {phrase}\n"))
    except ValueError:
        return False
