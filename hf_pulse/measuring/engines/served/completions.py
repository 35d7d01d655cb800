"""What a server wrote, and the value that it stands for. Each value comes with whether probabilities back it."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ....inputs.questions.numerals import in_digits
from ....models.prompting.vocabulary import THINK_END
from ..protocol import Written

_LEAST_CHANCE = 1e-12
_VALUE_OPENS = re.compile(r'\{\s*"answer"\s*:\s*"?')
_OPENING_VERDICT = re.compile(r"^\W*(?:(?:the )?answer(?: is)?\W+)?(yes|no)\b")
_MARKS_ONLY = re.compile(r"[\s!-/:-@\[-`{-~\ufffd]{6,}")
_LOOP = re.compile(r"(?s)(\D{1,12}?)\1{5,}.{0,12}")
_OPENING = 16  # tokens
_CLOSING_VERDICT = re.compile(r"\b(yes|no)\W*$")


class Token(NamedTuple):
    """`rivals` holds the probability of the likeliest tokens in its place, its own among them."""

    text: str
    chance: float
    rivals: Sequence[tuple[str, float]]


class Completion(NamedTuple):
    """`text` and `tokens` leave out any thinking. There are no tokens where the server gives no probabilities.

    written_tokens: how many the server counted, with the thinking. opening: the first tokens, with the thinking.
    """

    text: str
    ended: bool
    thought: bool
    tokens: Sequence[Token]
    prompt_tokens: int | None
    written_tokens: int = 0
    opening: Sequence[Token] = ()

    @classmethod
    def of(cls, reply: Any) -> "Completion":
        choice = reply["choices"][0]
        message, usage = choice["message"], reply.get("usage") or {}
        hidden = (usage.get("completion_tokens_details") or usage).get("reasoning_tokens")
        _, closed, text = (message.get("content") or "").rpartition(THINK_END)
        is_open = text.lstrip().startswith("<think>")
        thought = bool(closed or is_open or hidden or message.get("reasoning_content") or message.get("reasoning"))
        text = "" if is_open else text.replace("\u200b", "").strip()
        tokens = all_tokens = _tokens((choice.get("logprobs") or {}).get("content") or [])
        whole = "".join(token.text for token in tokens)
        if thought:
            start = whole.rfind(THINK_END) + len(THINK_END) if THINK_END in whole else whole.rfind(text[:20])
            tokens = _from(tokens, start) if text and start >= 0 else []
        ended, written = choice.get("finish_reason") != "length", usage.get("completion_tokens") or len(all_tokens)
        return cls(text, ended, thought, tokens, usage.get("prompt_tokens"), written, all_tokens[:_OPENING])

    @property
    def is_noise(self) -> bool:
        """A broken server writes nothing, a row of marks, or one token until the budget ends."""
        is_loop = not self.ended and _LOOP.fullmatch(self.text)
        return bool(not self.text or is_loop or _MARKS_ONLY.fullmatch(self.text))

    @property
    def is_json(self) -> bool:
        return self.text.startswith("{")

    def first_line(self) -> "Completion":
        line, more, _ = self.text.partition("\n")
        return self._replace(text=line.strip(), ended=self.ended or bool(more), tokens=_line(self.tokens))

    def value(self) -> "Completion | None":
        """Reads the answer under `answer_schema`, which a server may ignore. It is None if cut short or misshapen."""
        if not self.is_json:
            return self.first_line()
        try:
            answer = json.loads(self.text)["answer"]
        except (ValueError, KeyError):
            return None
        if not isinstance(answer, str | int | float):
            return None
        opening = _VALUE_OPENS.search("".join(token.text for token in self.tokens))
        tokens = _line(_from(self.tokens, opening.end())) if opening else []
        return self._replace(text=str(answer).strip().partition("\n")[0].strip(), ended=True, tokens=tokens)


def answer_schema(**answer: Any) -> dict[str, Any]:
    """The answer is put in an object, because some servers take no other type at the top."""
    return {"type": "object", "properties": {"answer": answer}, "required": ["answer"], "additionalProperties": False}


def verdict_in(value: Completion) -> tuple[float, bool] | None:
    """Returns the logit of Yes less that of No. Without probabilities it is infinite, and only decides."""
    text = value.text.lower()
    said = _OPENING_VERDICT.search(text) or (_CLOSING_VERDICT.search(text) if value.ended else None)
    words = [token for token in value.tokens if _word(token.text)] or value.tokens
    spoken = [token for token in words if said and _word(token.text) == said[1]]
    for token in (spoken or words)[:1]:
        yes, no = (sum(chance for one, chance in token.rivals if _word(one) == word) for word in ("yes", "no"))
        # A token that is not listed is no likelier than the last one that is, nor than all that is left.
        chances = [chance for _, chance in token.rivals]
        unlisted = max(min(*chances, 1 - sum(chances)), _LEAST_CHANCE)
        if spoken or (yes and no):
            return math.log((yes or unlisted) / (no or unlisted)), True
    return said and (math.inf if said[1] == "yes" else -math.inf, False)


def count_in(value: Completion) -> tuple[list[tuple[int, float]], bool] | None:
    """Returns the probability of each count. Only the likeliest first digit is followed further."""
    if not (said := re.search(r"\d{1,9}", re.sub(r"(?i)^\W*none\b", "0", in_digits(value.text)))):
        return None
    count, odds = int(said[0]), defaultdict[int, float](float)
    at = next((at for at, token in enumerate(value.tokens) if _number(token.text) is not None), None)
    if at is None:  # such as "None"
        return [(count, written_in(value)[0].certainty)], bool(value.tokens)
    first, chance = value.tokens[at], 1.0
    rivals = [(number, share) for text, share in first.rivals if (number := _number(text)) is not None]
    for number, share in rivals:
        odds[number] += share / sum(share for _, share in rivals)
    for token in value.tokens[at + 1 :]:
        if not token.text.isdecimal():
            break
        chance *= token.chance
    share = odds.pop(_number(first.text) or 0) * chance
    return list({**odds, count: share}.items()), True


def written_in(value: Completion) -> tuple[Written, bool]:
    digits = [token.chance for token in value.tokens if any(map(str.isdigit, token.text))]
    words = [token.chance for token in value.tokens if token.text.strip()]
    written = Written(value.text.removesuffix("."), math.prod(digits or words[:1], start=1.0), value.ended)
    return written, bool(value.tokens) or not value.text


def _tokens(entries: Sequence[Any]) -> Sequence[Token]:
    """No tokens are kept if the server measured them after greedy sampling, which makes every token certain."""
    tokens = []
    for entry in entries:
        own = entry["token"], _chance(entry)
        rivals = [(one["token"], _chance(one)) for one in entry.get("top_logprobs") or ()]
        tokens.append(Token(*own, rivals if own[0] in dict(rivals) else [own, *rivals]))
    are_real = any(0 < chance < 1 for token in tokens for _, chance in token.rivals)
    return tokens if are_real and all(token.chance for token in tokens) else []


def _chance(entry: Any) -> float:
    return math.exp(min(entry["logprob"], 0.0)) if isinstance(entry.get("logprob"), int | float) else 0.0


def _from(tokens: Sequence[Token], start: int) -> Sequence[Token]:
    """Returns the tokens that reach beyond the first `start` characters."""
    for at, token in enumerate(tokens):
        if (start := start - len(token.text)) < 0:
            return tokens[at:]
    return []


def _line(tokens: Sequence[Token]) -> Sequence[Token]:
    text = ""
    for at, token in enumerate(tokens, 1):
        if "\n" in (text := text + token.text).lstrip():
            return tokens[:at]
    return tokens


def _word(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _number(text: str) -> int | None:
    return int(digits) if (digits := in_digits(_word(text))).isdecimal() else None
