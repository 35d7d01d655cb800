"""A local model's replies to requests for JSON. llguidance keeps their tokens to the schema."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import llguidance
import llguidance.hf
import torch
from transformers import LogitsProcessor

from ....inputs.files.names import ImageError
from ....inputs.questions.chat import Part, image_part, images_in, text_part, user_chat
from ....models.backend import Backend
from ....models.devices.batch_size import BatchSize
from ....models.devices.transfers import moved, send
from ....models.passes.generating import GREEDY, generate
from ....models.prompting.prompts import Inputs, without_thinking
from ....models.rows import joined, padded_together
from ....models.vision.refusals import REFUSALS
from ....models.vision.resolution import glance, tiling_keywords
from ...sources.pictures import Pictures
from ..json_requests import RawReply
from ..protocol import Excerpt, Request
from ..threads import in_parallel
from .prompts import picture_of

_BATCH_TOKENS = 16_384  # in the prompts of one batch, which bounds its memory
# Where any whitespace is allowed, a model can write nothing else until its budget ends.
_SPACING: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def write_json(backend: Backend, pictures: Pictures, system: str, requests: Sequence[Request]) -> list[RawReply | str]:
    """Returns each request's reply, or else why there is none. Prompts of like length share a batch."""
    made = dict(enumerate(in_parallel(partial(_prompt, backend, pictures, system), requests)))
    replies: dict[int, RawReply | str] = {at: failure for at, failure in made.items() if isinstance(failure, str)}
    prompts = {at: inputs for at, inputs in made.items() if not isinstance(inputs, str)}
    size = BatchSize(1 if backend.ungateable else len(requests), _BATCH_TOKENS, padding=_BATCH_TOKENS)
    for group in padded_together(backend, prompts, size):
        inputs = joined(backend, [prompts[at] for at in group])
        schemas = _WithinSchemas(backend, [requests[at] for at in group])
        budget = min(max(schemas.budgets), backend.context_length - inputs["input_ids"].shape[1])
        options = {"max_new_tokens": budget, "eos_token_id": schemas.end, "repetition_penalty": 1.0}
        generate(backend, inputs, logits_processor=[schemas], **options, **GREEDY)
        for at, row in zip(group, schemas.rows, strict=True):
            pieces = backend.vocabulary.texts([token for token, _ in row])
            chances = [(piece, chance) for piece, (_, chance) in zip(pieces, row, strict=True)]
            replies[at] = RawReply("".join(pieces), prompts[at]["input_ids"].shape[1] + len(row), chances)
    return [replies[at] for at in made]


def _prompt(backend: Backend, pictures: Pictures, system: str, request: Request) -> Inputs | str:
    """Returns the model's inputs, or else why the request cannot be made."""
    try:
        chat = user_chat(*_parts(backend, pictures, request), system=system * request.with_system)
        images = images_in(chat)
        is_close = any(isinstance(part, Excerpt) and part.number and part.is_close for part in request.parts)
        keywords = tiling_keywords(backend, images) if is_close else {}
        inputs = backend.prompts.tokenize([without_thinking(backend.prompts.render([chat])[0])], [images], **keywords)
    except (ImageError, *REFUSALS) as error:
        return str(error) or type(error).__name__
    if (length := inputs["input_ids"].shape[1]) >= backend.context_length:
        return f"the request has {length:,} tokens, but the model's context holds {backend.context_length:,}"
    return inputs


def _parts(backend: Backend, pictures: Pictures, request: Request) -> Iterator[Part]:
    for part in request.parts:
        if isinstance(part, str):
            yield text_part(part)
        elif isinstance(part, Excerpt):
            yield from map(image_part, picture_of(backend, pictures, part))
            yield text_part(part.text)
        else:
            yield image_part(glance(backend, pictures.load(part) if isinstance(part, int) else part))


class _WithinSchemas(LogitsProcessor):
    """Takes each row's likeliest token that its schema allows. `rows` holds those tokens with their probabilities."""

    def __init__(self, backend: Backend, requests: Sequence[Request]) -> None:
        self.end = end = backend.end_tokens[0]
        tokenizer = backend.vocabulary.remember(
            ("llguidance", end), lambda: llguidance.hf.from_tokenizer(backend.processor.tokenizer, eos_token=end)
        )
        grammars = (llguidance.LLMatcher.grammar_from_json_schema(dict(one.schema), _SPACING) for one in requests)
        self._matchers = [llguidance.LLMatcher(tokenizer, grammar, log_level=0) for grammar in grammars]
        if error := next((matcher.get_error() for matcher in self._matchers if matcher.is_error()), ""):
            raise ValueError(f"the JSON schema cannot be used: {error}")
        self.budgets = [request.budget for request in requests]
        self.rows: list[list[tuple[int, float]]] = [[] for _ in requests]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        """One copy to the device and one read from it serve every row."""
        allowed, tokens = torch.zeros(scores.shape, dtype=torch.bool), [self.end] * len(scores)
        running = [
            at
            for at, one in enumerate(self._matchers)
            if not one.is_stopped() and len(self.rows[at]) < self.budgets[at]
        ]
        for at in running:
            flags = torch.frombuffer(bytearray(self._matchers[at].compute_logit_bias()), dtype=torch.uint8)
            allowed[at, : len(flags)] = flags[: scores.shape[1]] > 0
        best = scores.float().where(moved(allowed, scores.device), -torch.inf).softmax(-1).max(-1)
        choices = torch.stack([best.indices, best.values], 1).tolist()
        for at in running:
            tokens[at] = int(choices[at][0])
            self._matchers[at].consume_token(tokens[at])
            self.rows[at].append((tokens[at], choices[at][1]))
        return torch.full_like(scores, -torch.inf).scatter_(1, send(tokens, scores.device)[:, None], 0.0)
