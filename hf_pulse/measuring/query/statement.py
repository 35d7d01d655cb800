"""What a query does with its columns, read from DuckDB's syntax tree. Names are in lower case, as SQL ignores case."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

from .database import QueryError, call

Node = dict[str, Any]
_TABLE_FUNCTIONS = ("range", "generate_series", "unnest")
# Their result has the unit of their first argument.
_KEEP_UNIT = set(
    "sum avg mean min max median mode mad quantile quantile_cont quantile_disc stddev stddev_samp stddev_pop round abs "
    "floor ceil first last any_value arg_max arg_min max_by min_by greatest least lag lead nullif ifnull "
    "round_even trunc".split()
)


class Statement:
    """One `SELECT` that reads only `files`. Anything else raises `QueryError`."""

    def __init__(self, sql: str) -> None:
        tree = call("parse", sql)
        if tree["error"] and tree["error_type"] == "parser":
            raise QueryError(f"the query is not valid: {tree['error_message']}")
        if tree["error"] or len(tree["statements"]) != 1:
            raise QueryError("the query must be one SELECT statement")
        self.sql, self._top = sql, tree["statements"][0]["node"]
        self._nodes = list(_walk(self._top))
        self._require_only_files()
        self._selects = [node for node in self._nodes if node.get("type") == "SELECT_NODE"]

    def _require_only_files(self) -> None:
        own = {one["key"].lower() for node in self._nodes for one in node.get("cte_map", {}).get("map", ())}
        for node in self._nodes:
            if node.get("type") == "BASE_TABLE" and node["table_name"].lower() not in {"files", *own}:
                raise QueryError(f"a query can read only the table files, not {node['table_name']!r}")
            if node.get("type") == "TABLE_FUNCTION" and node["function"]["function_name"] not in _TABLE_FUNCTIONS:
                raise QueryError(f"a query can read only the table files, not {node['function']['function_name']}()")
            if node.get("type") == "SHOW_REF":
                raise QueryError("the query must be one SELECT statement")

    def names(self, name: str) -> bool:
        return any(_column(node) == name for node in self._nodes)

    def reads(self, name: str) -> bool:
        """Whether it names that column, or takes every column."""
        return self.names(name) or any(node.get("class") == "STAR" for node in self._nodes)

    @property
    def groups(self) -> bool:
        """Whether equal values are put together anywhere in it."""
        return any(
            node.get("group_expressions")
            or node.get("distinct")
            or node.get("type") == "DISTINCT_MODIFIER"
            or node.get("aggregate_handling") == "FORCE_AGGREGATES"
            for node in self._nodes
        )

    @property
    def has_groups_as_rows(self) -> bool:
        return bool(self._top.get("group_expressions")) or self._top.get("aggregate_handling") == "FORCE_AGGREGATES"

    @property
    def skips_rows(self) -> bool:
        return any(node.get("type") == "LIMIT_MODIFIER" and node["offset"] for node in self._nodes)

    @property
    def required(self) -> list[str]:
        """The columns that must be true in a row for the query to see it at all, as `cat` is in `WHERE cat AND ...`."""
        tables = [node for node in self._nodes if node.get("type") == "BASE_TABLE"]
        files = [table for table in tables if table["table_name"].lower() == "files"]
        readers = [select for select in self._selects if files and select["from_table"] is files[0]]
        if len(files) != 1 or not readers or not (where := readers[0]["where_clause"]):
            return []
        return [
            name
            for part in (where["children"] if where["type"] == "CONJUNCTION_AND" else [where])
            if (name := _column(part))
        ]

    def computes_with(self, name: str) -> bool:
        """Whether the column is added, compared or ordered, and not merely shown or tested for NULL."""
        shown = self._top.get("select_list", [])
        keys = [one["expression"] for modifier in self._top["modifiers"] for one in modifier.get("orders", ())]
        by_place = any(key["class"] in ("CONSTANT", "STAR") for key in keys)
        idle = [item for item in shown if not by_place and item["alias"].lower() not in map(_column, keys)]
        idle += [
            node["children"][0]
            for node in self._nodes
            if node.get("type") in ("OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL")
        ]
        return any(
            (_column(node) == name or node.get("columns") is True or (by_place and node.get("class") == "STAR"))
            and not any(node is one for one in idle)
            for node in self._nodes
        )

    def unit_source(self, place: int, heading: str, amounts: Collection[str]) -> str | None:
        """Which of `amounts` gives its unit to a column of the result, as `total` does to `median(total) * 12`."""
        items = self._top.get("select_list") or self._selects[0]["select_list"]
        if any(item["class"] == "STAR" for item in items) or place >= len(items):
            return self._unit_of({"class": "COLUMN_REF", "column_names": [heading]}, amounts, ())
        return self._unit_of(items[place], amounts, ())

    def _unit_of(self, node: Node, amounts: Collection[str], passed: Collection[int]) -> str | None:
        passed, function = {*passed, id(node)}, node.get("function_name")
        if name := _column(node):
            items = (item for select in self._selects for item in select["select_list"] if id(item) not in passed)
            aliased = [item for item in items if item["alias"].lower() == name]
            return self._unit_of(aliased[0], amounts, passed) if aliased else name if name in amounts else None
        if node["class"] == "SUBQUERY":
            operands = node["subquery"]["node"].get("select_list", [])
        elif node["class"] == "CASE":
            operands = [*(check["then_expr"] for check in node["case_checks"]), node["else_expr"]]
        elif node["class"] == "CAST":
            operands = [node["child"]]
        else:
            operands = [one["expression"] for one in node.get("arguments", ())] or node.get("children", [])
        units = [self._unit_of(operand, amounts, passed) for operand in operands]
        if function in ("/", "//"):
            return None if units[1] else units[0]
        if function in ("+", "-", "*", "if") or not function:
            return None if function == "*" and all(units) else next(filter(None, units), None)
        return units[0] if function in _KEEP_UNIT else None


statement_of = lru_cache(256)(Statement)


def _walk(part: object) -> Iterator[Node]:
    if isinstance(part, dict):
        yield part
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _walk(inner)


def _column(node: Node) -> str | None:
    return node["column_names"][-1].lower() if node.get("class") == "COLUMN_REF" else None
