"""Which rows a question keeps, and in what order: "the second highest", "the top three", "oldest first"."""

from typing import Any, NamedTuple

from ....inputs.questions.numerals import read_place
from ..words.sentence import Found, Sentence, any_is, one_of
from .context import not_understood

_EXTREME = "(high|low|early|late)"
_COUNT = "number&!money&!measure&!yearnumber"
_RANK = (
    f"(but: except the?)? (nth: nth&!last)? (high (?= {_COUNT} {_EXTREME}))? (count: {_COUNT})? (end: {_EXTREME})"
    f" (more: {_COUNT} (?! content&!quality))?"
)
_SORTED = one_of(
    "sort&!visit | sort (the|them|image|all) | ask .* by (date|total|field|quality|howmany)",
    "ranked to the? ranked | ranked first",  # from the oldest to the newest; highest first
)


class Rank(NamedTuple):
    """limit: 0 keeps all. span: both ends were named, as in "between the highest and the lowest"."""

    descending: bool
    by_date: bool = False
    offset: int = 0
    limit: int = 1
    span: bool = False

    def operator(self, wants_value: bool) -> str:
        if not self.limit:
            return "sort"
        return (("smallest", "largest"), ("minimum", "maximum"))[wants_value][self.descending]

    @property
    def order(self) -> str:
        return "descending" if self.descending else "ascending"

    @property
    def cut(self) -> dict[str, Any]:
        return {"order": self.order, "offset": self.offset, "limit": self.limit}

    @property
    def fields(self) -> dict[str, Any]:
        """What `operator` does not say already."""
        order = {"order": self.order} if self.descending and not self.limit else {}
        return {"offset": self.offset, "limit": self.limit * (self.limit > 1), **order}


def take_rank(sentence: Sentence) -> Rank | None:
    """Each such phrase becomes one word, `ranked`."""
    ranks = [_rank(found) for found in sentence.take_all(_RANK, "ranked")]
    if sentence.has(_SORTED) and not any(rank.limit > 1 for rank in ranks):
        is_down = sentence.has("down") or any(word.text.lower().startswith("rank") for word in sentence)
        first = ranks[0] if ranks else Rank(is_down and not sentence.has("up"), sentence.has("date"))
        return first._replace(limit=0, by_date=first.by_date or sentence.has("by date | sort&date"))
    if len(set(ranks)) < 2:
        return ranks[0] if ranks else None
    first, second, *others = ranks
    if not others and sentence.has("difference | than | between") and first.by_date == second.by_date:
        if first._replace(descending=second.descending) == second == Rank(second.descending, second.by_date):
            return first._replace(limit=0, span=True)
        if (
            first.descending == second.descending
            and abs(first.offset - second.offset) == 1 == first.limit == second.limit
        ):
            return first._replace(offset=min(first.offset, second.offset), limit=2, span=True)
    raise not_understood(*([word] for word in sentence if word.is_("ranked")))


def _rank(found: Found) -> Rank:
    end, nth, count = found.groups["end"], found.groups["nth"], [*found.groups["count"], *found.groups["more"]]
    rank = Rank(any_is(end, "high", "late"), any_is(end, "early", "late"))
    size = int(count[0].value.amount) if count else 1
    if size < 1 or (nth and (size > 1 or found.groups["but"])):
        raise not_understood(found.words)
    if found.groups["but"]:
        return rank._replace(offset=size, limit=0)
    return rank._replace(offset=(read_place(nth[0].text, []) or 1) - 1 if nth else 0, limit=size)
