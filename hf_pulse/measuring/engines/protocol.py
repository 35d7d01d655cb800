"""What stands between a plan and a model. A local model, a server and the cache each meet it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from PIL import Image

from ..sources.excerpt import Excerpt as Excerpt
from ..sources.excerpt import Subject as Subject

Progress = Callable[[int], object]


class Written(NamedTuple):
    """Holds a short reply. `certainty` is the probability of its digits, or of its first word if it has none."""

    text: str
    certainty: float
    ended: bool


class Request(NamedTuple):
    """Asks for a JSON object in one turn. The model is not shown the schema, so the text has to explain it.

    parts: texts, pictures by number, close looks, and pictures that are none of the user's, in the order shown.
    budget: the most tokens in the reply. with_system: whether the user's system prompt goes before it.
    """

    parts: Sequence[str | Subject | Image.Image]
    schema: Mapping[str, Any]
    budget: int
    with_system: bool = True


class JsonReply(NamedTuple):
    """Holds the object that a model wrote, or None and the `failure`. A server may ignore the schema.

    tokens: in the request and the reply together.
    certainty: for each property, the probability of its value's least likely token, where the engine knows that.
    """

    value: dict[str, Any] | None
    tokens: int = 0
    certainty: Mapping[str, float] = {}
    failure: str = ""


class Engine(Protocol):
    """`check`, `count` and `read` put one question to each of several subjects apart, and give a value for each."""

    @property
    def gives_probabilities(self) -> bool:
        """Tells whether its values are probabilities. If not, they only decide, and give no confidence."""

    @property
    def is_on_cpu(self) -> bool:
        """Tells whether the model computes on this process's cores."""

    @property
    def read_at_once(self) -> int:
        """Returns how many pages are best read together, where no picture has to be shown."""

    @property
    def context_length(self) -> int:
        """Returns the most tokens that a request and its reply can have together."""

    def chunks(self, numbers: Sequence[int], questions: Sequence[str], done: Progress) -> Iterator[list[int]]:
        """Yields the pictures that can be read, as many at a time as are best asked together.

        questions: those that are sure to come. done: is told how many more pictures have been dealt with.
        """

    def check(self, question: str, subjects: Sequence[Subject]) -> list[float]:
        """Returns the logit of Yes less that of No."""

    def count(self, question: str, subjects: Sequence[Subject]) -> list[dict[int, float]]:
        """Returns the probability of each count."""

    def read(self, question: str, subjects: Sequence[Subject], budget: int) -> list[Written]:
        """Returns the first line of the likeliest reply, in at most `budget` tokens."""

    def compare(self, reference: int, numbers: Sequence[int]) -> list[float]:
        """Returns how like the reference each picture is. Only the order of the values means anything."""

    def write_json(self, requests: Sequence[Request]) -> list[JsonReply]:
        """Returns a reply to each request, from the cache or else made together. One failure stops no other."""


class Index(Protocol):
    """Ranks pictures by their look, at a fraction of the cost of a check."""

    @property
    def failure(self) -> str:
        """Returns why the latest call ranked nothing, or ""."""

    def __call__(self, phrases: Sequence[str], numbers: Sequence[int]) -> Mapping[int, Sequence[float]]:
        """Returns how like each phrase each readable picture is. Only the order of the scores means much."""
