"""From a reading of a question to a plan."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..questions.amounts import read_quantity
from ..questions.answers import extract_answer
from ..questions.asked import Asked
from ..questions.clips import Clip, clips_of, clock
from ..questions.numerals import images_named, read_place
from ..questions.plan import ARITHMETIC, OF_CLIPS, Check, Plan
from .options import Option, read_options
from .periods import clip_at, clips_named, read_period, time_spans
from .reader import Reader, Reading, Span, plain, read

_BOUNDS = {"over": ">", "under": "<", "least": ">=", "most": "<=", "exactly": "="}
_SUBJECTS = {
    "thing": "Does this image show {}?",
    "document": "Does this image show {}?",
    "trait": "Is this image {}?",
    "text": 'Is the word "{}" written in this image?',
    "caption": 'Does this image show "{}"?',
}
_ON_COUNTS = {"tally": "sum", "most": "largest", "fewest": "smallest"}
_STOCK = ("brief", "prose")
_MOMENTS = ("when", "first", "last", "gone")
_MOST_IN_VIEW = 8
# The intents whose answer can be matched with choices of each form.
_ANSWERS_WITH = {
    "images": ("best", "list", "most", "fewest", "largest", "smallest", "odd", "like", *_MOMENTS),
    "verdict": ("any", "all", "ask", "any_clip", "all_clips", "gone"),
    "number": ("count", "tally", "sum", "mean", "maximum", "minimum", "ask", "times", "count_clips"),
    "period": ("best", "list", "most", "fewest", "largest", "smallest", "duration", *_MOMENTS),
    "clips": ("best", "list", "most", "fewest", "largest", "smallest", "odd", "clips", *_MOMENTS),
}
# Doubt between these is no doubt about what to look for.
_ALIKE = (
    ("best", "list", "when"),
    ("any", "any_clip"),
    ("sum", "ask", "each"),
    ("largest", "maximum"),
    ("smallest", "minimum"),
)
_LEAST_CERTAINTY, _MOST_STOCK, _LEAST_FAMILIAR = 0.35, 0.15, 0.6
# A small model knows a German or Spanish noun well enough to rank images by it, but says yes less readily.
_FOREIGN_THRESHOLD = -1.5
# A model denies that an "amount due" is written on a receipt that calls it the total.
_TOTAL_WORDS = frozenset(
    "total grand final overall amount sum cost spend spending expense charge bill receipt due paid payable payment "
    "summe summen gesamtsumme endsumme betrag betrage gesamtbetrag endbetrag rechnungsbetrag gesamtpreis "
    "totale importe monto suma gasto a pagar".split()
)
_PRONOUNS = ("it", "he", "she", "they", "them", "him", "her", "er", "sie", "es")
_ADVERB = re.compile(r" (?:ever|always)(?= )")
_FILE_NAME = re.compile(r"[\w-]+\.(?:jpe?g|png|gif|webp|tiff?|bmp|heic|avif|mp4|m4v|mov|mkv|webm|avi)\b", re.IGNORECASE)


class Planned(NamedTuple):
    """Without a plan the reply is a stock one: `reason` says why, and `prose` whether it wants sentences."""

    plan: Plan | None
    certainty: float = 1.0
    prose: bool = False
    reason: str = ""


class _NoPlan(Exception):
    """Says why."""


def plan_for(asked: Asked, reader: Reader = read) -> Planned:
    """`asked` has its choices apart, and still holds any file names."""
    clips = clips_of(asked.numbers, asked.sources)
    named_clips, question = clips_named(asked.question, clips)
    numbered = asked._replace(question=question).with_files_numbered()
    shortened, pages = _shortened(numbered.question) if numbered.question != question else (question, {})
    reading, options = reader(shortened, bool(clips)), read_options(numbered.choices, asked.numbers, clips)
    reading = reading._replace(spans=[one for span in reading.spans for one in pages.get(span.text, [span])])
    if clips:  # "Is the cat ever on the table?"
        reading = reading._replace(spans=[span._replace(text=_ADVERB.sub("", span.text)) for span in reading.spans])
    if asked.earlier and _likeliest(reading, [], None)[0] == "again":
        reading = _repeated(reading, [reader(before, bool(clips)) for before, _ in asked.earlier])
    intent, certainty = _likeliest(reading, options, asked.numbers)
    if intent in OF_CLIPS and asked.earlier and all(span.text.lower() in _PRONOUNS for span in subjects(reading)):
        meant = next(filter(None, (subjects(reader(before, True)) for before, _ in reversed(asked.earlier))), [])
        reading = reading._replace(spans=[*meant, *(span for span in reading.spans if span.kind not in _SUBJECTS)])
    prose = intent == "prose" and not options and certainty > 0.5 and reading.familiar >= _LEAST_FAMILIAR
    try:
        if len(asked.numbers) < 2 and not clips:
            raise _NoPlan("there are not several images")
        if intent in _STOCK and numbered.question != question:
            named = [int(number) for number in re.findall(r"Image (\d+)", numbered.question)]
            among = tuple(number for number in named if number in asked.numbers)
            return Planned(Plan("answer", among=among), prose=prose)
        if unknown := _FILE_NAME.search(numbered.question):
            raise _NoPlan(f"no image is known by the name {unknown[0]!r}")
        frames = _frames(reading, clips, named_clips)
        if intent in _STOCK and 0 < len(frames) < len(asked.numbers):
            return Planned(Plan("answer", among=_spread(frames)), prose=prose)
        if intent in _STOCK:
            raise _NoPlan("the question cannot be answered by checking each image apart")
        if not is_sure(reading, certainty):
            raise _NoPlan("the question was not understood")
        if intent in OF_CLIPS and intent != "when":  # a photograph has no length, and is no video
            frames = frames or tuple(number for clip in clips for number in clip.times)
        plan = _plan(intent, reading, numbered, frames if len(frames) < len(asked.numbers) or intent == "ask" else ())
        return Planned(_fitted(plan, options, numbered), certainty)
    except _NoPlan as reason:
        return Planned(None, prose=prose, reason=str(reason))


def is_sure(reading: Reading, certainty: float) -> bool:
    """Doubt about which plan is tolerated further than doubt that any plan fits."""
    stock = sum(reading.intents[intent] for intent in _STOCK)
    return certainty >= _LEAST_CERTAINTY and stock <= _MOST_STOCK and reading.familiar >= _LEAST_FAMILIAR


def subject_check(span: Span) -> Check:
    return Check(_SUBJECTS[span.kind].format(span.text), negated=span.negated)


def subjects(reading: Reading) -> list[Span]:
    return [span for span in reading.spans if span.kind in _SUBJECTS]


def _shortened(question: str) -> tuple[str, dict[str, list[Span]]]:
    """A document's many pages would drown the reader. So it sees the first and last, and the first stands for all."""
    pages = {}

    def first(listed: re.Match[str]) -> str:
        places = [Span("place", name) for name in re.findall(r"Image \d+", listed[0])]
        pages[places[0].text] = places
        return f"{places[0].text} and {places[-1].text}"

    return re.sub(r"(?:Image \d+, ){2,}Image \d+ and Image \d+", first, question), pages


def _likeliest(reading: Reading, options: Sequence[Option], numbers: Sequence[int] | None) -> tuple[str, float]:
    """Among the intents whose answer has the choices' form. Without `numbers`, a follow-up is one of them."""
    offered = [option for option in options if not option.nothing]
    fitting = [
        intent
        for form, intents in _ANSWERS_WITH.items()
        if all(getattr(option, form) not in (None, ()) for option in offered)
        for intent in intents
    ]
    fitting = (fitting or ["ask", "common"]) + ([] if offered else ["common", "each"])
    allowed = {
        intent: reading.intents.get(intent, 0.0) for intent in (*_STOCK, *fitting, *(() if numbers else ("again",)))
    }
    intent = max(allowed, key=allowed.__getitem__)
    alike = next((group for group in _ALIKE if intent in group), (intent,))
    # Choices narrow the field, but cannot make a reading likely that was not.
    return intent, sum(allowed.get(name, 0.0) for name in alike) / max(sum(allowed.values()), 0.5)


def _repeated(follow_up: Reading, earlier: Sequence[Reading]) -> Reading:
    """ "And a dog?" asks the last whole question again, of a new subject."""
    whole = next((one for one in reversed(earlier) if one.intents["again"] < 0.5), None)
    old = [span for span in whole.spans if span.kind in (*_SUBJECTS, "counted")] if whole else []
    if whole is None or not follow_up.spans:
        return follow_up
    new = follow_up.spans[0]
    if new.kind in ("place", "other"):
        return whole._replace(spans=[*(span for span in whole.spans if span.kind != "place"), new])
    if not (old := [span for span in old if span.kind != "document"]):
        return whole._replace(spans=[*whole.spans, new])
    return whole._replace(spans=[span._replace(text=new.text) if span is old[-1] else span for span in whole.spans])


def _plan(intent: str, reading: Reading, asked: Asked, frames: tuple[int, ...]) -> Plan:
    spans = reading.spans
    value, among = _value(intent, spans, asked.question), _places(spans, asked) or frames
    bounds = [_bounded(span, spans) for span in spans if span.kind in _BOUNDS and _bounds_something(span, spans)]
    named = subjects(reading)
    if any(span.text.lower() in ("a", "an", "the") for span in named):
        raise _NoPlan("the question was not understood")
    # Where a number or a name is looked for, the kind of document adds nothing but a chance to miss one.
    finds_name = intent != "all" and any(span.kind == "text" and not span.negated for span in named)
    if finds_name or any(check and check.kind == "number" for check in (value, *bounds)):
        named = [span for span in named if span.kind != "document"]
    scoping = [span for span in named if span.kind == "document" or (span.scope and intent in ("any", "all"))]
    scope = [subject_check(span) for span in scoping]
    checks = [subject_check(span) for span in named if span not in scoping] + bounds
    if not checks:
        scope, checks = scope[:-1], scope[-1:]
    fields: dict[str, Any] = {"checks": tuple(checks), "scope": tuple(scope), "among": among, "value": value}
    # An image is rarely from two shops at once: "at Aldi and Lidl" means both kinds of receipt.
    of_names = value is not None and len(checks) == sum(span.kind == "text" and not span.negated for span in named)
    fields["either"] = len(checks) > 1 and (of_names or any(span.kind == "or" for span in spans))
    if reading.language != "en" and intent in ("best", "ask") and not any(check.negated for check in checks):
        fields["threshold"] = _FOREIGN_THRESHOLD if any(span.kind == "thing" for span in named) else 0.0
    if intent == "like":
        return Plan("like", reference=among[0] if among else asked.numbers[0], among=among[1:] if among[2:] else ())
    if intent in ("common", "odd"):
        return Plan(intent, among=among if among[1:] else ())
    if intent == "ask" and len(among) > 1 and not checks:
        return Plan("answer", among=_spread(among) if frames else among)
    if not checks and (value is None or (intent == "ask" and not among)):
        raise _NoPlan("the question names nothing to look for")
    return Plan("lookup" if intent == "ask" else _ON_COUNTS.get(intent, intent), **fields)


def _value(intent: str, spans: Sequence[Span], question: str) -> Check | None:
    kinds = {span.kind for span in spans}
    if intent in _ON_COUNTS and "counted" not in kinds:
        raise _NoPlan("the question names nothing to count")
    if intent in (*_ON_COUNTS, *ARITHMETIC) or (intent == "each" and kinds & {"field", "counted"}):
        return _numeric(spans)
    if intent not in ("each", "ask"):
        return None
    for span in spans:
        if span.kind in ("place", "that", "other"):  # the model will see that image alone
            question = re.sub(rf"(?<!\w){re.escape(span.text)}(?!\w)", "this image", question)
    if timed := time_spans(spans):
        start, end = question.find(timed[0].text), question.rfind(timed[-1].text) + len(timed[-1].text)
        question = f"{question[:start]}in this image{question[end:]}" if start >= 0 else question
    return Check(question, "text")


def _numeric(spans: Sequence[Span]) -> Check:
    if counted := next((span.text for span in spans if span.kind == "counted"), None):
        return Check(f"How many {counted} are in this image?", "count", requires=_SUBJECTS["thing"].format(counted))
    field = next((span.text for span in spans if span.kind == "field"), "total")
    if _TOTAL_WORDS.issuperset(word.removesuffix("s") for word in plain(field).split()):
        return Check("What is the total?", "number", requires="Is a total amount written in this image?")
    field = re.sub(r"(?<=x)es$|(?<![su])s$", "", field)
    article = "an" if field[0] in "aeiou" else "a"
    return Check(f"What is the {field}?", "number", requires=f"Is {article} {field} written in this image?")


def _bounds_something(bound: Span, spans: Sequence[Span]) -> bool:
    """Not the "one" of "at least one of a cat and a dog"."""
    kinds = {span.kind for span in spans}
    return "thing" not in kinds or bool(kinds & {"counted", "field"}) or any(map(str.isdigit, bound.text))


def _bounded(span: Span, spans: Sequence[Span]) -> Check:
    if (quantity := read_quantity(span.text)) is None:
        raise _NoPlan(f"{span.text!r} was taken for a number, but is not one")
    return replace(_numeric(spans), compare=_BOUNDS[span.kind], bound=float(quantity.amount), negated=span.negated)


def _places(spans: Sequence[Span], asked: Asked) -> tuple[int, ...]:
    places: list[int] = []
    for span in spans:
        if span.kind == "place":
            if (place := read_place(span.text, asked.numbers)) not in asked.numbers:
                raise _NoPlan(f"{span.text!r} is not one of the {len(asked.numbers)} images")
            places += [] if place is None else [place]
        elif span.kind in ("that", "other") and asked.earlier:
            if not (meant := _last_meant(asked)):
                raise _NoPlan(f"the earlier turns do not say which image {span.text!r} is")
            places += [number for number in asked.numbers if (number in meant) == (span.kind == "that")]
    return tuple(dict.fromkeys(places))


def _frames(reading: Reading, clips: Sequence[Clip], named: Sequence[Clip]) -> tuple[int, ...]:
    """Those of the clips and the period that a question names; none if it names neither."""
    for span in reading.spans:
        if span.kind == "clip" and read_place(span.text, [0]) is not None:
            if (clip := clip_at(span.text, clips)) is None:
                raise _NoPlan(f"{span.text!r} is not one of the {len(clips)} videos")
            named = [*named, clip]
    if not (timed := time_spans(reading.spans)):
        return tuple(number for clip in named for number in clip.times)
    if (period := read_period(text := " ".join(span.text for span in timed), timed[0].kind)) is None:
        raise _NoPlan(f"{text!r} was taken for a time, but is not one")
    if not (frames := tuple(number for clip in named or clips for number in period.narrowly(clip))):
        raise _NoPlan(f"{text!r} is past the end, at {clock(max(clip.length for clip in named or clips))}")
    return frames


def _spread(frames: Sequence[int]) -> tuple[int, ...]:
    """As many as a model is shown at once, from the first to the last."""
    last = len(frames) - 1
    return tuple(dict.fromkeys(frames[round(at * last / (_MOST_IN_VIEW - 1))] for at in range(_MOST_IN_VIEW)))


def _last_meant(asked: Asked) -> Sequence[int]:
    """The images that the latest reply, or else its question, named."""
    for question, reply in reversed(asked.earlier):
        before = asked._replace(question=question, choices={}).with_choices_apart().with_files_numbered()
        answer = extract_answer(reply, list(before.choices.values())) or reply
        reading = read(before.question)
        about_which = _likeliest(reading, [], asked.numbers)[0] in _ANSWERS_WITH["images"]
        if about_which and (named := images_named(before.choices.get(answer, answer), asked.numbers)):
            return named
        places = (
            read_place(span.text, asked.numbers) for span in read(answer).spans + reading.spans if span.kind == "place"
        )
        if (place := next(places, None)) is not None:
            return [place]
    return []


def _fitted(plan: Plan, options: Sequence[Option], asked: Asked) -> Plan:
    """Choices that are single images are the only candidates, and any other image is the reference."""
    offered = [option.images for option in options if not option.nothing]
    points_at_images = plan.operator in ("best", "list", "largest", "smallest", "like")
    if not points_at_images or not offered or any(len(images) != 1 for images in offered):
        return plan
    if not (among := tuple(images[0] for images in offered if images[0] in asked.numbers)):
        raise _NoPlan("the choices name no image")
    others = [number for number in asked.numbers if number not in among]
    if plan.operator == "like" and plan.reference in among and others:
        plan = replace(plan, reference=others[0])
    return replace(plan, operator="best" if plan.operator == "list" else plan.operator, among=among)
