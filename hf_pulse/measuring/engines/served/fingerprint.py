"""Telling the weights behind a server's name apart by their replies, since no server describes them."""

import math
from collections.abc import Callable, Sequence
from hashlib import sha256

from ....storage.scoped import ScopedCache, facts
from .completions import Completion

Place = tuple[str, dict[str, float]]  # a token that was written, and the probabilities of the tokens in its place
Sample = Sequence[Sequence[Place]]  # the places of each of some fixed replies
_FINGERPRINTS = facts("servers")
_ROUNDING = 0.15  # in a log-probability; batching in bfloat16 moves one by this much
_LEAST_CHANCE = 0.01


def places_of(reply: Completion) -> list[Place]:
    """Returns the reply's first tokens, and its whole text as one more, which is all that some servers give."""
    return [*((token.text, dict(token.rivals)) for token in reply.opening), (reply.text, {reply.text: 1.0})]


def fingerprint(take_sample: Callable[[], Sample], cache: ScopedCache) -> str:
    """A fingerprint stays while new replies differ from the stored ones by little more than from each other."""
    known, sample = cache.get(_FINGERPRINTS, "latest"), take_sample()
    change = math.inf if known is None else _distance(known, sample)
    if known is None or (change > _ROUNDING and change > _ROUNDING + 2 * _distance(sample, take_sample())):
        cache.put(_FINGERPRINTS, "latest", known := [list(map(list, places)) for places in sample])
    return sha256(repr((cache.identity, known)).encode()).hexdigest()


def _distance(first: Sample, second: Sample) -> float:
    """Returns the largest change in a log-probability, up to the first token in which two replies differ."""
    changes = [0.0]
    for ours, theirs in zip(first, second, strict=False):
        for (our_token, our_odds), (their_token, their_odds) in zip(ours, theirs, strict=False):
            changes += [abs(_log(our_odds, one) - _log(their_odds, one)) for one in {*our_odds, *their_odds}]
            if our_token != their_token:
                break
    return max(changes)


def _log(odds: dict[str, float], token: str) -> float:
    return math.log(max(odds.get(token, 0.0), _LEAST_CHANCE))
