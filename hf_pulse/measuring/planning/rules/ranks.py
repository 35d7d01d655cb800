"""Which rows a question keeps, and in what order: "the second highest", "the top three", "oldest first"."""

from typing import Any, NamedTuple

from ....inputs.questions.numerals import read_place
from ..words.sentence import Found, Sentence, fits, one_of
from .draft import not_understood
from .places import COUNT

_EXTREME = "(high|low|early|late)"
_RANK = (
    f"(but: except the?)? (nth: nth&!last)? (high (?= {COUNT} {_EXTREME}))? (count: {COUNT})? (end: {_EXTREME})"
    f" (more: {COUNT} (?! content&!quality))?"
)
_SORTED = one_of(
    "sort&!visit | sort (the|them|image|all) | ask .* by (date|total|column|howmany)",
    "ranked (to|until) the? ranked | ranked first",  # from the oldest to the newest; highest first
)
OF_RANKS = "ranked sort up down first"  # the tags of the words that a rank stands for


class Rank(NamedTuple):
    """A `limit` of 0 keeps all. With `is_span` both ends were named, as in "between the highest and the lowest"."""

    descending: bool
    by_date: bool = False
    offset: int = 0
    limit: int = 1
    is_span: bool = False

    @property
    def cut(self) -> dict[str, Any]:
        return {"order": "descending" if self.descending else "ascending", "offset": self.offset, "limit": self.limit}


def take_rank(sentence: Sentence) -> Rank | None:
    """Each such phrase becomes one word, `ranked`."""
    ranks = []
    for found in sentence.find_all(_RANK):
        ranks.append(_rank(found))
        sentence.replace(found, "ranked", *found.groups["end"][0].tags & {"spend", "counting", "er"})
    if ranks[1:] and ranks[0].limit > 1 and ranks[1:] == [ranks[0]._replace(limit=1)]:  # the top three, highest first
        return ranks[0]
    if sentence.has(_SORTED) and not any(rank.limit > 1 for rank in ranks):
        first = ranks[0] if ranks else Rank(sentence.has("down") and not sentence.has("up"), sentence.has("date"))
        return first._replace(limit=0, by_date=first.by_date or sentence.has("by date | sort&date"))
    if len(set(ranks)) < 2:
        return ranks[0] if ranks else None
    first, second, *others = ranks
    are_ends = first._replace(descending=second.descending) == second == Rank(second.descending, second.by_date)
    if are_ends and not others:
        return first._replace(limit=0, is_span=True)
    raise not_understood(*([word] for word in sentence if word.is_("ranked")))


def _rank(found: Found) -> Rank:
    end, nth, count = found.groups["end"], found.groups["nth"], [*found.groups["count"], *found.groups["more"]]
    rank = Rank(fits(end, "high|late"), fits(end, "early|late"))
    size = int(count[0].value.amount) if count else 1
    if size < 1 or (nth and (size > 1 or found.groups["but"])):
        raise not_understood(found.words)
    if found.groups["but"]:
        return rank._replace(offset=size, limit=0)
    return rank._replace(offset=(read_place(nth[0].text, []) or 1) - 1 if nth else 0, limit=size)
