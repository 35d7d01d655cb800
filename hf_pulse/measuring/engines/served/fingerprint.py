"""Telling the weights behind a server's name apart by their replies, since no server describes them."""

import math
import warnings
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
    """A fingerprint stays while each new reply differs from the stored one by little more than from the next."""
    known, sample = cache.get(_FINGERPRINTS, "latest"), take_sample()
    changes = list(map(_distance, known or (), sample))
    noises = list(map(_distance, sample, take_sample())) if max(changes, default=0) > _ROUNDING else changes
    if known is None or any(change > _ROUNDING + 2 * noise for change, noise in zip(changes, noises, strict=False)):
        cache.put(_FINGERPRINTS, "latest", known := [list(map(list, places)) for places in sample])
    elif max(noises) >= -math.log(_LEAST_CHANCE):
        advice = "if its weights have changed, use --no-cache"
        warnings.warn(f"the server words its replies differently each time, so {advice}", stacklevel=1)
    return sha256(repr((cache.identity, known)).encode()).hexdigest()


def _distance(first: Sequence[Place], second: Sequence[Place]) -> float:
    """Returns the largest change in a log-probability, up to the first token in which two replies differ."""
    changes = [0.0]
    for (our_token, our_odds), (their_token, their_odds) in zip(first, second, strict=False):
        changes += [abs(_log(our_odds, one) - _log(their_odds, one)) for one in {*our_odds, *their_odds}]
        if our_token != their_token:
            break
    return max(changes)


def _log(odds: dict[str, float], token: str) -> float:
    return math.log(max(odds.get(token, 0.0), _LEAST_CHANCE))
