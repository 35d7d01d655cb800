"""What a question leaves to the turns before it: "And a dog?", "that one", "the other image", "it"."""

from collections.abc import Sequence

from ...inputs.answers.extraction import extract_answer
from ...inputs.questions.numerals import images_named
from .rules.draft import Draft, NoPlanError
from .rules.places import sentence_of, take_places
from .words.sentence import Sentence, Word, fits, text_of

_AGAIN = (
    "^ stop? (and|so)* (and|what so|open so|common (for|with)) so* (in|at|for|with)?"  # And, What about, The same for
    " (it: (?! which|howmany|be|do|when|open|ask|have) .+?) (so|seen)* stop? $"
)
_THING = "(a|the)? content+"
# New words take the place of those of their kind.
_KINDS = ("(months|yearnumber)+", "name+", "the? (nth (image|one)|image number|place)")


def with_earlier_turns(draft: Draft) -> None:
    """Rewrite the sentence so that it stands alone."""
    if not (earlier := draft.asked.earlier):
        return
    turns = [sentence_of(question, draft.asked, draft.files.clips) for question, _ in reversed(earlier)]
    if (new := draft.sentence.find(_AGAIN)) and (whole := next((one for one in turns if not one.has(_AGAIN)), None)):
        draft.sentence = _repeated(draft.copy(whole).sentence, [new.words[0]._replace(lead=" "), *new.words[1:]])
    sentence = draft.sentence
    if found := sentence.find("the other (image&!content|one)"):
        meant = _last_meant(draft, found.words)
        sentence.replace(found, "place", value=[one for one in draft.asked.numbers if one not in meant])
    found = sentence.find("pointing (image&!plural&!content|one&!plural) (?! with|of|rel)")
    if found := found or sentence.find("^ (?! .* (image|one|them)) .* in (it: it&pointing)"):
        sentence.replace(found, "place", value=_last_meant(draft, found.words))
    if draft.files.clips and not sentence.has("content") and (found := sentence.find("(do|be) (it: it|them)")):
        sentence.put(found, *next(filter(None, (turn.find(_THING) for turn in turns)), found).words)


def _repeated(whole: Sentence, new: Sequence[Word]) -> Sentence:
    """Give the last whole question, with the new words in it."""
    kind = next((kind for kind in _KINDS if fits(new, kind)), _THING)
    if places := list(whole.find_all(kind)):
        whole.put(places[-1], *new)
    else:
        end = len(whole.words) - whole.has("stop $")
        whole.words[end:end] = [Word("at" if fits(new, "name") else "in", frozenset(["at", "in"])), *new]
    return whole


def _last_meant(draft: Draft, words: Sequence[Word]) -> Sequence[int]:
    """Give the images that the latest reply, or else its question, named."""
    asked = draft.asked
    for question, reply in reversed(asked.earlier):
        before = asked._replace(question=question, choices={}).with_choices_apart().with_files_numbered()
        answer = extract_answer(reply, list(before.choices.values())) or reply
        if named := images_named(before.choices.get(answer, answer), asked.numbers, bare=False):
            return named
        for text in (answer, before.question):
            take_places(turn := draft.copy(sentence_of(text, asked, draft.files.clips)))
            if turn.among:
                return turn.among
    raise NoPlanError(f"the earlier turns do not say which image {text_of(words)!r} is")
