"""Drawing tagged questions from the patterns in examples/. README.md there gives their format."""

import re
import string
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from hf_pulse.planning.reader import CLIP_INTENTS, CLIP_KINDS, WORD

_FOLDER = Path(__file__).with_name("examples")
_TOKEN = re.compile(r"\\\$|\$\w+|\{[@-]*\w+:?|[(|)}]|[^\\$(|){}]+")
_FILLERS = dict.fromkeys(["over", "under", "least", "most", "exactly"], "amount")
_OPEN_ENDED = {"thing", "text", "counted", "caption", "trait"}
_OPTIONS = ("nothing", "option")


class Word(NamedTuple):
    text: str
    kind: str = ""
    negated: bool = False
    scope: bool = False


def parse(tokens):
    """The alternatives up to a closing bracket. Each is a list of texts, ("$", name) and (tag, alternatives)."""
    alternatives = [[]]
    while tokens and (token := tokens.pop(0)) not in (")", "}"):
        if token == "|":
            alternatives.append([])
        elif token == "(":
            alternatives[-1].append(("", parse(tokens)))
        elif token[0] == "{":
            kind, inside = token.strip("{@-:"), parse(tokens)
            assert kind in CLIP_KINDS, token
            alternatives[-1].append((token, inside if token[-1] == ":" else [[("$", _FILLERS.get(kind, kind))]]))
        else:
            alternatives[-1].append(("$", token[1:]) if token[0] == "$" else token.removeprefix("\\"))
    return alternatives


class Examples:
    """One language's patterns by intent, and its word lists."""

    def __init__(self, paths):
        self.patterns, self.lists = defaultdict(list), defaultdict(list)
        for line in (line.strip() for path in paths for line in Path(path).read_text(encoding="utf-8").splitlines()):
            if heading := re.fullmatch(r"\[(\$?)(\w+)\]", line):
                assert heading[1] or heading[2] in CLIP_INTENTS, line
                section = (self.lists if heading[1] else self.patterns)[heading[2]]
            elif line and not line.startswith("# "):
                section += parse(_TOKEN.findall(line.replace(" | ", "|") if "(" not in line else line))

    def pieces(self, parts, chance, tag=""):
        """(text, tag) for one drawing of a pattern."""
        for part in parts:
            if isinstance(part, str):
                yield part, tag
            else:
                alternatives = self.lists[part[1]] if part[0] == "$" else part[1]
                assert alternatives, f"there is no list ${part[1]}"
                yield from self.pieces(chance.choice(alternatives), chance, part[0] if part[0][:1] == "{" else tag)

    def words(self, pattern, chance):
        pieces = list(self.pieces(pattern, chance))
        tags = [tag for text, tag in pieces for _ in text]
        return [
            Word(word[0], (tag := tags[word.start()]).strip("{@-:"), "-" in tag, "@" in tag)
            for word in WORD.finditer("".join(text for text, _ in pieces))
        ]

    def as_typed(self, intent, chance):
        """A question with the greetings, slips and unknown words that real ones have."""
        words = self.words(chance.choice(self.patterns[intent]), chance)
        if words[-1].text in "?.!" and len(words) > 1:
            words[-1:] = chance.choices([words[-1:], [], [Word(chance.choice("?.!"))]], [5, 4, 1])[0]
        elif chance.random() < 0.4:
            words.append(Word(chance.choice("?.")))
        if intent not in _OPTIONS:
            before, after = (self.words(chance.choice(self.lists[name]), chance) for name in ("before", "after"))
            words = before * (chance.random() < 0.12) + words + after * (chance.random() < 0.15)
            if chance.random() < 0.2:
                at = chance.choice([0, *(at for at, word in enumerate(words) if not word.kind), len(words)])
                words.insert(at, Word(self._stray(chance)))
        words = [slipped for word in words for slipped in self._slip(word, chance)] or words
        if (case := chance.random()) < 0.45:
            return [word._replace(text=word.text.lower() if case > 0.02 else word.text.upper()) for word in words]
        return [words[0]._replace(text=words[0].text.capitalize()), *words[1:]]

    def _stray(self, chance):
        return (
            chance.choice(self.words(chance.choice(self.lists["filler"]), chance)).text
            if "filler" in self.lists and chance.random() < 0.6
            else _unknown(chance)
        )

    def _slip(self, word, chance):
        text, draw = word.text, chance.random()
        if text in "¿¡,\"'" and not word.kind and draw < 0.25:
            return []
        if len(text) < 4 or not text.isalpha():
            return [word]
        if draw < (0.15 if word.kind in _OPEN_ENDED else 0.025):
            unknown = _unknown(chance) + text[-chance.randint(1, 3) :]
            return [word._replace(text=unknown.capitalize() if text[0].isupper() else unknown)]
        if draw > 0.98:
            at = chance.randrange(1, len(text) - 1)
            text = text[:at] + chance.choice(["", text[at] * 2, text[at + 1]]) + text[at + 1 :]
        return [word._replace(text=text)]


def _unknown(chance):
    return "".join(chance.choice("aeiou" if at % 2 else string.ascii_lowercase) for at in range(chance.randint(2, 7)))


def examples_of(language):
    return Examples(sorted(_FOLDER.glob(f"{language}*.txt")))


def clip_examples_of(language):
    """These patterns also draw on the others' word lists."""
    examples = Examples([_FOLDER / f"clips_{language}.txt"])
    examples.lists |= examples_of(language).lists
    return examples
