"""Which images a plan is put to."""

from .measuring import Measuring, Outcome
from .streaming import Stream


class Search:
    """`always` holds the images that are checked whatever is found."""

    def __init__(self, measuring: Measuring, stream: Stream, exhaustive: bool) -> None:
        assert measuring.run is not None
        self._measuring, self.always = measuring, measuring.run.wanted

    def outcome(self) -> Outcome:
        return self._measuring.outcome()
