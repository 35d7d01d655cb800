"""The model's own reading of a question, written under a grammar: one call, whose arguments quote the question."""

from collections.abc import Sequence

import torch

from ..decoding.script import Script, Steps
from ..decoding.stepper import Stepper
from ..models.backend import Backend
from ..prompting.prompts import without_thinking
from ..prompting.vocabulary import Vocabulary
from ..questions.chat import text_part, user_chat
from .reader import CLIP_INTENTS, Reader, Reading, Span, read

_CALLS = {
    "find_image": "best",
    "list_images": "list",
    "count_images": "count",
    "any_image": "any",
    "every_image": "all",
    "count_objects": "tally",
    "image_with_most": "most",
    "image_with_fewest": "fewest",
    "add_up": "sum",
    "average": "mean",
    "highest": "largest",
    "lowest": "smallest",
    "read_each": "each",
    "look_up": "ask",
    "in_common": "common",
    "odd_one_out": "odd",
    "most_similar": "like",
    "compare_directly": "brief",
    "write_text": "prose",
}
_CLIP_CALLS = {
    "times_when": "when",
    "first_time": "first",
    "last_time": "last",
    "time_gone": "gone",
    "how_long": "duration",
    "how_often": "times",
    "list_videos": "clips",
    "count_videos": "count_clips",
    "any_video": "any_clip",
    "every_video": "all_clips",
}
_CLIP_ARGUMENTS = {"at": Span("at", ""), "after": Span("since", ""), "before": Span("until", "")}
_ARGUMENTS = {
    "shows": Span("thing", ""),
    "lacks": Span("thing", "", negated=True),
    "or_shows": Span("or", ""),
    "among": Span("thing", "", scope=True),
    "name": Span("text", ""),
    "caption": Span("caption", ""),
    "objects": Span("counted", ""),
    "field": Span("field", ""),
    "above": Span("over", ""),
    "below": Span("under", ""),
    "image": Span("place", ""),
}
_TASK = """Turn each question about a set of images into a call. Arguments quote the question.

Which picture has a red kite? -> find_image(shows="a red kite")
Find all with a tent but no fire. -> list_images(shows="a tent", lacks="fire")
What differs between these? -> compare_directly()
Which one has no clouds? -> find_image(lacks="clouds")
Is a swan or a goose anywhere? -> any_image(shows="a swan", or_shows="a goose")
Do all shots of a barn have a fence? -> every_image(among="a barn", shows="a fence")
Where are a horse and a cart together? -> find_image(shows="a horse", shows="a cart")
How many candles are there overall? -> count_objects(objects="candles")
How many photos include snow? -> count_images(shows="snow")
Which has the most windows? -> image_with_most(objects="windows")
Which has the fewest birds? -> image_with_fewest(objects="birds")
Which photo fits: two men rowing -> find_image(caption="two men rowing")
Which invoices are over $50? -> list_images(above="$50")
Which bill has the biggest tip? -> highest(field="tip")
Which was the cheapest? -> lowest()
What did all this cost me? -> add_up()
What is the mean score? -> average(field="score")
Give the date on each. -> read_each()
When was I at Hema? -> look_up(name="Hema")
Who is in the third photo? -> look_up(image="the third photo")
Is there a lamp in each one? -> every_image(shows="a lamp")
What do they share? -> in_common()
Which does not belong? -> odd_one_out()
Which is most like picture 2? -> most_similar(image="picture 2")
Which was taken first? -> compare_directly()
Write a poem about them. -> write_text()
"""
_CLIP_TASK = """When is a swan in view? -> times_when(shows="a swan")
When does the bus first come? -> first_time(shows="the bus")
When was the bus last seen? -> last_time(shows="the bus")
When does the kite vanish? -> time_gone(shows="the kite")
How long is the nurse away? -> how_long(lacks="the nurse")
How many times does a tram pass? -> how_often(shows="a tram")
Which clips have snow? -> list_videos(shows="snow")
How many clips have a barn? -> count_videos(shows="a barn")
Is there a tent in the film? -> any_video(shows="a tent")
Do all clips show a fence? -> every_video(shows="a fence")
Is there a goose before 0:20? -> any_image(shows="a goose", before="0:20")
What happens at 1:05? -> look_up(at="at 1:05")
"""
_REQUEST = "\nGive the call for this question: "
_TRUSTED = 0.6
_LARGE = 4 * 10**9  # weights
_MOST_WORDS, _LONGEST_QUOTATION, _MOST_PARTS = 120, 16, 5


def reader_for(backend: Backend, planner: str) -> Reader:
    """Under "auto", a large model reads the questions that the built-in reader is unsure of."""

    def by_model(question: str, of_clips: bool) -> Reading:
        return read_by_model(backend, question, of_clips)

    def either(question: str, of_clips: bool) -> Reading:
        reading = read(question, of_clips)
        trusted = min(max(reading.intents.values()), reading.familiar) >= _TRUSTED
        return reading if trusted or backend.model.num_parameters() < _LARGE else by_model(question, of_clips)

    readers: dict[str, Reader] = {"reader": read, "model": by_model, "auto": either}
    return readers[planner]


class _Form(Script):
    def __init__(self, vocabulary: Vocabulary, quotations: Sequence[str], opening: str, of_clips: bool) -> None:
        super().__init__(vocabulary, ())
        self._calls = _CALLS | (_CLIP_CALLS if of_clips else {})
        self._arguments = _ARGUMENTS | (_CLIP_ARGUMENTS if of_clips else {})
        self.intent = ""
        self.spans: list[Span] = []
        self._run(self._fill(quotations, opening))

    def _fill(self, quotations: Sequence[str], opening: str) -> Steps[None]:
        self.intent = list(self._calls.values())[(yield from self._choose([opening + name for name in self._calls]))]
        # Punctuation is offered together with what follows it, as a tokenizer would join them.
        before, closing = "(", "()"
        while quotations and len(self.spans) < _MOST_PARTS:
            index = yield from self._choose([*(f'{before}{name}="' for name in self._arguments), closing])
            if index == len(self._arguments):
                return
            part, (text, ended) = list(self._arguments.values())[index], (yield from self._argument(quotations))
            self.spans += [part, Span("thing", text)] if part.kind == "or" else [part._replace(text=text)]
            if ended:
                return
            quotations = [other for other in quotations if other not in text and text not in other]
            before, closing = " ", ")"

    def _argument(self, quotations: Sequence[str]) -> Steps[tuple[str, bool]]:
        """A quotation, and whether the call ends after it."""
        index = yield from self._choose([quotation + end for quotation in quotations for end in ('",', '")')])
        return quotations[index // 2], bool(index % 2)


@torch.no_grad()
def read_by_model(backend: Backend, question: str, of_clips: bool = False) -> Reading:
    vocabulary = backend.vocabulary
    words = vocabulary.defuse(question.replace('"', " ")).split()[-_MOST_WORDS:]
    task = _TASK + (_CLIP_TASK if of_clips else "") + _REQUEST
    prompt = without_thinking(backend.prompts.render([user_chat(text_part(task + " ".join(words)))])[0])
    stepper = Stepper.prefill(backend.model, backend.tokenize([prompt], [[]]))
    form = _Form(vocabulary, _quotations(vocabulary, words), "" if prompt[-1].isspace() else " ", of_clips)
    fed, certainty = 0, 1.0
    while not form.done:
        if (token := form.forced) is None:
            logits = stepper.step(torch.tensor([form.tokens[fed:]])) if fed < form.used else stepper.logits
            scores = logits[0, -1, list(form.rule.only)].float().softmax(-1)
            fed, token = form.used, form.rule.only[int(scores.argmax())]
            certainty *= 1.0 if form.intent else float(scores.max())
        form.advance(token)
    return Reading({intent: certainty * (intent == form.intent) for intent in CLIP_INTENTS}, form.spans, "en", 1.0)


def _quotations(vocabulary: Vocabulary, words: Sequence[str]) -> list[str]:
    runs = (words[at : at + size] for at in range(len(words)) for size in range(1, _LONGEST_QUOTATION + 1))
    phrases = dict.fromkeys(" ".join(run).strip("?.,:;!\"'") for run in runs)
    return [
        phrase for phrase in phrases if phrase.lower() not in ("", "a", "an", "the") and vocabulary.can_spell(phrase)
    ]
