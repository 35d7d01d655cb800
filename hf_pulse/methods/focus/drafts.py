"""A blind sweep's focus blocks, written side by side."""

from functools import partial

import torch

from ...decoding.branches import Branch, Branches
from ...decoding.constraints import Constraints
from ...decoding.loop import Loop
from ...decoding.script import Script
from ...decoding.stepper import Stepper
from .grammar import Grammar
from .session import Session

# By (row, image number): the tokens of that image's block, from the one that completes its opening tag.
Drafts = dict[tuple[int, int], list[int]]


def draft_blocks(session: Session, stepper: Stepper, loop: Loop, constraints: Constraints) -> Drafts:
    """Blind blocks do not see one another, so each can follow the prompt directly, as a branch of its cache."""
    limit = session.config.max_cycles
    grammars = {
        (row, branch): session.new_grammar(row, only=number)
        for row in range(len(session.grammars))
        for branch, number in enumerate(session.row(row).numbers[:limit])
    }
    if not grammars:
        return {}
    branch_count = max(branch for _, branch in grammars) + 1
    views = [
        torch.stack([session.gate.prompt_bias(row, [branch + 1]) for branch in range(branch_count)])
        for row in range(len(session.grammars))
    ]
    branches = Branches(stepper, torch.stack(views))
    starts = {key: _open(grammar) for key, grammar in grammars.items()}
    feeds: dict[Branch, list[int]] = {key: grammar.tokens[starts[key] :] for key, grammar in grammars.items()}
    while feeds:
        logits = branches.step(feeds)
        for key, row in zip(list(feeds), logits, strict=True):
            grammar = grammars[key]
            history = torch.cat([loop.sequences[key[0]], loop.sequences.new_tensor(grammar.tokens)])
            token = int(loop.choose(loop.process(row[None], partial(constraints, [grammar]), history[None])))
            if grammar.forced is None:
                grammar.advance(token)
                feeds[key] = [token]
            if grammar.forced is not None:
                del feeds[key]
    return {
        (row, session.row(row).numbers[branch]): grammar.tokens[starts[row, branch] :]
        for (row, branch), grammar in grammars.items()
    }


def _open(grammar: Grammar) -> int:
    """Take the opening tag and lead-in. Returns the step of the first token that is gated."""
    while grammar.forced is not None:
        grammar.advance(grammar.forced)
    return grammar.since


def decided_token(grammar: Script, row: int, drafts: Drafts) -> int | None:
    """The next token, if the format or a draft has already decided it."""
    if grammar.forced is None and grammar.focus and (draft := drafts.get((row, grammar.focus[0]))) is not None:
        if (written := grammar.used - grammar.since) < len(draft):
            return draft[written]
        grammar.interrupt()
    return grammar.forced
