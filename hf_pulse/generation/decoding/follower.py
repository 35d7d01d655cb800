"""Keeping scripts in step with stock `generate`, at the cost of one read from the device a step."""

from collections.abc import Sequence

import torch

from ...models.devices.transfers import fetch, send
from .constraints import top_tokens
from .script import Script


class Follower:
    """A token is read only with the scores after it. Until then, a forced one is taken on trust.

    That is soon enough, because a script looks elsewhere, or ends, only on a token that it knew beforehand.
    """

    def __init__(self, scripts: Sequence[Script], prompt_length: int, complaint: str) -> None:
        self._scripts, self._length, self._complaint = scripts, prompt_length, complaint
        self.scored: torch.Tensor | None = None  # the sequences of the latest `read`
        self._assumed: set[int] | None = None

    def read(self, input_ids: torch.Tensor, scores: torch.Tensor) -> list[list[int]]:
        """Brings the scripts up to `input_ids`. Returns the `top_tokens` among their next token's scores."""
        if input_ids.shape != (len(self._scripts), self._length):
            raise ValueError(self._complaint)
        if self.scored is None:
            (ranked,) = fetch(top_tokens(scores))
        else:
            continues = (input_ids[:, :-1] == self.scored).all(-1)
            ranked, latest, same = fetch(top_tokens(scores), input_ids[:, -1], continues)
            if not all(flag for (flag,) in same):
                raise ValueError(self._complaint)
            self._take([token for (token,) in latest])
        self.scored, self._assumed, self._length = input_ids, None, self._length + 1
        return ranked

    def skipped(self, count: int) -> None:
        """So many tokens were added, in place, to the scripts and to the sequences of the latest `read`."""
        self._length += count

    def close(self, sequences: torch.Tensor) -> None:
        """Checks the last tokens, which no scores followed."""
        if self._assumed and sequences.shape == (len(self._scripts), self._length):
            self._take(sequences[:, -1].tolist())
            self._length = -1

    def focus(self) -> list[tuple[int, ...]]:
        """Returns the images that each row's token, just chosen, looks at."""
        assumed = self._assume()
        return [one.focus if row in assumed else one.turning or one.focus for row, one in enumerate(self._scripts)]

    def finished(self, input_ids: torch.Tensor) -> torch.Tensor:
        """Marks the rows whose reply ends with the token just chosen."""
        if len(input_ids) != len(self._scripts):
            raise ValueError(self._complaint)
        self._assume()
        done = send([script.done for script in self._scripts], input_ids.device, torch.bool)
        return done | (input_ids[:, -1:] == send(self._scripts[0].end_tokens, input_ids.device)).any(-1)

    def _assume(self) -> set[int]:
        if self._assumed is None:
            forced = {row: script.forced for row, script in enumerate(self._scripts) if not script.done}
            self._assumed = set()
            for row, token in forced.items():
                if token is not None:
                    self._scripts[row].advance(token)
                    self._assumed.add(row)
        return self._assumed

    def _take(self, tokens: Sequence[int]) -> None:
        for row, (script, token) in enumerate(zip(self._scripts, tokens, strict=True)):
            if row in (self._assumed or ()):
                script.confirm(token)
            else:
                script.advance(token)
