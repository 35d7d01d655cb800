"""A plan that a model writes, as JSON under a schema. It is data, and is held to the same accounting as any other."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..plans.checks import COMPARISONS, KINDS
from ..plans.plan import CHOICES, OF_CLIPS, OPERATORS, Plan
from ..plans.saved import as_plan
from .by_rules import Reader, accounted, read
from .rules.context import Asking, NoPlanError

Writer = Callable[[str, dict[str, Any]], str]  # takes a prompt and a JSON schema, and gives the reply
_NO_PLAN = "no_plan"
_NOT_OFFERED = ("answer", "find", "summary")  # they would account for any question
_TOTAL = {"question": "What is the total?", "kind": "number"}
_EXAMPLES: dict[str, dict[str, Any]] = {
    "Which photos have a tent by a lake, but no fire?": {
        "operator": "list",
        "checks": [
            {"question": "Does this image show a tent by a lake?"},
            {"question": "Does this image show fire?", "negated": True},
        ],
    },
    "Do all shots of a barn have a fence?": {
        "operator": "all",
        "checks": [{"question": "Does this image show a fence?"}],
        "scope": [{"question": "Does this image show a barn?"}],
    },
    "Which has the second most windows?": {
        "operator": "largest",
        "value": {"question": "How many windows are in this image?", "kind": "count"},
        "offset": 1,
    },
    "What did I spend at Hema per month since 2019?": {
        "operator": "sum",
        "checks": [
            {"question": 'Is the word "Hema" written in this image?', "words": "Hema"},
            {"question": "What is the date?", "kind": "date", "compare": ">=", "bound": "2019"},
        ],
        "value": _TOTAL,
        "group_by": {"question": "What is the date?", "kind": "date", "unit": "month"},
    },
    "Why is the man laughing?": {"operator": _NO_PLAN},
}
_TASK = """Turn a question about a set of images into a plan, as JSON. A check is put to each image alone, and the \
operator combines the results. Keep every word that matters, and put a description into its check whole, in the \
user's words. If the images have to be seen together, or a fact has to be found in a document, the operator is no_plan.

Operators:
{operators}

Today is {today}.

{examples}
Question: {question}
Plan:"""


def reader_with(write: Writer, planner: str = "auto") -> Reader:
    """planner: "model" always asks `write`, "auto" where the built-in reader finds no plan, and "reader" never."""

    def by_model(asking: Asking) -> Plan:
        return written_plan(write, asking)

    def either(asking: Asking) -> Plan:
        try:
            return read(asking.copy())
        except NoPlanError as reason:
            try:
                return by_model(asking)
            except NoPlanError:
                raise reason from None

    return {"reader": read, "model": by_model, "auto": either}[planner]


def written_plan(write: Writer, asking: Asking) -> Plan:
    offered = [
        name for name in OPERATORS if name not in _NOT_OFFERED and (asking.setting.clips or name not in OF_CLIPS)
    ]
    prompt = _TASK.format(
        operators="\n".join(f"{name}: {OPERATORS[name]}" for name in offered),
        today=asking.setting.today,
        examples="".join(f"Question: {text}\nPlan: {json.dumps(plan)}\n\n" for text, plan in _EXAMPLES.items()),
        question=asking.sentence.text,
    )
    reply = write(prompt, plan_schema(offered))
    try:
        fields = json.loads(reply[reply.find("{") : reply.rfind("}") + 1])  # a server may add a code fence
        if fields.get("operator") not in offered:
            raise NoPlanError("the model found no plan")
        plan = as_plan({name: value for name, value in fields.items() if value is not None})
    except (ValueError, TypeError, RecursionError) as error:
        raise NoPlanError(f"the model's plan is not valid: {error}") from error
    if plan.reference not in (None, *asking.setting.asked.numbers):
        raise NoPlanError(f"the model's plan names image {plan.reference!r}, which is not there")
    # Which files are meant is known without the model.
    among = tuple(number for number in asking.among if number != plan.reference)
    return accounted(replace(plan, among=among, threshold=0.0), asking)


def plan_schema(operators: list[str]) -> dict[str, Any]:
    text, flag, count = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}
    check = _object(
        question=text,
        kind={"enum": list(KINDS)},
        negated=flag,
        compare={"enum": list(COMPARISONS)},
        bound={"anyOf": [{"type": "number"}, text]},
        unit=text,
        options=_array(text),
        words=text,
    )
    conditions = _array({"anyOf": [check, _object(checks=_array(check), either=flag, negated=flag)]})
    return _object(
        operator={"enum": [*operators, _NO_PLAN]},
        checks=conditions,
        either=flag,
        scope=conditions,
        value=check,
        columns=_array(check),
        group_by=check,
        order_by=check,
        reference=count,
        offset=count,
        limit=count,
        **{name: {"enum": list(allowed)} for name, allowed in CHOICES.items()},
    )


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    """Only the first is required."""
    return {"type": "object", "properties": properties, "required": [*properties][:1], "additionalProperties": False}


def _array(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": 1, "maxItems": 8}
