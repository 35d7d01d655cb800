"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable
from decimal import Decimal

# Excel reads UTF-8 only after a byte order mark. A file's name need not be Unicode.
ENCODING, ERRORS = "utf-8-sig", "backslashreplace"
_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z)\s*[-=+@－＝＋＠]")


def write_csv(rows: Iterable[Iterable[object]], path: str | os.PathLike[str]) -> None:
    with open(path, "w", encoding=ENCODING, errors=ERRORS, newline="") as file:
        file.writelines(f"{csv_line(row)}\r\n" for row in rows)


def csv_line(row: Iterable[object]) -> str:
    """Without its line break."""
    csv.writer(line := io.StringIO()).writerow(map(_field, row))
    return line.getvalue().removesuffix("\r\n")


def plain_number(number: float) -> str:
    """
    >>> plain_number(1e16), plain_number(-2.5e-7)
    ('10000000000000000', '-0.00000025')
    """
    return f"{Decimal(str(number)):f}" if math.isfinite(number) else ""


def _field(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return plain_number(value)
    # An apostrophe keeps a spreadsheet from running text as a formula.
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
