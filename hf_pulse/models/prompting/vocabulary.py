"""A tokenizer's vocabulary as text, indexed once so that no decoding step has to scan it."""

import bisect
import functools
import itertools
import re
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

T = TypeVar("T")
THINK_END = "</think>"
CLOSE_THINKING = f"\n{THINK_END}\n\n"
_known: "weakref.WeakKeyDictionary[PreTrainedTokenizerBase, Vocabulary]" = weakref.WeakKeyDictionary()


def vocabulary_of(tokenizer: "PreTrainedTokenizerBase") -> "Vocabulary":
    if tokenizer not in _known or _known[tokenizer].added != len(tokenizer.added_tokens_decoder):
        _known[tokenizer] = Vocabulary(tokenizer)
    return _known[tokenizer]


class Vocabulary:
    """`pieces[i]` is the text that token i adds to a reply; `special` holds the control tokens."""

    def __init__(self, tokenizer: "PreTrainedTokenizerBase") -> None:
        self._tokenizer = weakref.proxy(tokenizer)  # a strong reference would keep the entry in `_known` alive
        # SentencePiece treats the start of a text specially, so everything is spelt after a line break.
        self._anchor = tokenizer.encode("\n", add_special_tokens=False)
        self._anchor_text = tokenizer.decode(self._anchor, clean_up_tokenization_spaces=False)
        self.pieces = [self._decode([token]) for token in range(max(tokenizer.get_vocab().values()) + 1)]
        added = tokenizer.added_tokens_decoder
        self.added = len(added)
        controls = {token for token, entry in added.items() if entry.special} | set(tokenizer.all_special_ids)
        self.special = frozenset(token for token in controls if self.pieces[token] != THINK_END)
        names = [re.escape(self.pieces[token]) for token in self.special if len(self.pieces[token]) > 1]
        self._control_text = re.compile("|".join(names) or "(?!)")
        self._ordinary = sorted((piece, token) for token, piece in enumerate(self.pieces) if token not in self.special)
        self.spell = functools.lru_cache(4096)(self._spell)
        self.containing = functools.cache(self._containing)
        self._derived: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computes something that follows from the tokenizer once, and keeps it for as long as the tokenizer lives."""
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]

    def starting_with(self, text: str) -> Iterator[int]:
        for index in itertools.count(bisect.bisect_left(self._ordinary, (text, -1))):
            if index == len(self._ordinary) or not self._ordinary[index][0].startswith(text):
                return
            yield self._ordinary[index][1]

    def defuse(self, text: str) -> str:
        """Keeps text that spells a control token as text, by putting a zero-width space in it."""
        return self._control_text.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def without_controls(self, text: str) -> str:
        return self._control_text.sub("", text)

    def can_spell(self, text: str) -> bool:
        try:
            self.spell(text)
        except ValueError:
            return False
        return True

    def opens_thinking(self, prompt: list[int]) -> bool:
        return self._decode(prompt[-16:]).rstrip().endswith("<think>")

    def texts(self, tokens: Sequence[int]) -> list[str]:
        """Returns the text of each token of a reply. A character split over several tokens goes to the last of them."""
        texts = [""] * len(tokens)
        shown = [step for step, token in enumerate(tokens) if token not in self.special and token < len(self.pieces)]
        pending: list[int] = []
        for step in shown:
            pending.append(tokens[step])
            text = self.pieces[pending[0]] if len(pending) == 1 else self._decode(pending)
            if not text.endswith("\ufffd") or step == shown[-1]:
                texts[step], pending = text, []
        return texts

    def _decode(self, tokens: list[int]) -> str:
        text = self._tokenizer.decode(self._anchor + tokens, clean_up_tokenization_spaces=False)
        return text.removeprefix(self._anchor_text)

    def _containing(self, text: str) -> tuple[int, ...]:
        return tuple(token for piece, token in self._ordinary if text in piece)

    def _spell(self, text: str) -> tuple[int, ...]:
        """Returns the tokenizer's own spelling of `text` in mid-reply."""
        for prefix, skip in (("", 0), ("\n", len(self._anchor))):
            tokens = self._tokenizer.encode(prefix + text, add_special_tokens=False)[skip:]
            if self._decode(tokens) == text and self.special.isdisjoint(tokens):
                return tuple(tokens)
        if len(text) > 1:  # part of it is a control token, or is changed by normalisation
            return self.spell(text[: len(text) // 2]) + self.spell(text[len(text) // 2 :])
        raise ValueError(f"this tokenizer cannot spell {text!r}, which the reply format needs")
