"""What one server accepts and does, found by asking it. Servers differ too much, by version too, to go by name."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from PIL import Image

from ....inputs.questions.chat import Chat, image_part, text_part, user_chat
from .completions import Completion, answer_schema
from .connection import ServerError
from .messages import data_url

SHORT_BUDGET = 16
QUESTION = "Is this red? Answer yes or no."
Fields = dict[str, Any]


class Dialect(NamedTuple):
    """Says how to word a request for one server.

    budget: the name of the field that limits a reply. thinks: the model thinks, whatever it is told.
    always, logprobs: the fields for every request, and for those that want probabilities.
    """

    budget: str
    always: Fields
    logprobs: Fields
    takes_schema: bool
    thinks: bool
    gives_probabilities: bool


def schema_field(schema: Mapping[str, Any]) -> Fields:
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}}


def about_red_square(question: str) -> Chat:
    return user_chat(image_part(data_url(Image.new("RGB", (64, 64), "red"))), text_part(question))


def probe(send: Callable[[Chat, Fields], Completion], blind: Callable[[str], ServerError], room: int) -> Dialect:
    """`blind` makes the error for a model that sees no pictures. `room` is how many tokens it may think in."""

    def attempt(chat: Chat, fields: Fields) -> Completion | ServerError:
        try:
            return send(chat, fields)
        except ServerError as error:
            if error.is_about_request or error.status in (500, 501):  # llama.cpp answers 500 to what it lacks
                return error
            raise

    def accepted(*ways: Fields) -> Fields:
        return next((way for way in ways if isinstance(attempt(words, limit | way), Completion)), {})

    words, limit = user_chat(text_part(QUESTION)), Fields()
    # A model that hides its thinking may refuse a budget that the thinking uses up.
    limits = [{name: size} for size in (SHORT_BUDGET, room) for name in ("max_tokens", "max_completion_tokens")]
    if not (limit := accepted(*limits)):
        send(words, limit := limits[0])  # this raises the server's own message
    (budget,) = limit
    always = accepted({"chat_template_kwargs": {"enable_thinking": False}}) | accepted({"temperature": 0})
    logprobs = accepted(*({"logprobs": True, "top_logprobs": most} for most in (20, 5)))
    takes_schema = bool(accepted(schema_field(answer_schema(type="string"))))

    fields = limit | always | logprobs
    if isinstance(seen := attempt(about_red_square(QUESTION), fields), ServerError):
        raise blind(f"it {seen.problem}")
    # A server may drop the picture and answer. Its count of tokens shows that, unless it is always the same.
    plain, longer = send(words, fields), user_chat(text_part(3 * QUESTION))
    if seen.prompt_tokens == plain.prompt_tokens != send(longer, fields).prompt_tokens:
        raise blind("it leaves them out of the prompt")
    thinks, limit = plain.thought or limit[budget] == room, {budget: room}
    if not thinks and not plain.ended:  # a template may have opened the thinking, or the server hides it
        whole = attempt(words, fields | limit)
        thinks = isinstance(whole, Completion) and (whole.thought or bool(whole.text and not plain.text))
    if thinks and (effort := accepted({"reasoning_effort": "none"})):
        always, brief = always | effort, attempt(words, fields | effort | {budget: SHORT_BUDGET})
        thinks = not isinstance(brief, Completion) or brief.thought or not brief.ended
    return Dialect(budget, always, logprobs, takes_schema, thinks, bool(logprobs if thinks else seen.tokens))
