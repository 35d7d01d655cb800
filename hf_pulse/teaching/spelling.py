"""A reply's text as the tokens that decoding would give, found by putting it through the format's own grammar."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..generation.decoding.script import Script

# Free text is spelt up to the marker that ends it, since the format writes what follows.
_FREE_TEXT = re.compile(r"(?s).*?(?:Next focus:| END(?=</)|</think>|</|<answer)")


class Spelt(NamedTuple):
    """Each token has whether the model chooses it, and the images in focus in the pass that consumes it."""

    tokens: Sequence[int]
    chosen: Sequence[bool]
    focus: Sequence[tuple[int, ...]]


def spelt(grammar: Script, text: str) -> Spelt | None:
    """Returns None if the format, within its budgets, would not let a model write that text."""
    vocabulary, chosen, focus = grammar.vocabulary, list[bool](), list[tuple[int, ...]]()
    while not grammar.done and text.startswith(written := "".join(vocabulary.texts(grammar.tokens))):
        if not (rest := text.removeprefix(written)):
            break
        if grammar.rule.only:
            fitting = [token for token in grammar.rule.only if rest.startswith(vocabulary.pieces[token])]
            tokens = sorted(fitting, key=lambda token: len(vocabulary.pieces[token]))[-1:]
        else:
            free = _FREE_TEXT.match(rest)
            tokens = list(vocabulary.spell(free[0])) if free and all(map(vocabulary.can_spell, free[0])) else []
        for token in tokens:
            if token in grammar.rule.banned or (grammar.rule.only and token not in grammar.rule.only):
                return None
            chosen.append(grammar.forced is None)
            grammar.advance(token)
            focus.append(grammar.focus)
        if not tokens:
            return None
    return Spelt(grammar.tokens, chosen, focus) if "".join(vocabulary.texts(grammar.tokens)) == text else None
