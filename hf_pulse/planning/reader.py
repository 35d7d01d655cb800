"""A small tagger that reads what a question wants, and which of its words say what to look for.

It is the same for every model, and takes a millisecond. `benchmarks/planner/` holds its examples and trains it.
"When" means a date on a receipt and a time in a clip, so questions about clips have weights of their own.
"""

import functools
import itertools
import re
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from safetensors.torch import load_file

INTENTS = (
    "best list count any all tally most fewest sum mean largest smallest maximum minimum "
    "each ask common odd like again brief prose nothing option"
).split()
KINDS = [
    "",
    *"thing document trait text caption counted field over under least most exactly place that other or".split(),
]
CLIP_INTENTS = [*INTENTS, *"when first last gone duration times clips count_clips any_clip all_clips".split()]
TIME_KINDS = "at since until closing start middle end whole".split()
CLIP_KINDS = [*KINDS, *TIME_KINDS, "clip"]
LANGUAGES = ["en", "de", "es"]
WEIGHTS = Path(__file__).with_name("reader.safetensors")
CLIP_WEIGHTS = WEIGHTS.with_name("clip_reader.safetensors")
WORD = re.compile(r"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?|[^\W\d_]+|\S")
_BUCKETS, _WIDTH, MEANING_WIDTH = 2**13, 48, 64
_MOST_WORDS = 120


class Span(NamedTuple):
    """Words of the question. A `scope` span picks the images that the rest of the question is about."""

    kind: str
    text: str
    negated: bool = False
    scope: bool = False


class Reading(NamedTuple):
    """`intents` holds a probability for each. `familiar` is the share of the untagged words that the reader knows."""

    intents: dict[str, float]
    spans: list[Span]
    language: str
    familiar: float


Reader = Callable[[str, bool], Reading]  # takes a question, and whether there are clips among its images


@functools.lru_cache(2**16)
def plain(word: str) -> str:
    """In lower case, without accents, and with one digit standing for all."""
    letters = unicodedata.normalize("NFKD", word.casefold().replace("’", "'"))
    return re.sub(r"\d", "0", "".join(letter for letter in letters if not unicodedata.combining(letter)))


@functools.lru_cache(2**16)
def features(word: str) -> list[int]:
    """The word, its capital and its runs of letters, so that a typo or a new form stays near what is known."""
    marked = f"<{plain(word)}>"
    runs = [marked[start : start + size] for size in (3, 4) for start in range(len(marked) - size + 1)]
    names = [marked, f"again {marked}", *runs, *(["capital"] if word[0].isupper() else [])]
    return [zlib.crc32(name.encode(errors="replace")) % _BUCKETS for name in names]


class Network(torch.nn.Module):
    """`meanings` holds a fixed vector for each word of `dictionary`, after a row of zeros for any other word."""

    meanings: torch.Tensor

    def __init__(self, dictionary: Sequence[str], meanings: torch.Tensor, of_clips: bool = False) -> None:
        super().__init__()
        self.intents, self.kinds = (CLIP_INTENTS, CLIP_KINDS) if of_clips else (INTENTS, KINDS)
        self.dictionary = dictionary
        self._rows = {word: row for row, word in enumerate(dictionary, 1)}
        self.register_buffer("meanings", meanings)
        self.words = torch.nn.EmbeddingBag(_BUCKETS, _WIDTH, mode="sum")
        self.context = torch.nn.GRU(_WIDTH + MEANING_WIDTH, 80, num_layers=2, bidirectional=True, batch_first=True)
        self.of_question = torch.nn.Linear(160, len(self.intents) + len(LANGUAGES))
        self.of_word = torch.nn.Linear(160, len(self.kinds) + 2)

    def forward(self, questions: Sequence[Sequence[str]]) -> tuple[torch.Tensor, ...]:
        """For questions of one length, the logits of: intent, language, and each word's kind, negation and scope."""
        words = list(itertools.chain(*questions))
        bags = list(map(features, words))
        offsets = torch.tensor([0, *itertools.accumulate(map(len, bags[:-1]))], device="cpu")
        spelling = self.words(torch.tensor(list(itertools.chain(*bags)), device="cpu"), offsets)
        spelling = torch.nn.functional.layer_norm(spelling, [_WIDTH])
        rows = torch.tensor([self._rows.get(plain(word), 0) for word in words], device="cpu")
        if self.training:  # so that a word's meaning is enough when its spelling is new
            spelling = spelling * ((torch.rand(len(words)) > 0.3) | (rows == 0))[:, None]
        embedded = torch.cat([spelling, self.meanings[rows] / 24], -1).view(len(questions), len(questions[0]), -1)
        states = self.context(torch.nn.functional.dropout(embedded, 0.2, self.training))[0]
        states = torch.nn.functional.dropout(states, 0.1, self.training)
        return (
            *self.of_question(states.amax(1)).split([len(self.intents), len(LANGUAGES)], -1),
            *self.of_word(states).split([len(self.kinds), 1, 1], -1),
        )


@functools.cache
def trained(of_clips: bool) -> tuple[Network, frozenset[str]]:
    """With the words that it knows. The weights for clips share the others' word meanings."""
    weights, seen = dict[str, torch.Tensor](), []
    for path in (WEIGHTS, CLIP_WEIGHTS) if of_clips else (WEIGHTS,):
        weights |= {name: weight.float() for name, weight in load_file(path).items()}
        seen += _words(path, "seen")
    dictionary = _words(WEIGHTS, "dictionary")
    with torch.device("meta"):  # random starting weights would move the caller's seed
        network = Network(dictionary, weights["meanings"], of_clips)
    network.load_state_dict(weights, assign=True)
    return network.eval(), frozenset(dictionary + seen)


def _words(path: Path, name: str) -> list[str]:
    with safe_open(path, "pt") as file:
        return file.metadata()[name].split()


@torch.no_grad()
def read(question: str, of_clips: bool = False) -> Reading:
    network, known = trained(of_clips)
    words = list(itertools.islice(WORD.finditer(question), _MOST_WORDS + 1))
    if not 0 < len(words) <= _MOST_WORDS:
        return Reading({intent: float(intent == "brief") for intent in network.intents}, [], "en", 0.0)
    intents, languages, kinds, negated, scope = (logits[0] for logits in network([[word[0] for word in words]]))
    tags, spans = kinds.argmax(-1).tolist(), []
    for tag, run in itertools.groupby(range(len(words)), tags.__getitem__):
        at = list(run)
        if tag:
            text = question[words[at[0]].start() : words[at[-1]].end()]
            spans.append(Span(network.kinds[tag], text, bool(negated[at].mean() > 0), bool(scope[at].mean() > 0)))
    frame = [plain(word[0]) in known for word, tag in zip(words, tags, strict=True) if not tag and word[0].isalpha()]
    return Reading(
        dict(zip(network.intents, intents.softmax(-1).tolist(), strict=True)),
        spans,
        LANGUAGES[int(languages.argmax())],
        sum(frame) / len(frame) if frame else 1.0,
    )
