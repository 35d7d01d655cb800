"""The files that a question names, by name or by position, and those that it leaves out."""

from collections.abc import Sequence

from ....inputs.questions.numerals import read_place
from ..words.sentence import Found, Word, any_is, text_of
from .context import Asking, NoPlanError

_NOUN = "(image&!content&!visit|video&!content|one)"
_NUMBER = "number&!money&!measure&!yearnumber"
_JOINT = "(comma? (and|or)|comma|to|until)"
# "The first page with a table" is yet to be found, and "my last bill" goes by its date.
_BY_POSITION = (
    f"the? (end: first|last) (count: {_NUMBER}) (of the)? (noun: {_NOUN})? (?! unit|period|content|visit)",
    f"the? (nths: (nth|left|right) ({_JOINT} the? (nth|left|right))*) (noun: {_NOUN}) (?! with|rel|of (a|content))",
    f"the? (noun: {_NOUN}) (in|to) the (nths: left|right)",
    f"(?! one) (noun: {_NOUN}) (numberword stop?)? (numbers: {_NUMBER} ({_JOINT} {_NOUN}? {_NUMBER})*) (?! unit)",
    f"(in|to|like|or|with|from|^) (it: numberword&!not (numbers: {_NUMBER}))",
    "(like|so|in|to|than|be|of|from|with) (it: the (nths: nth&!last)) (stop|comma|$|like)",
    "like (it: the (nths: nth)) the? high",
)
# "All 4 pictures", "which of the two"
_HOW_MANY = (
    f"(all|the|other) (it: {_NUMBER}&!one) (so* (named: name+)? image&plural | like|colon|stop|comma|be|have|do|$)"
)


def take_places(asking: Asking) -> None:
    """Each name becomes one `place` word, whose value is its images. `among` becomes what they leave."""
    sentence, setting = asking.sentence, asking.setting
    if missing := sentence.find("missingfile"):
        raise NoPlanError(f"no image is known by the name {text_of(missing.words)!r}")
    at, counts = 0, (len(setting.files), len(setting.files) - 1, len(setting.clips))
    while found := sentence.find(_HOW_MANY, at):
        at = found.end
        if found.words[0].value.amount in counts or found.groups["named"] or sentence.has("colon"):
            sentence.replace(found, "the", "so")
    if (found := sentence.find("^ (it: number&!one) of (them|the image)")) and sentence.has("stop which"):
        sentence.replace(found, "so")  # "Three of these have a cat. Which does not?"
    patterns = list(_BY_POSITION)
    if len(setting.files) == 2 and setting.form == "verdict":  # "The bird on the left is facing right."
        patterns.append("in (it: the (nths: left|right)) (?! of|content&!trait)")
    for pattern in patterns:
        at = 0
        while found := sentence.find(pattern, at):
            at = found.start + 1
            if not _is_by_date(found):
                sentence.replace(found, "place", *_tags_of(found), value=_positions(asking, found))
    while found := sentence.find("(first: place) (to|until) (last: place)"):
        ends = [*found.groups["first"][0].value, *found.groups["last"][0].value]
        between = [number for number in setting.asked.numbers if min(ends) <= number <= max(ends)]
        sentence.replace(found, "place", "several", value=between)
    while found := sentence.find("place (comma? (and|or) | comma) place"):
        tags = found.words[0].tags | found.words[-1].tags | ({"both"} if any_is(found.words, "and") else set())
        sentence.replace(found, "place", "several", *tags, value=[*found.words[0].value, *found.words[-1].value])
    left_out: set[int] = set()
    while found := sentence.find("comma? (except|but|not) (in|for|from|the|image)* (files: place) comma?"):
        left_out.update(numbers := found.groups["files"][0].value)
        sentence.replace(found, "excluded", "so", value=numbers)
    named = [number for word in sentence if word.is_("place") for number in word.value]
    among = [number for number in dict.fromkeys(named or setting.asked.numbers) if number not in left_out]
    if sentence.has("photo&!content") and setting.clips and not named:
        among = [number for number in among if setting.parts[number][2] is None] or among
    if not among:
        raise NoPlanError("the question leaves out every image")
    asking.among = tuple(among) if len(among) < len(setting.asked.numbers) else ()


def _is_by_date(found: Found) -> bool:
    return found.words[0].text.lower() == "my" and any_is(found.words, "bill")


def _tags_of(found: Found) -> list[str]:
    tags = [f"of{tag}" for tag in ("bill", "video") if any_is(found.groups.get("noun", ()), tag)]
    return tags + ["several", "both"] * any_is(found.words, "and")


def _positions(asking: Asking, found: Found) -> list[int]:
    units, name = _counted_in(asking, found.groups.get("noun", ()))
    if count := found.groups.get("count"):
        size = int(count[0].value.amount)
        first = 1 if found.groups["end"][0].is_("first") else len(units) - size + 1
        places = list(range(first, first + min(size, len(units) + 1)))
    else:
        places = _listed(found.groups.get("nths") or found.groups["numbers"], len(units))
    if not places or not all(place in units for place in places):
        raise NoPlanError(f"{text_of(found.words)!r} is not one of the {len(units)} {name}")
    return [number for place in places for number in units[place]]


def _counted_in(asking: Asking, noun: Sequence[Word]) -> tuple[dict[int, list[int]], str]:
    """What "the second ..." counts: a receipt may have several pages, and "Image 2" is always that image."""
    setting = asking.setting
    if any_is(noun, "video"):
        return dict(enumerate((list(clip.times) for clip in setting.clips), 1)), "videos"
    if any_is(noun, "page") and any(map(setting.is_page, setting.parts)):
        pages: dict[int, list[int]] = {}
        for number in filter(setting.is_page, setting.parts):
            pages.setdefault(setting.parts[number][1] or 1, []).append(number)
        return pages, "pages"
    if (any_is(noun, "bill", "file") or not noun) and setting.files[1:]:
        return dict(enumerate(setting.files, 1)), "files"
    return {number: [number] for number in setting.asked.numbers}, "images"


def _listed(words: Sequence[Word], count: int) -> list[int]:
    places: list[int] = []
    is_range = False
    for word in words:
        if word.is_("left", "right"):
            place = 0 if count != 2 else 1 if word.is_("left") else 2
        elif word.is_("number", "nth"):
            place = int(word.value.amount) if word.is_("number") else read_place(word.text, range(1, count + 1)) or 0
        else:
            is_range = is_range or word.is_("to", "until")
            continue
        places += range(places[-1] + 1, min(place, count + 1) + 1) if is_range else [place]
        is_range = False
    return places
