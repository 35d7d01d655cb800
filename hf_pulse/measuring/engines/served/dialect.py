"""What one server accepts and does, found by asking it. Servers differ too much, by version too, to go by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

from PIL import Image

from ....inputs.questions.chat import Chat, image_part, text_part, user_chat
from .completions import Completion, answer_schema
from .connection import ServerError
from .messages import data_url

THINKING_BUDGET = 4096
_QUESTION, _BUDGET = "Is this red? Answer yes or no.", 16
Fields = dict[str, Any]


class Dialect(NamedTuple):
    """budget: the name of the field that limits a reply. thinks: the model does, whatever it is told.

    The fields are for every request, for greedy ones, and for those that want probabilities.
    """

    budget: str
    always: Fields
    greedy: Fields
    logprobs: Fields
    takes_schema: bool
    thinks: bool
    gives_probabilities: bool


def schema_field(schema: Fields) -> Fields:
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}}


def probe(send: Callable[[Chat, Fields], Completion], blind: Callable[[str], ServerError]) -> Dialect:
    """blind: makes the error for a model that sees no pictures, from the sign of that."""

    def attempt(chat: Chat, fields: Fields) -> Completion | None:
        try:
            return send(chat, fields)
        except ServerError as error:
            if not _is_refusal(error):
                raise
            return None

    def accepted(*ways: Fields) -> Fields:
        return next((way for way in ways if attempt(words, {budget: _BUDGET, **way})), {})

    words = user_chat(text_part(_QUESTION))
    budget = "max_tokens"
    if not attempt(words, {budget: _BUDGET}):
        send(words, {(budget := "max_completion_tokens"): _BUDGET})
    always = accepted({"chat_template_kwargs": {"enable_thinking": False}})
    greedy = accepted({"temperature": 0})
    logprobs = accepted(*({"logprobs": True, "top_logprobs": most} for most in (20, 5)))
    takes_schema = bool(accepted(schema_field(answer_schema(type="string"))))

    picture = user_chat(image_part(data_url(Image.new("RGB", (64, 64), "red"))), text_part(_QUESTION))
    fields = {budget: _BUDGET, **always, **greedy, **logprobs}
    try:
        seen = send(picture, fields)
    except ServerError as error:
        if not _is_refusal(error):
            raise
        raise blind(f"it {error.problem}") from None
    # A server may drop the picture and answer. Its count of tokens shows that, unless it is always the same.
    plain = send(words, fields)
    longer = user_chat(text_part(3 * _QUESTION))
    if seen.prompt_tokens == plain.prompt_tokens != send(longer, fields).prompt_tokens:
        raise blind("it leaves them out of the prompt")
    if not plain.ended and not plain.thought:  # a template may have opened the thinking
        plain = attempt(words, fields | {budget: THINKING_BUDGET}) or plain
    if plain.thought and (effort := accepted({"reasoning_effort": "none"})):
        always, plain = always | effort, send(words, fields | effort | {budget: THINKING_BUDGET})
    has_odds = bool(seen.tokens) if not plain.thought else bool(logprobs)
    return Dialect(budget, always, greedy, logprobs, takes_schema, plain.thought, has_odds)


def _is_refusal(error: ServerError) -> bool:
    """llama.cpp answers 500 to what it does not support."""
    return error.is_about_request or error.status in (500, 501)
