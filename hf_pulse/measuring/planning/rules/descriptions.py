"""What a question looks for. A description runs on until the question's own frame resumes, so it is kept whole."""

from collections.abc import Sequence
from typing import NamedTuple

from ..words.sentence import Sentence, Word, any_is, fits, one_of, text_of

_IMAGES = "(image&!content|video&!content|set|place)"
_SOME = "(all|any|none|one|both|either)"
_QUANTITY = f"({_SOME}|the|of|number|other)"
# Where the frame resumes.
_FRAME = one_of(
    "stop | colon | also a | (do|have&own) me | one (stop|$)",
    "(in|of|at|to|for)? (which&!rel|howmany|when|whether|place|set|dated|always|timed) | in? which (one|image|of)",
    f"(in|of|from|at|for|to|over)? {_QUANTITY}* {_IMAGES} | (in|from) a {_IMAGES}",  # in any of the photos
    f"(in|of|from) {_QUANTITY}* them (?! content) | (in|from) {_QUANTITY}* {_SOME} (stop|comma|with|rel|$)",  # in all
    "(in|of|from) (all|the|any|of)+ content{1,2} (image&!content|one&plural)",  # in the outdoor shots
    "than (in|the|any|all)* (other|place)",
    "comma? (but|or&not|allbutone) | comma? (and|or) (so|seen)* (not|have|with|be|do|one|rel)",  # and has no
    "not&!with&!be&!do&!absent a | comma? and (so|do|me)* ask",
)
_COMMA_INSIDE = one_of(
    "comma (and|or) | (comma (a|the)? content+)+ comma? (and|or)",  # a list
    "comma one (?! of|image) !stop* other",  # two X-rays, one above the other
)
_ATTACHED = one_of(
    "(image|one|them|video|any|all) not? (with|of) (any|both|either)? $",  # the photo with
    "(image|one|them|video|any|all) comma? rel (seen | (do? not)? (have|be)? not?) (any|both|either)? $",  # that has
)
_BOUND = "(over|under|atleast|atmost|exactly)"
_VERB = "(have|with|be|seen|mention|taken|not&!do|not&do have|rel|any|always|caption|colon)"
_ASKING = "(howmany|howoften|howlong|when|whether|high|low|sum)"
_LEADS_IN = one_of(
    f"({_VERB}|{_BOUND}|{_ASKING}) (so|a|the|of|me|both|either|number|it|all)* $",
    "(^|stop|which) (be|do|have) .* (image|one|them|place|all|any) (all|seen)? $",  # Are any of the photos
    "(image|them) all $ | ^ in all image $ | be not? (taken? (in|at|from|by)|of) $ | colon .? $",
)
_FOLLOWS = one_of(
    "^ (seen|be|not|absent|sum|always) | ^ in (all|any|one|a|none|both|which|howmany|place)",
    "^ (stop|comma|to|colon)* (in? which|howmany|place)",  # cats - which ones?
)
_LEADS_IN_FIRMLY = one_of(
    f"(^|!me) (have|with|there|mention|counting|howmany|{_BOUND}) (not|so|both|either|any|seen|number)* $",
    "(do me|stop|comma|^) seen $ | (also|any) $",  # Can you see
    "^ comma? (and|rel|so)* (be|do) (not|seen|so|it|them)* $",  # Which photos with a dog are
)
_TRAILING = "seen be do me not comma and or rel high low sum of from to the".split()
_MODIFIERS = ("so", "number", "nth", "left", "right", "thing", "other", "shop", "total", "distinct", "half")
_RELATIONS = ("in", "at", "with", "be", "have", "rel", "to", "by", "from", "for", "not", "than")


class Description(NamedTuple):
    """before: the words since the one before it. after: those trimmed from its end. next: those up to the next one."""

    words: Sequence[Word]
    before: Sequence[Word]
    after: Sequence[Word]
    next: Sequence[Word]
    is_last: bool

    @property
    def text(self) -> str:
        return text_of(self.words)

    @property
    def following(self) -> list[Word]:
        return [*self.after, *self.next]

    @property
    def is_joined(self) -> bool:
        """To the one before it, by "and", "or" or a comma of a list."""
        return fits(self.before, "^ (seen|in it|comma|stop)* (and|or) | ^ comma not? $ | ^ not $")

    @property
    def is_attached(self) -> bool:
        """It says which images are meant: "the photo with a cat", "the cat photos"."""
        is_led = fits(self.before, _ATTACHED, "wherever (there|a|the|image|have|me|seen)* $")
        return is_led or fits(self.following, "^ absent? (image|one)")

    @property
    def is_anchored(self) -> bool:
        """Whether the question puts it forward as something in a picture. An aside, such as a reason, is not."""
        is_cued = fits(self.before, _LEADS_IN) or fits(self.following, _FOLLOWS)
        return is_cued or self.is_attached or self.words[0].is_("quote")

    @property
    def is_firm(self) -> bool:
        """Beside another description, a loose word such as "is" does not show that this one is meant too."""
        return self.is_attached or fits(self.before, _LEADS_IN_FIRMLY) or any_is(self.after, "seen", "absent")


def descriptions_in(sentence: Sentence, trailing: Sequence[str] = ()) -> list[Description]:
    """trailing: further tags that are no part of a description at its end."""
    words, spans, floor = sentence.words, list[tuple[int, int, int]](), 0
    while found := sentence.find("content", floor):
        start = _start(words, found.start, floor)
        limit = _limit(sentence, start, found.start)
        end = _trimmed(words, start, limit, (*_TRAILING, *trailing))
        *others, last = _parts(words, start, end)
        # A word that leads on to the next description belongs to that one.
        leading = ("and", "or", "comma", *["do", "not"] * fits(words[limit:], "^ have"))
        floor = next((at for at in range(end, limit) if words[at].is_(*leading)), limit)
        spans += [*((*part, part[1]) for part in others), (*last, floor)]
    befores, nexts = [0, *(tail for _, _, tail in spans)], [*(start for start, _, _ in spans[1:]), len(words)]
    return [
        Description(words[start:end], words[before:start], words[end:tail], words[tail:to], to == len(words))
        for (start, end, tail), before, to in zip(spans, befores, nexts, strict=False)
    ]


def frame_of(sentence: Sentence, descriptions: Sequence[Description]) -> Sentence:
    """The question with one word, `described`, in place of each description."""
    if not descriptions:
        return Sentence(sentence)
    parts = ([*one.before, Word(one.text, frozenset(["described"])), *one.after] for one in descriptions)
    return Sentence([*(word for part in parts for word in part), *descriptions[-1].next])


def is_simple(words: Sequence[Word]) -> bool:
    """A thing's name, with nothing said of what it does or where it is."""
    own = [word for word in words if not word.is_("a", "the")]
    is_doing = any(word.text.endswith("ing") for word in own[1:])
    return len(own) <= 3 and not is_doing and not any(one.is_(*_RELATIONS) and not one.is_("content") for one in own)


def _start(words: Sequence[Word], first: int, floor: int) -> int:
    """At its article or its number. `first` is its first word of content."""
    start = first
    while start > floor and words[start - 1].is_(*_MODIFIERS) and not words[start - 1].is_("sum", "describe"):
        start -= 1
    before = words[floor:start]
    if fits(before, "(a&!them&!rel | the&!them&!rel) $") and not words[first].is_("quote"):
        return start - 1 - fits(before, "oneof the $")  # One of the dogs is asleep
    numbers = (at for at in range(start, first) if words[at].is_("number"))
    return next((at for at in numbers if not fits(words[:at], "(which|any|all) $")), first)


def _limit(sentence: Sentence, start: int, first: int) -> int:
    words = sentence.words
    if words[first].is_("quote") and not fits(words[first + 1 :], "^ (content|and|or)"):
        return first + 1
    is_attached = fits(words[:start], _ATTACHED)
    for at in range(first + 1, len(words)):
        word, so_far, rest = words[at], words[start:at], words[at:]
        if fits(rest, f"^ {_FRAME}") and not _goes_on_with_picture(words, start, at):
            return at
        is_adjective = fits(so_far, "^ a . $") and fits(rest, "^ comma content content")  # a big, red bus
        if word.is_("comma") and not is_adjective and not fits(rest, f"^ {_COMMA_INSIDE}"):
            return at
        if fits(rest, "^ in it") and not any_is(so_far, "with"):  # but "a table with a cake on it"
            return at
        is_verb = word.is_("have", "be", "do") and not word.is_("content") and not any_is(so_far, "rel")
        if is_verb and (is_attached or words[at - 1].is_("seen")):
            return at
    return len(words)


def _goes_on_with_picture(words: Sequence[Word], start: int, at: int) -> bool:
    """As "a man taking a picture" does, and "posing for the photos", and "Which is a real photograph?"."""
    so_far, rest = words[start:at], words[at:]
    is_predicate = so_far[0].is_("a") and fits(words[:start], "(which|one) .* be not? $")
    if rest[0].is_("image") and (so_far[-1].is_("a") or is_predicate):
        return True
    is_object = fits(so_far, "content (for|at&!in) the? $") and rest[0].is_("the", "image")
    return is_object or (so_far[-1].is_("content") and fits(rest, "^ (for|at&!in) the image"))


def _trimmed(words: Sequence[Word], start: int, end: int, tags: Sequence[str]) -> int:
    while end - 1 > start and not (word := words[end - 1]).is_("content"):
        before = words[end - 2]
        is_dangling = word.is_("in") and (word.text.lower() != "on" or fits(words[:start], "which .* be $"))
        is_verb = word.is_("have") and (before.is_("me", "them", "it") or fits(words[:start], "rel not? $"))
        is_own = (
            (word.text == "can" and not fits(words[end:], "^ (be|seen|not|me)"))  # a trash can
            or (word.text in ("away", "free") and before.text.endswith("ing"))  # a dog running away
            or (word.is_("high", "low") and before.is_("in", "at"))  # a cat at the top
        )
        if is_own or not (word.is_(*tags) or is_dangling or is_verb):
            break
        end -= 1
    return end


def _parts(words: Sequence[Word], start: int, end: int) -> list[tuple[int, int]]:
    """A cat and a dog are two things. A black and white cat is one, and so is a cat and a dog on a sofa."""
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
