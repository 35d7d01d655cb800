"""The process in which DuckDB runs. It is started by its path, so it imports nothing of this package.

DuckDB's own limits do not cover every function, such as one that repeats a text a billion times. A process can be
given a bound on all of its memory, and can be killed.
"""

import json
import pickle
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import duckdb

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoload_known_extensions": False,
    "autoinstall_known_extensions": False,
    "temp_directory": "",
    "memory_limit": "512MB",
    "threads": 1,
    "lock_configuration": True,
}
_MOST_BYTES, _MOST_ROWS = 2 * 2**30, 1_000_000
_SECONDS_FOR_VARIANTS = 4.0

Variants = Sequence[Sequence[Sequence[Any]]]  # for each, the rows that replace those with the same first value


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_SETTINGS)


def parse(sql: str) -> dict[str, Any]:
    connection = _connection()
    return json.loads(connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])


def run(
    sql: str, types: Mapping[str, str], parts: Sequence[Variants], ignored: Collection[str]
) -> tuple[list[str], list[list[tuple[Any, ...]]], list[bool]]:
    """Run the query on each part of the table apart. A part's first variant is its rows as they were measured.

    Returns the result's headings and each part's result. Then, for as many further variants as there was time for,
    whether the results stay the same in all but the `ignored` columns.
    """
    connection = _connection()
    _load(connection, types, parts)

    def result(part: int, variant: int) -> list[tuple[Any, ...]]:
        connection.execute(f"SET VARIABLE part = {part}; SET VARIABLE variant = {variant}")
        if len(rows := connection.execute(sql).fetchmany(_MOST_ROWS + 1)) > _MOST_ROWS:
            raise duckdb.Error(f"it gives more than {_MOST_ROWS:,} rows")
        return rows

    results = [result(part, 0) for part in range(len(parts))]
    headings = [column[0] for column in connection.description]
    compared = [at for at, heading in enumerate(headings) if heading not in ignored]

    def is_same(part: int, variant: int) -> bool:
        try:
            both = result(part, variant), results[part]
        except duckdb.Error:
            return False
        changed, measured = ([[row[at] for at in compared] for row in rows] for rows in both)
        return changed == measured

    same, deadline = list[bool](), time.monotonic() + _SECONDS_FOR_VARIANTS
    while (variant := len(same) + 1) < len(parts[0]) and time.monotonic() < deadline:
        same.append(all(is_same(at, variant) for at, part in enumerate(parts) if part[variant]))
    return headings, results, same


def _load(connection: duckdb.DuckDBPyConnection, types: Mapping[str, str], parts: Sequence[Variants]) -> None:
    keys = ["part", "variant", *(f"c{at}" for at in range(len(types)))]
    rows = [
        dict(zip(keys, [part, variant, *row], strict=True))
        for part, variants in enumerate(parts)
        for variant, changed in enumerate(variants)
        for row in changed
    ]
    structure = dict(zip(keys, ["INTEGER", "INTEGER", *types.values()], strict=True))
    # A file's name need not be Unicode.
    text = json.dumps(rows, default=str, ensure_ascii=False).encode(errors="replace").decode()
    load = "CREATE OR REPLACE TABLE variants AS SELECT unnest(from_json(?, ?), max_depth := 2)"
    connection.execute(load, [text, json.dumps([structure])])
    columns = ", ".join('c{} AS "{}"'.format(at, name.replace('"', '""')) for at, name in enumerate(types))
    connection.execute(
        f"CREATE OR REPLACE VIEW files AS SELECT {columns} FROM variants "
        "WHERE part = getvariable('part') AND variant IN (0, getvariable('variant')) "
        "QUALIFY variant = max(variant) OVER (PARTITION BY c0) ORDER BY c0"
    )


def _serve() -> None:
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (min(soft, _MOST_BYTES) if soft > 0 else _MOST_BYTES, hard))
    while True:  # until the caller closes the pipe
        reply: tuple[str, object]
        name, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = "", (parse if name == "parse" else run)(*arguments)
        except (duckdb.Error, MemoryError, ArithmeticError, ValueError) as error:
            reply = type(error).__name__, str(error)
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
