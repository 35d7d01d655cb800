"""What a question looks for. A description runs on until the question's own frame resumes, so it is kept whole."""

from collections.abc import Sequence

from ..words.sentence import Sentence, Word, as_word, fits, one_of, text_of
from .draft import Draft, NoPlanError, not_understood

BOUND = "(over|under|atleast|atmost|exactly)"
_IMAGES = "(image&!content|video&!content|set|place)"
_SOME = "(all|any|none|one|both|either)"
_QUANTITY = f"({_SOME}|the|of|number|other|exactly)"
# These mean something else in questions about bills or clips. Before a thing's name they are part of it: "shop signs".
_NOUN = "(shop|spend|period|group|date|start|end|middle|half|left|right|thing|unit|total&!sum|noun&!do)"
_RESUMES = one_of(
    "stop|colon|joint|but|or&not | (also|in it and|not&!with&!be&!do&!absent) a | (do|have&own) me | one (stop|$)",
    "(in|of|at|to|for)? (howmany|when|whether|filter|column|always|which&!rel|timed|allbutone|caption quote|long)",
    f"(in|of|from|at|for|to)? {_QUANTITY}* {_IMAGES} | (in|from) a {_IMAGES} | in? which (one|image|of|do)",
    f"(in|from) {_QUANTITY}* {_SOME} (the&so|number)? (stop|comma|with|rel|and ask|$)",  # in all
    f"(in|of|from) {_QUANTITY}* them (?! content) | than&!rel (?! number) | to (seen|ask) a",
    "(in|of|from) (all|the|any|of)+ content{1,2} (image&!content|one&plural)",  # in the outdoor shots
    "(and|or) (so|seen)* (not|have|with|be|do|one|rel|(so|do|me)* ask)",  # and has no
    "comma (?! and|or|one (?! of|image) !stop* other|(a|the)? content+ (comma (a|the)? content+)* comma? (and|or))",
)
_ARTICLE = f"((a&!them&!rel|oneof? the&!them&!rel) (so|number|nth|other)* | {BOUND}? number (of the)? so*)?"
_DESCRIPTION = (
    f"long | quote (?! content) | {_ARTICLE} {_NOUN}* (?! long|quote (?! content)) content"
    f" (comma (?= trait content)|(?! {_RESUMES}) .)*"
)
_VERB = "(have|be|do .)"
_TRAILING = "(seen|be) (!ask|seen|so)*+|do&!noun|do .|in it|in&!on|me|not|comma|and|or|rel|sum|of|from|to|have"
SIMPLE = f"{_ARTICLE} (quote | content content&!doing{{0,2}}) thing?"  # a thing's name, and nothing of what it does
# In these places a known word names a thing.
_AS_CONTENT = (
    f"(have|with|howmany|counting|content (and|or)|{BOUND} number) the? (it: {_NOUN}) (stop|$)",
    "(image|which) .* (have&!ask|with|content (and|or)) not? a (it: image) (?! of|with|rel)",  # Which shows a receipt?
)
_MORE_THAN_A_QUOTE = "not|and|or|but | (have|with|there|seen|image of) .* content&!quote | quote content"
_PURPOSE = "(image|one) (it: rel? me do (?! so* (seen|have|not)) .* content .*?) stop? $"  # photos I could use as
_CAPTIONS = (
    "((caption|fit|!oneof following) !colon* (colon|asks) | caption stop | which .* have the? colon"
    " | image for the content colon | ^ content colon (?= .* stop which .* fit))"
    " (it: (?! which|ask|so|do|stop|to|in|caption|quote) . . .+?)"
    " (stop+ (to|in|for)? (which|ask|so|do|image asks) .*)? stop? $",
    "caption (so|be)? (it: (a|name|number) . .+?) (comma ask .*)? stop? $",
    "^ (it: !stop&!colon&!quote&!which&!caption{3,}) (stop|colon) !content* caption !content* $",
)
_ATTACHES = "(image|one|them|video|any|all) comma? (not? (with|of) | rel (seen|do? not? (have|be)? not?)) (any|both)?"
# What stands before or after a description that the question puts forward, as it does not do with an aside.
_LEADS_IN = one_of(
    f"(^|!me) (have|with|there|mention|counting|howmany|than|equal|{BOUND}) (not|so|both|either|any|seen|of|all|the)*",
    "(do me|me do|stop|comma|^|which|to|and) so* seen | (to|and) ask | seen me | scope image? be? | joint",
    f"{_ATTACHES} | also | any | (sum|mean) (of|the|all)* | howmany each of?",
    "described (stop|colon|comma? (and|rel|so)*) (be|do) (not|seen|so|it|them)*",  # Which photos with a dog are
)
_FOLLOWS = "(be|do|me|not|so|enter)* (seen|absent|always|counting|image|one|in (all|any|one|a|none|both|which|place))"
_JOINT = "((seen|be|in it|comma|stop)* (and|or) !described&!stop* | comma not? | not)"
# A check is put to one image, so it can neither compute nor set one image against another.
_NOT_PICTURED = one_of(
    f"mean | share | computed | difference | sum&!seen | counting&!er | . {BOUND} number&!one | (in|for|of|have) what",
    "reference | equal | me | (other|image&!content) (have|be) | ^ (?! .* one .* the other) .* the other",
    "(in|for|of|at) which content | in all | the $ | ^ the .* (before|after) the",
)


def take_caption(sentence: Sentence) -> None:
    """A caption becomes one quoted word, whatever words it holds."""
    found = next(filter(None, map(sentence.find, _CAPTIONS)), None)
    if found and fits(found.words, "content") and not sentence.has("quote | group"):
        sentence.replace(found, "content", "quote", "long", "caption", value=text_of(found.words))
    sentence.retag("(caption|fit|long) .*? (it: fit&content)", "fit")  # fits it best


def take_descriptions(draft: Draft, trailing: str = "high|low|as|per|both|also|common|mention") -> None:
    """Each becomes one word, `described`, whose value is its words. `trailing` matches words that cannot end one."""
    sentence = draft.sentence
    _settle(sentence)
    sentence.retag("^ so* (it: content&!quote&!many) (the|all|me|them)", "used" if draft.form else "verb")  # Rotate all
    for pattern in () if draft.value else _AS_CONTENT:
        sentence.retag(pattern, "content")
    if draft.form == "images" and sentence.has("^ !quote* quote !quote* $") and not sentence.has(_MORE_THAN_A_QUOTE):
        sentence.retag("content&!quote&!comparative|tags|describe|over|first", "used")  # the quote is what is sought
    while found := sentence.find(_DESCRIPTION):
        before, after = sentence.words[: found.start], sentence.words[found.end :]
        if fits(words := _whole(found.words, before, after, trailing), _NOT_PICTURED):
            raise not_understood(words)
        sentence.words[found.start : found.start + len(words)] = _parts(words)
    lists = list(sentence.find_all(f"described ({_JOINT} described)*"))
    for found in reversed(lists):
        before, after = sentence.words[: found.start], sentence.words[found.end :]
        is_loose = fits(before, "((^|!ask) me|to|image for|(^|!in) which&!where (image|one|of|the|them)* do) $")
        is_firm = fits(before, f"{_LEADS_IN} $") or fits(after, f"^ {_FOLLOWS}") or fits(found.words, "quoted")
        if not is_firm and (lists[1:] or is_loose):
            if not draft.form:
                raise not_understood(found.words)
            sentence.replace(found, "used")  # a choice has to be made, and a reply with no plan is the worse guess
    if compared := [word.value for word in sentence if word.is_("described") and fits(word.value, "comparative|er")]:
        raise NoPlanError(f"{not_understood(*compared)}; the images have to be seen together")
    for found in sentence.find_all(f"{_ATTACHES} (it: described)"):
        sentence.replace(found, "attached", *found.words[0].tags, value=found.words[0].value)


def _settle(sentence: Sentence) -> None:
    """Some words play a part that depends on where they stand."""
    sentence.retag("(image|one|them|video|moment) comma? (it: in? which&rel) (?! be it|number|one|image|stop|$)", "rel")
    sentence.retag("(which|any|all|the) (it: one&number)", "one")
    sentence.retag("counting content+ (it: than&rel) content", "than")
    sentence.retag("or .* (it: comma? or (both|scope&all)) (stop|$)", "stop")
    sentence.retag("over (?= (all|the|so)* (image|them|set))", "in")
    sentence.retag(_PURPOSE, "content", "purpose")
    for found in sentence.find_all("nobody"):
        sentence.put(found, found.words[0].tagged("not"), Word("a person", frozenset(["content", "a"])))
    for found in sentence.find_all("(it: number (ormore|orless)) content"):  # three or more cats
        number, sign = found.words
        sentence.put(found, sign.tagged("atleast" if sign.is_("ormore") else "atmost"), number)


def _whole(run: Sequence[Word], before: Sequence[Word], after: Sequence[Word], trailing: str) -> Sequence[Word]:
    """Give the words of a run that are the description."""
    ended = "seen" if fits(before, "rel $") else ""  # "where a man is riding" has a verb of its own
    if fits(before, f"{_ATTACHES} $") and (own := Sentence(run).find(f"^ (it: !rel*? content !rel*?) {ended} {_VERB}")):
        run = own.words  # "The photo with a dog" ends where the question's own verb comes.
    elif fits(after, "^ image") and (
        fits(run, "a $ | (for|so) a content+ $ | (for|at&!in) the $")  # a man taking a picture
        or fits([*before, run[0]], "(which|one) .* be not? a $")  # Which is a real photograph?
    ):
        return [*run, after[0].tagged("content", "itself")]
    start = max(at for at, word in enumerate(run) if word.is_("content") or (word.lead == "-" and word.is_("in"))) + 1
    tail = Sentence(run).find(f"({_TRAILING}|{trailing})* $", start)
    if tail is None or (fits(tail.words, "^ in it $") and fits(run, "with")):  # a table with a cake on it
        return run
    return run[: tail.start]


def _parts(words: Sequence[Word]) -> list[Word]:
    """A cat and a dog are two things. A black and white cat is one, and so is a cat and a dog on a sofa."""
    for thing, joint in ((SIMPLE, "and|or"), ("a !and&!or&!comma+", "or")):
        listed = Sentence(words)
        listed.retag("trait and trait", "content", "trait")
        for found in listed.find_all(thing):
            listed.put(found, _described(found.words))
        if listed.has(f"^ (?= .* ({joint})) described (seen* ({joint}|comma)+ (so|seen|any|both)* described)+ $"):
            return listed.words
    return [_described(words)]


def _described(words: Sequence[Word]) -> Word:
    kinds = {"described": ".", "indefinite": "^ a", "numbered": f"^ {BOUND} number", "quoted": "^ (quote|purpose)"}
    return as_word(words, *(tag for tag in kinds if fits(words, kinds[tag])), value=words)
