"""What a question leaves to the turns before it: "And a dog?", "that one", "the other image", "it"."""

from collections.abc import Sequence

from ...inputs.answers.extraction import extract_answer
from ...inputs.questions.numerals import images_named
from .names import sentence_of
from .rules.context import Asking, NoPlanError
from .rules.descriptions import descriptions_in
from .rules.places import take_places
from .words.sentence import Sentence, Word, text_of

_AGAIN = (
    "^ stop? (and|so)* (and|what so|open so|common (for|with)) so* (in|at|for|with)?"  # And, What about, The same for
    " (it: (?! which|howmany|be|do|when|open|ask|have) .+?) (so|seen)* stop? $"
)
_THAT = ("that", "this", "it", "diesem", "dieses", "darauf", "esa", "esta")


def with_earlier_turns(asking: Asking) -> None:
    """Rewrites the sentence so that it stands alone."""
    if not (earlier := asking.setting.asked.earlier):
        return
    turns = [sentence_of(question, asking.setting)[0] for question, _ in reversed(earlier)]
    if (new := asking.sentence.find(_AGAIN)) and (whole := next((one for one in turns if not one.has(_AGAIN)), None)):
        asking.sentence = _repeated(asking, whole, new.words)
    sentence = asking.sentence
    if found := sentence.find("the other (image&!content|one)"):
        meant = _last_meant(asking, found.words)
        sentence.replace(found, "place", value=[one for one in asking.setting.asked.numbers if one not in meant])
    found = sentence.find("the (image&!plural&!content|one&!plural) (?! with|of|rel)") or sentence.find("in (it: it)")
    if found and found.words[0].text.lower() in _THAT and (len(found.words) > 1 or not sentence.has("image|one|them")):
        sentence.replace(found, "place", value=_last_meant(asking, found.words))
    if asking.setting.clips and not sentence.has("content") and (found := sentence.find("(do|be) (it: it|them)")):
        subject = next(
            (
                one[0].words
                for one in (descriptions_in(turn, ("enter", "leave", "first", "last")) for turn in turns)
                if one
            ),
            found.words,
        )
        sentence.words[found.start : found.end] = subject


def _repeated(asking: Asking, whole: Sentence, new: Sequence[Word]) -> Sentence:
    """The last whole question, with the new words in place of those of their kind."""
    new = [new[0]._replace(lead=" "), *new[1:]]
    if Sentence(new).has("monthname|yearnumber"):
        old = whole.find("(monthname|yearnumber)+")
    elif Sentence(new).has("name") and whole.has("name"):
        old = whole.find("name+")
    elif Sentence(new).has("image|one|place|nth"):
        old = whole.find("the? (nth (image|one)|image number|place)")
    else:
        found = descriptions_in(whole, ("enter", "leave", "first", "last"))
        start = next((at for at, word in enumerate(whole.words) if found and word is found[-1].words[0]), None)
        if start is not None:
            dated = Sentence(found[-1].words).find("(in|from|before|after|since) (monthname|yearnumber|fulldate|past)")
            return Sentence(
                [*whole.words[:start], *new, *whole.words[start + (dated.start if dated else len(found[-1].words)) :]]
            )
        old = None
    end = len(whole.words) - whole.has("stop $")
    if old is None:
        joint = Word("at" if Sentence(new).has("name") else "in", frozenset(["at", "in"]))
        return Sentence([*whole.words[:end], joint, *new, *whole.words[end:]])
    return Sentence([*whole.words[: old.start], *new, *whole.words[old.end :]])


def _last_meant(asking: Asking, words: Sequence[Word]) -> Sequence[int]:
    """The images that the latest reply, or else its question, named."""
    asked = asking.setting.asked
    for question, reply in reversed(asked.earlier):
        before = asked._replace(question=question, choices={}).with_choices_apart().with_files_numbered()
        answer = extract_answer(reply, list(before.choices.values())) or reply
        if named := images_named(before.choices.get(answer, answer), asked.numbers, bare=False):
            return named
        for text in (answer, before.question):
            take_places(turn := Asking(sentence_of(text, asking.setting)[0], asking.setting))
            if turn.among:
                return turn.among
    raise NoPlanError(f"the earlier turns do not say which image {text_of(words)!r} is")
