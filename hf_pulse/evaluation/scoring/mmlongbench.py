"""MMLongBench-Doc's rules, as in its authors' `eval/eval_score.py`.

They first have GPT-4o cut a reply down to a bare number, text or list. Here code does that.
"""

import ast
import contextlib
import math
import re
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Levenshtein

from ...measuring.values.amounts import find_quantities, read_quantity
from .wording import without_lead_in

FORMATS = ("Int", "Float", "Str", "List", "None")
_ABSTENTION = re.compile(r"(?:none|not answerable|unanswerable|not found|not mentioned)\W*", re.IGNORECASE)
# Addresses, file names, pages, telephone numbers, times and dates get no credit for being nearly right.
_EXACT = re.compile(
    r".*(?:https://|[ap]\.m\.).*|.*(?:\.py|ipynb)|page.*|\d+(?:[-\s]\d+)?|\d{4}(?:[-\s]\d\d){2}|\S+@\S+\.[a-z]{2,}",
    re.DOTALL,
)


def score(answer: str | None, gold: str, answer_format: str) -> float:
    """A score is from 0 to 1. Text that is more than half right gets that share; the rest is right or wrong."""
    if answer_format not in FORMATS:
        raise ValueError(f"the format must be one of {', '.join(FORMATS)}, got {answer_format!r}")
    if answer_format == "None":  # the corrected golds include "Not answerable or 0 or none"
        return float(abstains(answer) or str(answer).strip(" .") in gold.split(" or "))
    if answer is None:
        return 0.0
    if abstains(answer):
        return float(_clean(answer) == _clean(gold))
    if answer_format in ("Int", "Float"):
        return float(_same_number(answer, gold, is_whole=answer_format == "Int"))
    forms = (answer, without_lead_in(answer))
    if answer_format == "List" or gold.startswith("['"):
        return max(_list_score(_items(form), _items(gold)) for form in forms)
    return max(_text_score(_clean(form), _clean(gold)) for form in (*forms, answer.removesuffix(".")))


def abstains(answer: str | None) -> bool:
    return answer is None or bool(_ABSTENTION.fullmatch(answer.strip()))


def kind_of(answer_format: str, task: str | None, evidence_pages: Sequence[int]) -> str:
    """A "fact" is one text or number that is looked up on one page."""
    if answer_format == "None":
        return "unanswerable"
    return "fact" if task == "lookup" and len(evidence_pages) == 1 and answer_format != "List" else "other"


def f1(outcomes: Iterable[tuple[float, bool, bool]]) -> float:
    """Returns F1 in percent, from each question's score, whether it has an answer, and whether one was given."""
    rows = list(outcomes)
    earned = sum(points for points, has_answer, _ in rows if has_answer)
    return 200 * earned / (sum(has_answer + answered for _, has_answer, answered in rows) or 1)


def _same_number(answer: str, gold: str, is_whole: bool) -> bool:
    quantity, reference = read_quantity(answer), read_quantity(gold)
    if quantity is None or reference is None:
        return _clean(answer) == _clean(gold)
    # A question may ask for millions, and the gold then leaves the word out.
    unscaled = read_quantity(re.sub(r"(?i)(?<=\d) ?(?:thousand|[mb]illion)\b", "", answer)) or quantity
    said, wanted = {float(one.amount) for one in (quantity, unscaled)}, float(reference.amount)
    if is_whole:
        return any(int(value) == wanted for value in said)
    return any(_is_near(value, target) for value in said for target in (wanted / 100, wanted, wanted * 100))


def _is_near(value: float, target: float) -> bool:
    """Two numbers are near if they are within 1%, or equal in the two or more decimals that both have."""
    places = max(2, min(len(str(number).rpartition(".")[2]) for number in (value, target)))
    return math.isclose(value, target, rel_tol=0.01) or round(value, places) == round(target, places)


def _list_score(said: list[str], wanted: list[str]) -> float:
    """The items may come in any order, and the worst one decides."""
    if len(said) != len(wanted):
        return 0.0
    if wanted and all(re.fullmatch(r"-?[\d.,]+", item) for item in wanted):
        said, wanted = (list(map(_bare_number, items)) for items in (said, wanted))
        return float(sorted(said) == sorted(wanted))
    said, wanted = sorted(said), sorted(wanted)
    if not wanted or _EXACT.fullmatch(wanted[0]):
        return float(said == wanted)
    return min(map(_similarity, said, wanted))


def _bare_number(item: str) -> str:
    """Turns "page 12" into "12"."""
    found = find_quantities(item)
    return f"{found[0].quantity.amount.normalize():f}" if len(found) == 1 else item


def _items(text: str) -> list[str]:
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        if isinstance(items := ast.literal_eval(text.strip()), list):
            return [_clean(str(item)) for item in items]
    text = re.sub(r"(?m)^\s*(?:[-*•]|\d+[.)]) ", "", text.strip().strip("[].")).strip()
    parts = re.split(r"\s*[\n;]\s*(?:and )?" if re.search(r"[\n;]", text) else r",(?!\d{3}\b) *(?:and )?", text)
    if not re.search(r"[,;\n] *and |\n", text):  # "a, b and c"
        parts[-1:] = parts[-1].rsplit(" and ", 1)
    return [_clean(part) for part in parts if part.strip()]


def _text_score(said: str, wanted: str) -> float:
    return float(said == wanted) if _EXACT.fullmatch(wanted) else _similarity(said, wanted)


def _similarity(said: str, wanted: str) -> float:
    """This is ANLS: the similarity by edit distance, if that is over a half."""
    value = Levenshtein.normalized_similarity(said, wanted)
    return value if value > 0.5 else 0.0


def _clean(text: str) -> str:
    """Returns the text in lower case, without asides in brackets, quotes around it, a leading $ or a final %."""
    text = re.sub(r"\s*\([^)]*\)", "", text.lower()).strip()
    return re.sub(r"^['\"]|['\"]$", "", text).strip().lstrip("$").rstrip("%").strip()
