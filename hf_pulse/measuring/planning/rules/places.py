"""The files that a question names, by name or by position, and those that it leaves out."""

from collections.abc import Sequence

from ....inputs.questions.asked import TextQuestion
from ....inputs.questions.clips import Clip
from ....inputs.questions.numerals import read_place
from ..words.sentence import Found, Sentence, Word, fits, text_of
from ..words.tagging import tagged
from .draft import Draft, NoPlanError, UnanswerableError

COUNT = "number&!money&!measure&!yearnumber"
_NOUN = "(image&!content&!visit|video&!content|one)"
_JOINT = "(comma? (and|or)|comma|to|until)"
_TWO = "place (comma? (and|or) | comma) place"
_NTH, _FURTHER = "(nth|left|right)", "with (?! the? other)|rel"
# "The first page with a table" is yet to be found, and "my last bill" goes by its date.
_BY_POSITION = (
    f"the? (end: first|last) (count: {COUNT}) (of the)? (noun: {_NOUN})? (?! unit|period|content|visit|months)",
    f"(both (?= the? {_NTH} and))? the? (nths: {_NTH} ({_JOINT} (in? the)? {_NTH})*) (noun: {_NOUN}) (?! {_FURTHER})",
    f"the? (noun: {_NOUN}) (in|to|at|of) the (nths: left|right)",
    f"(?! one) (noun: {_NOUN}) (numberword stop?)? (numbers: {COUNT} ({_JOINT} {_NOUN}? {COUNT})*) (?! unit)",
    f"(in|to|like of?|or|with|from|^) (it: numberword&!not (numbers: {COUNT}))",
    "(like|so|in|to|than|be|of|from|with|and|^) (it: the (nths: nth&!last)) (stop|comma|$|like|than|have|be|do)",
)
# "All 4 pictures", "which of the two"
_HOW_MANY = f"(all|the|other) (it: {COUNT}&!one) (so* (named: content*) image&plural|like|colon|stop|comma|be|have|$)"


def sentence_of(text: str, asked: TextQuestion, clips: Sequence[Clip]) -> Sentence:
    """Tag a text, with each file's name as one word."""
    spans = [
        (start, end, ("place", "byname", *("ofvideo" for clip in clips if own == list(clip.times))), own)
        for start, end, own in asked._replace(question=text).files_named(with_videos=True)
    ]
    sentence = tagged(text, spans)
    if not clips:  # a film is then something to see or read about
        sentence.retag("video", "content")
    return sentence


def take_places(draft: Draft, *more: str) -> None:
    """Each name becomes one `place` word, whose value is its images. `more` are further patterns for a position."""
    sentence, files, numbers = draft.sentence, draft.files, draft.asked.numbers
    if missing := sentence.find("missingfile"):
        error = UnanswerableError if any(draft.asked.sources) and not files.pages else NoPlanError
        raise error(f"no image is known by the name {text_of(missing.words)!r}")
    for found in sentence.find_all(_HOW_MANY):
        counts = len(files.groups), len(files.groups) - 1, len(files.clips)
        if found.words[0].value.amount in counts or found.groups["named"] or sentence.has("colon"):
            sentence.replace(found, "the", "so")
    for pattern in (*_BY_POSITION, *more):
        for found in sentence.find_all(pattern):
            if not (found.words[0].is_("my") and fits(found.words, "bill")):
                tags = [f"of{tag}" for tag in ("bill", "video") if fits(found.words, tag)]
                sentence.replace(found, "place", *tags, *_joints(found), value=_positions(draft, found))
    for found in sentence.find_all("place (to|until) place"):
        ends = [*found.words[0].value, *found.words[-1].value]
        sentence.replace(found, "place", "several", value=[one for one in numbers if min(ends) <= one <= max(ends)])
    # But not in "A cat is in the first image and the second image has a dog".
    while two := sentence.find(f"^ !content* (it: {_TWO})") or sentence.find(f"{_TWO} (?! have|be|do)"):
        first, last = two.words[0], two.words[-1]
        sentence.replace(two, "several", *first.tags, *last.tags, *_joints(two), value=[*first.value, *last.value])
    for found in sentence.find_all("^ !place* (it: comma? (except|but) (in|for|from|the|image)* (own: place) comma?)"):
        sentence.replace(found, "excluded", value=found.groups["own"][0].value)
    named, left_out = draft.images_of("place"), draft.images_of("excluded")
    among = [number for number in dict.fromkeys(named or numbers) if number not in left_out]
    if sentence.has("photo&!content") and not named:
        among = [number for number in among if number not in files.frames] or among
    if not among:
        raise NoPlanError("the question leaves out every image")
    draft.among = tuple(among) if len(among) < len(numbers) else ()


def within(numbers: Sequence[int]) -> str:
    return f"image IN ({', '.join(map(str, numbers))})"


def _joints(found: Found) -> list[str]:
    return ["several", "both"] * fits(found.words, "and") + ["several", "any"] * fits(found.words, "or")


def _positions(draft: Draft, found: Found) -> list[int]:
    units, name = _counted_in(draft, found.groups.get("noun", ()))
    if count := found.groups.get("count"):
        size = int(count[0].value.amount)
        first = 1 if found.groups["end"][0].is_("first") else len(units) - size + 1
        places = list(range(first, first + min(size, len(units) + 1)))
    else:
        places = _listed(found.groups.get("nths") or found.groups["numbers"], len(units))
    if not places or not all(place in units for place in places):
        raise NoPlanError(f"{text_of(found.words)!r} is not one of the {len(units)} {name}")
    return [number for place in places for number in units[place]]


def _counted_in(draft: Draft, noun: Sequence[Word]) -> tuple[dict[int, list[int]], str]:
    """Give what "the second ..." counts. A receipt may have several pages, and "Image 2" is always that image."""
    files = draft.files
    if fits(noun, "video"):
        return dict(enumerate((list(clip.times) for clip in files.clips), 1)), "videos"
    if fits(noun, "page") and files.pages:
        pages: dict[int, list[int]] = {}
        for number, page in files.pages.items():
            pages.setdefault(page, []).append(number)
        return pages, "pages"
    if (fits(noun, "bill|file") or not noun) and files.groups[1:]:
        return dict(enumerate(files.groups, 1)), "files"
    return {number: [number] for number in draft.asked.numbers}, "images"


def _listed(words: Sequence[Word], count: int) -> list[int]:
    places: list[int] = []
    for at, word in enumerate(words):
        if word.is_("left", "right"):
            places.append(0 if count != 2 else 1 if word.is_("left") else 2)
        elif word.is_("number", "nth"):
            place = read_place(word.text, range(1, count + 1)) or 0
            is_range = fits(words[:at][-2:], "to|until")
            places += range(places[-1] + 1, min(place, count + 1) + 1) if is_range else [place]
    return places
