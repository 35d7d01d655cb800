"""Frames as times in their clips: how an answer names them, and which choice they agree with."""

import itertools
import math
from collections.abc import Collection, Sequence

from ...inputs.questions.choices import Option
from ...inputs.questions.clips import Clip, clock
from ..plans.checks import Check
from ..plans.plan import Plan, image_names
from ..reading.grounding import content_words
from .conclusions import CANNOT_TELL, NONE, Chances, Conclusion, Rating, matches
from .conditions import holds
from .evidence import Evidence

_NEARLY_CERTAIN = 3.0  # as a logit


def as_times(numbers: Collection[int], clips: Sequence[Clip], is_alone: bool) -> str:
    """Frames by their times, and photographs by their labels. A clip that is alone needs no name."""
    spans = ((clip.name, clip.spans(numbers)) for clip in clips)
    parts = [times if is_alone else f"{name}: {times}" for name, times in spans if times]
    photographs = image_names(number for number in numbers if not any(number in clip.times for clip in clips))
    return "; ".join(filter(None, [*parts, photographs]))


def in_time(found: Conclusion, chances: Chances, clips: Sequence[Clip], options: Sequence[Option]) -> Conclusion:
    """The same conclusion, with the frames that it names given by their times."""
    images, is_alone = found.images or [], len(clips) == 1 and clips[0].times.keys() >= chances.keys()
    overlap = by_overlap(images, chances, clips, options)
    return found._replace(
        answer=as_times(images, clips, is_alone),
        agrees=lambda option: (overlap if option.period or option.clips else found.agrees)(option),
    )


def in_sequence(plan: Plan, clips: Sequence[Clip], checked: Collection[int], evidence: Evidence) -> Conclusion:
    """The operators sooner, later and before, from the time at which each check first holds."""
    if len(clips := [clip for clip in clips if any(number in checked for number in clip.times)]) != 1:
        return Conclusion("There are several videos.", CANNOT_TELL, None, None, notes=["name one of the videos"])
    times, names = clips[0].times, [one.heading if isinstance(one, Check) else str(one) for one in plan.checks]
    frames = [number for number in times if number in checked]
    chances = [{one: holds(evidence, check, (one,)) for one in frames} for check in plan.checks]
    onsets = [_onset(one) for one in chances]
    if unseen := [name for name, onset in zip(names, onsets, strict=True) if not onset]:
        return Conclusion("Not all of them were seen.", NONE, [], None, notes=[f"never seen: {', '.join(unseen)}"])
    starts = [times[onset] for onset in onsets]
    summary = "; ".join(f"{name} from {clock(start)}" for name, start in zip(names, starts, strict=True)) + "."
    deciding = (max if plan.operator == "later" else min)(starts)
    if starts.count(deciding) > 1:
        note = f"they are first seen in the same frame, at {clock(deciding)}; a higher fps may part them"
        return Conclusion(summary, CANNOT_TELL, None, None, notes=[note])
    in_order = starts == sorted(set(starts))
    answer = ("yes" if in_order else "no") if plan.operator == "before" else names[starts.index(deciding)]

    def agrees(option: Option) -> float:
        if option.verdict is not None:
            return float(plan.operator == "before" and option.verdict == in_order)
        return float(set(content_words(option.text)) == set(content_words(answer)))

    sure = math.prod(own[onset] for own, onset in zip(chances, onsets, strict=True))
    return Conclusion(summary, answer, sorted(onsets), sure, agrees, [summary.removesuffix(".")])


def by_overlap(numbers: Collection[int], chances: Chances, clips: Sequence[Clip], options: Sequence[Option]) -> Rating:
    """A choice that holds some of the frames agrees, the more so the surer they are and the less else it holds.

    A clear frame outweighs a long doubtful scene. Of two instants in one run, its start is when the thing appears.
    """
    found = set(numbers)
    sureness = {number: max(chance := chances[number], 1 - chance) for number in found}
    clear = _clear(sureness)
    onsets = {run[0] for clip in clips for run in clip.runs(found)}

    def agrees(option: Option) -> float:
        if not (offered := _frames(option, clips, options)):
            return 0.0
        if shared := offered & found:
            sure = sum(map(sureness.__getitem__, shared)) + (0.1 if offered <= onsets else 0.0)
            return (0.75 if shared & clear else 0.51) + 0.24 * sure / (len(offered | found) + 1)
        if found:
            return 0.4 / (1 + min(abs(edge - one) for edge in (min(offered), max(offered)) for one in found))
        return min(0.4, max(chances.get(number, 0.0) for number in offered))

    return agrees


def _frames(option: Option, clips: Sequence[Clip], options: Sequence[Option]) -> set[int]:
    clips = option.clips or clips
    if (period := option.period) is None:
        return {number for clip in clips for number in clip.times}
    # Of "0 to 5 s" and "5 to 10 s", only the second holds the frame at 5 s.
    starts = {other.period.times[0] for other in options if other.period and other.period.times[1:]}
    taken = starts.intersection(period.times[1:])
    return {number for clip in clips for number in period.frames(clip) if clip.times[number] not in taken}


def _onset(chances: Chances) -> int:
    """The first frame of the first run that has a clear one, or 0. A doubtful frame alone is often a false alarm."""
    clear = _clear({number: chances[number] for number in matches(chances)})
    runs = (list(run) for fits, run in itertools.groupby(chances, lambda number: chances[number] > 0.5) if fits)
    return next((run[0] for run in runs if clear.intersection(run)), 0)


def _clear(sureness: Chances) -> set[int]:
    """The frames that are nearly certain, or whose logit is at least two thirds of the highest."""
    logits = {number: math.log(sure / max(1 - sure, 1e-9)) for number, sure in sureness.items()}
    least = min(_NEARLY_CERTAIN, 2 / 3 * max(logits.values(), default=0.0))
    return {number for number, logit in logits.items() if logit >= least}


def by_length(seconds: float, whole: float) -> Rating:
    def agrees(option: Option) -> float:
        if option.period is None:
            return 0.0
        least, most = (whole, whole) if option.period.kind == "whole" else option.period.bounds(whole)
        # A duration is known only to a frame or so, so a near choice is right unless another is nearer.
        off = max(least - seconds, seconds - most, 0.0)
        return 1 / (1 + off) if seconds and off < 1 else 0.4 / (1 + off) if off else 1.0

    return agrees
