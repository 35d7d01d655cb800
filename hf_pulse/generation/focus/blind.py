"""Which prompt tokens a blind focus block does not see."""

import itertools
import os

import torch

from ...inputs.questions.chat import LABEL
from ...models.prompting.prompts import Prompts
from ...models.prompting.vocabulary import Vocabulary


def question_tokens(prompts: Prompts, ids: torch.Tensor, mask: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
    """Marks, as [batch, length], all text but the chat template's own, control tokens and the images' labels."""
    vocabulary, (head, tail) = prompts.vocabulary, prompts.around()
    hidden = torch.zeros_like(images, dtype=torch.bool)
    for row, real in enumerate(mask.bool().cpu()):
        flags = _row(vocabulary, ids[row].cpu()[real].tolist(), images[row, real].tolist(), head, tail)
        hidden[row, real] = torch.tensor(flags)
    return hidden


def _row(vocabulary: Vocabulary, tokens: list[int], owners: list[int], head: str, tail: str) -> list[bool]:
    pieces = ["" if owner else vocabulary.pieces[token] for token, owner in zip(tokens, owners, strict=True)]
    text, ends = "".join(pieces), list(itertools.accumulate(map(len, pieces)))
    start = max(0, text.find(head[:4]))  # the tokenizer may have added a start token of its own
    shown = [(0, start + len(os.path.commonprefix([text[start:], head])))]
    shown.append((_start_of_tail(text, tail), len(text)))
    previous_end = 0
    for image in range(1, max(owners) + 1):
        first, last = ends[owners.index(image)], ends[len(owners) - 1 - owners[::-1].index(image)]
        labels = [label for label in LABEL.finditer(text, previous_end, first) if _is_markup(text[label.end() : first])]
        shown.append((labels[-1].start() if labels else first, last))
        previous_end = last
    return [
        step > 0
        and not owner
        and token not in vocabulary.special
        and not any(a < end and end - len(piece) < b for a, b in shown)
        for step, (token, owner, piece, end) in enumerate(zip(tokens, owners, pieces, ends, strict=True))
    ]


def _start_of_tail(text: str, tail: str) -> int:
    """A template option, such as thinking, can change how the tail ends, but not how it begins."""
    while tail not in text:
        tail = tail[:-1]
    return text.rfind(tail)


def _is_markup(between: str) -> bool:
    """Tells whether a label belongs to the image after it: only what a processor inserts lies between them."""
    return not between.strip() or between.rstrip().endswith(">")
