"""From a table's columns to what is measured for each."""

from ...inputs.questions.asked import TextQuestion
from ..plans.checks import Check, Condition
from ..plans.columns import Column
from ..sources.texts import Pages
from .planner import condition_for

_WORDINGS = {"count": "How many {} are in this image?", "bool": "Does this image show {}?"}


def measure_for(column: Column, asked: TextQuestion, pages: Pages | None) -> Condition:
    """A `Clause` is true or false by the values that it compares. A `Check` is the value itself."""
    name = column.name.replace("_", " ")
    if column.kind == "bool" and (condition := condition_for(asked._replace(question=name), pages)):
        return condition
    question = column.name if name.endswith(("?", "？")) else _WORDINGS.get(column.kind, "What is the {}?").format(name)
    if column.kind == "bool":
        return Check(question, with_text=True)
    requires = _WORDINGS["bool"].format(column.name) if column.kind == "count" and question != column.name else ""
    return Check(question, column.kind, requires=requires)
