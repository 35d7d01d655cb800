"""Comparisons as Markdown."""

from collections.abc import Sequence
from typing import Any

from .statistics import Paired


def to_markdown(tables: Sequence[dict[str, Any]]) -> str:
    parts = []
    for table in tables:
        parts += [f"## {table['benchmark']}, {table['model']}", _overall(table["overall"], table["baseline"])]
        parts += [*table["notes"], *([_by_group(table)] if table["groups"] else [])]
    return "\n\n".join(parts)


def _overall(rows: Sequence[dict[str, Any]], baseline: str) -> str:
    head = ["method", "n", "accuracy", "macro", f"gain on {baseline} [95% CI]", "McNemar p"]
    head += ["unanswered %", "truncated %", "failed", "tokens", "seconds"]
    cells = [
        [row["method"], row["samples"], f"{row['accuracy']:.2f}", f"{row['macro']:.2f}"]
        + ([_gain(row), f"{row['p']:.3g}"] if row["method"] != baseline and row["paired"] else ["", ""])
        + [f"{row['unanswered']:.1f}", f"{row['truncated']:.1f}", row["failed"]]
        + [f"{row['tokens']:.1f}", f"{row['seconds']:.2f}"]
        for row in rows
    ]
    return markdown_table(head, cells)


def _by_group(table: dict[str, Any]) -> str:
    names, lines = [row["method"] for row in table["overall"]], []
    for group, rows in table["groups"].items():
        count = rows[0]["samples"]
        cells = {row["method"]: _cell(row, count, table["baseline"]) for row in rows}
        truncated = " / ".join(f"{row['truncated']:.0f}" for row in rows)
        lines.append([group, count, *(cells.get(name, "") for name in names), truncated])
    return markdown_table(["subtask", "n", *names, "truncated %"], lines)


def _cell(row: dict[str, Any], count: int, baseline: str) -> str:
    size = "" if row["samples"] == count else f" of {row['samples']}"
    gain = f" ({_gain(row)}, p={row['p']:.2g})" if row["method"] != baseline and row["paired"] else ""
    return f"{row['accuracy']:.2f}{size}{gain}"


def _gain(row: dict[str, Any]) -> str:
    return str(Paired(*(row[name] for name in Paired._fields)))


def markdown_table(head: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [
        [" ".join(str(cell).replace("|", "\\|").split()) for cell in row] for row in (head, ["---"] * len(head), *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
