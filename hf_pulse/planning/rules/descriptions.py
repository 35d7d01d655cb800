"""What a question looks for. A description runs on until the question's own frame resumes, so it is kept whole."""

from collections.abc import Sequence
from typing import NamedTuple

from ..words.sentence import Sentence, Word, any_is, fits, text_of

_IMAGES = "(image&!content|video&!content|set|place)"
_QUANTITY = "(all|any|none|the|of|one|number|other|both|either)"
_FRAME = (
    "stop | colon | also a | (do|have&own) me | comma? allbutone | (in|of|at|to|for)? (which&!rel|howmany|when|whether|place|set|dated|always|timed)"
    f" | (in|of|from|at|for|to|over)? {_QUANTITY}* {_IMAGES} | (in|from) a {_IMAGES} | (in|of|from) {_QUANTITY}* them (?! content)"
    " | (in|from) (all|any|none|one|both|either|the|number|of)* (all|any|none|one|both|either) (stop|comma|with|rel|$)"
    " | than (in|the|any|all)* (other|place) | comma? (and|or) (so|seen)* (not|have|with|be|do|one|rel) | comma? but"
    " | (in|of|from) (all|the|any|of)+ content{1,2} (image&!content|one&plural) | one (stop|$) | comma? or&not | not&!with&!be&!do&!absent a | in? which (one|image|of) | comma? and (so|do|me)* ask"
)
_LIST_GOES_ON = "comma (and|or) | comma one (?! of|image) !stop* other | (comma (a|the)? content+)+ comma? (and|or)"
_TRAILING = ("seen", "be", "do", "me", "not", "comma", "and", "or", "rel", "high", "low", "of", "from", "to", "the")
_MODIFIERS = ("so", "number", "nth", "left", "right", "thing", "other", "shop", "total", "distinct", "half")
_RELATIONS = ("in", "at", "with", "be", "have", "rel", "to", "by", "from", "for", "not", "than")
_ATTACHED = "(image|one|them|video|any|all) (not? (with|of) | comma? rel seen | comma? rel (do? not)? (have|be)? not?) (any|both|either)? $"
_LEADS_IN = (
    "colon .? $ | (have|with|be|not&!do|not&do have|rel|seen|any|always|howmany|high|low|sum|colon|when|caption|mention|taken|howoften|howlong|whether"
    "|over|under|atleast|atmost|exactly) (so|a|the|of|me|both|either|number|it|all)* $"
    " | (^|stop|which) (be|do|have) .* (image|one|them|place|all|any) (all|seen)? $ | (image|them) all $ | be not? (taken? (in|at|from|by)|of) $"
)
_FOLLOWS = "^ (seen|be|not|absent|sum|always|in (all|any|one|a|none|both|which|howmany|place)|(stop|comma|to|colon)* (in? which|howmany|place))"


class Description(NamedTuple):
    """before: the words since the description before it. after: those that were trimmed from its end, or all the rest."""

    words: Sequence[Word]
    before: Sequence[Word]
    after: Sequence[Word]
    next: Sequence[Word]
    is_last: bool

    @property
    def text(self) -> str:
        return text_of(self.words)

    @property
    def is_joined(self) -> bool:
        """To the one before it, by "and", "or" or a comma of a list."""
        return fits(self.before, "^ (seen|in it|comma|stop)* (and|or) | ^ comma not? $ | ^ not $")

    @property
    def is_attached(self) -> bool:
        """It says which images are meant: "the photo with a cat", "the cat photos"."""
        return fits(self.before, f"{_ATTACHED} | wherever (there|a|the|image|have|me|seen)* $") or fits(
            [*self.after, *self.next], "^ absent? (image|one)"
        )

    @property
    def is_firm(self) -> bool:
        """Beside another description, a loose word such as "is" does not show that this one is meant too."""
        leads_in = "(^|!me) (have|with|there|mention|counting|howmany|over|under|atleast) (not|so|both|either|any|seen|number)* $ | (do me|stop|comma|^) seen $ | (also|any) $"
        is_predicate = fits(self.before, "^ comma? (and|rel|so)* (be|do) (not|seen|so|it|them)* $")
        return self.is_attached or is_predicate or fits(self.before, leads_in) or any_is(self.after, "seen", "absent")

    @property
    def is_anchored(self) -> bool:
        """Whether the question puts it forward as something in a picture. An aside, such as a reason, is not."""
        is_cued = fits(self.before, _LEADS_IN) or fits([*self.after, *self.next], _FOLLOWS)
        return is_cued or self.is_attached or self.words[0].is_("quote")


def descriptions_in(sentence: Sentence, trailing: Sequence[str] = ()) -> list[Description]:
    """trailing: further tags that are no part of a description at its end."""
    words, spans, floor = sentence.words, list[tuple[int, int, int]](), 0
    while found := sentence.find("content", floor):
        start = _start(words, found.start, floor)
        limit = _limit(sentence, start, found.start, fits(words[:start], _ATTACHED))
        end = _trimmed(words, start, limit, (*_TRAILING, *trailing))
        parts = _parts(words, start, end)
        # A word that leads on to the next description belongs to that one.
        leading = ("and", "or", "comma", *["do", "not"] * fits(words[limit:], "^ have"))
        tail = next((at for at in range(end, limit) if words[at].is_(*leading)), limit)
        spans += [*((first, last, last) for first, last in parts[:-1]), (*parts[-1], tail)]
        floor = tail
    befores = [0, *(tail for _, _, tail in spans)]
    nexts = [*(start for start, _, _ in spans[1:]), len(words)]
    return [
        Description(
            words[start:end], words[before:start], words[end:tail], words[tail:following], following == len(words)
        )
        for (start, end, tail), before, following in zip(spans, befores, nexts, strict=False)
    ]


def frame_of(sentence: Sentence, descriptions: Sequence[Description]) -> Sentence:
    """The question with one word, `it`, in place of each description."""
    if not descriptions:
        return Sentence(sentence)
    parts = ([*one.before, Word(one.text, frozenset(["described"])), *one.after] for one in descriptions)
    return Sentence([*(word for part in parts for word in part), *descriptions[-1].next])


def _start(words: Sequence[Word], first: int, floor: int) -> int:
    start = first
    while start > floor and words[start - 1].is_(*_MODIFIERS) and not words[start - 1].is_("sum", "describe"):
        start -= 1
    if (
        start > floor
        and not words[first].is_("quote")
        and words[start - 1].is_("a", "the")
        and not words[start - 1].is_("them", "rel")
    ):
        # "One of the dogs is asleep"
        return start - 1 - (start - 1 > floor and fits(words[start - 2 : start], "oneof the"))
    numbers = (
        at for at in range(start, first) if words[at].is_("number") and not fits(words[:at], "(which|any|all) $")
    )
    return next(numbers, first)


def _limit(sentence: Sentence, start: int, first: int, is_attached: bool) -> int:
    words = sentence.words
    if words[first].is_("quote") and not fits(words[first + 1 :], "^ (content|and|or)"):
        return first + 1
    for at in range(first + 1, len(words)):
        word, so_far = words[at], words[start:at]
        is_its_noun = word.is_("image") and (
            words[at - 1].is_("a") or so_far[0].is_("a") and fits(words[:start], "(which|one) .* be not? $")
        )
        is_its_noun = (
            is_its_noun
            or fits(words[at - 1 : at + 3], "^ content (for|at&!in) the image")
            or fits(so_far, "content (for|at&!in) the? $")
            and word.is_("the", "image")
        )
        if sentence.find(_FRAME, at, anchored=True) and not is_its_noun:
            return at
        if word.is_("comma") and not sentence.find(_LIST_GOES_ON, at, anchored=True):
            if not (so_far[0].is_("a") and len(so_far) == 2 and sentence.find("comma content content", at, True)):
                return at
        if sentence.find("in it", at, anchored=True) and not any_is(so_far, "with"):
            return at
        is_verb = word.is_("have", "be", "do") and not word.is_("content") and not any_is(so_far, "rel")
        if is_verb and (is_attached or words[at - 1].is_("seen")):
            return at
    return len(words)


def _trimmed(words: Sequence[Word], start: int, end: int, tags: Sequence[str]) -> int:
    while end - 1 > start and not (word := words[end - 1]).is_("content"):
        is_dangling = word.is_("in") and (word.text.lower() != "on" or fits(words[:start], "which .* be $"))
        is_tail = (
            word.is_(*tags)
            or is_dangling
            or (word.is_("have") and (words[end - 2].is_("me", "them", "it") or fits(words[:start], "rel not? $")))
        )
        # "A dog running away" is there, and "a cat on top" is no maximum.
        is_own = (
            word.text == "can"
            and not fits(words[end:], "^ (be|seen|not|me)")
            or word.is_("absent")
            and words[end - 2].text.endswith("ing")
            and word.text in ("away", "free")
        )
        if not is_tail or is_own or (word.is_("high", "low") and words[end - 2].is_("in", "at")):
            break
        end -= 1
    return end


def _parts(words: Sequence[Word], start: int, end: int) -> list[tuple[int, int]]:
    """ "A cat and a dog" is two things. "A black and white cat" is one, and so is "a cat and a dog on a sofa"."""
    joints = [at for at in range(start, end) if words[at].is_("and", "or", "comma") and not words[at].is_("content")]
    if not any(words[at].is_("and", "or") for at in joints) and not any_is(words[end : end + 2], "orboth"):
        return [(start, end)]
    joints = [at for at in joints if not fits(words[at - 1 : at + 3], "^ trait and trait")]
    parts = []
    for first, last in zip([start, *(at + 1 for at in joints)], [*joints, end], strict=True):
        while first < last and words[first].is_("so", "seen", "any", "both") and not words[first].is_("content", "a"):
            first += 1
        if first < last:
            parts.append((first, _trimmed(words, first, last, ("seen",))))
    pieces = [words[first:last] for first, last in parts]
    are_apart = all(piece[0].is_("a") for piece in pieces) and not any(words[at].is_("and") for at in joints)
    is_whole = not all(any_is(piece, "content") and (are_apart or is_simple(piece)) for piece in pieces)
    return [(start, end)] if is_whole else parts


def is_simple(words: Sequence[Word]) -> bool:
    """A thing's name, with nothing said of what it does or where it is."""
    own = [word for word in words if not word.is_("a", "the")]
    is_doing = any(word.text.endswith("ing") for word in own[1:])
    return len(own) <= 3 and not is_doing and not any(one.is_(*_RELATIONS) and not one.is_("content") for one in own)
