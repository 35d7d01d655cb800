"""An answer as lines of text."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...inputs.answers.cells import Cell
from ...inputs.files.names import split_source
from .wording import answer_of, doubts, in_words, place, source_of

if TYPE_CHECKING:
    from ...inputs.answers.result import Result

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MOST_FOUND = 20


def answer_lines(result: "Result", with_files: bool = True) -> Iterator[str]:
    """The answer, the files that it points at, where its values were found, and last the files to check."""
    yield f"Answer: {safely(answer_of(result))}"
    for number in (result.images or ()) if with_files else ():
        yield on_one_line(f"Image {number}: {source_of(result, number) or '(in memory)'}")
    found = _found(result)
    for cell in found[:_MOST_FOUND]:
        value = "" if cell.value is True else f" {in_words(cell.value, cell.unit)}"
        yield on_one_line(f"Found{value} in {place(result, cell.image)}" + (f': "{cell.line}"' if cell.line else ""))
    if found[_MOST_FOUND:]:
        yield f"Found {len(found) - _MOST_FOUND:,} more, which --csv lists"
    if result.pages_read:
        yield f"Read {result.pages_read:,} page{'s' * (result.pages_read > 1)}, in {result.tokens_used:,} tokens"
    for number, cause in doubts(result).items():
        yield on_one_line(f"Check {place(result, number)}: {cause}")


def _found(result: "Result") -> list[Cell]:
    """The values that the answer took from a line or a page of a document."""

    def has_place(cell: Cell) -> bool:
        page = split_source(source_of(result, cell.image) or "")[1]
        return bool(cell.line) or (page is not None and cell.value is not True)

    named = None if result.images is None else set(result.images)
    cells = (cell for cell in result.cells if cell.value is not None and cell.value is not False)
    return [cell for cell in cells if result.answer and (named is None or cell.image in named) and has_place(cell)]


def on_one_line(text: str) -> str:
    """A name or a page's text can neither start a line of its own nor steer the terminal."""
    return _CONTROL.sub(lambda found: found[0] if found[0] == "\t" else ascii(found[0])[1:-1], text)


def safely(text: str) -> str:
    """Text of several lines that cannot steer the terminal."""
    return "\n".join(map(on_one_line, text.split("\n")))


def path_line(path: str) -> str:
    r"""The path as it is, unless a line cannot hold it. Then it is quoted as a shell reads it.

    >>> print(path_line("it's\n.png"))
    $'it\'s\n.png'
    """
    if on_one_line(path) == path:
        return path
    quoted = re.sub(r"['\\]", r"\\\g<0>", path)
    # A shell takes \x85 for a byte, not a character.
    quoted = re.sub("[\x80-\x9f\u2028\u2029]", lambda found: repr(found[0].encode())[2:-1], quoted)
    return f"$'{on_one_line(quoted)}'"
