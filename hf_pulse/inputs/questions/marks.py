"""Where a question's text puts its images: `<image>` for the next one, and `<image 2>` for the second."""

import re
from collections.abc import Sequence

MARK = "<image>"
NUMBERED = re.compile(r"<image[ _-]?(\d{1,9})>", re.IGNORECASE)


def with_plain_marks(parts: Sequence[str], count: int) -> list[str]:
    """Returns a question and its choices without numbered marks, for `count` images.

    Images always stand in the order of their numbers. So the first mention of each shows it only if that keeps the
    order; any other mention becomes the image's label.
    """
    if (plain := sum(part.count(MARK) for part in parts)) > count:
        raise ValueError(f"the question and choices hold {plain} {MARK} marks, but there are {count} images")
    named = list(dict.fromkeys(int(number) for part in parts for number in NUMBERED.findall(part)))
    if missing := [number for number in named if not 1 <= number <= count]:
        raise ValueError(f"<image {missing[0]}> names no image: there are {count}, numbered from 1")
    to_show = set(named) if not plain and named == list(range(count - len(named) + 1, count + 1)) else set()

    def replacement(mark: re.Match[str]) -> str:
        if (number := int(mark[1])) not in to_show:
            return f"Image {number}"
        to_show.remove(number)
        return MARK

    return [NUMBERED.sub(replacement, part) for part in parts]
