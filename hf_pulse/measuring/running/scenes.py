"""What a clip shows, scene by scene. The pixels say where a scene ends, and the model describes one frame of each."""

import itertools
from collections.abc import Sequence

import numpy as np

from ...inputs.questions.clips import Clip
from ..plans.checks import CAPTION
from ..sources.qualities import Pixels, thumbnail
from .conclusions import CANNOT_TELL, Conclusion
from .evidence import Evidence

_SIDE, _MOST_SCENES = 16, 16
_LEAST_CHANGE = 0.001  # in mean squared difference times frames; a still view with noise stays far below it


def scenes(evidence: Evidence, clips: Sequence[Clip], numbers: Sequence[int]) -> Conclusion:
    looks = {number: thumbnail(image, _SIDE) for number, image in evidence.reader.pages.small(numbers)}
    lines, rows, shown = [], [], []
    for clip in clips:
        parts = _parted({number: looks[number] for number in clip.times if number in looks})
        typical = [_most_typical(part, looks) for part in parts]
        captions = []
        for chunk in evidence.reader.engine.chunks(typical, [CAPTION.question], lambda _: None):
            evidence.measure(CAPTION, [(number,) for number in chunk])
            captions += [(evidence.value(CAPTION, (one,)).shown, one, parts[typical.index(one)]) for one in chunk]
        for text, run in itertools.groupby(captions, lambda scene: scene[0]):
            _, frames, joined = zip(*run, strict=True)
            times = clip.spans([number for part in joined for number in part])
            lines.append(f"{clip.name + ' ' if clips[1:] else ''}{times}: {text}")
            rows.append({"image": frames[0], "source": evidence.sources.get(frames[0]), "time": times, "caption": text})
            shown.append(frames[0])
    if not lines:
        return Conclusion("No frame could be read.", CANNOT_TELL, None, None)
    note = "each scene is described from one of its frames, so motion is not seen"
    return Conclusion(f"There are {len(lines)} scenes.", "\n".join(lines), shown, None, notes=[note], rows=rows)


def _parted(looks: dict[int, Pixels]) -> list[list[int]]:
    """Joins the two neighbours that differ least, for as long as they hardly differ or the scenes are too many."""
    parts, means = [[number] for number in looks], list(looks.values())

    def cost(at: int) -> float:
        first, second = len(parts[at]), len(parts[at + 1])
        return float(np.mean((means[at] - means[at + 1]) ** 2)) * first * second / (first + second)

    costs = list(map(cost, range(len(parts) - 1)))
    while costs and (min(costs) < _LEAST_CHANGE or len(parts) > _MOST_SCENES):
        at = costs.index(min(costs))
        share = np.float32(len(parts[at]) / (len(parts[at]) + len(parts[at + 1])))
        means[at : at + 2] = [share * means[at] + (1 - share) * means[at + 1]]
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
        del costs[at]
        for near in range(max(at - 1, 0), min(at + 1, len(costs))):
            costs[near] = cost(near)
    return parts


def _most_typical(part: Sequence[int], looks: dict[int, Pixels]) -> int:
    mean = np.mean([looks[number] for number in part], 0)
    return min(part, key=lambda number: float(np.mean((looks[number] - mean) ** 2)))
