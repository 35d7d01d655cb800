"""Words whose part depends on where they stand, settled before a question's descriptions are cut out."""

from collections.abc import Sequence

from ..words.sentence import Sentence, Word, any_is, fits, implied
from .context import Asking, NoPlanError, not_understood
from .descriptions import Description, descriptions_in, frame_of
from .wording import is_plural

_RELATIVE = "(image|one|them|video|moment) comma? (it: in? which&rel) (?! be it|be them|number|one|image|stop|$)"
_KIND_OF_IMAGE = (
    "(which&!what|all|any|howmany) (of|the)* (it: content&!name&!quote{1,2}) (do? not)? (have&!own|mention)"
)
_INSIDE = "content (it: in (all|any|one|a|the|of)* (image&!content|them|place|video&!content)) (be|have|content&!name)"


def described(asking: Asking, trailing: Sequence[str] = ()) -> tuple[list[Description], Sentence]:
    """The descriptions, and the question's frame around them."""
    sentence = asking.sentence
    _settle_small_words(sentence)
    _name_the_images(asking)
    _settle_superlatives(asking)
    _close_up(sentence)
    found = descriptions_in(sentence, trailing)
    compared = [one.words for one in found if any_is(one.words, "comparative", "er")]
    if compared and len(asking.setting.files) == 2:
        raise NoPlanError(f"{not_understood(*compared)}; the two images have to be seen together")
    return found, frame_of(sentence, found)


def _settle_small_words(sentence: Sentence) -> None:
    while found := sentence.find(_RELATIVE):  # the photo in which
        sentence.replace(found, "rel")
    if found := sentence.find("^ (it: where) (a|the|there|content) .* comma (be|do)"):  # Where a cat is, is there
        sentence.put(found, implied("image"), found.words[0].tagged("rel"))
    if found := sentence.find("^ (it: numberword&!not) (content|image)"):
        sentence.replace(found, "howmany")
    if found := sentence.find("(caption|following) !stop* (it: asks) (a|the|number|content)"):  # a caption follows
        sentence.replace(found, "colon")
    if found := sentence.find("nobody"):
        sentence.put(found, found.words[0].tagged("not"), Word("a person", frozenset(["content", "a"])))
    if found := sentence.find("(it: number (ormore|orless)) content"):  # three or more cats
        number, sign = found.words
        sentence.put(found, sign.tagged("atleast" if sign.is_("ormore") else "atmost"), number)


def _name_the_images(asking: Asking) -> None:
    """In "Which tickets mention a refund?", the tickets are the images. "Which dog has a hat?" wants its picture."""
    sentence = asking.sentence
    if sentence.has("image&!content"):
        return
    if found := sentence.find(_KIND_OF_IMAGE):
        sentence.put(found, *found.words, _images(found.words))
    elif found := sentence.find("^ which&!what (it: content&!name{1,2}) (be|have) (a|content)"):
        is_fact = asking.is_about_documents or sentence.has("name|yearnumber|comparative|high|low|image")
        if not is_fact and asking.setting.form in ("", "images"):
            sentence.put(found, _images(found.words), implied("have"), *found.words)


def _images(noun: Sequence[Word]) -> Word:
    return implied("image", *["plural"] * is_plural(noun))


def _settle_superlatives(asking: Asking) -> None:
    """With "the most cats" they are counted, and "the largest cat" describes one."""
    sentence, at = asking.sentence, 0
    while found := sentence.find("(it: high|low) content", at):
        at, rest = found.end, sentence.words[found.end :]
        are_many = asking.language != "en" or is_plural([word for word in rest[:3] if word.is_("content")])
        is_count = (are_many and found.words[0].is_("counting")) or fits(rest, "^ content+ howmany (stop|$)")
        if not is_count and not found.words[0].is_("content"):
            sentence.replace(found, "content", "comparative")


def _close_up(sentence: Sentence) -> None:
    """There is one description in "The panda in one image is opening its mouth", so the images move to the end."""
    moved = sentence.find(_INSIDE)
    if moved and not sentence.has("image .* content .* image", "(howmany|high|low) .* content in"):
        sentence.replace(moved)
        end = len(sentence.words) - sentence.has("stop $")
        sentence.words[end:end] = moved.words
