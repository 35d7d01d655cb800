"""Questions about time in a clip, and the stretch of it that a question keeps to."""

from dataclasses import replace

from ....inputs.questions.clips import Period, clock, read_times
from ...plans.plan import Plan
from ..words.sentence import Sentence, as_word, fits, text_of
from .descriptions import take_descriptions
from .draft import Draft, NoPlanError, UnanswerableError
from .logic import combine
from .statements import is_verdict
from .wording import take_checks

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
_TRAILING = "any|at|enter|leave|first|last|start|moment|before|after|early|late|happens|for|the|in"
_NAMES_CLIPS = "(which|ask|^) (of|the|all|one|any|me)* video (?! colon) | which be a video"
_IS_OPEN = "what (be|do) (?! the? (first|last|moment|early|late|howlong)) | (what|where) .* timed | counting"
_WHEN = "^ (?= .* (when|moment|where|unit))"
# The first that is found gives the operator, and the tags of the words for which that stands.
_OPERATORS = {
    "howlong": ("duration", "howlong sum"),
    "howoften": ("times", "howoften sum"),
    "howmany (of|the)* video": ("count_clips", "howmany sum"),
    f"^ (?! .* (when|moment|whether)) .* ({_NAMES_CLIPS})": ("clips", ""),
    "leave": ("gone", "leave"),
    "((all|both) (of|the)* video&plural | each video) .* whether $": ("all_clips", ""),
    "(always | all (the video|moment)) .* whether $": ("all", "always"),
    "^ (?! .* (all|none|image|timed|negated)) .* (video|ofvideo) .* whether $": ("any_clip", ""),
    "^ (?! .* (all|none|image)) .* whether $": ("any", ""),
    f"{_WHEN} (?! .* and (last|end)) .* (first|early|filter start)": ("first", "first early start"),
    f"{_WHEN} .* (last|late)": ("last", "last late"),
    _WHEN: ("when", ""),
}


def take_period(sentence: Sentence) -> Period | None:
    """Its words become one, `timed`."""
    for kind, pattern in _PERIODS.items():
        if found := sentence.take(pattern, "timed"):
            is_half = fits(found.words, "half") and not fits(found.words, "half a")
            times = () if is_half or kind in ("start", "middle", "end") else sorted(read_times(text_of(found.words)))
            return Period(kind, tuple(times))
    return None


def keep_to_period(draft: Draft) -> None:
    sentence = draft.sentence
    if (period := take_period(sentence)) is None:
        return
    clips = [clip for clip in draft.files.clips if not clip.times.keys().isdisjoint(draft.numbers)]
    # What someone does "at the end" takes more than the last frame.
    is_action = sentence.has("open | what do | content .* (before|after|when)")
    draft.among = tuple(one for clip in clips for one in (period.frames if is_action else period.narrowly)(clip))
    if not draft.among:
        text = next(word.text for word in sentence if word.is_("timed"))
        raise NoPlanError(f"{text!r} is past the end, at {clock(max((clip.length for clip in clips), default=0))}")


def about_videos(draft: Draft) -> Plan | None:
    frame, frames = draft.sentence, tuple(number for number in draft.numbers if number in draft.files.frames)
    if not frames or frame.has("(which|howmany) (of|the)* image&!content"):
        return None
    of_frames = replace(draft, among=frames if len(frames) < len(draft.asked.numbers) else ())
    if not frame.has("content|nobody"):
        tells = frame.has("what .* happens | prose | describe | what .* (video|ofvideo) | moment by moment")
        is_whole = tells and not draft.form and not frame.has("timed")
        return of_frames.plan("scenes", "happens prose describe moment per") if is_whole else None
    if motion := frame.find("(when|howlong|howoften|^) do .* content (it: motion) (?! content&!motion|seen|be|enter)"):
        raise UnanswerableError(f"{text_of(motion.words)!r} is a motion, which single frames do not show")
    if (plan := _in_sequence(of_frames.copy())) is not None:
        return plan
    for found in frame.find_all("content (it: always|ever) (content|in|at|have)"):  # Is the cat always on the table?
        frame.replace(found)
        frame.words.append(found.words[0])
    frame.retag("(it: the) (first|last) content", "so")  # When is the first car?
    if frame.has(_IS_OPEN) or draft.form == "text":
        return None
    asks = [as_word((), "whether")] if is_verdict(draft) else [as_word((), "when")] * (draft.form == "period")
    take_descriptions(draft, _TRAILING)
    take_checks(draft)
    combine(frame)
    frame.words += asks
    operator, used = next((found for pattern, found in _OPERATORS.items() if frame.has(pattern)), ("", ""))
    within = draft if operator in ("when", "any", "all") else of_frames
    return within.plan(operator, f"{used} when enter moment unit happens") if operator else None


def _in_sequence(draft: Draft) -> Plan | None:
    """Plan "Does the taxi come before the cyclist?" and "Which comes first, the taxi or the cyclist?"."""
    sentence = draft.sentence
    if sentence.has("when|howlong|howoften|howmany|timed|what do|what happens"):
        return None
    relation = sentence.find("content .* (it: before|after) .* content") if is_verdict(draft) else None
    end = relation or sentence.find("(which|open) .* (it: first|last|early|late) .* content .* or .* content")
    if end is None:
        return None
    sentence.put(end, as_word((), "seen"), as_word((), "stop"), as_word((), "seen"))
    take_descriptions(draft, _TRAILING)
    take_checks(draft)
    checks = [replace(word.value, name=word.text) for word in sentence if word.is_("filter")]
    if relation:
        return draft.plan("before", "enter", checks=checks if end.words[0].is_("before") else checks[::-1])
    return draft.plan("sooner" if end.words[0].is_("first", "early") else "later", "enter or open", checks=checks)
