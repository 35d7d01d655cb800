"""CSV that a spreadsheet opens as it was meant, and CSV as a spreadsheet saves it."""

import contextlib
import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

import charset_normalizer

# Excel reads UTF-8 only after a byte order mark. A file's name need not be Unicode.
ENCODING, ERRORS = "utf-8-sig", "backslashreplace"
_GUESSED = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932"]  # the bytes alone tell these apart
_OTHERS = "mac_roman cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 cp932 gbk cp949 cp950".split()
_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z)\s*[-=+@－＝＋＠]")


def write_csv(rows: Iterable[Iterable[object]], path: str | os.PathLike[str]) -> None:
    Path(path).write_text("".join(f"{csv_line(row)}\r\n" for row in rows), ENCODING, ERRORS, newline="")


def csv_line(row: Iterable[object]) -> str:
    csv.writer(line := io.StringIO()).writerow(map(as_field, row))
    return line.getvalue().removesuffix("\r\n")


def plain_number(number: float) -> str:
    """Writes a number without an exponent.

    >>> plain_number(1e16), plain_number(-2.5e-7)
    ('10000000000000000', '-0.00000025')
    """
    return f"{Decimal(str(number)):f}" if math.isfinite(number) else ""


def as_field(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return plain_number(value)
    # An apostrophe keeps a spreadsheet from running text as a formula.
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else str(value)


def unguarded(text: str) -> str:
    """Returns a cell's text, without the apostrophe that kept it from being run."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def is_saved_as(written: str, saved: str) -> bool:
    """Tells whether two texts are one. A spreadsheet writes "?" for each letter that its encoding lacks."""
    written, saved = (unicodedata.normalize("NFC", text.strip()) for text in (written, saved))
    pairs = zip(written, saved, strict=False)
    return len(written) == len(saved) and all(one == other or (other == "?" and one > "~") for one, other in pairs)


@dataclass
class Sheet:
    """Holds a table's text, cell by cell. `above` holds any title over the header.

    encoding: the one to write. It is the file's own where that is only a guess, so that the user's bytes stay.
    """

    above: list[list[str]]
    header: list[str]
    rows: list[list[str]]
    delimiter: str
    encoding: str

    @classmethod
    def from_bytes(cls, data: bytes, name: str, written: set[str]) -> "Sheet":
        """`written` holds the characters that were written into the table, which show its encoding."""
        text, encoding = _decoded(data, written)
        for delimiter in ",;\t|":
            lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
            above: list[list[str]] = []
            with contextlib.suppress(csv.Error):  # the quotes do not fit this delimiter
                for header in lines:
                    if header[1:] and "source" in map(heading_key, header):
                        try:
                            rows = [header, *lines]
                        except csv.Error as error:
                            raise ValueError(f"cannot read {name}, near line {lines.line_num}: {error}") from error
                        width = max(map(len, rows))
                        header, *rows = (row + [""] * (width - len(row)) for row in rows)
                        return cls(above, header, rows, delimiter, encoding)
                    above.append(header)
        raise ValueError(f"{name} is no table of hf-pulse: it is not CSV, or has no column called source")

    def to_bytes(self, name: str) -> bytes:
        csv.writer(text := io.StringIO(), delimiter=self.delimiter).writerows([*self.above, self.header, *self.rows])
        try:
            return text.getvalue().encode(self.encoding, ERRORS if self.encoding.startswith("utf") else "strict")
        except UnicodeEncodeError as error:
            cause = f"{name} is not in UTF-8, and cannot hold {error.object[error.start]!r}"
            raise ValueError(f'{cause}: save it as "CSV UTF-8", and run this again') from None


def _decoded(data: bytes, written: set[str]) -> tuple[str, str]:
    """Returns the text, and the encoding in which to write it."""
    guess = charset_normalizer.from_bytes(data, cp_isolation=_GUESSED, threshold=1).best()
    if guess and guess.encoding.startswith("utf"):
        return str(guess), "utf_16" if guess.encoding == "utf_16" else ENCODING
    texts = {one: data.decode(one, "replace") for one in (guess.encoding if guess else "cp1252", *_OTHERS)}
    encoding = max(texts, key=lambda one: ("\ufffd" not in texts[one], len(written.intersection(texts[one]))))
    is_sure = all(one in written or one.isascii() for one in set(texts[encoding]))
    return texts[encoding], ENCODING if is_sure else encoding


@lru_cache(1024)
def heading_key(heading: str) -> str:
    """Spreadsheets do not tell Total from total, and people write "total unit" for total_unit."""
    return unicodedata.normalize("NFC", " ".join(unguarded(heading).replace("_", " ").split())).casefold()
