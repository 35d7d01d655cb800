"""From a table's columns to what is measured for each."""

from dataclasses import replace

from ...inputs.questions.asked import TextQuestion
from ..plans.checks import Check, Condition
from ..plans.columns import Column
from ..reading.survey import PageSurvey
from ..sources.texts import Pages
from .planner import condition_for

_WORDINGS = {"count": "How many {} are in this image?", "bool": "Does this image show {}?", "list": "What are the {}?"}


def measure_for(column: Column, asked: TextQuestion, pages: Pages | None) -> Condition:
    """A `Clause` is true or false by the values that it compares. A `Check` is the value itself. Both bear its name."""
    written = column.question or column.name
    words, survey = written.replace("_", " "), PageSurvey(pages) if pages else None
    if column.kind == "bool" and (condition := condition_for(asked._replace(question=words), survey)):
        return replace(condition, name=column.name)
    question = written if words.endswith(("?", "？")) else _WORDINGS.get(column.kind, "What is the {}?").format(words)
    if column.kind == "bool":
        return Check(question, name=column.name, with_text=True)
    requires = _WORDINGS["bool"].format(written) if column.kind == "count" and question != written else ""
    judged = column.kind == "choice"
    return Check(question, column.kind, requires=requires, name=column.name, options=column.options, with_text=judged)
