"""A blind sweep's focus blocks, written apart from the reply."""

import torch

from ...models.devices.transfers import send
from ...models.passes.branches import Branch, Branching, SeparateBranches, branch
from ...models.passes.loop import Loop
from ...models.passes.stepper import Stepper
from ...models.rows import one_image_a_row
from ..decoding.constraints import Constraints
from .grammar import Grammar
from .session import Drafts, Session


def side_by_side(session: Session, stepper: Stepper, loop: Loop | None) -> Drafts:
    """Blind blocks do not see one another, so each can follow the prompt directly, as a branch of its cache."""
    if not (grammars := _opened(session)):
        return {}
    count = max(index for _, index in grammars) + 1
    views = [
        torch.stack([session.gate.prompt_bias(row, [index + 1]) for index in range(count)])
        for row in range(len(session.grammars))
    ]
    feeds = {key: grammar.tokens[grammar.since :] for key, grammar in grammars.items()}
    return _write(session, grammars, branch(stepper, torch.stack(views)), feeds, loop)


def each_alone(session: Session, loop: Loop | None) -> Drafts:
    """No mask hides the question from a recurrent state, so each block follows a prompt of its image alone."""
    if not (grammars := _opened(session)):
        return {}
    backend, counts = session.backend, session.images.amax(-1).tolist()
    stepper = Stepper.prefill(backend.model, one_image_a_row(backend, session.inputs, session.images)[0])
    steppers = {(row, index): stepper.row(sum(counts[: row // session.copies]) + index) for row, index in grammars}
    tail = backend.prompts.tokens(backend.prompts.to_answer)
    feeds = {key: tail + grammar.tokens for key, grammar in grammars.items()}
    return _write(session, grammars, SeparateBranches(steppers), feeds, loop)


def _opened(session: Session) -> dict[Branch, Grammar]:
    """Returns a grammar for each block, past its opening tag and lead-in."""
    grammars = {
        (row, index): session.new_grammar(row, only=number)
        for row in range(len(session.grammars))
        for index, number in enumerate(session.row(row).numbers[: session.config.max_cycles])
    }
    for grammar in grammars.values():
        while grammar.forced is not None:
            grammar.advance(grammar.forced)
    return grammars


def _write(
    session: Session,
    grammars: dict[Branch, Grammar],
    branches: Branching,
    feeds: dict[Branch, list[int]],
    loop: Loop | None,
) -> Drafts:
    """Writes the drafts with the processors and the sampling of `loop`, or greedily without one."""
    starts, constraints = {key: grammar.since for key, grammar in grammars.items()}, Constraints()
    while feeds:
        scripts, logits = [grammars[key] for key in feeds], branches.step(feeds)
        if loop is None:
            chosen = constraints(scripts, logits).argmax(-1)
        else:
            histories = [
                torch.cat([loop.sequences[row], send(script.tokens, loop.sequences.device)])[None]
                for (row, _), script in zip(feeds, scripts, strict=True)
            ]
            scores = constraints(scripts, torch.cat(list(map(loop.process, logits.split(1), histories))))
            chosen = loop.choose(torch.cat(list(map(loop.warp, scores.split(1), histories))))
        for key, token in zip(list(feeds), chosen.tolist(), strict=True):
            if grammars[key].forced is None:
                grammars[key].advance(token)
                feeds[key] = [token]
            if grammars[key].forced is not None:
                del feeds[key]
    return {
        (row, session.row(row).numbers[index]): grammar.tokens[starts[row, index] :]
        for (row, index), grammar in grammars.items()
    }
