"""CSV that a spreadsheet opens as it was meant, and CSV as a spreadsheet saves it."""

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

import charset_normalizer

# Excel reads UTF-8 only after a byte order mark. A file's name need not be Unicode.
ENCODING, ERRORS = "utf-8-sig", "backslashreplace"
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932"]
_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z)\s*[-=+@－＝＋＠]")


def write_csv(rows: Iterable[Iterable[object]], path: str | os.PathLike[str]) -> None:
    with open(path, "w", encoding=ENCODING, errors=ERRORS, newline="") as file:
        file.writelines(f"{csv_line(row)}\r\n" for row in rows)


def csv_line(row: Iterable[object]) -> str:
    """Without its line break."""
    csv.writer(line := io.StringIO()).writerow(map(as_field, row))
    return line.getvalue().removesuffix("\r\n")


def plain_number(number: float) -> str:
    """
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
    """A cell's text, without the apostrophe that kept it from being run."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


@dataclass
class Sheet:
    """A table's text, cell by cell. `above` holds any title over the header."""

    above: list[list[str]]
    header: list[str]
    rows: list[list[str]]
    delimiter: str

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "Sheet":
        text = str(charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best() or "")
        for delimiter in ",;\t|":
            lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
            above: list[list[str]] = []
            header: list[str] = []
            try:
                for header in lines:
                    if header[1:] and "source" in map(heading_key, header):
                        rows = list(lines)
                        width = max(map(len, [header, *rows]))
                        header, *rows = (row + [""] * (width - len(row)) for row in (header, *rows))
                        return cls(above, header, rows, delimiter)
                    above.append(header)
                    header = []
            except csv.Error as error:
                if header:
                    raise ValueError(f"cannot read {name}, near line {lines.line_num}: {error}") from error
        raise ValueError(f"{name} is no table of hf-pulse: it is not CSV, or has no column called source")

    def write(self, path: str | os.PathLike[str]) -> None:
        with open(path, "w", encoding=ENCODING, errors=ERRORS, newline="") as file:
            csv.writer(file, delimiter=self.delimiter).writerows([*self.above, self.header, *self.rows])


@lru_cache(1024)
def heading_key(heading: str) -> str:
    """Spreadsheets do not tell Total from total, and people write "total unit" for total_unit."""
    return unicodedata.normalize("NFC", " ".join(unguarded(heading).replace("_", " ").split())).casefold()
