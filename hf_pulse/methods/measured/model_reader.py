"""The model's own reading of a question, written under a grammar: it picks labels, and quotes the question."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ...chat import text_part, tokenize
from ...decoding.script import Script, Steps
from ...decoding.stepper import Stepper
from ...decoding.vocabulary import Vocabulary, vocabulary_of
from ...models import require_fit
from .planner import is_sure
from .prefixes import split_prompt
from .reader import INTENTS, Reading, Span, read

_WANTS = {
    "one image": "best",
    "a list of images": "list",
    "how many images": "count",
    "whether any image": "any",
    "whether every image": "all",
    "how many objects": "tally",
    "the image with most objects": "most",
    "the image with fewest objects": "fewest",
    "a sum": "sum",
    "an average": "mean",
    "the image with the largest number": "largest",
    "the image with the smallest number": "smallest",
    "the largest number": "maximum",
    "the smallest number": "minimum",
    "a value from each image": "each",
    "a fact from one image": "ask",
    "what all have in common": "common",
    "the odd one out": "odd",
    "the most similar image": "like",
    "a short answer from all at once": "brief",
    "a long answer": "prose",
}
_PARTS = {
    "Showing": Span("thing", ""),
    "Not showing": Span("thing", "", negated=True),
    "Or showing": Span("or", ""),
    "Only those showing": Span("thing", "", scope=True),
    "With the words": Span("text", ""),
    "Fitting": Span("caption", ""),
    "Count": Span("counted", ""),
    "Read": Span("field", ""),
    "Above": Span("over", ""),
    "Below": Span("under", ""),
    "In": Span("place", ""),
}
_DONE = "Done"
_EXAMPLES = """Which picture has a red kite?|one image|Showing: a red kite
Find all with a tent but no fire.|a list of images|Showing: a tent|Not showing: fire
What differs between these?|a short answer from all at once
Is a swan or a goose anywhere?|whether any image|Showing: a swan|Or showing: a goose
Do all shots of a barn have a fence?|whether every image|Only those showing: a barn|Showing: a fence
How many candles are there?|how many objects|Count: candles
Which photo fits "two men rowing"?|one image|Fitting: two men rowing
How many bills are over $50?|how many images|Read: bills|Above: $50
Add up the tax.|a sum|Read: tax
When was I at Hema?|a fact from one image|With the words: Hema
Who is in the third photo?|a fact from one image|In: the third photo
Write a poem about them.|a long answer"""
_TASK = (
    "Plan how to answer each question by checking one image at a time.\n"
    f"It wants one of: {'; '.join(_WANTS)}.\nThen quote it, after any of: {'; '.join(_PARTS)}.\n\n"
) + "".join(
    "\n".join([f"Question: {question}", f"Wants: {wants}", *parts, _DONE, "\n"])
    for question, wants, *parts in (example.split("|") for example in _EXAMPLES.splitlines())
)
_TRUSTED = 0.8
_LARGE = 2 * 10**9  # weights
_MOST_WORDS, _LONGEST_QUOTATION, _MOST_PARTS = 120, 16, 5


def reader_for(model: Any, processor: Any, planner: str) -> Callable[[str], Reading]:
    """Under "auto", a large model reads the questions that the built-in reader is unsure of."""
    by_model = functools.partial(read_by_model, model, processor)

    def either(question: str) -> Reading:
        reading = read(question)
        certainty = max(reading.intents.values())
        trusted = certainty >= _TRUSTED and is_sure(reading, certainty)
        return reading if trusted or model.num_parameters() < _LARGE else by_model(question)

    return {"reader": read, "model": by_model, "auto": either}[planner]  # type: ignore[return-value]


class _Form(Script):
    def __init__(self, vocabulary: Vocabulary, quotations: Sequence[str], opening: str) -> None:
        super().__init__(vocabulary, ())
        self.spans: list[Span] = []
        self._run(self._fill(quotations, opening))

    def _fill(self, quotations: Sequence[str], opening: str) -> Steps[None]:
        yield from self._write(opening)
        self.intent = list(_WANTS.values())[(yield from self._choose([f" {wants}\n" for wants in _WANTS]))]
        while quotations and len(self.spans) < _MOST_PARTS:
            if (index := (yield from self._choose([*(f"{label}:" for label in _PARTS), _DONE]))) == len(_PARTS):
                return
            part = list(_PARTS.values())[index]
            text = quotations[(yield from self._choose([f" {quotation}\n" for quotation in quotations]))]
            self.spans += [part, Span("thing", text)] if part.kind == "or" else [part._replace(text=text)]


def read_by_model(model: Any, processor: Any, question: str) -> Reading:
    vocabulary = vocabulary_of(processor.tokenizer)
    words = vocabulary.defuse(question).split()[-_MOST_WORDS:]
    before, tail = split_prompt(processor, text_part(f"{_TASK}Question: {' '.join(words)}"))
    inputs = tokenize(processor, [before + tail], [[]]).to(model.device)
    require_fit(model, inputs["input_ids"].shape[1])
    stepper = Stepper.prefill(model, inputs)
    form = _Form(vocabulary, _quotations(vocabulary, words), "Wants:" if tail[-1:].isspace() else " Wants:")
    fed, certainty = 0, 1.0
    while not form.done:
        if (token := form.forced) is None:
            scores = stepper.step(torch.tensor([form.tokens[fed:]]))[0, -1, list(form.rule.only)].float().softmax(-1)
            fed, token = form.used, form.rule.only[int(scores.argmax())]
            certainty *= 1.0 if hasattr(form, "intent") else float(scores.max())
        form.advance(token)
    return Reading({intent: certainty * (intent == form.intent) for intent in INTENTS}, form.spans, "en", 1.0)


def _quotations(vocabulary: Vocabulary, words: Sequence[str]) -> list[str]:
    runs = (words[at : at + size] for at in range(len(words)) for size in range(1, _LONGEST_QUOTATION + 1))
    phrases = dict.fromkeys(" ".join(run).strip("?.,:;!\"'") for run in runs)
    return [
        phrase for phrase in phrases if phrase.lower() not in ("", "a", "an", "the") and vocabulary.can_spell(phrase)
    ]
