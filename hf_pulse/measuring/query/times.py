"""What follows from measurements of frames: times, and answers about whole clips. No model runs here."""

import itertools
import math
import re
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal

from ...inputs.questions.choices import Option
from ...inputs.questions.clips import Clip, clock
from ..plans.checks import Check, Condition
from ..plans.plan import IN_SEQUENCE, OF_CLIPS, Plan, image_names
from ..reading.grounding import content_words
from .conditions import holds
from .evidence import Evidence
from .findings import CANNOT_TELL, NONE, Chances, Conclusion, all_right, by_number, counted, matches

Rating = Callable[[Option], float]
_NEARLY_CERTAIN = 3.0  # as a logit


class Times:
    """One plan's view of the clips."""

    def __init__(
        self, plan: Plan, clips: Sequence[Clip], chances: Chances, evidence: Evidence, options: Sequence[Option]
    ) -> None:
        self._plan, self._clips, self._chances, self._evidence, self._options = plan, clips, chances, evidence, options
        self._clip_of = {number: clip for clip in clips for number in clip.times}

    def finding(self, of_images: Callable[[Collection[int]], Conclusion]) -> Conclusion:
        """`of_images` gives what would follow if every frame were a photograph, leaving out those that it is given."""
        operator = self._plan.operator
        if operator in ("when", "first", "last", "gone"):
            return self._moments()
        if operator in ("duration", "times"):
            return self._amount()
        if operator in IN_SEQUENCE:
            return self._sequence()
        if operator in OF_CLIPS:
            return self._whole_clips()
        if self._clip_of.keys().isdisjoint(self._chances):
            return of_images(())
        if operator in ("sum", "largest", "smallest", "maximum", "minimum") and self._plan.value:
            return self._computed(self._plan.value, of_images)
        if operator == "count" and not self._plan.group_by and self._counts_files:
            return self._files_counted()
        found = of_images(())
        if operator == "each":
            return found._replace(answer=re.sub(r"(?m)^Image (\d+)", lambda at: self._told([int(at[1])]), found.answer))
        return self._by_time(found) if operator in ("best", "list", "like", "odd") else found

    @property
    def _checked(self) -> list[Clip]:
        return [clip for clip in self._clips if not self._chances.keys().isdisjoint(clip.times)]

    @property
    def _counts_files(self) -> bool:
        is_alone = len(self._checked) == 1 and self._clip_of.keys() >= self._chances.keys()
        return self._plan.per == "file" or not (self._plan.per or is_alone)

    def _files_counted(self) -> Conclusion:
        chances = {number: chance for number, chance in self._chances.items() if number not in self._clip_of}
        return counted(chances | {self._showing(clip)[0]: self._clip_fits(clip) for clip in self._checked})

    def _told(self, numbers: Collection[int]) -> str:
        """Frames by their times, and photographs by their labels. A clip that is all there is needs no name."""
        is_alone = len(self._clips) == 1 and self._clip_of.keys() >= self._chances.keys()
        spans = ((clip.name, clip.spans(numbers)) for clip in self._clips)
        parts = [times if is_alone else f"{name}: {times}" for name, times in spans if times]
        photographs = image_names(number for number in numbers if number not in self._clip_of)
        return "; ".join(filter(None, [*parts, photographs])) or NONE

    def _tally(self) -> str:
        found = matches(self._chances)
        what = "frames" if self._clip_of.keys() >= self._chances.keys() else "images"
        return f"{len(found)} of {len(self._chances)} {what} {'fits' if len(found) == 1 else 'fit'}."

    def _by_time(self, found: Conclusion) -> Conclusion:
        in_time = self._overlap(found.images or ())
        return found._replace(
            answer=self._told(found.images) if found.images else found.answer,
            agrees=lambda option: in_time(option) if _is_timed(option) else found.agrees(option),
        )

    def _moments(self) -> Conclusion:
        operator, chances, found = self._plan.operator, self._chances, matches(self._chances)
        deciding, summary = dict(chances), self._tally()
        if operator == "gone":
            pairs = (pair for clip in self._clips for pair in itertools.pairwise(clip.times))
            stays, found = bool(found), [to for at, to in pairs if chances.get(at, 0) > 0.5 >= chances.get(to, 1)]
            summary += " It lasts to the end." if stays and not found else ""
        elif operator != "when":
            for clip in self._clips:
                order = list(clip.times)[:: 1 if operator == "first" else -1]
                for number in list(itertools.dropwhile(lambda one: chances.get(one, 0) <= 0.5, order))[1:]:
                    deciding.pop(number, None)
            found = matches(deciding)
        return Conclusion(summary, self._told(found), sorted(found), all_right(deciding), self._overlap(found))

    def _sequence(self) -> Conclusion:
        """From the time at which each check first holds."""
        plan = self._plan
        if len(clips := self._checked) != 1:
            return Conclusion("There are several videos.", CANNOT_TELL, None, None, notes=["name one of the videos"])
        times, names = clips[0].times, [one.heading if isinstance(one, Check) else str(one) for one in plan.checks]
        frames = [number for number in times if number in self._chances]
        chances = [{one: holds(self._evidence, check, (one,)) for one in frames} for check in plan.checks]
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

    def _overlap(self, numbers: Collection[int]) -> Rating:
        """A choice that holds some of the frames agrees, the more so the surer they are and the less else it holds.

        A clear frame outweighs a long doubtful scene. Of two instants in one run, its start is when the thing appears.
        """
        found = set(numbers)
        sureness = {number: max(chance := self._chances[number], 1 - chance) for number in found}
        clear = _clear(sureness)
        onsets = {run[0] for clip in self._clips for run in clip.runs(found)}

        def agrees(option: Option) -> float:
            if option.verdict is not None:
                return float(option.verdict == bool(found))
            if not (offered := self._frames(option)):
                return 0.0
            if shared := offered & found:
                sure = sum(map(sureness.__getitem__, shared)) + (0.1 if offered <= onsets else 0.0)
                return (0.75 if shared & clear else 0.51) + 0.24 * sure / (len(offered | found) + 1)
            if found:
                return 0.4 / (1 + min(abs(edge - one) for edge in (min(offered), max(offered)) for one in found))
            return min(0.4, max(self._chances.get(number, 0.0) for number in offered))

        return agrees

    def _frames(self, option: Option) -> set[int]:
        if not _is_timed(option):
            return set(option.images)
        clips = option.clips or self._clips
        if (period := option.period) is None:
            return {number for clip in clips for number in clip.times}
        # Of "0 to 5 s" and "5 to 10 s", only the second holds the frame at 5 s.
        starts = {other.period.times[0] for other in self._options if other.period and other.period.times[1:]}
        taken = starts.intersection(period.times[1:])
        return {number for clip in clips for number in period.frames(clip) if clip.times[number] not in taken}

    def _amount(self) -> Conclusion:
        """How long, or how many times."""
        found, clips = [number for number in matches(self._chances) if number in self._clip_of], self._checked
        if is_duration := self._plan.operator == "duration":
            amounts = [sum(clip.ends[run[-1]] - clip.times[run[0]] for run in clip.runs(found)) for clip in clips]
        else:
            amounts = [len(clip.runs(found)) for clip in clips]
        write, total = _seconds if is_duration else str, sum(amounts)
        parts = "; ".join(f"{clip.name}: {write(one)}" for clip, one in zip(clips, amounts, strict=True) if one)
        answer = write(total) + (f" ({parts})" if parts and len(self._clips) > 1 else "")
        agrees = _by_length(total, sum(clip.length for clip in clips)) if is_duration else by_number(Decimal(total))
        summary = self._tally() + (f" They are {self._told(found)}." if found else "")
        return Conclusion(summary, answer, found, all_right(self._chances), agrees)

    def _whole_clips(self) -> Conclusion:
        operator, clips = self._plan.operator, self._checked
        chances = dict(enumerate(map(self._clip_fits, clips)))
        found = [clips[index] for index in matches(chances)]
        frames = [number for clip in found for number in self._showing(clip)]
        names = ", ".join(clip.name for clip in found)
        summary = f"{len(found)} of {len(clips)} videos {'fits' if len(found) == 1 else 'fit'}."
        if operator == "count_clips":
            return Conclusion(summary, str(len(found)), frames, all_right(chances), by_number(Decimal(len(found))))
        if operator == "clips":
            by_path = {clip.path: chances[index] for index, clip in enumerate(clips)}
            return Conclusion(summary, names or NONE, frames, all_right(chances), _by_clips(by_path))
        is_any = operator == "any_clip"
        chance = (max if is_any else min)(chances.values(), default=0.0)
        confidence = max(chance, 1 - chance) if (chance > 0.5) == is_any else all_right(chances)

        def agrees(option: Option) -> float:
            return 0.0 if option.verdict is None else chance if option.verdict else 1 - chance

        return Conclusion(summary, "yes" if chance > 0.5 else "no", frames if is_any else None, confidence, agrees)

    def _clip_fits(self, clip: Clip) -> float:
        """A clip has what any of its frames has, and lacks only what they all lack."""
        plan, frames = self._plan, [number for number in clip.times if number in self._chances]

        def chance(condition: Condition) -> float:
            return (min if condition.negated else max)(holds(self._evidence, condition, (one,)) for one in frames)

        return min([*map(chance, plan.scope), (max if plan.either else min)(map(chance, plan.checks), default=1.0)])

    def _showing(self, clip: Clip) -> list[int]:
        """The frames that make a clip fit."""
        frames = [number for number in clip.times if number in self._chances]
        checks = [check for check in self._plan.checks if not check.negated]
        return [one for one in frames if any(holds(self._evidence, check, (one,)) > 0.5 for check in checks)] or frames

    def _computed(self, column: Check, of_images: Callable[[Collection[int]], Conclusion]) -> Conclusion:
        """An object stays for many frames, so one frame speaks for its clip."""
        plan = self._plan
        frames = (number for number in matches(self._chances) if number in self._clip_of)
        values = {number: self._evidence.value(column, (number,)) for number in frames}
        amounts = {number: value.quantity.amount for number, value in values.items() if value.quantity is not None}
        adds_readings = plan.operator == "sum" and column.kind == "number"
        extreme, kept = min if plan.operator in ("smallest", "minimum") else max, list[int]()
        for clip in self._clips:
            read = [number for number in clip.times if number in amounts]
            if adds_readings:
                kept += [next(run) for _, run in itertools.groupby(read, amounts.__getitem__)]
            elif read:
                kept.append(extreme(read, key=amounts.__getitem__))
        repeats = (amounts.keys() & self._clip_of.keys()) - set(kept)
        found = of_images(repeats)
        if plan.operator == "sum":
            rule = (
                "a number that stays in view was added once" if adds_readings else "a clip counts as its fullest frame"
            )
            terms = "; ".join(f"{amounts[one]} at {self._moment(one)}" for one in kept if amounts[one])
            return found._replace(notes=[*found.notes, f"{rule}: {terms}"]) if terms and repeats else found
        if found.images and (clip_of_top := self._clip_of.get(top := found.images[0])):
            found = found._replace(images=[one for one in clip_of_top.times if amounts.get(one) == amounts[top]])
        return self._by_time(found) if plan.operator in ("largest", "smallest") else found

    def _moment(self, number: int) -> str:
        clip = self._clip_of[number]
        return f"{clock(clip.times[number])} of {clip.name}"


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


def _is_timed(option: Option) -> bool:
    return bool(option.period or option.clips)


def _seconds(amount: float) -> str:
    return f"{round(amount, 2):g} {'second' if round(amount, 2) == 1 else 'seconds'}"


def _by_length(seconds: float, whole: float) -> Rating:
    def agrees(option: Option) -> float:
        if option.period is None:
            return 0.0
        least, most = (whole, whole) if option.period.kind == "whole" else option.period.bounds(whole)
        # A duration is known only to a frame or so, so a near choice is right unless another is nearer.
        off = max(least - seconds, seconds - most, 0.0)
        return 1 / (1 + off) if seconds and off < 1 else 0.4 / (1 + off) if off else 1.0

    return agrees


def _by_clips(chances: dict[str, float]) -> Rating:
    fitting = sum(chance > 0.5 for chance in chances.values())

    def agrees(option: Option) -> float:
        chance = min((chances.get(clip.path, 0.0) for clip in option.clips), default=0.0)
        return 1.0 + chance if chance > 0.5 and len(option.clips) == fitting else chance

    return agrees
