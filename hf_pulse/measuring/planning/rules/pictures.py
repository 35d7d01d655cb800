"""What a question says of pictures: things to look for become filters, and counts and qualities become columns."""

from ...plans.checks import OF_PIXELS, Check
from ..words.sentence import Sentence, Word, as_word, fits, one_of
from .calendar import take_dates
from .descriptions import SIMPLE, take_descriptions
from .draft import Draft, NoPlanError
from .logic import combine
from .wording import counted, take_checks

COUNTS_IMAGES = one_of(
    "howmany (of|the|all|so|distinct)* (image&plural|them|one|each image) | howmany image | in howmany",
    "howmany (described|filter) (image|one&plural) | (described|filter) image howmany",  # how many cat photos
    "howmany (so|seen)* (have|with|do? not have) | howmany be (?! there|seen)",  # How many show
    "image&plural (with|of|rel) .* howmany (so|seen)* (have|stop|$)",  # Photos with a cat: how many?
)
_COUNTED = (
    "(howmany|counting|sum|mean|equal|column (than|as|comma|and|or)+) (of|the|all|one|with|so|sum|there)*"
    " (it: described&!numbered) (?! image|one&plural)",
    "(it: described&!attached) (be|the|seen|colon|stop|comma)* (counting|howmany (stop|comma|be|high|low|in|sum|$))",
    "^ !column&!described* (it: described) (?! .* (described|column)) .* (counting|howmany (of them|be there|sum))",
)
_KIND_OF_IMAGE = (
    "^ (?! .* image&!content) .* (which&!what|all|any&!oneof|howmany) (of|the)* (it: content&!name&!quote{1,2})"
    " ((do? not)? (have&!own|mention) | (be content&doing|have) a (?! .* name))"
)
_ASKS_A_NAME = "(what | (^|stop|colon|comma) (in|of|for)? which&!where) (described (?! image|one)|thing)"


def take_things(draft: Draft) -> None:
    frame = draft.sentence
    take_dates(draft)
    _take_qualities(frame)
    # In "Which tickets mention a refund?", the tickets are the images. In a report they are things that it counts.
    if not draft.files.has_report and (found := frame.find(_KIND_OF_IMAGE)):
        images = as_word((), "image", "have", *["plural"] * fits(found.words, "many"))
        frame.put(found, *[images, *found.words] if frame.has("be content") else [*found.words, images])
    # In "the most cats" they are counted, and "the largest cat" describes one.
    for found in frame.find_all("(it: high|low) content (?! content* howmany (stop|$))"):
        if not (found.words[0].is_("counting") and (frame.language != "en" or frame.has("counting content* many"))):
            frame.replace(found, "content", "comparative")
    take_descriptions(draft)
    if frame.has(_ASKS_A_NAME, "howmany distinct described"):
        raise NoPlanError("the question cannot be answered by checking each image apart")
    for pattern in () if frame.has(COUNTS_IMAGES) else _COUNTED:
        while thing := frame.find(pattern):
            _require_pictured(draft, thing.words[0], frame.words[thing.end :])
            frame.replace(thing, "column", "numeric", value=counted(thing.words[0].value))
    if column := frame.find("numeric"):
        draft.value = column.words[0].value
        frame.retag("howmany", "howmuch")
        frame.retag("numeric (it: or) numeric", "and")
    _require_seen(draft)
    take_checks(draft)
    combine(frame)


def _take_qualities(sentence: Sentence) -> None:
    """A quality of the pixels that is compared becomes a column, after a plain `high` or `low`."""
    for found in sentence.find_all("(degree: high&!quality|low&!quality)? quality (?! content&!quality)"):
        word, degree = found.words[-1], found.groups["degree"]
        kind = next(one for one in OF_PIXELS if word.is_(one))
        is_ranked = bool(degree) or word.is_("high", "low") or sentence.has("(from|to) quality")
        if is_ranked or sentence.has("sort|by quality"):
            end = as_word((), "high" if (not word.is_("low", "inverse")) != fits(degree, "low") else "low", "er")
            column = as_word([word], "column", "numeric", kind, value=Check(f"What is its {kind}?", kind, name=kind))
            sentence.put(found, *[end] * is_ranked, *[column] * (not sentence.has("numeric")))


def _require_seen(draft: Draft) -> None:
    """A refund for students is what a document says, and not how it looks."""
    frame, described = draft.sentence, [word.value for word in draft.sentence if word.is_("described")]
    is_visible = all(fits(words, "visual|label") for words in described)
    names_pages = frame.has("mention | page | (which&!what|all|any|howmany) .* image")
    if draft.is_about_documents and (frame.has("caption") or not (is_visible or names_pages)):
        raise NoPlanError("it asks what the document says")


def _require_pictured(draft: Draft, thing: Word, after: list[Word]) -> None:
    """The number of users that a service had is written somewhere. Where both are likely, the text decides."""
    words, is_simple, in_documents = thing.value, fits(thing.value, f"^ {SIMPLE} $"), draft.is_about_documents
    is_fact = fits(words, "^ number | . (do .|name|yearnumber|quote|than|done $)")
    is_fact = is_fact or fits(after, "^ be? mention") or (in_documents and (not is_simple or fits(after, "dated")))
    if not is_fact and not fits(words, "visual") and (in_documents or (not is_simple and draft.are_print())):
        is_fact = bool(draft.mentions(next(word.text for word in words if word.is_("content"))))
    if is_fact:
        raise NoPlanError(f"the number of {thing.text!r} is one to read, not to count")
