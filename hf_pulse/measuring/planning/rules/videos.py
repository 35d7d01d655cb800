"""Questions about time in a clip, and the stretch of it that a question keeps to."""

from collections.abc import Sequence
from dataclasses import replace

from ....inputs.questions.clips import Period, clock, read_times
from ...plans.checks import Check
from ...plans.plan import Plan
from ..words.sentence import Sentence, any_is, fits, text_of
from .context import Asking, NoPlanError
from .descriptions import Description
from .logic import as_fields, conditions_for
from .settling import described
from .verdicts import is_verdict
from .wording import counted, is_plural

_TIME = "(clock | number unit (and? number unit)? | unit number | (half a|a|the nth&!first&!last) unit)"
_OF_IT = "((of|in) the video)?"
_TO, _LENGTH = "(to|and|until)", "(number? unit (?! with|rel) | half)"
_PERIODS = {
    "between": f"(between|from|in)? (number|{_TIME}) {_TO} {_TIME} | (between|from) {_TIME} {_TO} number",
    "closing": f"(in|for)? the? last {_LENGTH} {_OF_IT} | in? the? nth&!first half {_OF_IT}",
    "until": f"(in|for)? the? first {_LENGTH} {_OF_IT} | (before|until|under|to) the? {_TIME}",
    "since": f"(after|since|from|over) the? {_TIME} (onwards|in)?",
    "start": f"(at|in) the so? start {_OF_IT}",
    "middle": f"(at|in) the middle moment? {_OF_IT}",
    "end": f"(at|in) the so? end {_OF_IT}",
    "at": f"(at|in) (so|moment|the)* {_TIME} (ask|in)? (?! content) {_OF_IT} | clock",
}
_TRAILING = (
    "any",
    "at",
    "enter",
    "leave",
    "first",
    "last",
    "start",
    "moment",
    "before",
    "after",
    "early",
    "late",
    "happens",
    "for",
)


def take_period(sentence: Sentence) -> Period | None:
    """Its words become one, `timed`."""
    for kind, pattern in _PERIODS.items():
        if found := sentence.take(pattern, "timed"):
            is_half = any_is(found.words, "half") and not fits(found.words, "half a")
            times = () if is_half or kind in ("start", "middle", "end") else sorted(read_times(text_of(found.words)))
            return Period(kind, tuple(times))
    return None


def keep_to_period(asking: Asking) -> None:
    sentence = asking.sentence
    if (period := take_period(sentence)) is None:
        return
    clips = [clip for clip in asking.setting.clips if not clip.times.keys().isdisjoint(asking.numbers)]
    # What someone does "at the end" takes more than the last frame.
    is_action = sentence.has("open | what do | content .* (before|after|when)")
    asking.among = tuple(one for clip in clips for one in (period.frames if is_action else period.narrowly)(clip))
    if not asking.among:
        text = next(word.text for word in sentence if word.is_("timed"))
        raise NoPlanError(f"{text!r} is past the end, at {clock(max((clip.length for clip in clips), default=0))}")


def about_videos(asking: Asking) -> Plan | None:
    setting, sentence = asking.setting, asking.sentence
    frames = tuple(number for number in asking.numbers if setting.parts[number][2] is not None)
    if not frames or sentence.has("(which|howmany) (of|the)* image&!content"):
        return None
    of_frames = replace(asking, among=frames if len(frames) < len(setting.asked.numbers) else ())
    if not sentence.has("content|nobody"):
        tells = sentence.has("what .* happens | (prose|describe) | what .* (video|ofvideo) | moment by moment")
        return of_frames.plan("scenes") if tells and not setting.form and not sentence.has("timed") else None
    if (plan := _in_sequence(of_frames.copy())) is not None:
        return plan
    sentence.words = [word for word in sentence if word.text.lower() != "ever"]
    if always := sentence.find("content (it: always) (content|in|at)"):  # "Is the cat always on the table?"
        sentence.replace(always)
        sentence.words.insert(0, always.words[0])
    while found_end := sentence.find("the (first|last) content"):  # "When is the first car?"
        sentence.words[found_end.start : found_end.end - 1] = found_end.words[1::-1]
    found, frame = described(asking, _TRAILING)
    if frame.has("open | what (be|do) (?! the (first|last|moment|early|late))") or setting.form == "text":
        return None
    if frame.has("what|where") and frame.has("timed"):
        return None
    if frame.has("counting described") and frame.has("when|video") and is_plural(found[0].words) and not found[1:]:
        return asking.plan("largest" if frame.has("high") else "smallest", value=counted(found[0].words))
    operator = _operator(asking, frame)
    if operator is None:
        return None
    found = [
        one._replace(before=[*one.before, frame.words[0].tagged("seen")])
        if not one.is_anchored and one is found[0]
        else one
        for one in found
    ]
    within = asking if operator in ("when", "any", "all") else of_frames
    return within.plan(operator, **as_fields(conditions_for(found, asking)))


def _operator(asking: Asking, frame: Sentence) -> str | None:
    if frame.has("howlong"):
        return "duration"
    if frame.has("howoften"):
        return "times"
    if frame.has("howmany (of|the)* video"):
        return "count_clips"
    if frame.has("howmany"):
        return None
    if (
        frame.has("(which|ask|^) (of|the|all|one|any|me)* video (?! colon) | which be a video")
        and not is_verdict(asking, frame)
        and not frame.has("when|moment")
    ):
        return "clips"
    if frame.has("leave"):
        return "gone"
    if is_verdict(asking, frame) or frame.has("^ always"):
        if frame.has("(all|both) (of|the)* video&plural | each video"):
            return "all_clips"
        if frame.has("always | all (the video|moment)"):
            return "all"
        return (
            None
            if frame.has("all|none|image")
            else "any_clip"
            if frame.has("video|ofvideo") and not frame.has("timed|not")
            else "any"
        )
    if not frame.has("when|lastseen|moment|where|unit") and asking.setting.form != "period":
        return None
    return (
        "first"
        if frame.has("first|early|described start") and not frame.has("and (last|end)")
        else "last"
        if frame.has("last|late|lastseen")
        else "when"
    )


def _in_sequence(asking: Asking) -> Plan | None:
    """ "Does the taxi come before the cyclist?", "Which comes first, the taxi or the cyclist?"."""
    sentence = asking.sentence
    if sentence.has("when|howlong|howoften|howmany|timed|what do|what happens"):
        return None
    relation = sentence.find("content .* (it: before|after) .* content") if is_verdict(asking, sentence) else None
    end = sentence.find("(which|open) .* (it: first|last|early|late)")
    if relation:
        sentence.words[relation.start : relation.end] = [
            relation.words[0].tagged("stop"),
            relation.words[0].tagged("seen"),
        ]
    elif not end or not (sentence.has("content .* or .* content")):
        return None
    found, _ = described(asking, _TRAILING)
    if len(found) < 2 or (relation and found[2:]):
        return None
    checks = _named_checks(found, asking)
    if relation:
        return asking.plan("before", checks=checks if relation.words[0].is_("before") else checks[::-1])
    return asking.plan("sooner" if end and end.words[0].is_("first", "early") else "later", checks=checks)


def _named_checks(found: Sequence[Description], asking: Asking) -> tuple[Check, ...]:
    alone = (one._replace(before=[one.words[0].tagged("have")], next=()) for one in found)
    return tuple(
        replace(check, name=one.text)
        for one in alone
        for check in conditions_for([one], asking)
        if isinstance(check, Check)
    )
