"""From a table's columns to a plan."""

from collections.abc import Sequence

from ..questions.checks import Check
from ..questions.columns import Column
from ..questions.plan import Plan

_WORDINGS = {"count": "How many {} are in this image?", "bool": "Does this image show {}?"}


def plan_of_table(columns: Sequence[Column], per: str) -> Plan:
    """
    >>> print(plan_of_table([Column("unit_price", "number"), Column("Is it signed?", "bool")], "file"))
    Value: What is the unit price? Value: Is it signed? Go by file. Give the rows.
    """
    return Plan("table", columns=tuple(map(_check, columns)), per=per)


def _check(column: Column) -> Check:
    wording = _WORDINGS.get(column.kind, "What is the {}?")
    question = column.name if column.name.endswith(("?", "？")) else wording.format(column.name.replace("_", " "))
    requires = _WORDINGS["bool"].format(column.name) if column.kind == "count" and question != column.name else ""
    return Check(question, "yes_no" if column.kind == "bool" else column.kind, requires=requires, name=column.name)
