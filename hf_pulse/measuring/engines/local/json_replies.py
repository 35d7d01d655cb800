"""A local model as a writer of plans. Its tokens are kept to the schema, so the reply always parses."""

import json
from functools import partial
from typing import Any

import torch

from ....generation.decoding.constraints import Constraints
from ....generation.decoding.script import Script, Section, Steps
from ....inputs.questions.chat import text_part, user_chat
from ....models.backend import Backend
from ....models.passes.stepper import Stepper
from ....models.prompting.prompts import without_thinking
from ....models.prompting.vocabulary import Vocabulary
from ...planning.by_model import reader_with
from ...planning.by_rules import Reader, read
from ...planning.rules.context import NoPlanError

_LARGE = 4 * 10**9  # weights; smaller models plan badly
_TEXT = Section(('"',), ("\n",))
_LONGEST_TEXT, _MOST_DIGITS, _MOST_TOKENS = 48, 12, 768
_DIGITS = list("0123456789")


def reader_for(backend: Backend, planner: str) -> Reader:
    """Under "auto", only a large model is asked."""
    is_small = planner == "auto" and backend.model.num_parameters() < _LARGE
    return read if is_small else reader_with(partial(write_json, backend), planner)


@torch.no_grad()
def write_json(backend: Backend, prompt: str, schema: dict[str, Any]) -> str:
    """For a schema of objects, arrays, enums, strings, booleans and numbers, in the order that it gives them."""
    chat = user_chat(text_part(backend.vocabulary.defuse(prompt)))
    inputs = backend.tokenize([without_thinking(backend.prompts.render([chat])[0])], [[]])
    room = min(_MOST_TOKENS, backend.context_length - inputs["input_ids"].shape[1])
    stepper, form, constraints, fed = None, JsonForm(backend.vocabulary, schema), Constraints(), 0
    while not form.done:
        if form.used >= room:
            raise NoPlanError("the model's plan did not end")
        if (token := form.forced) is None:
            stepper = stepper or Stepper.prefill(backend.model, inputs)
            logits = stepper.step(torch.tensor([form.tokens[fed:]])) if fed < form.used else stepper.logits
            fed, token = form.used, int(constraints([form], logits[:, -1].float()).argmax())
        form.advance(token)
    return json.dumps(form.value)


class JsonForm(Script):
    """A value is offered together with the mark that follows it, as a tokenizer would join them."""

    def __init__(self, vocabulary: Vocabulary, schema: dict[str, Any]) -> None:
        super().__init__(vocabulary, ())
        self.value: Any = None
        self._run(self._whole(schema))

    def _whole(self, schema: dict[str, Any]) -> Steps[None]:
        self.value, _ = yield from self._value(schema, "", [""])

    def _value(self, schema: dict[str, Any], lead: str, ends: list[str]) -> Steps[tuple[Any, str]]:
        """Writes `lead`, a value, and one of `ends`. Returns the value and that end."""
        if known := schema.get("enum") or [True, False] * (schema.get("type") == "boolean"):
            whole = [(value, end) for value in known for end in ends]
            return whole[(yield from self._choose([lead + json.dumps(value) + end for value, end in whole]))]
        forms = [(start, one) for one in schema.get("anyOf", [schema]) for start in _starts(one)]
        start, schema = forms[(yield from self._choose([lead + start for start, _ in forms]))]
        value: Any
        pending = ""
        if schema["type"] == "object":
            value = yield from self._object(schema["properties"])
        elif schema["type"] == "array":
            value = yield from self._array(schema)
        elif schema["type"] == "string":
            first = self.used
            ending = yield from self._free(_TEXT, _LONGEST_TEXT, required=True)
            value = "".join(self.vocabulary.texts(self.tokens[first:])).removesuffix(ending).strip()
            pending = "" if ending else '"'
        else:
            return (yield from self._number(start, schema["type"] == "number", ends))
        return value, ends[(yield from self._choose([pending + end for end in ends]))]

    def _object(self, properties: dict[str, Any]) -> Steps[dict[str, Any]]:
        """Its first key has been written."""
        value, left = {}, list(properties)
        while True:
            value[left[0]], end = yield from self._value(properties[left[0]], " ", ["}", ","][: len(left)])
            if end == "}":
                return value
            left = left[1 + (yield from self._choose([f' "{name}":' for name in left[1:]])) :]

    def _array(self, schema: dict[str, Any]) -> Steps[list[Any]]:
        items: list[Any] = []
        end = ""
        while end != "]":
            ends = ["]", ","][: schema["maxItems"] - len(items)]
            item, end = yield from self._value(schema["items"], " " if items else "", ends)
            items.append(item)
        return items

    def _number(self, digits: str, may_have_point: bool, ends: list[str]) -> Steps[tuple[float, str]]:
        while True:
            more = [*_DIGITS, *["."] * (may_have_point and "." not in digits)] * (len(digits) < _MOST_DIGITS)
            if (at := (yield from self._choose([*more, *ends]))) >= len(more):
                return (float if "." in digits else int)(digits), ends[at - len(more)]
            digits += more[at]


def _starts(schema: dict[str, Any]) -> list[str]:
    """Each way in which a value can begin."""
    if schema["type"] == "object":
        return [f'{{"{next(iter(schema["properties"]))}":']
    return {"array": ["["], "string": ['"']}.get(schema["type"], _DIGITS)
